//! How a driver call fails.

use std::time::Duration;
use std::{fmt, io};

use crate::bindings::imports::faults::Fault;
use crate::bindings::types::{self, Effect};
use crate::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of failure. The host retries `RateLimited` and `Transient`.
// Drivers match on this enum without a wildcard, so it cannot grow with the contract's own. That is
// why an obstruction is a flag on `Error`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum ErrorKind {
    NotFound,
    AlreadyExists,
    RateLimited,
    Transient,
    Unauthorized,
    Forbidden,
    Invalid,
    Other,
}

/// Why a call failed.
///
/// A mutation that fails after sending something that could write counts as having possibly had an
/// effect, so `?` is safe anywhere. Where the driver knows better, it says so with
/// [`Error::changed_nothing`], [`Error::after_a_change`] or [`Error::leaving_behind`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The config field at fault, so that the host can point at its line.
    pub path: Option<Path>,
    pub retry_after: Option<Duration>,
    denied: bool,
    obstructed: bool,
    ends_operation: bool,
    /// This is boxed, so that a `Result` does not carry the space for an object.
    pub(crate) effect: Box<Effect>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            path: None,
            retry_after: None,
            denied: false,
            obstructed: false,
            ends_operation: false,
            effect: Box::new(Effect::Unknown),
        }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn already_exists(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::AlreadyExists, message)
    }

    /// Says that [`find`](crate::Resource::find) met something of another kind in the object's
    /// place, as a folder may be where a file is to go. From any other call, the host takes it as
    /// [`Error::already_exists`], which is also its [`kind`](Self::kind).
    pub fn obstructed(message: impl Into<String>) -> Self {
        Self {
            obstructed: true,
            ..Self::already_exists(message)
        }
    }

    /// Says that the call may or may not have had its effect, and is worth trying again.
    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Transient, message)
    }

    /// Says that the config is wrong. Add where with [`Error::at`].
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
        self.with_effect(Effect::Unchanged)
    }

    /// Says that the call changed something before it failed. This overrides
    /// [`Error::changed_nothing`].
    #[must_use]
    pub fn after_a_change(self) -> Self {
        self.with_effect(Effect::Changed)
    }

    /// Says, from [`poll`](crate::Resource::poll), that the operation itself has failed and is
    /// over. It counts as having changed something, unless [`Error::changed_nothing`] is added. The
    /// host sends a mutation that ended `RateLimited` or `Transient` again under a new token, unless
    /// that could make a second object. [`Error::leaving_behind`] ends an operation too.
    #[must_use]
    pub fn ending_the_operation(self) -> Self {
        Self {
            ends_operation: true,
            ..self
        }
    }

    /// Gives the error the effect that the contract wants of a poll.
    ///
    /// There, an effect says that the operation is over. But the code that sends a request marks a
    /// refusal as having changed nothing, and `?` would pass that on from a poll that was merely
    /// throttled. The host would then make the object a second time.
    pub(crate) fn of_poll(self) -> Self {
        match (self.ends_operation, &*self.effect) {
            (false, _) => self.with_effect(Effect::Unknown),
            (true, Effect::Unknown) => self.after_a_change(),
            (true, _) => self,
        }
    }

    /// An object that was left behind must reach the state, so no later effect takes its place.
    pub(crate) fn with_effect(mut self, effect: Effect) -> Self {
        if self.left_behind_id().is_none() {
            *self.effect = effect;
        }
        self
    }

    /// Returns the id of the object that was given to [`Error::leaving_behind`].
    pub fn left_behind_id(&self) -> Option<&str> {
        match &*self.effect {
            Effect::LeftBehind(object) => Some(&object.id),
            _ => None,
        }
    }

    /// Returns whether the error was made by [`Error::obstructed`].
    pub fn is_obstructed(&self) -> bool {
        self.obstructed
    }

    /// Returns whether the sandbox refused the call, as opposed to a server. A `diff` that meets
    /// such an error should answer without the call.
    pub fn is_denied(&self) -> bool {
        self.denied
    }
}

impl fmt::Debug for ErrorKind {
    /// Writes the kind with its type's name, as in `ErrorKind::NotFound`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&types::ErrorKind::from(*self), f)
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

impl From<ErrorKind> for types::ErrorKind {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::NotFound => Self::NotFound,
            ErrorKind::AlreadyExists => Self::AlreadyExists,
            ErrorKind::RateLimited => Self::RateLimited,
            ErrorKind::Transient => Self::Transient,
            ErrorKind::Unauthorized => Self::Unauthorized,
            ErrorKind::Forbidden => Self::Forbidden,
            ErrorKind::Invalid => Self::Invalid,
            ErrorKind::Other => Self::Other,
        }
    }
}

impl From<Error> for types::Error {
    fn from(error: Error) -> Self {
        Self {
            kind: error.kind.into(),
            message: error.message,
            path: error.path.map(|path| path.0),
            retry_after_ms: error.retry_after.map(milliseconds),
            effect: *error.effect,
        }
    }
}

pub(crate) fn milliseconds(duration: Duration) -> u32 {
    u32::try_from(duration.as_millis()).unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poll_has_an_effect_only_if_it_ends_the_operation() {
        let effect = |error: Error| *error.of_poll().effect;
        let refused = || Error::transient("busy").changed_nothing();
        assert_eq!(effect(refused()), Effect::Unknown);
        assert_eq!(effect(refused().after_a_change()), Effect::Unknown);
        assert_eq!(effect(refused().ending_the_operation()), Effect::Unchanged);
        let failed = Error::other("failed").ending_the_operation();
        assert_eq!(effect(failed), Effect::Changed);
    }
}
