//! Makes up the values that only a real system could give, from their schemas.

use caisson_model::{Segment, Value};
use serde_json::{Value as Json, json};

/// This bounds the nesting of an invented value.
const MOST_LEVELS: usize = 8;
/// Definitions that refer to one another can spell out millions of fields.
const MOST_REFERENCES: usize = 100;

/// The number is padded, or the engine would find one invented secret inside another value.
pub(super) fn text(serial: u64) -> String {
    format!("simulated-{serial:04}")
}

/// An invented output may be secret, so an id must not be spelled like one.
pub(super) fn id(serial: u64) -> String {
    format!("simulated-id-{serial:04}")
}

/// Returns whether an invented text or id is anywhere in the text.
pub(crate) fn holds_invented_text(text: &str) -> bool {
    for rest in text.split("simulated-").skip(1) {
        let number = rest.strip_prefix("id-").unwrap_or(rest);
        if number.bytes().take_while(u8::is_ascii_digit).count() >= 4 {
            return true;
        }
    }
    false
}

/// Adds each wanted field of the schema that is missing or unknown, and returns their names.
pub(super) fn fill(
    value: &mut Value,
    schema: &Json,
    serial: u64,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<String> {
    if value.as_map().is_none() {
        *value = Value::empty_map();
    }
    let Value::Map(fields) = value else {
        return Vec::new();
    };
    let mut invented = Vec::new();
    for (name, field) in properties(schema) {
        let needs_value = match fields.get(name) {
            Some(known) => known.has_unknown(),
            None => is_wanted(name),
        };
        if needs_value {
            fields.insert(
                name,
                Inventor::new(schema, serial)
                    .value_for(field, MOST_LEVELS)
                    .into(),
            );
            invented.push(name.clone());
        }
    }
    for name in &invented {
        let field = &schema["properties"][name];
        if let Some(Value::List(keys)) = field["x-keys-from"]
            .as_str()
            .and_then(|list| fields.get(list))
            .map(Value::bare)
        {
            let entries = entry_for_each(keys, schema, field, serial);
            fields.insert(name, entries.into());
        }
    }
    invented
}

/// The entries get texts that differ, since a stack may name an object after each.
fn entry_for_each(keys: &[Value], root: &Json, map_schema: &Json, serial: u64) -> Json {
    let mut entries = serde_json::Map::new();
    for (index, key) in keys.iter().filter_map(Value::as_str).enumerate() {
        let mut inventor = Inventor::new(root, serial);
        inventor.text += &format!("-{}", index + 1);
        let entry = inventor.value_for(&map_schema["additionalProperties"], MOST_LEVELS);
        entries.insert(key.to_owned(), entry);
    }
    entries.into()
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
            Inventor::new(&schema, 0).value_for(field, MOST_LEVELS)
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

/// Makes up the value of one field.
struct Inventor<'s> {
    /// References point into this schema.
    root: &'s Json,
    serial: u64,
    text: String,
    /// The references that lead to the current place.
    open_references: Vec<&'s str>,
    references_followed: usize,
}

impl<'s> Inventor<'s> {
    fn new(root: &'s Json, serial: u64) -> Self {
        Self {
            root,
            serial,
            text: text(serial),
            open_references: Vec::new(),
            references_followed: 0,
        }
    }

    /// Returns a value that fits the schema, and is nested no deeper than `levels`. It is null if
    /// there is none.
    fn value_for(&mut self, schema: &'s Json, levels: usize) -> Json {
        for given in [&schema["const"], &schema["enum"][0], &schema["default"]] {
            if !given.is_null() {
                return given.clone();
            }
        }
        if let Some(reference) = schema["$ref"].as_str() {
            return self.value_behind(reference, levels);
        }
        let Some(levels) = levels.checked_sub(1) else {
            return Json::Null;
        };
        if let Some(first) = schema["anyOf"].get(0).or(schema["oneOf"].get(0)) {
            return self.value_for(first, levels);
        }
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("object") => {
                let mut fields = serde_json::Map::new();
                for (name, field) in properties(schema) {
                    let value = self.value_for(field, levels);
                    if !value.is_null() || field["type"] == "null" {
                        fields.insert(name.clone(), value);
                    }
                }
                fields.into()
            }
            Some("array") => match self.value_for(&schema["items"], levels) {
                Json::Null => json!([]),
                item => json!([item]),
            },
            Some("boolean") => true.into(),
            Some("null") => Json::Null,
            Some("integer" | "number") => {
                let least = schema["minimum"].as_i64().unwrap_or(i64::MIN);
                let most = schema["maximum"].as_i64().unwrap_or(i64::MAX);
                let number = i64::try_from(self.serial).unwrap_or_default();
                number.max(least).min(most).into()
            }
            _ => self.text.clone().into(),
        }
    }

    /// A recursive type is expanded only once.
    fn value_behind(&mut self, reference: &'s str, levels: usize) -> Json {
        let pointer = reference.strip_prefix('#').unwrap_or(reference);
        let Some(target) = self.root.pointer(pointer) else {
            return Json::Null;
        };
        if self.open_references.contains(&reference) || self.references_followed >= MOST_REFERENCES
        {
            return Json::Null;
        }
        self.references_followed += 1;
        self.open_references.push(reference);
        let value = self.value_for(target, levels);
        self.open_references.pop();
        value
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
        assert_eq!(
            fill(&mut value, &schema, 7, |_| true),
            ["net", "phase", "port"]
        );
        let expected = json!({
            "known": "yes", "port": 1024, "phase": "Ready", "net": {"hosts": ["simulated-0007"]},
        });
        assert_eq!(value.to_masked_json(), expected);
    }

    #[test]
    fn references_are_followed_and_a_recursive_one_only_once() {
        let rule = json!({"$ref": "#/$defs/Rule"});
        let fields = json!({"on": {"type": "boolean"}, "all": {"type": "array", "items": rule}, "not": rule});
        let schema = json!({
            "properties": {"rule": rule},
            "$defs": {"Rule": {"type": "object", "properties": fields}},
        });
        let mut value = Value::Null;
        fill(&mut value, &schema, 7, |_| true);
        assert_eq!(
            value.to_masked_json(),
            json!({"rule": {"on": true, "all": []}})
        );
    }

    #[test]
    fn a_map_gets_a_different_entry_for_each_key_that_another_output_lists() {
        let records = json!({
            "type": "object", "additionalProperties": {"type": "string"}, "x-keys-from": "names",
        });
        let schema = json!({"properties": {"a_records": records, "names": {"type": "array"}}});
        let mut value = Value::from(json!({"names": ["x", "y"]}));
        fill(&mut value, &schema, 7, |_| true);
        assert_eq!(
            value.to_masked_json()["a_records"],
            json!({"x": "simulated-0007-1", "y": "simulated-0007-2"})
        );
    }

    #[test]
    fn invented_text_is_known_wherever_it_ends_up() {
        assert!(holds_invented_text(&format!("{}/*", text(7))));
        assert!(holds_invented_text(&format!("arn:{}", id(12345))));
        assert!(!holds_invented_text("simulated-users-2024"));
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
