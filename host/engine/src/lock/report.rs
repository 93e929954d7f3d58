//! What `lock` or its rollback did. It serialises to the `lock --json` document.

use caisson_model::records::Lock;
use caisson_model::{Address, Diagnostic};
use serde::Serialize;

use crate::drift::report::{DriftReport, TreePath};

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LockReport {
    pub outcome: LockOutcome,
    /// This is `None` if the stack has no lock, and the command made none.
    pub who: Option<String>,
    /// The lock began at this Unix time in milliseconds.
    pub since_ms: Option<u64>,
    pub reason: Option<String>,
    /// The lock sets these records to `retain`, and a rollback sets them back.
    pub retained: Vec<Address>,
    /// Drivers make these changes inside resources, and a rollback undoes them.
    pub steps: Vec<LockStep>,
    /// These findings caused a refusal, or would have without `force`.
    pub causes: Vec<String>,
    /// This is `None` if no check was due.
    pub drift: Option<DriftReport>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LockOutcome {
    Locked,
    AlreadyLocked,
    RolledBack,
    NotLocked,
    /// The drift check stood in the way, and nothing was changed.
    Refused,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LockStep {
    pub resource: TreePath,
    pub summary: String,
}

impl LockReport {
    pub(super) fn new(outcome: LockOutcome) -> Self {
        Self {
            outcome,
            who: None,
            since_ms: None,
            reason: None,
            retained: Vec::new(),
            steps: Vec::new(),
            causes: Vec::new(),
            drift: None,
            warnings: Vec::new(),
        }
    }

    pub(super) fn describing(mut self, lock: &Lock) -> Self {
        for (address, step) in lock
            .steps
            .iter()
            .flat_map(|(address, steps)| steps.iter().map(move |step| (address, step)))
        {
            self.steps.push(LockStep {
                resource: TreePath::inside(address, &step.entry),
                summary: step.summary.clone(),
            });
        }
        let Lock {
            who,
            since_ms,
            reason,
            retained,
            ..
        } = lock.clone();
        Self {
            who: Some(who),
            since_ms: Some(since_ms),
            reason,
            retained,
            ..self
        }
    }

    /// Moves a resource's steps from those undone into a warning, which is the last record of them.
    pub(super) fn give_up(&mut self, address: &Address, error: String) {
        let outer = TreePath::from(address);
        let left = self
            .steps
            .extract_if(.., |step| step.resource.names().starts_with(outer.names()));
        let left: String = left
            .map(|step| format!("\n{}: {}", step.resource, step.summary))
            .collect();
        self.warnings.push(
            Diagnostic::warning(error).help(format!("undo by hand what is left of these:{left}")),
        );
    }

    /// Takes in the drift check, and says whether the command may go on.
    pub(super) fn admit(&mut self, drift: DriftReport, causes: Vec<String>, force: bool) -> bool {
        let is_admitted = causes.is_empty() || force;
        (self.drift, self.causes) = (Some(drift), causes);
        if !is_admitted {
            self.outcome = LockOutcome::Refused;
        }
        is_admitted
    }
}
