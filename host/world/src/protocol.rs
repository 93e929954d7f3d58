//! What passes between a [`Run`](crate::Run) and the host that runs the real components.

use std::sync::Arc;

use caisson_model::contract::{Call, CatalogEntry, DriverError, ErrorKind, LoadedDriver, Reply};
use caisson_model::rendering::Job;
use caisson_model::setup::{DriverSetup, DriverSource};

/// Something that only a real driver or renderer can say.
#[derive(Debug)]
#[non_exhaustive]
pub enum Question {
    /// Find a driver's code, and have it describe itself.
    Load(DriverSource),
    Call(Box<DriverCall>),
    /// Run a built-in renderer, on a fresh instance that has no rights.
    Render(Job),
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
    /// What a renderer returned, unread.
    Rendered(String),
    /// The code could not be loaded, or the call failed.
    Failed(DriverError),
}

impl DriverCall {
    pub fn new(
        driver: Arc<DriverSetup>,
        call: Call,
        catalog_entry: Option<Arc<CatalogEntry>>,
    ) -> Self {
        Self {
            driver,
            call,
            catalog_entry,
        }
    }
}

impl Answer {
    /// Returns the answer to a [`Question::Render`]. An error says why the renderer gave no reply.
    pub fn of_renderer(result: Result<String, String>) -> Self {
        match result {
            Ok(reply) => Self::Rendered(reply),
            Err(message) => Self::Failed(DriverError::new(ErrorKind::Crashed, message)),
        }
    }
}

impl Question {
    /// Returns the error for a host to answer with if it does not know the question.
    pub fn refuse(self) -> DriverError {
        DriverError::internal("the simulated world asked a question that its host does not know")
    }
}
