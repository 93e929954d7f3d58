//! The block that a type's page offers to paste.

use caisson_syntax::{Entry, Node};
use serde_json::{Value as Json, json};

use crate::commands::driver::fields::REQUIREMENTS;

/// This bounds the fields and references that are followed, since a type may require itself.
const DEEPEST: usize = 8;

/// Writes a resource that has each required field, with a value of the right type.
pub(super) fn block_to_paste(full_type: &str, schema: &Json) -> String {
    let config = Node::from(placeholder(schema, schema, 0));
    let map = |entries: Vec<(&str, Node)>| {
        Node::empty_map().with_entries(
            entries
                .into_iter()
                .map(|(key, value)| Entry::new(key.into(), value)),
        )
    };
    let resource = map(vec![("type", full_type.into()), ("config", config)]);
    map(vec![("resources", map(vec![("example", resource)]))]).to_string()
}

fn placeholder(root: &Json, schema: &Json, depth: usize) -> Json {
    let reference = schema["$ref"]
        .as_str()
        .and_then(|reference| reference.strip_prefix('#'));
    let referent = reference.and_then(|pointer| root.pointer(pointer));
    let first_choice = schema["anyOf"].get(0).or(schema["oneOf"].get(0));
    if depth < DEEPEST
        && schema["type"].is_null()
        && let Some(inner) = referent.or(first_choice)
    {
        return placeholder(root, inner, depth + 1);
    }
    for given in [
        &schema["examples"][0],
        &schema["default"],
        &schema["const"],
        &schema["enum"][0],
    ] {
        if !given.is_null() {
            return given.clone();
        }
    }
    match most_telling_type(schema) {
        Some("object") => {
            let mut fields = json!({});
            let lists = REQUIREMENTS.map(|(keyword, _)| schema[keyword].as_array());
            if depth < DEEPEST {
                for name in lists
                    .into_iter()
                    .flatten()
                    .flatten()
                    .filter_map(Json::as_str)
                {
                    fields[name] = placeholder(root, &schema["properties"][name], depth + 1);
                }
            }
            fields
        }
        // One element shows the shape of the rest.
        Some("array") if depth < DEEPEST && schema["items"].is_object() => {
            json!([placeholder(root, &schema["items"], depth + 1)])
        }
        Some("array") => json!([]),
        Some("boolean") => json!(false),
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(json!(0)),
        _ => json!("CHANGE-ME"),
    }
}

/// Of several types, a list whose elements are described says more than a free-form map.
fn most_telling_type(schema: &Json) -> Option<&str> {
    let Some(types) = schema["type"].as_array() else {
        return schema["type"].as_str();
    };
    if schema["items"].is_object() && types.iter().any(|name| name == "array") {
        return Some("array");
    }
    types.first()?.as_str()
}
