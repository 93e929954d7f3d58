//! Why the simulator refuses a command.

use caisson_world::RestoreError;

/// A mistake in the stack is not one of these. It is part of the command's report.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("the saved state cannot be read: {0}")]
    Memory(serde_json::Error),
    #[error("the saved state has format {0}, which this simulator cannot read")]
    Format(u32),
    #[error("an apply is in progress; finish it first")]
    Busy,
    #[error("nothing is in progress")]
    Idle,
    #[error("there must be one answer for each question")]
    Unanswered,
    #[error("that object no longer exists")]
    NoObject,
    #[error("the object has no field `{0}`")]
    NoField(String),
}

impl From<RestoreError> for SessionError {
    fn from(error: RestoreError) -> Self {
        match error {
            RestoreError::Malformed(error) => Self::Memory(error),
            RestoreError::Format(format) => Self::Format(format),
        }
    }
}
