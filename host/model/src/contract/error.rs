//! How a driver call fails.

use serde::{Deserialize, Serialize};

use super::object::Object;
use crate::path::FieldPath;

/// A failure that the host detects (a denial, a trap, a limit) names the driver in its message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct DriverError {
    pub kind: ErrorKind,
    pub message: String,
    /// The config field at fault.
    pub path: Option<FieldPath>,
    pub retry_after_ms: Option<u32>,
    /// This says what the call may have done. It has a meaning only for a mutation, and for a poll
    /// that ends its operation.
    pub outcome: Outcome,
    /// The object that a failed create left in the real system, if the driver knows of one.
    #[serde(default)]
    pub left_behind: Option<Box<Object>>,
    /// The call was a poll, and the driver says that the operation itself has failed and is over.
    #[serde(default)]
    pub ends_operation: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    NotFound,
    AlreadyExists,
    /// Something of another kind is where the object would be, as a folder may be where a file is
    /// to go. The object itself is certainly absent.
    Obstructed,
    RateLimited,
    Transient,
    Unauthorized,
    Forbidden,
    Invalid,
    Other,
    /// The host gives this kind when the call trapped, ran out of time or memory, or gave a reply
    /// that cannot be read. Such a call is not tried again.
    Crashed,
    /// The failure is a bug in Caisson, and no fault of the driver or the user.
    Internal,
}

/// What a mutation that failed may have done to its object. Later variants leave more doubt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Nothing was changed.
    #[default]
    Unchanged,
    /// Something may have been changed, and the server has finished with it.
    PossiblyChanged,
    /// Something may have been changed, and the server may still be working on it.
    PossiblyUnderWay,
}

impl DriverError {
    /// Makes an error with the outcome that its kind implies when nothing more is known.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let outcome = match kind {
            ErrorKind::Transient | ErrorKind::Crashed | ErrorKind::Internal => {
                Outcome::PossiblyUnderWay
            }
            _ => Outcome::Unchanged,
        };
        Self {
            kind,
            message: message.into(),
            path: None,
            retry_after_ms: None,
            outcome,
            left_behind: None,
            ends_operation: false,
        }
    }

    /// Makes the error for something that Caisson's own code should have ruled out.
    pub fn internal(problem: &str) -> Self {
        Self::new(
            ErrorKind::Internal,
            format!("{problem}, which is a bug in Caisson"),
        )
    }

    #[must_use]
    pub fn with_outcome(self, outcome: Outcome) -> Self {
        Self { outcome, ..self }
    }

    /// Returns whether the same call may succeed later.
    pub fn is_retryable(&self) -> bool {
        matches!(self.kind, ErrorKind::Transient | ErrorKind::RateLimited)
    }

    /// Returns whether the call was refused for this reason before it could change anything.
    pub fn is_refusal(&self, kind: ErrorKind) -> bool {
        self.kind == kind && self.outcome == Outcome::Unchanged
    }

    /// Returns whether the server is turning calls away because there are too many.
    pub fn is_throttled(&self) -> bool {
        self.is_refusal(ErrorKind::RateLimited)
    }
}
