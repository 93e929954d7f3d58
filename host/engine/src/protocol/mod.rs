//! How a host drives a command.
//!
//! The host calls [`Machine::step`] with the time and with what has happened. It gets back
//! [`Effect`]s, most of which are [`Request`]s. Each request carries a [`Responder`] that takes
//! only the right type of reply, and turns it into an [`Event`] for a later step.

pub(crate) mod io;
pub(crate) mod machine;
pub(crate) mod request;

pub use machine::{Machine, Step};
pub use request::{Effect, Event, Milestone, OtherStack, Request, Responder};
