//! The suite that `caisson driver test` runs against a driver. It knows nothing of the terminal.
//!
//! Parse the [`Samples`], start a runtime in a [`ScratchFolder`], and run a [`Suite`]. Every
//! scenario is then tried on every sample. A scenario reaches the driver in two ways: through the
//! engine, by applying a scratch stack (`bench`), and by calls of its own (`direct`).

mod answers;
mod bench;
mod check;
mod direct;
mod effects;
mod error;
mod input_files;
mod origins;
mod pages;
mod report;
mod sample;
mod samples;
mod scenarios;
mod suite;
mod trial;

pub use error::Error;
pub use report::{Event, Finding, Report, Status};
pub use samples::Samples;
pub use suite::{ScratchFolder, Suite};
