//! How a driver call fails.

use std::time::Duration;
use std::{fmt, io};

use crate::Path;
use crate::bindings::imports::faults::Fault;
use crate::bindings::imports::outcome::Effect;
use crate::bindings::types;

pub use crate::bindings::base::caisson::driver::types::ErrorKind;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The host retries `RateLimited` and `Transient`.
///
/// A mutation that fails after sending something that could write counts as having possibly had an
/// effect, so `?` is safe anywhere. Where the driver knows better, it says so with
/// [`Error::changed_nothing`] or [`Error::after_a_change`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The config field at fault, so that the host can point at its line.
    pub path: Option<Path>,
    pub retry_after: Option<Duration>,
    denied: bool,
    pub(crate) effect: Option<Effect>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            path: None,
            retry_after: None,
            denied: false,
            effect: None,
        }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn already_exists(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::AlreadyExists, message)
    }

    /// The call may or may not have had its effect, and is worth trying again.
    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Transient, message)
    }

    /// The config is wrong. Say where with [`Error::at`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn other(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    #[must_use]
    pub fn at(self, path: impl Into<Path>) -> Self {
        Self {
            path: Some(path.into()),
            ..self
        }
    }

    /// Puts what was being attempted in front of the message.
    #[must_use]
    pub fn context(self, attempt: impl fmt::Display) -> Self {
        Self {
            message: format!("{attempt}: {}", self.message),
            ..self
        }
    }

    /// Vouches that the call left the object as it was, and that nothing it sent can still change
    /// it.
    #[must_use]
    pub fn changed_nothing(self) -> Self {
        Self {
            effect: Some(Effect::Unchanged),
            ..self
        }
    }

    /// Says that the call changed something before it failed. This overrides
    /// [`Error::changed_nothing`].
    #[must_use]
    pub fn after_a_change(self) -> Self {
        Self {
            effect: Some(Effect::Changed),
            ..self
        }
    }

    /// The sandbox refused, as opposed to a server. A `diff` that meets this should answer without
    /// the call.
    pub fn is_denied(&self) -> bool {
        self.denied
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Denied(message) => Self {
                denied: true,
                ..Self::new(ErrorKind::Forbidden, message)
            },
            Fault::NotFound(message) => Self::not_found(message),
            Fault::Unreachable(message) | Fault::Interrupted(message) => Self::transient(message),
            Fault::Other(message) => Self::other(message),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(error) => error,
        };
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::AlreadyExists => ErrorKind::AlreadyExists,
            io::ErrorKind::PermissionDenied => ErrorKind::Forbidden,
            io::ErrorKind::Interrupted | io::ErrorKind::TimedOut | io::ErrorKind::UnexpectedEof => {
                ErrorKind::Transient
            }
            _ => ErrorKind::Other,
        };
        // WASI numbers its errors differently from the user's system, so the number would mislead.
        let message = error.to_string();
        Self::new(
            kind,
            message.split(" (os error ").next().unwrap_or_default(),
        )
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::other(error.to_string())
    }
}

impl From<Error> for types::Error {
    fn from(error: Error) -> Self {
        Self {
            kind: error.kind,
            message: error.message,
            path: error.path.map(|path| path.0),
            retry_after_ms: error.retry_after.map(milliseconds),
        }
    }
}

pub(crate) fn milliseconds(duration: Duration) -> u32 {
    u32::try_from(duration.as_millis()).unwrap_or(u32::MAX)
}
