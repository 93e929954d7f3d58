//! A resource type within one target.

use caisson_model::contract::{NameFields, Object, ResourceType};
use caisson_model::ids::{ObjectId, Target};
use caisson_model::{FieldPath, Value};
use serde_json::Value as Json;

use super::invent;
use super::key::ObjectKey;

pub(crate) struct SimulatedType {
    pub(super) target: Target,
    pub(super) description: ResourceType,
    pub(super) config_schema: Json,
    pub(super) outputs_schema: Json,
    pub(super) name_fields: NameFields,
}

impl SimulatedType {
    /// A schema that is not JSON counts as empty here, since the engine is the one to report it.
    pub(crate) fn new(target: Target, description: ResourceType) -> Self {
        Self {
            target,
            config_schema: serde_json::from_str(&description.config_schema).unwrap_or_default(),
            outputs_schema: serde_json::from_str(&description.outputs_schema).unwrap_or_default(),
            name_fields: NameFields::of(&description),
            description,
        }
    }

    pub(super) fn is_config_field(&self, name: &str) -> bool {
        !self.config_schema["properties"][name].is_null()
    }

    /// Returns whether the config field is text that cannot be changed.
    pub(super) fn may_be_a_name(&self, name: &str) -> bool {
        let field = &self.config_schema["properties"][name];
        field["type"] == "string" && field["x-force-new"] == true
    }

    /// Returns whether a read shows the config field, and no output or id stands for it.
    pub(super) fn is_shown_only_in_config(&self, name: &str) -> bool {
        name != "id"
            && self.outputs_schema["properties"][name].is_null()
            && !self.description.write_only.contains(&FieldPath::key(name))
    }

    /// Returns whether an object with a value in this field could not be imported by a config that
    /// leaves the field out, since that would take a replace.
    pub(super) fn would_block_import(&self, name: &str) -> bool {
        let field = &self.config_schema["properties"][name];
        field["x-force-new"] == true && field["x-server-default"] != true
    }

    /// Returns the key of the first object that has this id.
    pub(super) fn first_key(&self, id: &ObjectId) -> ObjectKey {
        ObjectKey::first(&self.target, &self.description.name, id)
    }

    /// Takes the marks off each map that is secret only because it repeats a secret config. A real
    /// driver leaves those marks to the engine, which would take each marked text for a secret of
    /// its own, and so would mask the name of a Kubernetes Secret wherever it turns up.
    pub(crate) fn unmark_derived_maps(&self, object: &mut Object) {
        for derivation in &self.description.derived {
            let mut inputs = derivation.inputs.iter();
            let mut declared = self.description.secret_outputs.iter();
            if inputs.any(|input| object.config.get(&input.0).is_some_and(Value::has_secret))
                && !declared.any(|path| path.overlaps(&derivation.output))
                && let Some(output @ Value::Map(_)) = object.outputs.get_mut(&derivation.output.0)
            {
                *output = output.to_revealed_json().into();
            }
        }
    }

    pub(super) fn add_defaults_and_secret_marks(&self, object: &mut Object) {
        invent::add_defaults(&mut object.config, &self.config_schema);
        for path in &self.description.secret_config {
            object.config.mark_secret_at(&path.0);
        }
        for path in &self.description.secret_outputs {
            object.outputs.mark_secret_at(&path.0);
        }
        for derivation in &self.description.derived {
            for input in &derivation.inputs {
                if object.config.get(&input.0).is_some_and(Value::has_secret) {
                    object.outputs.mark_secret_at(&derivation.output.0);
                }
            }
        }
    }
}
