//! Why there is no login.

/// The message is whole, and holds no secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No region is set. The caller adds how its user can set one.
    NoRegion,
    /// The login needs a `credential_process`. The caller adds how its user can allow that.
    ProgramNotAllowed,
    /// A setting, a variable or a file is missing or wrong.
    Settings,
    /// The source of the keys would not give any.
    Refused,
    /// The source of the keys did not answer, or was overloaded. A later try may succeed.
    Unavailable,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    pub(crate) fn settings(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Settings, message)
    }

    pub(crate) fn advising(self, advice: &str) -> Self {
        Self::new(self.kind, format!("{self}; {advice}"))
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}
