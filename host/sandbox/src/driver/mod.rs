//! Runs a driver: from its linked code, through a pool of instances, to the result of one call.

pub(crate) mod adapter;
mod call_result;
mod calls;
pub(crate) mod catalog_cache;
mod catalog_instance;
pub(crate) mod code;
mod exports;
pub(crate) mod instance;
mod interfaces;
mod lift;
mod lower;
pub(crate) mod pool;
mod secrets;
