//! Makes up the values that only a real system could give.

use std::collections::BTreeSet;

use caisson_model::{Segment, Value};
use serde_json::Value as Json;

const MOST_LEVELS: usize = 8;

/// Padded, or the engine would find one secret inside another value.
fn text(serial: u64) -> String {
    format!("simulated-{serial:04}")
}

/// Adds each field of the schema that is missing or unknown, and gives their names.
pub(crate) fn fill(value: &mut Value, schema: &Json, serial: u64) -> Vec<String> {
    if value.as_map().is_none() {
        *value = Value::empty_map();
    }
    let Value::Map(fields) = value else { return Vec::new() };
    let mut invented = Vec::new();
    for (name, field) in properties(schema) {
        if fields.get(name).is_none_or(Value::has_unknown) {
            fields.insert(name, fitting(field, serial, MOST_LEVELS).into());
            invented.push(name.clone());
        }
    }
    invented
}

/// A real object has its defaults, whether or not its config named them.
pub(crate) fn add_defaults(config: &mut Value, schema: &Json) {
    let Value::Map(fields) = config else { return };
    for (name, field) in properties(schema) {
        if fields.get(name).is_none() && !field["default"].is_null() {
            fields.insert(name, field["default"].clone().into());
        }
    }
}

/// The dotted names in a stack's files, such as `service.object.spec.clusterIP`, less their first step.
#[derive(Default)]
pub(crate) struct Mentions(BTreeSet<Vec<String>>);

impl Mentions {
    pub(crate) fn within<'a>(texts: impl Iterator<Item = &'a String>) -> Self {
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)));
        let steps = words.map(|word| word.split('.').skip(1).map(str::to_owned).collect::<Vec<_>>());
        Self(steps.filter(|steps| steps.len() > 1).collect())
    }

    /// Gives a free-form output the fields that the stack reads from it.
    pub(crate) fn supply(&self, name: &str, output: &mut Value, serial: u64) {
        // In reverse, so that a path comes before its own prefix.
        for steps in self.0.iter().rev().filter(|steps| steps[0] == name) {
            let path: Vec<_> = steps[1..].iter().cloned().map(Segment::Key).collect();
            if output.get(&path).is_none() {
                output.set(&path, text(serial).as_str().into());
            }
        }
    }
}

/// An output that may be anything is taken to be the whole object, which holds its own config.
pub(crate) fn is_whole_object(schema: &Json) -> bool {
    !schema.is_null()
        && ["type", "anyOf", "oneOf", "allOf", "$ref", "enum", "const"].iter().all(|key| schema[key].is_null())
}

fn properties(schema: &Json) -> impl Iterator<Item = (&String, &Json)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn fitting(schema: &Json, serial: u64, levels: usize) -> Json {
    let given = [&schema["const"], &schema["enum"][0], &schema["default"]].into_iter().find(|given| !given.is_null());
    let Some(levels) = levels.checked_sub(1).filter(|_| given.is_none()) else {
        return given.cloned().unwrap_or_default();
    };
    if let Some(first) = schema["anyOf"].get(0).or(schema["oneOf"].get(0)) {
        return fitting(first, serial, levels);
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => properties(schema).map(|(name, field)| (name, fitting(field, serial, levels))).collect(),
        Some("array") => Json::Array(vec![fitting(&schema["items"], serial, levels)]),
        Some("boolean") => true.into(),
        Some("null") => Json::Null,
        Some("integer" | "number") => {
            let bound = |name: &str| schema[name].as_i64();
            let number = i64::try_from(serial).unwrap_or_default();
            number.max(bound("minimum").unwrap_or(number)).min(bound("maximum").unwrap_or(i64::MAX)).into()
        }
        _ => text(serial).into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn invented_values_fit_the_schema_and_known_ones_stay() {
        let schema = json!({"properties": {
            "known": {"type": "string"},
            "port": {"type": "integer", "minimum": 1024},
            "phase": {"enum": ["Ready", "Failed"]},
            "net": {"type": ["object", "null"], "properties": {"hosts": {"type": "array"}}},
        }});
        let mut value = Value::from(json!({"known": "yes"}));
        assert_eq!(fill(&mut value, &schema, 7), ["net", "phase", "port"]);
        let expected = json!({"known": "yes", "port": 1024, "phase": "Ready", "net": {"hosts": ["simulated-0007"]}});
        assert_eq!(value.to_masked_json(), expected);
    }
}
