//! How a scenario ends early.

use std::fmt::Display;

/// Why a scenario did not pass.
pub(crate) enum NotPassed {
    Failed(String),
    Skipped(String),
}

/// The result of a scenario, or of one of its steps. `?` turns any error into a failure.
pub(crate) type Check<T = ()> = Result<T, NotPassed>;

impl<E: std::error::Error> From<E> for NotPassed {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

pub(crate) fn fail<T>(reason: impl Display) -> Check<T> {
    Err(NotPassed::Failed(reason.to_string()))
}

pub(crate) fn skip<T>(reason: impl Display) -> Check<T> {
    Err(NotPassed::Skipped(reason.to_string()))
}

pub(crate) fn ensure(holds: bool, otherwise: impl Display) -> Check {
    if holds { Ok(()) } else { fail(otherwise) }
}
