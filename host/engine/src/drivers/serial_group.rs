//! The serial group that a type's schema puts an object in.

use caisson_model::ids::Target;
use caisson_model::{FieldPath, Segment, Value};
use serde_json::Value as Json;

const SERIAL_GROUP: &str = "x-serial-group";
const SERIAL_BY: &str = "x-serial-by";

/// What a type's config schema says about groups.
#[derive(Clone, Default)]
pub(crate) struct SerialRule {
    name: String,
    fields: Vec<FieldPath>,
}

/// Objects that are changed one at a time. It may hold secrets, so it is never shown or stored.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct SerialGroup {
    target: Target,
    name: String,
    /// The values of the marked fields that are set, as JSON.
    values: Vec<String>,
}

impl SerialRule {
    pub(crate) fn of(config_schema: &Json) -> Self {
        let mut fields = Vec::new();
        collect_marked(config_schema, &mut FieldPath::default(), &mut fields);
        let name = config_schema[SERIAL_GROUP].as_str().unwrap_or_default();
        Self {
            name: name.to_owned(),
            fields,
        }
    }

    pub(crate) fn group_of(&self, target: &Target, config: &Value) -> Option<SerialGroup> {
        let mut values = Vec::new();
        for field in &self.fields {
            if let Some(value) = config.get(&field.0)
                && !matches!(value.bare(), Value::Null | Value::Bool(false))
            {
                values.push(value.to_revealed_json().to_string());
            }
        }
        // A flag says only that the object needs some group, and any other value says which.
        if values.iter().any(|value| value != "true") {
            values.retain(|value| value != "true");
        }
        if self.name.is_empty() && values.is_empty() {
            return None;
        }
        // Two types may have different names for the fields, and so list them in different orders.
        values.sort();
        values.dedup();
        Some(SerialGroup {
            target: target.clone(),
            name: self.name.clone(),
            values,
        })
    }
}

/// An optional map is often written as a choice between the map and null, so choices are entered.
fn collect_marked(schema: &Json, path: &mut FieldPath, found: &mut Vec<FieldPath>) {
    if schema[SERIAL_BY] == true {
        found.push(path.clone());
        return;
    }
    for keyword in ["allOf", "anyOf", "oneOf"] {
        for part in schema[keyword].as_array().into_iter().flatten() {
            collect_marked(part, path, found);
        }
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        path.0.push(Segment::Key(name.clone()));
        collect_marked(field, path, found);
        path.0.pop();
    }
}
