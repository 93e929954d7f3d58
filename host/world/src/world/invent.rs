//! Makes up the values that only a real system could give, from their schemas.

use caisson_model::{Segment, Value};
use serde_json::{Value as Json, json};

/// This bounds the nesting of an invented value.
const MOST_LEVELS: usize = 8;

/// The number is padded, or the engine would find one invented secret inside another value.
pub(super) fn text(serial: u64) -> String {
    format!("simulated-{serial:04}")
}

/// Adds each field of the schema that is missing or unknown, and returns their names.
pub(super) fn fill(value: &mut Value, schema: &Json, serial: u64) -> Vec<String> {
    if value.as_map().is_none() {
        *value = Value::empty_map();
    }
    let Value::Map(fields) = value else {
        return Vec::new();
    };
    let mut invented = Vec::new();
    for (name, field) in properties(schema) {
        if fields.get(name).is_none_or(Value::has_unknown) {
            fields.insert(name, value_for(field, serial, MOST_LEVELS).into());
            invented.push(name.clone());
        }
    }
    invented
}

/// Returns a map with a value for each field that a JSON Schema requires.
pub fn invent_required_fields(schema: &str) -> Value {
    let schema: Json = serde_json::from_str(schema).unwrap_or_default();
    let required = schema["required"].as_array().into_iter().flatten();
    let mut fields = serde_json::Map::new();
    for name in required.filter_map(Json::as_str) {
        let field = &schema["properties"][name];
        let pattern = field["pattern"].as_str().unwrap_or_default();
        let value = if field["format"] == "uri" || pattern.starts_with("^http") {
            "https://simulated.invalid".into()
        } else {
            // No object has the number 0, so this cannot be taken for an object's secret.
            value_for(field, 0, MOST_LEVELS)
        };
        fields.insert(name.to_owned(), value);
    }
    Json::Object(fields).into()
}

/// Moves each invented number between the config's `min` and `max`, if the config has both.
pub(super) fn keep_in_range(outputs: &mut Value, invented: &[String], config: &Value) {
    let (Some(least), Some(most)) = (integer_field(config, "min"), integer_field(config, "max"))
    else {
        return;
    };
    for name in invented {
        if let Some(number) = integer_field(outputs, name)
            && !(least..=most).contains(&number)
        {
            let in_range = least.saturating_add(number).min(most);
            outputs.set(&[Segment::Key(name.clone())], json!(in_range).into());
        }
    }
}

/// A real object has its defaults, whether or not its config named them.
pub(super) fn add_defaults(config: &mut Value, schema: &Json) {
    let Value::Map(fields) = config else { return };
    for (name, field) in properties(schema) {
        if fields.get(name).is_none() && !field["default"].is_null() {
            fields.insert(name, field["default"].clone().into());
        }
    }
}

/// An output that may be anything is taken to be the whole object, which holds its own config.
pub(super) fn is_whole_object(schema: &Json) -> bool {
    let constraints = ["type", "anyOf", "oneOf", "allOf", "$ref", "enum", "const"];
    !schema.is_null() && constraints.iter().all(|key| schema[key].is_null())
}

fn integer_field(value: &Value, name: &str) -> Option<i64> {
    match value.as_map()?.get(name)?.bare() {
        Value::Number(number) => number.as_i64(),
        _ => None,
    }
}

fn properties(schema: &Json) -> impl Iterator<Item = (&String, &Json)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// Returns a value that fits the schema, and is nested no deeper than `levels`.
fn value_for(schema: &Json, serial: u64, levels: usize) -> Json {
    for given in [&schema["const"], &schema["enum"][0], &schema["default"]] {
        if !given.is_null() {
            return given.clone();
        }
    }
    let Some(levels) = levels.checked_sub(1) else {
        return Json::Null;
    };
    if let Some(first) = schema["anyOf"].get(0).or(schema["oneOf"].get(0)) {
        return value_for(first, serial, levels);
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => properties(schema)
            .map(|(name, field)| (name, value_for(field, serial, levels)))
            .collect(),
        Some("array") => Json::Array(vec![value_for(&schema["items"], serial, levels)]),
        Some("boolean") => true.into(),
        Some("null") => Json::Null,
        Some("integer" | "number") => {
            let least = schema["minimum"].as_i64().unwrap_or(i64::MIN);
            let most = schema["maximum"].as_i64().unwrap_or(i64::MAX);
            let number = i64::try_from(serial).unwrap_or_default();
            number.max(least).min(most).into()
        }
        _ => text(serial).into(),
    }
}

#[cfg(test)]
mod tests {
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
        let expected = json!({
            "known": "yes", "port": 1024, "phase": "Ready", "net": {"hosts": ["simulated-0007"]},
        });
        assert_eq!(value.to_masked_json(), expected);
    }

    #[test]
    fn a_drawn_number_lies_in_the_range_that_was_asked_for() {
        let mut outputs = Value::from(json!({"known": 1, "low": 1, "high": 900}));
        keep_in_range(
            &mut outputs,
            &["low", "high"].map(str::to_owned),
            &json!({"min": 100, "max": 200}).into(),
        );
        assert_eq!(
            outputs.to_masked_json(),
            json!({"known": 1, "low": 101, "high": 200})
        );
    }
}
