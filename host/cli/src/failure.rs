//! How a command ends: the exit codes, and the one error type.

use std::any::Any;
use std::process::ExitCode;

use caisson_model::Diagnostic;
use serde::Serialize;

use crate::passwords;
use crate::text::{time, visible_as_json};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Fine = 0,
    Failed = 1,
    /// `plan --detailed-exitcode` found changes, or `drift` found drift.
    Changes = 2,
    /// A drift check could not look at everything.
    Incomplete = 3,
    Deferred = 4,
    Usage = 64,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Why a command failed. `?` makes one from any error type, and keeps the engine's diagnostics.
#[derive(Debug)]
pub(crate) struct Failure {
    pub exit: Exit,
    pub diagnostics: Vec<Diagnostic>,
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::invalid(vec![Diagnostic::error(message)])
    }

    /// Makes the failure for a command line that is itself wrong.
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self {
            exit: Exit::Usage,
            ..Self::new(message)
        }
    }

    pub(crate) fn invalid(mut diagnostics: Vec<Diagnostic>) -> Self {
        for diagnostic in &mut diagnostics {
            diagnostic.message = passwords::hide_in(&diagnostic.message);
            diagnostic.help = diagnostic.help.as_deref().map(passwords::hide_in);
        }
        Self {
            exit: Exit::Failed,
            diagnostics,
        }
    }

    #[must_use]
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        if let Some(last) = self.diagnostics.last_mut() {
            last.help = Some(passwords::hide_in(&help.into()));
        }
        self
    }

    fn of_engine(error: &caisson_engine::Error) -> Self {
        use caisson_engine::Error;
        match error {
            Error::Invalid(diagnostics) => Self::invalid(diagnostics.clone()),
            Error::Interrupted => Self {
                exit: Exit::Interrupted,
                ..Self::new(error.to_string())
            },
            // Its flag is there to be pasted, so each address must read back as it is shown.
            Error::Protected(_) => Self::new(visible_as_json(&error.to_string())),
            Error::Locked(lock) => {
                let reason = lock
                    .reason
                    .as_ref()
                    .map(|reason| format!(": {reason}"))
                    .unwrap_or_default();
                Self::new(format!("{error} since {}{reason}", time(lock.since_ms)))
                    .help("`caisson lock --rollback` lifts the lock")
            }
            _ => Self::new(error.to_string()),
        }
    }
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        let any: &dyn Any = &error;
        if let Some(error) = any.downcast_ref() {
            return Self::of_engine(error);
        }
        if let Some(caisson_runtime::Error::Engine(error)) = any.downcast_ref() {
            return Self::of_engine(error);
        }
        // These are the only errors of ours that have a cause, and their messages already give it.
        if any.is::<caisson_runtime::Error>() || any.is::<caisson_conformance::Error>() {
            return Self::new(error.to_string());
        }
        Self::new(message_with_unstated_causes(&error))
    }
}

/// Joins a library's message with each of its causes that it does not already give.
///
/// Some libraries repeat the cause in the message and some do not, and only the words tell which.
/// They choose nothing but how much is printed.
fn message_with_unstated_causes(error: &dyn std::error::Error) -> String {
    let mut message = error.to_string();
    let mut next_cause = error.source();
    while let Some(cause) = next_cause {
        let words = cause.to_string();
        if !message.contains(&words) {
            message = format!("{message}: {words}");
        }
        next_cause = cause.source();
    }
    message
}

impl Serialize for Failure {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let errors = self
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.is_error());
        let error = errors
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("\n");
        serde_json::json!({ "error": error, "diagnostics": self.diagnostics }).serialize(out)
    }
}
