//! Compares the records with the live objects and with the stack files, and changes nothing.
//!
//! Whatever could not be looked at makes its stack incomplete, so "clean" is said only with proof.

mod change_sets;
pub(crate) mod command;
mod definition;
mod expected;
pub(crate) mod live;
pub(crate) mod report;
#[cfg(test)]
mod tests;
