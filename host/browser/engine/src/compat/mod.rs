//! The items of release 0.1 whose signatures hold closed types, as a layer over their successors.
#![allow(
    deprecated,
    reason = "this module is what keeps the deprecated items working"
)]

#[cfg(not(target_arch = "wasm32"))]
pub(crate) mod export;
pub(crate) mod session;
