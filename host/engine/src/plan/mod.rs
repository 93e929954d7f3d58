//! Works out what an apply would do.

pub(crate) mod report;
pub(crate) mod saved;

use caisson_model::Address;
use serde::{Deserialize, Serialize};

use crate::{Context, Error, Machine, Plan, SavedPlan};

/// An address stands for everything it contains.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PlanOptions {
    pub destroy: bool,
    pub targets: Vec<Address>,
    pub excludes: Vec<Address>,
    pub replace: Vec<Address>,
    /// Exact addresses that may pass the protected gate.
    pub allow_replace: Vec<Address>,
    /// Also give a [`SavedPlan`].
    pub save: bool,
}

#[non_exhaustive]
pub struct Planned {
    /// With anything in `blocked` or `failed`, show it and then fail.
    pub plan: Plan,
    pub saved: Option<SavedPlan>,
}

/// Writes nothing, and opens drivers with read rights only.
pub fn plan(_context: Context, _options: PlanOptions) -> Machine<Result<Planned, Error>> {
    Machine::new(|_| async { Err(Error::Interrupted) })
}
