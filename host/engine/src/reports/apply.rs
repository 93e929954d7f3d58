//! What an apply did. It serialises to the `apply --json` document.

use std::collections::BTreeMap;

use caisson_model::{Address, Diagnostic, Value};
use serde::Serialize;

use super::error::Error;
use super::plan::{ActionKind, Note, Plan, ShownChange};
use crate::inputs::InputDrift;

#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct ApplyReport {
    /// In plan order, round after round.
    pub actions: Vec<Outcome>,
    pub errors: Vec<ActionError>,
    /// The new id of each replaced resource.
    pub replace_id_map: BTreeMap<Address, String>,
    pub input_drift_report: Vec<InputDrift>,
    pub not_converged: Vec<NotConverged>,
    /// Work that is still to be planned.
    pub deferred: Vec<Note>,
    /// Such as a resource that is half replaced.
    pub warnings: Vec<Diagnostic>,
    /// The stack's outputs as now recorded.
    #[serde(skip)]
    pub outputs: BTreeMap<String, Value>,
    /// What ended the run early. Whatever is listed above still happened.
    #[serde(skip)]
    pub fatal: Option<Error>,
    /// The plan that the protected gate refused.
    #[serde(skip)]
    pub refused: Option<std::sync::Arc<Plan>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    pub resource: Address,
    pub action: ActionKind,
    pub status: Status,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Success,
    Error,
    DeleteFailed,
    Skipped,
    /// The change was made, but the store or a hook did not take it.
    Unrecorded,
}

/// Beside failed actions: `lookup`, `recover`, `outputs`, and `finalize` on `<plan-finalize>`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ActionError {
    pub resource: String,
    pub action: String,
    pub error: String,
}

/// A resource that still differs from its config after the apply.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NotConverged {
    pub resource: Address,
    pub changes: Vec<ShownChange>,
    /// Set where there are no fields to show: it is gone, or could not be read.
    pub reason: Option<String>,
}

impl ActionError {
    pub(crate) fn new(resource: &impl ToString, action: impl ToString, error: String) -> Self {
        Self {
            resource: resource.to_string(),
            action: action.to_string(),
            error,
        }
    }
}
