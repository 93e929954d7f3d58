//! What a driver hands in, and what it gets back.

use std::collections::BTreeSet;
use std::time::Duration;

use caisson_sdk::{Error, ErrorKind, Path};
use serde_json::Value;

use super::dialect::{Dialect, Fix};
use super::values::Settings;
use crate::recipe::Recipe;
use crate::wire::{Api, RecipeSource};

/// All the objects of one type in one API.
#[derive(Clone, Copy)]
pub struct Collection<'a> {
    pub api: &'a Api,
    pub recipe: &'a Recipe,
    pub dialect: &'a dyn Dialect,
    /// A read may miss a write for this long.
    pub read_lag: Duration,
}

/// An object that Caisson manages.
#[derive(Debug, Clone, Default)]
pub struct Record {
    pub id: String,
    pub applied: Settings,
    /// These are the settings of the latest [`Snapshot`].
    pub live: Settings,
    /// This is that snapshot's `response`, if the driver keeps it. It saves a read.
    pub response: Option<Value>,
    pub shown_once: Value,
    pub data: String,
}

/// An object as a read has shown it.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub id: String,
    /// The declared settings as they are now. Those that cannot be read are as they were given.
    pub settings: Settings,
    /// An import reports these settings too, though no config declares them.
    pub undeclared: BTreeSet<String>,
    /// The whole object.
    pub response: Value,
    /// The parts of the create's reply that no read had.
    pub shown_once: Value,
    /// The object in the replies to the writes that have just been sent. It is null after a read.
    pub replied: Value,
    /// The next [`Record`] must have this.
    pub data: String,
    pub has_token: bool,
}

/// How far a create, an update or a delete has got.
#[derive(Debug)]
pub enum Outcome {
    Made(Snapshot),
    Deleted,
    /// The operation is for [`Collection::poll`]. It repeats the settings, so no message may quote
    /// it.
    Pending {
        operation: String,
        retry_after: Duration,
    },
}

#[derive(Debug)]
pub struct Failure {
    pub error: Error,
    /// A create made this object before it failed.
    pub left_behind: Option<Box<Snapshot>>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            error,
            left_behind: None,
        }
    }
}

impl Collection<'_> {
    /// Returns whether the user wrote the recipe beside the settings. They can mend it there, so
    /// nothing is guessed or taken on trust. A field that no read shows is a difference, a removed
    /// field that stays is a failure, and a field that no update takes is replaced.
    pub(super) fn is_strict(&self) -> bool {
        self.api.source == RecipeSource::Stack
    }

    /// Makes an error that tells the problem, and then the driver's way to fix it.
    pub(super) fn advise(&self, kind: ErrorKind, problem: impl AsRef<str>, fix: Fix<'_>) -> Error {
        let advice = self.dialect.advice(fix);
        let mut error = Error::new(kind, format!("{}: {}", problem.as_ref(), advice.text));
        error.path = advice.at;
        error
    }

    pub(super) fn invalid(&self, problem: impl AsRef<str>, fix: Fix<'_>) -> Error {
        self.advise(ErrorKind::Invalid, problem, fix)
    }

    pub(super) fn warn(&self, problem: impl AsRef<str>, fix: Fix<'_>) {
        caisson_sdk::log::warn(self.invalid(problem, fix).message);
    }

    /// Points a server's refusal of a write at the settings.
    pub(super) fn refusal(&self, error: Error) -> Error {
        let settings = self.dialect.config_path(&Path::root());
        if error.kind == ErrorKind::Invalid && error.path.is_none() && !settings.0.is_empty() {
            return error.at(settings);
        }
        error
    }

    /// Names settings as the user's config has them.
    pub(super) fn listed(&self, paths: &[Path]) -> String {
        let mut names = Vec::new();
        for path in paths {
            let name = format!("`{}`", self.dialect.config_path(path));
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.join(", ")
    }
}
