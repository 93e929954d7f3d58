//! A plan as people and programs see it. It serialises to the `plan --json` document, with secrets
//! masked.

use std::fmt;

use caisson_model::{Address, Diagnostic, FieldPath, Value};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// Creates and changes come first, each after its dependencies. Deletes follow, each after its
    /// dependents.
    pub actions: Vec<Action>,
    /// These resources cannot be planned until this round has been applied.
    pub deferred: Vec<Note>,
    /// These resources are left out by `--exclude`, or depend on one that is, or on a failure.
    pub held_back: Vec<Note>,
    /// These are the failed lookups and the objects in doubt. The rest can be applied, but the
    /// command fails.
    pub failed: Vec<Note>,
    /// Each note says what an interrupted run left open, and how the apply settles it.
    pub recovery: Vec<Note>,
    /// The protected gate refuses these actions, and so the whole plan.
    pub blocked: Vec<Blocked>,
    /// These drivers have other code or grants than at the last apply.
    pub driver_changes: Vec<DriverChange>,
    /// These are the changes to the stack's outputs.
    pub outputs: Vec<ShownChange>,
    pub unchanged: usize,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Action {
    pub action: ActionKind,
    pub resource: Address,
    /// The type is spelt as in a stack file, such as `fs.file`.
    #[serde(rename = "type")]
    pub type_name: String,
    pub changes: Vec<ShownChange>,
    /// This says why the object is replaced, or why the action comes in an unusual order. It is
    /// empty if the changes speak for themselves.
    pub reason: String,
    /// This is the earlier address. An update or a replace can move too.
    pub moved_from: Option<Address>,
    /// The replace makes the new object first. A plan shows that as `+/-`, and the other as `-/+`.
    pub create_first: bool,
    /// The action is decided during the apply, and may turn out to be a smaller change or none.
    pub conditional: bool,
    /// The action deletes an object that an earlier replace left behind.
    pub deposed: bool,
    /// The object comes from a chart or from manifests.
    #[serde(skip)]
    pub is_generated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    Create,
    Update,
    Replace,
    Delete,
    Move,
    Import,
    Forget,
    /// Only the settings or dependencies in the record change.
    Record,
}

/// One field that changes. `Value`'s `Display` and this type's JSON both mask secrets.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ShownChange {
    pub path: FieldPath,
    /// A side is `None` where the field is absent.
    pub old: Option<Value>,
    pub new: Option<Value>,
    pub force_new: bool,
}

/// A destructive action on a protected resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Blocked {
    pub resource: Address,
    pub action: ActionKind,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    pub resource: Address,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DriverChange {
    pub driver: Address,
    /// This is `None` for a driver that was never applied.
    pub old_digest: Option<String>,
    pub new_digest: String,
    pub grants_added: Vec<String>,
    pub grants_removed: Vec<String>,
}

impl Plan {
    /// Returns whether an apply would do anything, which is what `--detailed-exitcode` reports.
    pub fn has_changes(&self) -> bool {
        !(self.actions.is_empty()
            && self.deferred.is_empty()
            && self.recovery.is_empty()
            && self.outputs.is_empty())
    }
}

impl Note {
    pub(crate) fn new(resource: &Address, reason: impl Into<String>) -> Self {
        Self {
            resource: resource.clone(),
            reason: reason.into(),
        }
    }
}

impl fmt::Display for ActionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
            Self::Move => "move",
            Self::Import => "import",
            Self::Forget => "forget",
            Self::Record => "record",
        })
    }
}

impl Serialize for ShownChange {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Masked {
            path: String,
            old: Option<serde_json::Value>,
            new: Option<serde_json::Value>,
            force_new: bool,
            unknown: bool,
            secret: bool,
        }
        Masked {
            path: self.path.to_string(),
            old: self.old.as_ref().map(Value::to_masked_json),
            new: self.new.as_ref().map(Value::to_masked_json),
            force_new: self.force_new,
            unknown: self.new.as_ref().is_some_and(Value::has_unknown),
            secret: self.old.iter().chain(&self.new).any(Value::has_secret),
        }
        .serialize(out)
    }
}
