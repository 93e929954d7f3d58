//! What can go wrong in SQLite, and whether that means damage or only a store that is unavailable.

use std::io;

use rusqlite::ErrorCode;

use crate::error::Error;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    State(#[from] Error),
    #[error("{0}")]
    Damage(String),
}

impl Failure {
    pub(super) fn explain(self, action: &'static str, place: &str) -> Error {
        use ErrorCode::{DatabaseCorrupt, NotADatabase, SystemIoFailure, Unknown};
        match self {
            Self::State(error) => error,
            Self::Damage(reason) => Error::damaged(place, reason),
            Self::Io(error) => Error::unavailable(action, place, error),
            Self::Sqlite(error) => match error.sqlite_error_code() {
                // With no code, a column had the wrong type; with the generic one, a table or
                // column is missing.
                None | Some(Unknown | DatabaseCorrupt | NotADatabase) => {
                    Error::damaged(place, error)
                }
                Some(SystemIoFailure) => {
                    Error::unavailable(action, place, format!("{error}; is the disk full?"))
                }
                Some(_) => Error::unavailable(action, place, error),
            },
        }
    }
}
