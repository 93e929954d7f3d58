//! Freezes a stack for a migration, and undoes exactly what the freeze changed.
//!
//! Each command commits its phase and every step before a driver changes anything. The steps are
//! safe to repeat, so running the command again finishes one that was killed.

pub(crate) mod command;
pub(crate) mod report;
mod retention;
