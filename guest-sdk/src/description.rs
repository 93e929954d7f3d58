//! What a driver tells the host about one resource type.

use std::time::Duration;

use serde_json::Value;

use crate::bindings::types::{self, Derivation, ResourceType};
use crate::marks;
use crate::path::Path;
use crate::schema::{Schema, TypeSchemas};

pub(crate) const DEFAULT_READ_LAG: Duration = Duration::from_secs(10);

/// The host reads a type's group from this keyword at the top of its config schema.
const SERIAL_GROUP: &str = "x-serial-group";

/// A resource type's name, schemas and behaviour.
///
/// A field that has a constant of the same name on [`Resource`](crate::Resource) is explained
/// there.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TypeDescription {
    pub name: String,
    /// This is one line about the type. It starts as the first paragraph of the schema's
    /// `description`.
    pub summary: String,
    /// `caisson types TYPE` shows this plain text as well.
    pub details: String,
    /// This is a JSON Schema (2020-12) with [`marks`]. A `$ref` must point into the same schema.
    pub config_schema: Value,
    /// This is such a schema for the outputs. It leaves out `id`.
    pub outputs_schema: Value,
    pub schema_version: u32,
    pub stateful: bool,
    pub upsert: bool,
    pub listable: bool,
    pub repeatable_create: bool,
    pub token_lifetime: Option<Duration>,
    pub read_lag: Duration,
    pub rehearses_replace: bool,
    /// It starts as the fields that have the mark [`marks::id_scope`], if there are any.
    pub id_scope: IdScope,
    /// An object's data is a JSON list of the ids of the parents that were made for it. Before a
    /// delete, the host takes those that it manages out of the list.
    pub data_lists_parents: bool,
    pub unchecked: String,
    /// Unless this is empty, the objects of all types that have this group, on one target, are
    /// changed one at a time. [`marks::serial_by`] divides a group by the values of fields.
    pub serial_group: String,
}

/// The part of a target within which the ids of a type are unique.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum IdScope {
    /// Two objects of the type might share an id.
    Unstated,
    /// An id is unique among the objects that have the same values in these top-level config
    /// fields. An empty list says that it is unique in the whole target.
    Fields(Vec<String>),
    /// An id is unique within the URL path in the first of these top-level config fields that is
    /// set. A final `/` or `/{id}` does not count.
    UrlPath(Vec<String>),
}

impl TypeDescription {
    /// Describes a type with the defaults of [`Resource`](crate::Resource).
    pub fn new(name: impl Into<String>, config_schema: Value, outputs_schema: Value) -> Self {
        let prose = config_schema["description"].as_str().unwrap_or_default();
        let first_paragraph = prose.split("\n\n").next().unwrap_or_default();
        Self {
            name: name.into(),
            summary: first_paragraph.replace('\n', " "),
            details: String::new(),
            id_scope: marked_scope(Schema::written(&config_schema)),
            config_schema,
            outputs_schema,
            schema_version: 1,
            stateful: false,
            upsert: false,
            listable: false,
            repeatable_create: false,
            token_lifetime: None,
            read_lag: DEFAULT_READ_LAG,
            rehearses_replace: false,
            data_lists_parents: false,
            unchecked: String::new(),
            serial_group: String::new(),
        }
    }

    pub(crate) fn encode(&self, schemas: TypeSchemas) -> ResourceType {
        ResourceType {
            name: self.name.clone(),
            summary: self.summary.clone(),
            details: self.details.clone(),
            config_schema: self.encode_config_schema(),
            outputs_schema: self.outputs_schema.to_string(),
            schema_version: self.schema_version,
            secret_config: marked_paths(schemas.config, marks::SECRET),
            secret_outputs: marked_paths(schemas.outputs, marks::SECRET),
            write_only: marked_paths(schemas.config, marks::WRITE_ONLY),
            derived: derivations(schemas.outputs),
            stateful: self.stateful,
            upsert: self.upsert,
            listable: self.listable,
            repeatable_create: self.repeatable_create,
            token_lifetime_ms: self.token_lifetime.map(long_milliseconds),
            read_lag_ms: Some(long_milliseconds(self.read_lag)),
            id_scope: match self.id_scope.clone() {
                IdScope::Unstated => types::IdScope::Unstated,
                IdScope::Fields(fields) => types::IdScope::Fields(fields),
                IdScope::UrlPath(fields) => types::IdScope::UrlPath(fields),
            },
            rehearses_replace: self.rehearses_replace,
            data_lists_parents: self.data_lists_parents,
            unchecked: self.unchecked.clone(),
        }
    }

    fn encode_config_schema(&self) -> String {
        if self.serial_group.is_empty() {
            return self.config_schema.to_string();
        }
        let mut keywords = self.config_schema.as_object().cloned().unwrap_or_default();
        keywords.insert(SERIAL_GROUP.into(), self.serial_group.as_str().into());
        Value::Object(keywords).to_string()
    }
}

fn long_milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

fn marked_scope(config: Schema) -> IdScope {
    let mut names = Vec::new();
    for (name, field) in config.fields() {
        if field.has_mark(marks::ID_SCOPE) && !names.contains(name) {
            names.push(name.clone());
        }
    }
    if names.is_empty() {
        IdScope::Unstated
    } else {
        IdScope::Fields(names)
    }
}

pub(crate) fn marked_paths(schema: Schema, mark: &str) -> Vec<types::Path> {
    schema.marked(mark).into_iter().map(|path| path.0).collect()
}

fn derivations(outputs: Schema) -> Vec<Derivation> {
    let mut derivations = Vec::new();
    for (output, schema) in outputs.fields_marked(marks::DERIVED_FROM) {
        let names = schema
            .keyword(marks::DERIVED_FROM)
            .as_array()
            .into_iter()
            .flatten();
        let names = names.filter_map(Value::as_str);
        let mut inputs: Vec<_> = names.map(|name| Path::from(name).0).collect();
        if inputs.is_empty() {
            inputs.push(Path::root().0);
        }
        derivations.push(Derivation {
            output: output.0,
            inputs,
        });
    }
    derivations
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_serial_group_reaches_the_host_in_the_config_schema() {
        let mut description = TypeDescription::new("rule", json!({ "type": "object" }), json!({}));
        assert_eq!(description.encode_config_schema(), r#"{"type":"object"}"#);
        description.serial_group = "firewall".into();
        let schema: Value = serde_json::from_str(&description.encode_config_schema()).unwrap();
        assert_eq!(schema["x-serial-group"], "firewall");
    }
}
