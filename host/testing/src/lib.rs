//! Runs the tests of a stack on a simulated world.
//!
//! [`discover`] finds the test files, and a [`Tester`] runs each on a fresh world of
//! [`caisson_world`]. Nothing here opens a state, reads a credential or prints.

mod actions;
mod components;
mod discovery;
mod errors;
mod file;
mod junit;
mod rehearsal;
mod report;
mod stack_drivers;
mod step;
mod tester;

pub use discovery::{Discovered, FoundFile, discover};
pub use report::{FileReport, Report, Status, StepReport};
pub use tester::Tester;

/// A JSON Schema of a test file, for editors.
pub const EDITOR_SCHEMA: &str = include_str!("file/editor.json");
