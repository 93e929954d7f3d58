//! What passes between a [`Simulator`](crate::Simulator) and the host that runs the real drivers.

pub use caisson_world::protocol::{Answer, DriverCall, Question};
use serde_json::Value as Json;

/// How far a command has come.
#[derive(Debug)]
#[non_exhaustive]
pub enum Turn {
    /// The command waits for one [`Answer`] to each question, in the same order.
    Questions(Vec<Question>),
    /// The command has ended or paused, and this is what the page shows of it.
    Report(Json),
}
