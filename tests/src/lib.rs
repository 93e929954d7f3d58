//! Support code for the test suites.

pub mod handshake;
pub mod listener;
pub mod socks;
pub mod version_1;

use std::path::PathBuf;

/// The path of a test guest, such as `scripted_driver`. `make guests` builds them.
pub fn guest(name: &str) -> PathBuf {
    let built = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../target/components");
    let path = std::env::var_os("CAISSON_COMPONENTS")
        .map_or(built, PathBuf::from)
        .join(format!("{name}.wasm"));
    assert!(
        path.exists(),
        "{} is missing; run `make guests`",
        path.display()
    );
    path
}
