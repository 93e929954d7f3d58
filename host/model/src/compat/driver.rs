//! The driver contract as plain data, in the closed types of release 0.1.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub use crate::contract::{
    Cause, ChangeSetEntry, ChangeSetPage, ChangeSetStatus, Derivation, EntryAction, EntryScope,
    FieldChange, RetentionStep, WantedGrant,
};
use crate::path::FieldPath;
use crate::value::Value;

/// A driver's code, loaded and described.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoadedDriver {
    /// This is the SHA-256 of the component, in lower-case hex.
    pub digest: String,
    /// The driver ships inside the binary, so its digest changes with each release.
    pub built_in: bool,
    pub description: Description,
    pub abilities: Abilities,
}

/// The optional interfaces that a driver exports.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abilities {
    pub replace: bool,
    pub finalize: bool,
    pub change_sets: bool,
    pub retention: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub name: String,
    pub version: String,
    pub summary: String,
    pub config_schema: String,
    pub secret_config: Vec<FieldPath>,
    pub types: Vec<ResourceType>,
    pub grants: Vec<WantedGrant>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ResourceType {
    pub name: String,
    pub summary: String,
    pub config_schema: String,
    pub outputs_schema: String,
    pub schema_version: u32,
    pub secret_config: Vec<FieldPath>,
    pub secret_outputs: Vec<FieldPath>,
    pub write_only: Vec<FieldPath>,
    pub derived: Vec<Derivation>,
    pub stateful: bool,
    pub upsert: bool,
}

impl Description {
    pub fn type_named(&self, name: &str) -> Option<&ResourceType> {
        self.types.iter().find(|described| described.name == name)
    }
}

impl ResourceType {
    /// Returns the outputs whose secret leaves should be masked wherever their text turns up. A
    /// derived map or list is secret throughout, yet full of ordinary words, so it is left out.
    pub fn telling<'v>(&self, outputs: &'v Value) -> Cow<'v, Value> {
        let mut kept = Cow::Borrowed(outputs);
        for Derivation { output, .. } in &self.derived {
            let is_declared_secret = self.secret_outputs.iter().any(|path| path.overlaps(output));
            if !is_declared_secret
                && matches!(outputs.get(&output.0), Some(Value::Map(_) | Value::List(_)))
            {
                kept.to_mut().set(&output.0, Value::Null);
            }
        }
        kept
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub id: String,
    pub config: Value,
    pub outputs: Value,
    pub data: String,
    pub link: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prior {
    pub object: Object,
    pub applied: Value,
    pub ignored: Vec<FieldPath>,
    pub schema_version: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selector {
    Recorded(Prior),
    ByConfig {
        config: Value,
        token: Option<String>,
    },
    ById {
        id: String,
        config: Value,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Target,
    Diff {
        type_name: String,
        prior: Option<Prior>,
        config: Value,
    },
    Read {
        type_name: String,
        selector: Selector,
    },
    Create {
        type_name: String,
        config: Value,
        token: String,
    },
    Update {
        type_name: String,
        prior: Prior,
        config: Value,
        token: String,
    },
    Delete {
        type_name: String,
        prior: Prior,
        token: String,
    },
    Replace {
        type_name: String,
        prior: Prior,
        config: Value,
        token: String,
    },
    Poll {
        type_name: String,
        operation: String,
    },
    Discard {
        type_name: String,
        config: Value,
        token: String,
    },
    Finalize {
        notes: Vec<String>,
    },
    StartChangeSets {
        type_name: String,
        prior: Prior,
        token: String,
    },
    DescribeChangeSet {
        change_set: String,
        page: Option<String>,
    },
    CleanUpChangeSets {
        type_name: String,
        prior: Prior,
        roots: Vec<String>,
        keep: bool,
    },
    PlanRetention {
        type_name: String,
        prior: Prior,
    },
    Retain {
        type_name: String,
        prior: Prior,
        steps: Vec<RetentionStep>,
        token: String,
    },
    Release {
        type_name: String,
        prior: Prior,
        steps: Vec<RetentionStep>,
        token: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Target(String),
    Diff(Difference),
    Read(Option<Found>),
    /// This answers every mutation, and `Poll`.
    Progress(Progress),
    /// This answers `Discard`, `Finalize` and `CleanUpChangeSets`.
    Done,
    ChangeSets(Vec<String>),
    ChangeSetPage(ChangeSetPage),
    RetentionSteps(Vec<RetentionStep>),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub changes: Vec<FieldChange>,
    pub outputs: Value,
    pub id: Option<String>,
    pub identity: Option<String>,
    pub owns_replace: bool,
    pub secret_config: Vec<FieldPath>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub object: Object,
    pub has_token: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Finished {
        object: Option<Object>,
        notes: Vec<String>,
        /// This says which part of the object could not be read and was left `Null`. The object is
        /// passed on all the same, so that it gets recorded.
        flaw: Option<String>,
    },
    Pending {
        operation: String,
        retry_after_ms: u32,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    NotFound,
    AlreadyExists,
    RateLimited,
    Transient,
    Unauthorized,
    Forbidden,
    Invalid,
    Other,
    /// The host gives this kind when the call trapped, ran out of time or memory, gave an
    /// unreadable reply, or failed for good after a write. What it did is not known, so it is not
    /// tried again.
    Crashed,
}

/// A failure that the host detects (a denial, a trap, a limit) names the driver in its message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct DriverError {
    pub kind: ErrorKind,
    pub message: String,
    pub path: Option<FieldPath>,
    pub retry_after_ms: Option<u32>,
}

impl DriverError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            path: None,
            retry_after_ms: None,
        }
    }
}
