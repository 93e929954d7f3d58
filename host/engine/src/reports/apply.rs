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
    /// The outcomes are in the order of the plan, round after round.
    pub actions: Vec<Outcome>,
    pub errors: Vec<ActionError>,
    /// The new id of each replaced resource.
    pub replace_id_map: BTreeMap<Address, String>,
    pub input_drift_report: Vec<InputDrift>,
    pub not_converged: Vec<NotConverged>,
    /// This work is still to be planned.
    pub deferred: Vec<Note>,
    /// These tell of things such as a resource that is half replaced.
    pub warnings: Vec<Diagnostic>,
    /// These are the stack's outputs as they are now recorded.
    #[serde(skip)]
    pub outputs: BTreeMap<String, Value>,
    /// This error ended the run early. Whatever is listed above still happened.
    #[serde(skip)]
    pub fatal: Option<Error>,
    /// This is set if the protected gate refused a plan.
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

/// Something that failed during an apply.
///
/// `action` is usually one of the plan. It can also be `lookup`, `recover` or `outputs`, or
/// `finalize` with the resource `<plan-finalize>`.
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
    /// This is set if there are no fields to show, because the object is gone or cannot be read.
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
