//! The text form of a [`Memory`](crate::Memory), which exports and shared links hold.
//!
//! This is format 1, and the rules of [`caisson_formats::v1`] apply to it: a new field is optional,
//! and is left out when it is empty. The state is written with that module's structs. The structs
//! here are for what only the simulator keeps.

mod catalog;
pub(crate) mod memory;
mod object;
#[cfg(test)]
mod tests;
