//! The commands that the page gives, which arrive as JSON.

use caisson_engine::PlanOptions;
use caisson_model::Address;
use caisson_world::{Fault, ObjectKey};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::folder::Folder;

#[derive(Debug, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    /// Sets the files that later commands read.
    Open(Folder),
    /// Takes up what `Save` gave, or starts afresh. A paused apply is dropped.
    Restore {
        memory: Option<String>,
    },
    /// Gives the state and the world as text.
    Save,
    /// Shows the state and the world.
    Inspect,
    Plan(PlanChoices),
    /// Drops the objects that were assumed to exist for lookups and imports which the stack no
    /// longer has. Give it only after a plan of the whole stack.
    Tidy,
    Graph,
    /// Starts an apply, which pauses before its first change.
    Apply(PlanChoices),
    /// Lets a paused apply make this many calls, or all. The faults replace the earlier ones.
    Step {
        calls: Option<u64>,
        faults: Vec<Fault>,
    },
    Drift,
    Lock,
    Rollback {
        force: bool,
    },
    /// Changes one field of an object, and does not tell the engine.
    Edit {
        object: ObjectKey,
        path: String,
        value: Json,
    },
    /// Deletes an object, and does not tell the engine.
    Remove {
        object: ObjectKey,
    },
    /// Forbids or allows reading an object.
    Hide {
        object: ObjectKey,
        hidden: bool,
    },
}

/// The options of a plan that the page offers.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct PlanChoices {
    destroy: bool,
    replace: Vec<Address>,
    allow_replace: Vec<Address>,
}

impl From<PlanChoices> for PlanOptions {
    fn from(choices: PlanChoices) -> Self {
        Self {
            destroy: choices.destroy,
            replace: choices.replace,
            allow_replace: choices.allow_replace,
            ..Self::default()
        }
    }
}
