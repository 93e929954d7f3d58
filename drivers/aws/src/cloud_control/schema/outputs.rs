//! What a reference can see of an object besides its config.
//!
//! Every property that a read shows is an output, so that a stack can use the name that AWS chose,
//! and a lookup gives all that it found. An output hides the config field of its name, so a
//! property that the config has is not reported.

use caisson_sdk::marks;
use serde_json::{Map, Value, json};

use super::config::type_keyword;
use super::path::{ANY, PropertyPath};
use super::place::Place;
use super::structure::JsonType;
use super::type_schema::TypeSchema;

/// The schema describes this many levels of an output, and more only on the way to a secret. The
/// simulator invents a value for all that it describes, and follows no `$ref`.
const READ_ONLY_LEVELS: usize = 5;
const SETTABLE_LEVELS: usize = 2;

impl TypeSchema {
    pub(super) fn outputs_schema(&self, secret_paths: &[PropertyPath]) -> Value {
        let mut properties = Map::new();
        for (name, place) in self.output_places() {
            let levels = if place.is_read_only() {
                READ_ONLY_LEVELS
            } else {
                SETTABLE_LEVELS
            };
            properties.insert(name, write_output(&place, levels, secret_paths));
        }
        json!({ "type": "object", "properties": properties })
    }

    /// Returns the outputs of an object that has the properties `live`, and was given `config`.
    ///
    /// The engine fails a read whose outputs break their schema, and AWS's replies do break theirs.
    /// So a value of the wrong type is converted, or else left out.
    pub(crate) fn outputs(&self, live: &Value, config: &Value) -> Value {
        let mut outputs = Map::new();
        for (name, place) in self.output_places() {
            if config.get(&name).is_some_and(|given| !given.is_null()) {
                continue;
            }
            if let Some((_, value)) = place.path().find(live).first()
                && let Some(value) = conform(&place, value)
            {
                outputs.insert(name, value);
            }
        }
        outputs.into()
    }

    fn output_places(&self) -> Vec<(String, Place<'_>)> {
        let root = self.root();
        let mut places = Vec::new();
        for name in root.field_names() {
            let place = root.field(name);
            if place.is_read_only() || !place.is_write_only() {
                places.push((name.to_owned(), place));
            }
        }
        // What AWS sets inside a property would be hidden by a config that has the property. So it
        // also gets the name that `Fn::GetAtt` knows it by.
        for path in &self.read_only {
            let is_inside = |outer: &PropertyPath| outer != path && outer.covers(path);
            let is_outermost = !self.read_only.iter().any(is_inside);
            if path.segments().len() > 1 && is_outermost && !path.has_wildcard() {
                places.push((path.dotted(), self.at(path)));
            }
        }
        places
    }
}

fn write_output(place: &Place, levels: usize, secret_paths: &[PropertyPath]) -> Value {
    // The simulator takes an output with no type for a copy of the whole config.
    let any = || json!(["string", "object", "array", "number", "boolean"]);
    let mut written = json!({ "type": type_keyword(place.kinds()).unwrap_or_else(any) });
    if secret_paths.contains(place.path()) {
        written[marks::SECRET] = true.into();
    }
    let leads_to_secret = secret_paths.iter().any(|it| place.path().covers(it));
    if levels <= 1 && !leads_to_secret {
        return written;
    }

    let write = |inner: &Place| write_output(inner, levels.saturating_sub(1), secret_paths);
    for name in place.field_names() {
        written["properties"][name] = write(&place.field(name));
    }
    if place.items().is_declared() {
        written["items"] = write(&place.items());
    }
    if place.field(ANY).is_declared() {
        written["additionalProperties"] = write(&place.field(ANY));
    }
    written
}

/// Returns the value in a type that its place takes, with its unordered lists sorted so that two
/// reads of one object are equal.
fn conform(place: &Place, value: &Value) -> Option<Value> {
    if !place.is_declared() {
        return Some(value.clone());
    }
    let takes = |kind| place.kinds().is_empty() || place.kinds().contains(&kind);
    match value {
        Value::Null => None,
        Value::Object(entries) if takes(JsonType::Object) => {
            let mut conformed = Map::new();
            for (key, entry) in entries {
                if let Some(entry) = conform(&place.field(key), entry) {
                    conformed.insert(key.clone(), entry);
                }
            }
            Some(conformed.into())
        }
        Value::Array(elements) if takes(JsonType::Array) => {
            let items = place.items();
            let mut conformed = Vec::new();
            for element in elements {
                conformed.extend(conform(&items, element));
            }
            if place.is_unordered() {
                conformed.sort_by_cached_key(Value::to_string);
            }
            Some(conformed.into())
        }
        Value::Bool(_) if takes(JsonType::Boolean) => Some(value.clone()),
        Value::Number(_) if takes(JsonType::Number) => Some(value.clone()),
        Value::Number(number) if takes(JsonType::Integer) && is_whole(number) => {
            Some(value.clone())
        }
        Value::String(_) if takes(JsonType::String) => Some(value.clone()),
        Value::String(text) => match serde_json::from_str(text) {
            Ok(Value::String(_)) | Err(_) => None,
            Ok(parsed) => conform(place, &parsed),
        },
        _ if takes(JsonType::String) => Some(value.to_string().into()),
        _ => None,
    }
}

fn is_whole(number: &serde_json::Number) -> bool {
    number.as_f64().is_some_and(|float| float.fract() == 0.0)
}
