//! Objects as a driver sees them, and what it answers about them.

use serde::{Deserialize, Serialize};

use crate::ids::{Identity, ObjectId, Token};
use crate::path::FieldPath;
use crate::value::Value;

/// An object as it is in the real system.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Object {
    pub id: ObjectId,
    /// The live settings, in the shape of the type's config.
    pub config: Value,
    pub outputs: Value,
    /// The driver wants to be given this back on later calls.
    pub data: String,
    /// A person can look at the object here.
    pub link: Option<String>,
}

/// An object that Caisson manages, with what was last applied to it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prior {
    pub object: Object,
    pub applied: Value,
    /// The resource's `ignoreChanges`.
    pub ignored: Vec<FieldPath>,
    /// The type's schema version when the record was written.
    pub schema_version: u32,
}

/// The object that a read is for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Selector {
    Recorded(Prior),
    /// The object that this config names, or that a create with this token made.
    ByConfig {
        config: Value,
        token: Option<Token>,
    },
    /// The object that a resource's `import` names.
    ById {
        id: ObjectId,
        config: Value,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Found {
    pub object: Object,
    /// The object carries the token of the search, which proves that our create made it.
    pub has_token: bool,
}

/// An object that a driver listed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedObject {
    pub object: Object,
    /// This is what a stack file would say of the object, without defaults and fields that the
    /// server set.
    pub config: Value,
}

/// How a config differs from a live object, and what is certain about the result of applying it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    pub changes: Vec<FieldChange>,
    pub outputs: Value,
    /// The id that a new object with this config would get.
    pub id: Option<ObjectId>,
    pub identity: Option<Identity>,
    /// The driver wants to replace the object itself, in one call.
    pub owns_replace: bool,
    /// The fields that are secret in this config, though not in every config of the type.
    pub secret_config: Vec<FieldPath>,
}

/// One field that differs. A side is `None` where the field is absent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    pub path: FieldPath,
    pub old: Option<Value>,
    pub new: Option<Value>,
    /// The field cannot be changed in place.
    pub force_new: bool,
}

/// How far a mutation has come.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Finished {
        /// A delete leaves no object.
        object: Option<Object>,
        /// These are work for the driver's `finalize`.
        notes: Vec<String>,
        /// Says which part of the object could not be read and was left `Null`. The object is
        /// passed on all the same, so that it gets recorded.
        flaw: Option<String>,
    },
    Pending {
        operation: String,
        retry_after_ms: u32,
    },
}

impl Object {
    pub fn new(id: ObjectId, config: Value, outputs: Value) -> Self {
        Self {
            id,
            config,
            outputs,
            ..Self::default()
        }
    }
}

impl Prior {
    pub fn new(object: Object, applied: Value) -> Self {
        Self {
            object,
            applied,
            ..Self::default()
        }
    }
}

impl Found {
    pub fn new(object: Object, has_token: bool) -> Self {
        Self { object, has_token }
    }
}

impl ListedObject {
    pub fn new(object: Object, config: Value) -> Self {
        Self { object, config }
    }
}
