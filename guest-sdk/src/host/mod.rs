//! What the host offers a driver.

pub mod files;
pub mod http;
pub mod log;
pub mod tcp;

#[cfg(target_family = "wasm")]
use crate::bindings::imports as backend;
#[cfg(not(target_family = "wasm"))]
use crate::testing::host as backend;
