//! The closed types and the commands of release 0.1, as a layer over those that replace them.

#![allow(deprecated, reason = "this module defines the deprecated items")]

#[deprecated(note = "use the item of the same name in `caisson_engine::commands`")]
pub(crate) mod commands;
#[deprecated(note = "use `caisson_engine::protocol`")]
pub(crate) mod protocol;
