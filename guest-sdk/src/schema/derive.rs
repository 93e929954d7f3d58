//! Derives a JSON Schema from a Rust type.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::{COMBINATORS, Schema};
use crate::marks;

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
                for field in fields.values_mut() {
                    refuse_unknown_keys(field);
                }
            }
            ("items" | "additionalProperties", inner) => refuse_unknown_keys(inner),
            ("anyOf" | "oneOf", Value::Array(variants)) if !has_fields => {
                for variant in variants {
                    refuse_unknown_keys(variant);
                }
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
    if target.is_some_and(|target| Schema::derived(target).holds_mark(marks::SECRET))
        && !Schema::derived(schema).has_mark(marks::SECRET)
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

#[cfg(test)]
#[expect(dead_code, reason = "only the schemas of these types are used")]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::marks::secret;
    use crate::path::Path;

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
        let mut paths: Vec<_> = Schema::derived(&derive::<Config>())
            .marked(marks::SECRET)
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
