//! Which properties a config must have.

use caisson_sdk::{Error, Result};
use serde_json::Value;

use super::place::Place;
use super::type_schema::TypeSchema;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Requirement {
    Optional,
    /// Some types wrap all their settings in one required property, as a distribution does in its
    /// `DistributionConfig`. Every live object has that property, and its parts are compared and
    /// patched singly. So the config of an imported object may name only those that it manages.
    ForNewObject,
    Always,
}

impl TypeSchema {
    pub(super) fn requirement(&self, parent: &Place, name: &str) -> Requirement {
        if !is_required(parent, name) {
            return Requirement::Optional;
        }
        match parent.path().segments() {
            [top] if self.is_wrapper(top) => Requirement::ForNewObject,
            _ => Requirement::Always,
        }
    }

    fn is_wrapper(&self, top: &str) -> bool {
        let root = self.root();
        let is_beside = |name: &str| name != top && name != "Tags" && self.is_settable(name);
        // A write-only property is sent whole in every update.
        let is_patched = self.handlers.update.is_some() && !root.field(top).is_write_only();
        is_required(&root, top) && is_patched && !root.field_names().any(is_beside)
    }

    /// Refuses a config that is enough to manage an object, but not to make one.
    pub(crate) fn check_for_new_object(&self, config: &Value) -> Result<()> {
        for (top, given) in config.as_object().into_iter().flatten() {
            let parent = self.root().field(top);
            for name in parent.required() {
                // A value that is not known yet is null.
                let is_missing = given.is_object() && given.get(name).is_none();
                if is_missing && self.requirement(&parent, name) == Requirement::ForNewObject {
                    let message = format!("`{top}.{name}` is required to make a new object");
                    return Err(Error::invalid(message).at(top.as_str()));
                }
            }
        }
        Ok(())
    }
}

fn is_required(parent: &Place, name: &str) -> bool {
    let field = parent.field(name);
    // A schema that gives a default says that AWS can do without the property.
    let is_supplied = field.is_read_only() || field.default().is_some();
    field.is_declared() && !is_supplied && parent.required().iter().any(|other| other == name)
}
