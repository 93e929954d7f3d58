//! Makes the released component smaller, since every visitor of the simulator loads it.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_set_to = |name, wanted| env::var(name).is_ok_and(|value| value == wanted);
    if is_set_to("CARGO_CFG_TARGET_FAMILY", "wasm") && is_set_to("PROFILE", "release") {
        // The linker otherwise pads each address to five bytes, for the sake of debug information.
        println!("cargo::rustc-link-arg=--compress-relocations");
        println!("cargo::rustc-link-arg=--strip-debug");
    }
}
