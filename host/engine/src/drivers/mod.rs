//! How the engine talks to drivers.
//!
//! A [`code::DriverCode`] is a loaded component. A [`driver::Driver`] is that code with one block's
//! config and grants. A [`client::Client`] is a driver together with one of its types, and every
//! call about an object goes through one.

mod batcher;
pub(crate) mod catalog;
pub(crate) mod client;
pub(crate) mod code;
pub(crate) mod compiled_type;
pub(crate) mod driver;
pub(crate) mod marks;
pub(crate) mod refresh;
pub(crate) mod rename;
mod replies;
pub(crate) mod retries;
pub(crate) mod serial_group;
