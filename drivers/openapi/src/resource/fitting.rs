//! Makes what a server sends fit a schema, since servers stray from their documents.

use caisson_json_api::life::{Settings, reference_in};
use caisson_json_api::wire::field;
use caisson_sdk::{Path, Segment, marks};
use serde_json::Value;

/// Says what becomes of the fields that a schema with `properties` does not name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strangers {
    Kept,
    /// In a config, these would be the server's own, which no write may send back.
    Dropped,
}

/// Returns the value in a type that the schema takes, or `None` if it is null or has no such form.
pub(super) fn fitted(value: &Value, schema: &Value, strangers: Strangers) -> Option<Value> {
    match value {
        Value::Null => None,
        _ if !takes(schema, value) => converted(value, schema),
        Value::Array(elements) => {
            let fit = |element| fitted(element, &schema["items"], strangers);
            if schema["items"].is_null() {
                return Some(value.clone());
            }
            let present = elements.iter().filter(|element| !element.is_null());
            // A list that lacks some of its elements would be another list.
            present
                .map(fit)
                .collect::<Option<Vec<_>>>()
                .map(Value::from)
        }
        Value::Object(fields) => {
            let others = &schema["additionalProperties"];
            let is_open = others.is_object()
                || *others == true
                || (*others != false
                    && (strangers == Strangers::Kept || schema["properties"].is_null()));
            let mut kept = Settings::new();
            for (name, value) in fields {
                let inner = match &schema["properties"][name] {
                    Value::Null if is_open && !others.is_object() => Some(value.clone()),
                    Value::Null if is_open => fitted(value, others, strangers),
                    Value::Null => None,
                    property => fitted(value, property, strangers),
                };
                kept.extend(inner.map(|inner| (name.clone(), inner)));
            }
            Some(kept.into())
        }
        _ => Some(value.clone()),
    }
}

fn takes(schema: &Value, value: &Value) -> bool {
    let is_of_type = |name: &Value| match (name.as_str().unwrap_or_default(), value) {
        ("integer", Value::Number(number)) => number.as_f64().is_some_and(|it| it.fract() == 0.0),
        ("number", Value::Number(_))
        | ("string", Value::String(_))
        | ("boolean", Value::Bool(_))
        | ("array", Value::Array(_))
        | ("object", Value::Object(_)) => true,
        _ => false,
    };
    match &schema["type"] {
        Value::Null => true,
        Value::Array(names) => names.iter().any(is_of_type),
        name => is_of_type(name),
    }
}

fn converted(value: &Value, schema: &Value) -> Option<Value> {
    let candidate = match value {
        Value::Object(fields) => {
            reference_in(fields, |it| !it.is_object() && takes(schema, it))?.clone()
        }
        Value::String(text) => match serde_json::from_str(text) {
            Ok(scalar @ (Value::Number(_) | Value::Bool(_))) => scalar,
            _ => return None,
        },
        _ => field::text(value)?.into(),
    };
    Some(candidate).filter(|it| takes(schema, it))
}

/// Returns whether the schema names the field at this path, and so has decided whether it is
/// secret.
pub(super) fn describes(schema: &Value, path: &Path) -> bool {
    let mut inner = schema;
    for segment in &path.0 {
        inner = match segment {
            Segment::Key(name) => &inner["properties"][name],
            _ => &inner["items"],
        };
    }
    inner.is_object()
}

pub(super) fn holds_secret(schema: &Value) -> bool {
    let properties = schema["properties"].as_object().into_iter();
    schema.is_object()
        && (schema[marks::SECRET] == true
            || holds_secret(&schema["items"])
            || holds_secret(&schema["additionalProperties"])
            || properties.flat_map(Settings::values).any(holds_secret))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_converted_where_that_loses_nothing_and_is_dropped_elsewhere() {
        let schema = json!({ "type": "object", "properties": {
            "ttl": { "type": "string" },
            "size": { "type": "integer" },
            "site": { "type": "integer" },
            "tags": { "type": "array", "items": { "type": "string" } },
            "ports": { "type": "array", "items": { "type": "integer" } },
            "on": { "type": "boolean" },
            "gone": { "type": "string" },
        }});
        let live = json!({
            "ttl": 3600, "size": "5", "site": { "id": 7, "name": "a" },
            "tags": [{ "id": 1, "name": "x" }],
            "ports": [1, "http"], "on": "maybe", "gone": null, "etag": "e",
        });
        let mut expected = json!({ "ttl": "3600", "size": 5, "site": 7, "tags": ["x"] });
        assert_eq!(
            fitted(&live, &schema, Strangers::Dropped),
            Some(expected.clone())
        );
        expected["etag"] = "e".into();
        assert_eq!(fitted(&live, &schema, Strangers::Kept), Some(expected));
    }
}
