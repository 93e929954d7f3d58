//! Derives a JSON Schema from a type and reads the marks in it.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::{Path, marks};

const COMBINATORS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

pub(crate) fn derive<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
    refuse_unknown_keys(&mut schema);
    while mark_secret_references(&schema.clone(), &mut schema) {}
    if let Some(keywords) = schema.as_object_mut() {
        // The title is only the Rust type's name.
        keywords.remove("title");
    }
    schema
}

fn refuse_unknown_keys(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    let has_fields = keywords.contains_key("properties");
    let has_variants = COMBINATORS
        .iter()
        .any(|&keyword| keywords.contains_key(keyword));
    if has_fields && !keywords.contains_key("additionalProperties") {
        // A flattened enum spreads one object's fields over the variants.
        let keyword = if has_variants {
            "unevaluatedProperties"
        } else {
            "additionalProperties"
        };
        keywords.insert(keyword.into(), false.into());
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(fields)) => {
                fields.values_mut().for_each(refuse_unknown_keys)
            }
            ("items" | "additionalProperties", inner) => refuse_unknown_keys(inner),
            ("anyOf" | "oneOf", Value::Array(variants)) if !has_fields => {
                variants.iter_mut().for_each(refuse_unknown_keys);
            }
            _ => {}
        }
    }
}

/// A recursive type refers to itself, and no path could name its secrets at every depth. So a
/// reference to anything that holds a secret becomes secret as a whole. Says whether it marked any.
fn mark_secret_references(root: &Value, schema: &mut Value) -> bool {
    let target = schema["$ref"]
        .as_str()
        .and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    if target.is_some_and(|target| holds_mark(target, marks::SECRET))
        && !has_mark(schema, marks::SECRET)
    {
        schema[marks::SECRET] = true.into();
        return true;
    }
    let visit = |marked, inner: &mut Value| mark_secret_references(root, inner) || marked;
    match schema {
        Value::Object(keywords) => keywords.values_mut().fold(false, visit),
        Value::Array(variants) => variants.iter_mut().fold(false, visit),
        _ => false,
    }
}

/// The first paragraph of the type's doc comment.
pub(crate) fn summary(schema: &Value) -> String {
    schema["description"]
        .as_str()
        .and_then(|text| text.split("\n\n").next())
        .unwrap_or_default()
        .replace('\n', " ")
}

fn variants(schema: &Value) -> impl Iterator<Item = &Value> {
    COMBINATORS
        .iter()
        .filter_map(|&keyword| schema[keyword].as_array())
        .flatten()
}

/// The named fields, those of every variant included.
pub(crate) fn fields(schema: &Value) -> Vec<(&String, &Value)> {
    schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .chain(variants(schema).flat_map(fields))
        .collect()
}

/// The schema of a field or map entry; `null` where nothing is said of it.
pub(crate) fn field<'a>(schema: &'a Value, key: &str) -> &'a Value {
    let in_variant = || {
        variants(schema)
            .map(|variant| field(variant, key))
            .find(|found| found.is_object())
    };
    schema["properties"]
        .get(key)
        .or_else(in_variant)
        .unwrap_or(&schema["additionalProperties"])
}

pub(crate) fn has_mark(schema: &Value, mark: &str) -> bool {
    schema.get(mark).is_some()
}

/// The schemas of what has no name of its own: the entries of lists, tuples and maps.
fn elements(schema: &Value) -> impl Iterator<Item = &Value> {
    let in_tuple = schema["prefixItems"].as_array().into_iter().flatten();
    let by_number = schema["patternProperties"]
        .as_object()
        .into_iter()
        .flat_map(|patterns| patterns.values());
    [&schema["items"], &schema["additionalProperties"]]
        .into_iter()
        .chain(in_tuple)
        .chain(by_number)
}

/// Whether the schema or anything under it has the mark.
pub(crate) fn holds_mark(schema: &Value, mark: &str) -> bool {
    let named = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values());
    let mut inner = named.chain(variants(schema)).chain(elements(schema));
    schema.is_object() && (has_mark(schema, mark) || inner.any(|inner| holds_mark(inner, mark)))
}

/// The paths of the marked fields. A path has no wildcard, so a mark inside a list or map moves up
/// to it.
pub(crate) fn marked(schema: &Value, mark: &str) -> Vec<Path> {
    fn visit(schema: &Value, mark: &str, path: Path, found: &mut Vec<Path>) {
        let named = fields(schema);
        if named.is_empty() || is_marked_whole(schema, mark) {
            if holds_mark(schema, mark) && !found.contains(&path) {
                found.push(path);
            }
            return;
        }
        named
            .into_iter()
            .for_each(|(key, inner)| visit(inner, mark, path.key(key), found));
    }
    let mut found = Vec::new();
    visit(schema, mark, Path::root(), &mut found);
    found
}

/// Whether the mark is on the value, or on a part that no field names, in any variant.
fn is_marked_whole(schema: &Value, mark: &str) -> bool {
    has_mark(schema, mark)
        || elements(schema).any(|inner| holds_mark(inner, mark))
        || variants(schema).any(|variant| is_marked_whole(variant, mark))
}

/// Gives each absent field its default.
pub(crate) fn fill_defaults(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(entries) => {
            for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
                if !inner["default"].is_null() && !entries.contains_key(key) {
                    entries.insert(key.clone(), inner["default"].clone());
                }
            }
            entries
                .iter_mut()
                .for_each(|(key, inner)| fill_defaults(field(schema, key), inner));
        }
        Value::Array(elements) => elements
            .iter_mut()
            .for_each(|element| fill_defaults(&schema["items"], element)),
        _ => {}
    }
}

/// Drops the `null` of each unset optional field. Free-form parts keep theirs.
pub(crate) fn drop_unset(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(entries) if schema.is_object() => {
            let is_optional = |key: &str| {
                let required = schema["required"]
                    .as_array()
                    .is_some_and(|keys| keys.iter().any(|other| other == key));
                schema["properties"]
                    .get(key)
                    .is_some_and(|inner| inner["default"].is_null())
                    && !required
            };
            entries.retain(|key, inner| !(inner.is_null() && is_optional(key)));
            entries
                .iter_mut()
                .for_each(|(key, inner)| drop_unset(field(schema, key), inner));
        }
        Value::Array(elements) => elements
            .iter_mut()
            .for_each(|element| drop_unset(&schema["items"], element)),
        _ => {}
    }
}

#[cfg(test)]
#[expect(dead_code, reason = "only the schemas of these types are used")]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::marks::secret;

    #[derive(JsonSchema)]
    struct Login {
        user: String,
        #[schemars(transform = secret)]
        password: String,
    }

    #[derive(JsonSchema)]
    struct Group {
        owner: Login,
        groups: Vec<Group>,
    }

    #[derive(JsonSchema)]
    struct Rule {
        any: Vec<Rule>,
    }

    #[derive(JsonSchema)]
    #[serde(untagged)]
    enum Key {
        Text(#[schemars(transform = secret)] String),
        File { path: String },
    }

    #[derive(JsonSchema)]
    struct Config {
        by_port: BTreeMap<u16, Login>,
        group: Group,
        key: Key,
        pair: (u8, Login),
        rule: Rule,
    }

    #[test]
    fn no_shape_hides_a_secret() {
        let mut paths: Vec<_> = marked(&derive::<Config>(), marks::SECRET)
            .iter()
            .map(Path::to_string)
            .collect();
        paths.sort();
        assert_eq!(
            paths,
            [
                "by_port",
                "group.groups",
                "group.owner.password",
                "key",
                "pair"
            ]
        );
    }
}
