//! What passes between a [`Simulator`](crate::Simulator) and the host that runs the real drivers.

use std::sync::Arc;

use caisson_model::contract::{Call, CatalogEntry, DriverError, LoadedDriver, Reply};
use caisson_model::setup::{DriverSetup, DriverSource};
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

/// Something that only a real driver can say.
#[derive(Debug)]
#[non_exhaustive]
pub enum Question {
    /// Find a driver's code, and have it describe itself.
    Load(DriverSource),
    Call(Box<DriverCall>),
}

/// A call for a driver whose code was loaded before. The host must give the driver no rights.
#[derive(Debug)]
#[non_exhaustive]
pub struct DriverCall {
    pub driver: Arc<DriverSetup>,
    /// This is a `Diff`, a `ListTypes` or a `DescribeType`.
    pub call: Call,
    /// If the call is about a type from the catalog, the driver must be given this entry first.
    pub catalog_entry: Option<Arc<CatalogEntry>>,
}

#[derive(Debug)]
#[non_exhaustive]
pub enum Answer {
    Loaded(LoadedDriver),
    Reply(Reply),
    /// The code could not be loaded, or the call failed.
    Failed(DriverError),
}
