//! The closed types of release 0.1, and their conversions to and from the types that replace them.
//!
//! The closed types have no room for what was added since. So that nothing is lost on the way
//! through a program that uses them, each conversion says where it carries the additions.

#![allow(deprecated, reason = "this module defines the deprecated items")]

#[deprecated(note = "use `caisson_model::contract`")]
pub mod driver;
mod driver_conversions;
#[deprecated(note = "use `caisson_model::setup`")]
pub mod grants;
#[deprecated(note = "use `caisson_model::records`")]
pub mod state;
mod state_conversions;
