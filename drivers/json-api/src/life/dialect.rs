//! What differs between the drivers: where their users write things, and what they know of a type.

use caisson_sdk::Path;
use serde_json::Value;

use super::values::Settings;

pub trait Dialect {
    fn advice(&self, fix: Fix<'_>) -> Advice;

    /// Returns where the user's config has a setting.
    fn config_path(&self, setting: &Path) -> Path;

    /// Returns the parts of a read that a config may declare, in the form in which it would.
    fn writable(&self, _shown: Settings) -> Settings {
        Settings::new()
    }

    /// Returns whether a config may have this name. If a call takes any other, such as a version,
    /// it gets the value from a fresh read.
    fn is_setting(&self, _name: &str) -> bool {
        true
    }

    /// Returns whether a reply may hold a secret, which must stay out of a pending operation.
    fn holds_secret(&self, _reply: &Value) -> bool {
        true
    }

    /// Returns the outputs that only the reply to its create would have had, given a read of an
    /// object.
    fn outputs_shown_once(&self, _object: &Value) -> Vec<String> {
        Vec::new()
    }

    /// Returns where settings have a secret that the recipe does not name, as in a free-form map.
    fn unmarked_secrets(&self, _settings: &Value) -> Vec<Path> {
        Vec::new()
    }

    /// Takes the object out of a whole reply, where the recipe does not say where it is.
    fn unwrapped(&self, reply: Value, _settings: &Settings) -> Value {
        reply
    }
}

/// The end of a message, which says what to write, and the config field to point at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Advice {
    pub text: String,
    pub at: Option<Path>,
}

/// What the user has to supply or correct. A path is that of a setting.
#[derive(Debug, Clone, Copy)]
pub enum Fix<'a> {
    /// Nothing tells the object from the others.
    Key,
    /// The same, and a create of it is in doubt.
    KeyAndAdopt,
    /// Several objects have the key.
    NarrowerKey,
    /// This field of the key has no value.
    UnsetKey(&'a str),
    /// The id is not where the recipe says.
    Id,
    /// The read does not find an object that is listed.
    ReadPath,
    /// The read has never found an object that was made.
    NeverRead,
    /// A reply has no object where the recipe says.
    ReplyPlace,
    /// An update did not change the field.
    Unchanged(&'a Path),
    /// An update did not remove the field.
    NotRemoved(&'a Path),
    /// Reads do not show the field.
    Unshown(&'a Path),
    /// The server stored another value than it was given.
    Respelled(&'a Path),
    /// The server stored a list in another order than it was given.
    Reordered(&'a Path),
    /// No call is known to change the field.
    Unchangeable(&'a Path),
    /// An update emptied fields that it was not given.
    Blanked,
    NoCreate,
    NoRead,
    NoDelete,
    NoList,
    /// The parent's list cannot be sent back as it was read.
    WholeList,
}
