//! Why a command ended without a result.

use std::fmt;

use caisson_model::records::Lock;
use caisson_model::values::EvaluatorError;
use caisson_model::{Address, Diagnostic};

use super::diagnostics::sort_diagnostics;
use super::plan::Blocked;
use crate::inputs::InputDrift;
use crate::wording::shell_word;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Holds every mistake that was found, with the warnings, in file order.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Invalid(Vec<Diagnostic>),
    #[error("{}", gate_text(.0))]
    Protected(Vec<Blocked>),
    #[error(transparent)]
    Stale(Stale),
    #[error("the stack is locked by {}", .0.who)]
    Locked(Box<Lock>),
    #[error("the plan was not approved")]
    Declined,
    #[error("interrupted")]
    Interrupted,
    /// Something that the whole run relies on has failed, such as a hook, the store or the values
    /// component.
    #[error("{0}")]
    Fatal(String),
    /// Caisson's own code broke one of its rules. The user can only report it.
    #[error("{0}, which is a bug in Caisson")]
    Internal(String),
}

/// Why a saved plan no longer holds.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stale {
    #[error("{}", InputsText(.0))]
    Inputs(Vec<InputDrift>),
    #[error("plan stale: the state changed since plan (run caisson plan again)")]
    State,
    #[error("plan stale: driver `{0}` changed since plan (run caisson plan again)")]
    Driver(Address),
    /// A type from a driver's catalog is described differently now.
    #[error("plan stale: the schema of `{0}` changed since plan (run caisson plan again)")]
    Schema(String),
    /// The text names a root stack that a lookup reads.
    #[error("plan stale: the outputs of stack {0} changed since plan (run caisson plan again)")]
    OtherStack(String),
}

impl Error {
    pub(crate) fn unwritable(error: String) -> Self {
        Self::Fatal(format!(
            "cannot write the state, so no further change was started: {error}"
        ))
    }

    pub(crate) fn wrong_kind_of_answer() -> Self {
        Self::Internal("the values component gave the wrong kind of answer".to_owned())
    }
}

impl From<EvaluatorError> for Error {
    fn from(error: EvaluatorError) -> Self {
        Self::Fatal(error.0)
    }
}

/// Fails with all the diagnostics if any is an error. Otherwise returns them, as the warnings.
pub(crate) fn fail_on_errors(
    diagnostics: impl IntoIterator<Item = Diagnostic>,
) -> Result<Vec<Diagnostic>, Error> {
    let diagnostics = sort_diagnostics(diagnostics);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Error::Invalid(diagnostics));
    }
    Ok(diagnostics)
}

fn gate_text(blocked: &[Blocked]) -> String {
    let mut text = format!(
        "plan would require destructive action on {} protected resource(s):\n",
        blocked.len()
    );
    let mut addresses = Vec::new();
    for Blocked { resource, action } in blocked {
        text += &format!("  {resource} ({action})\n");
        addresses.push(resource.as_str());
    }
    addresses.dedup();
    let addresses = shell_word(&addresses.join(","));
    format!("{text}to authorize, re-run with:\n  --allow-replace={addresses}")
}

struct InputsText<'a>(&'a [InputDrift]);

impl fmt::Display for InputsText<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            formatter,
            "plan stale: {} input(s) changed since plan",
            self.0.len()
        )?;
        for input in self.0 {
            writeln!(
                formatter,
                "  {}: fingerprint {} (plan) → {} (apply)",
                input.name, input.plan_fingerprint, input.apply_fingerprint
            )?;
        }
        if self.0.is_empty() {
            return Ok(());
        }
        formatter.write_str(
            "  hint: ensure all env vars referenced by your infra config are exported to both \
             Plan and Apply steps",
        )
    }
}
