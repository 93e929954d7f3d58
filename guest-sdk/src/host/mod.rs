//! What the host offers a driver.

pub mod files;
pub mod http;
pub mod log;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod stand_in;
pub mod tcp;

#[cfg(target_family = "wasm")]
use crate::bindings::imports as backend;
#[cfg(not(target_family = "wasm"))]
use stand_in as backend;

/// The stand-in host of a native test has no levels of rights.
pub(crate) fn has_probe_rights() -> bool {
    use crate::bindings::imports::rights;
    cfg!(target_family = "wasm") && rights::current() == rights::Level::Probe
}
