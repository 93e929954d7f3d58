//! Plans and carries out rounds until nothing is deferred.

pub(crate) mod report;

use crate::{ApplyReport, Context, Error, Machine, PlanOptions, SavedPlan};

#[derive(Debug, Clone, Default)]
pub struct ApplyOptions {
    /// With a saved plan, only `allow_replace` is taken from here.
    pub plan: PlanOptions,
    pub saved: Option<SavedPlan>,
}

/// The caller holds the lease. With `destroy` set, this is `destroy`.
pub fn apply(_context: Context, _options: ApplyOptions) -> Machine<ApplyReport> {
    Machine::new(|_| async { ApplyReport { fatal: Some(Error::Interrupted), ..ApplyReport::default() } })
}
