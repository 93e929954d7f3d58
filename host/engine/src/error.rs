//! Why a command ended without a result.

use std::fmt;

use caisson_model::state::Lock;
use caisson_model::{Address, Diagnostic};
use serde::Serialize;

use crate::{ActionKind, InputDrift};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Every mistake that was found, with the warnings, in file order.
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
    /// A hook, the store or the values component failed.
    #[error("{0}")]
    Fatal(String),
}

/// A destructive action on a protected resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Blocked {
    pub resource: Address,
    pub action: ActionKind,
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
}

fn gate_text(blocked: &[Blocked]) -> String {
    let lines: String = blocked
        .iter()
        .map(|each| format!("  {} ({})\n", each.resource, each.action))
        .collect();
    let mut names: Vec<_> = blocked.iter().map(|each| each.resource.as_str()).collect();
    names.dedup();
    format!(
        "plan would require destructive action on {} protected resource(s):\n\
         {lines}to authorize, re-run with:\n  --allow-replace={}",
        blocked.len(),
        shell_word(&names.join(","))
    )
}

/// Text that a shell passes on as one unchanged word.
pub(crate) fn shell_word(text: &str) -> String {
    if text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-/,.".contains(c))
    {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

struct InputsText<'a>(&'a [InputDrift]);

impl fmt::Display for InputsText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "plan stale: {} input(s) changed since plan",
            self.0.len()
        )?;
        for InputDrift {
            name,
            plan_fingerprint,
            apply_fingerprint,
        } in self.0
        {
            writeln!(
                f,
                "  {name}: fingerprint {plan_fingerprint} (plan) → {apply_fingerprint} (apply)"
            )?;
        }
        if self.0.is_empty() {
            return Ok(());
        }
        f.write_str(
            "  hint: ensure all env vars referenced by your infra config are exported to both \
             Plan and Apply steps",
        )
    }
}

impl Error {
    pub(crate) fn unwritable(error: String) -> Self {
        Self::Fatal(format!(
            "cannot write the state, so no further change was started: {error}"
        ))
    }
}

impl From<caisson_model::values::EvaluatorError> for Error {
    fn from(error: caisson_model::values::EvaluatorError) -> Self {
        Self::Fatal(error.0)
    }
}
