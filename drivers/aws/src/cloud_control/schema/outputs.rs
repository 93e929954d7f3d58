//! What a reference can see of an object besides its config.
//!
//! Every property that a read shows is an output, so that a stack can use the name that AWS chose,
//! and a lookup gives all that it found. An output hides the config field of its name, so a property
//! that the config has is not reported.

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
    pub(super) fn outputs_schema(&self) -> Value {
        let mut properties = Map::new();
        for (name, place) in self.output_places() {
            let levels = if place.is_read_only() {
                READ_ONLY_LEVELS
            } else {
                SETTABLE_LEVELS
            };
            let mut output = self.write_output(&place, levels, &mut Vec::new());
            if self.is_settable(&name) {
                output["description"] = "AWS's value, if the config gives none.".into();
            }
            properties.insert(name, output);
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

    /// `above` has the definitions that lead to this place.
    fn write_output<'a>(
        &self,
        place: &Place<'a>,
        levels: usize,
        above: &mut Vec<Option<&'a str>>,
    ) -> Value {
        // The simulator takes an output with no type for a copy of the whole config.
        let any = || json!(["string", "object", "array", "number", "boolean"]);
        let mut written = json!({ "type": type_keyword(place.kinds()).unwrap_or_else(any) });
        let is_recursive = place.definition().is_some() && above.contains(&place.definition());
        if self.is_secret(place) || (is_recursive && self.holds_secret(place, &mut Vec::new())) {
            written[marks::SECRET] = true.into();
            return written;
        }
        if is_recursive || (levels <= 1 && !self.holds_secret(place, &mut Vec::new())) {
            return written;
        }

        above.push(place.definition());
        let inner_levels = levels.saturating_sub(1);
        for name in place.field_names() {
            written["properties"][name] =
                self.write_output(&place.field(name), inner_levels, above);
        }
        for (keyword, inner) in unnamed_parts(place) {
            written[keyword] = self.write_output(&inner, inner_levels, above);
        }
        above.pop();
        written
    }

    fn holds_secret<'a>(&self, place: &Place<'a>, seen: &mut Vec<&'a str>) -> bool {
        if self.is_secret(place) {
            return true;
        }
        if let Some(name) = place.definition() {
            if seen.contains(&name) {
                return false;
            }
            seen.push(name);
        }
        let fields = place.field_names().map(|name| place.field(name));
        let unnamed = unnamed_parts(place).into_iter().map(|(_, inner)| inner);
        fields
            .chain(unnamed)
            .any(|inner| self.holds_secret(&inner, seen))
    }
}

fn unnamed_parts<'a>(place: &Place<'a>) -> Vec<(&'static str, Place<'a>)> {
    let mut parts = vec![
        ("items", place.items()),
        ("additionalProperties", place.field(ANY)),
    ];
    parts.retain(|(_, inner)| inner.is_declared());
    parts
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
