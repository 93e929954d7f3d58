//! The `state` key: nothing, a path, or a `postgres://` or `s3://` URL.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::backend::{Backend, LeaseLoss};
use crate::constants::FOLDER;
use crate::error::{Error, Result};
use crate::postgres::{DefaultPlace, Postgres, PostgresLocation};
use crate::s3::S3Location;
use crate::sqlite::Sqlite;

#[derive(Clone)]
pub(crate) enum Location {
    Sqlite(PathBuf),
    Postgres(Box<PostgresLocation>),
    S3(Box<S3Location>),
}

impl Location {
    pub(crate) fn parse(
        text: Option<&str>,
        root: &Path,
        aws_variables: &Option<BTreeMap<String, String>>,
    ) -> Result<Self> {
        let Some(text) = text.filter(|text| !text.is_empty()) else {
            return Ok(Self::Sqlite(root.join(FOLDER).join("state.db")));
        };
        let unknown_kind = || {
            Error::Location("it must be a file's path, or start with postgres:// or s3://".into())
        };
        match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(Box::new(
                PostgresLocation::parse(text, root)?,
            ))),
            Some(("s3", rest)) => Ok(Self::S3(Box::new(S3Location::parse(
                rest,
                aws_variables.clone(),
            )?))),
            // The text is not repeated, as it may hold a password.
            Some(_) => Err(unknown_kind()),
            None if looks_like_a_login(text) => Err(unknown_kind()),
            // Caisson 0.1.0 took such a text for a path, so a state may be there already.
            None if looks_like_a_bucket(text) && !root.join(text).is_file() => Err(unknown_kind()),
            None => Ok(Self::Sqlite(root.join(text))),
        }
    }

    /// Words the location without any password, and relative to `root` where it can be.
    pub(crate) fn describe(&self, root: &Path) -> String {
        match self {
            Self::Sqlite(path) => path
                .strip_prefix(root)
                .unwrap_or(path)
                .display()
                .to_string(),
            Self::Postgres(location) => location.server.to_string(),
            Self::S3(location) => location.to_string(),
        }
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        match self {
            Self::Sqlite(path) => Some(path),
            Self::Postgres(_) | Self::S3(_) => None,
        }
    }

    /// Returns where the location would lead without libpq's variables, if that is somewhere else.
    pub(crate) fn default_place(&self) -> Option<&DefaultPlace> {
        match self {
            Self::Sqlite(_) | Self::S3(_) => None,
            Self::Postgres(location) => location.default_place.as_ref(),
        }
    }

    /// Returns `None` if it is plain already that no state was ever written here.
    pub(crate) fn reader(&self, place: &str) -> Result<Option<Box<dyn Backend>>> {
        match self {
            Self::Sqlite(path) => {
                Ok(Sqlite::reader(path, place)?.map(|store| Box::new(store) as _))
            }
            Self::Postgres(location) => {
                Ok(Postgres::reader(&location.server, place)?.map(|store| Box::new(store) as _))
            }
            Self::S3(location) => location.open(place, &LeaseLoss::default()).map(Some),
        }
    }

    pub(crate) fn writer(&self, place: &str, lease_loss: &LeaseLoss) -> Result<Box<dyn Backend>> {
        match self {
            Self::Sqlite(path) => Ok(Box::new(Sqlite::writer(path, place, lease_loss)?)),
            Self::Postgres(location) => Ok(Box::new(Postgres::writer(
                &location.server,
                place,
                lease_loss,
            )?)),
            Self::S3(location) => location.open(place, lease_loss),
        }
    }
}

/// If it were taken for a path, a mistyped URL would start an empty state on this machine.
fn looks_like_a_bucket(text: &str) -> bool {
    let text = text.to_lowercase();
    ["s3:", "s3//", "arn:aws:s3:"]
        .iter()
        .any(|start| text.starts_with(start))
}

/// If it were taken for a path, a mistyped URL would start an empty state, in a folder that is
/// named after the password.
fn looks_like_a_login(text: &str) -> bool {
    let has_user = text
        .rsplit_once('@')
        .is_some_and(|(user, _)| user.contains(':'));
    has_user
        || text.starts_with("postgres:")
        || text.starts_with("postgresql:")
        || text.contains("password=")
}
