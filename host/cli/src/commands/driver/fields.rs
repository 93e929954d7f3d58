//! A JSON Schema as a flat list of fields, for people to read.

use caisson_model::contract::{Description, ResourceType};
use caisson_model::{FieldPath, Segment};
use serde::Serialize;
use serde_json::Value as Json;

pub(super) const CATALOG_NOTE: &str =
    "It has more types in a catalog. In a stack that uses it, `caisson types` lists them.";

/// Definitions that refer to one another can spell out millions of fields. Once this many
/// references have been followed, a field is still listed, but not the fields behind its `$ref`.
const MOST_REFERENCES: usize = 500;

#[derive(Serialize)]
pub(crate) struct Field {
    /// In this path, `[]` stands for each element of a list and `*` for each entry of a map.
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// These are remarks such as `required`, `secret` or `default "0644"`.
    pub notes: Vec<String>,
    pub description: String,
}

/// A driver's schemas, flattened.
#[derive(Serialize)]
pub(super) struct Reference<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub summary: &'a str,
    pub config: Vec<Field>,
    pub types: Vec<TypeReference<'a>>,
}

#[derive(Serialize)]
pub(crate) struct TypeReference<'a> {
    pub name: &'a str,
    pub description: String,
    pub stateful: bool,
    pub upsert: bool,
    pub config: Vec<Field>,
    pub outputs: Vec<Field>,
}

impl<'a> Reference<'a> {
    pub(super) fn of(description: &'a Description) -> Self {
        let Description {
            name,
            version,
            summary,
            config_schema,
            secret_config,
            types,
            ..
        } = description;
        let config = flatten(&parse(config_schema), &[("secret", secret_config)]);
        Self {
            name,
            version,
            summary,
            config,
            types: types.iter().map(TypeReference::of).collect(),
        }
    }
}

impl<'a> TypeReference<'a> {
    pub(crate) fn of(each: &'a ResourceType) -> Self {
        let schema = parse(&each.config_schema);
        let derived: Vec<_> = each
            .derived
            .iter()
            .map(|derivation| derivation.output.clone())
            .collect();
        let marks = [
            ("secret", &each.secret_outputs),
            ("secret if its source is", &derived),
        ];
        let mut outputs = flatten(&parse(&each.outputs_schema), &marks);
        // That an output is required, or has a default, tells a user nothing.
        for field in &mut outputs {
            field
                .notes
                .retain(|note| marks.iter().any(|(mark, _)| note == mark));
        }
        Self {
            name: &each.name,
            description: schema["description"]
                .as_str()
                .unwrap_or(&each.summary)
                .to_owned(),
            stateful: each.stateful,
            upsert: each.upsert,
            config: flatten(
                &schema,
                &[
                    ("secret", &each.secret_config),
                    ("write-only", &each.write_only),
                ],
            ),
            outputs,
        }
    }

    pub(super) fn traits(&self) -> Vec<&'static str> {
        let mut traits = Vec::new();
        if self.stateful {
            traits.push("Holds data, so `lock` retains it.");
        }
        if self.upsert {
            traits.push("Supports `adopt`.");
        }
        traits
    }
}

/// Returns the top-level fields that the driver's own config must have.
pub(super) fn required_settings(description: &Description) -> Vec<Field> {
    let schema = parse(&description.config_schema);
    let mut fields = flatten(&schema, &[]);
    fields.retain(|field| requirement(&schema, &field.name).is_some());
    fields
}

fn parse(schema: &str) -> Json {
    serde_json::from_str(schema).unwrap_or_default()
}

type Marks<'a> = [(&'a str, &'a Vec<FieldPath>)];

fn flatten(schema: &Json, marks: &Marks) -> Vec<Field> {
    let mut flattener = Flattener {
        root: schema,
        marks,
        open_references: vec!["#"],
        references_followed: 0,
        fields: Vec::new(),
    };
    flattener.visit(schema, "", &FieldPath::default());
    flattener.fields
}

/// Returns what the schema's `$ref` points to in the same document.
fn referent<'a>(root: &'a Json, schema: &Json) -> Option<&'a Json> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

fn variants(schema: &Json) -> impl Iterator<Item = &Json> {
    ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .filter_map(|keyword| schema[keyword].as_array())
        .flatten()
}

/// The keywords that list the fields which a map needs, each with its note.
pub(crate) const REQUIREMENTS: [(&str, &str); 2] = [
    ("required", "required"),
    ("x-required-to-create", "required to create"),
];

fn requirement(schema: &Json, key: &str) -> Option<&'static str> {
    for (keyword, note) in REQUIREMENTS {
        let mut names = schema[keyword].as_array().into_iter().flatten();
        if names.any(|name| name == key) {
            return Some(note);
        }
    }
    None
}

struct Flattener<'a> {
    root: &'a Json,
    marks: &'a Marks<'a>,
    /// The references that lead to the current place. A recursive type is expanded only once.
    open_references: Vec<&'a str>,
    references_followed: usize,
    fields: Vec<Field>,
}

impl<'a> Flattener<'a> {
    fn visit(&mut self, schema: &'a Json, prefix: &str, path: &FieldPath) {
        const DEEPEST_REFERENCES: usize = 32;
        let dot = if prefix.is_empty() { "" } else { "." };
        let mut properties: Vec<_> = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .collect();
        properties.sort_by_key(|(key, _)| requirement(schema, key).is_none());
        for (key, inner) in properties {
            let (name, path) = (
                format!("{prefix}{dot}{key}"),
                path.join(Segment::Key(key.clone())),
            );
            self.add(inner, &name, &path, requirement(schema, key));
            self.visit(inner, &name, &path);
        }
        for (inner, suffix) in [
            (&schema["items"], "[]".to_owned()),
            (&schema["additionalProperties"], format!("{dot}*")),
        ] {
            if inner.is_object() {
                self.visit(
                    inner,
                    &format!("{prefix}{suffix}"),
                    &path.join(Segment::Index(0)),
                );
            }
        }
        for variant in variants(schema) {
            self.visit(variant, prefix, path);
        }
        if let (Some(reference), Some(target)) =
            (schema["$ref"].as_str(), referent(self.root, schema))
            && !self.open_references.contains(&reference)
            && self.open_references.len() < DEEPEST_REFERENCES
            && self.references_followed < MOST_REFERENCES
        {
            self.references_followed += 1;
            self.open_references.push(reference);
            self.visit(target, prefix, path);
            self.open_references.pop();
        }
    }

    fn add(&mut self, schema: &Json, name: &str, path: &FieldPath, requirement: Option<&str>) {
        let target = referent(self.root, schema).unwrap_or(&Json::Null);
        let mut notes = Vec::new();
        notes.extend(requirement.map(str::to_owned));
        notes.extend(constraints(schema));
        notes.extend(constraints(target));
        for (note, paths) in self.marks {
            if paths.contains(path) {
                notes.push((*note).to_owned());
            }
        }
        let description = schema["description"]
            .as_str()
            .or(target["description"].as_str());
        let words: Vec<_> = description.unwrap_or_default().split_whitespace().collect();
        self.fields.push(Field {
            name: name.to_owned(),
            type_name: type_name(self.root, schema),
            notes,
            description: words.join(" "),
        });
    }
}

fn constraints(schema: &Json) -> Vec<String> {
    let mut notes = Vec::new();
    let default = schema["default"].to_string();
    if !["null", "{}", "[]"].contains(&default.as_str()) {
        notes.push(format!("default {default}"));
    }
    if let (Json::Number(least), Json::Number(most)) = (&schema["minimum"], &schema["maximum"]) {
        notes.push(format!("{least} to {most}"));
    }
    if schema["x-force-new"] == true {
        notes.push("forces replacement".to_owned());
    }
    if schema["x-unordered"] == true {
        notes.push("in any order".to_owned());
    }
    notes
}

fn type_name(root: &Json, schema: &Json) -> String {
    if let Some(target) = referent(root, schema) {
        // Only one reference is followed, so that a recursive type has a name that ends.
        return type_name(&Json::Null, target);
    }
    let listed = |keyword: &str| match &schema[keyword] {
        Json::Array(all) => all.iter().collect(),
        Json::Null => Vec::new(),
        one => vec![one],
    };
    let mut names: Vec<String> = listed("enum")
        .into_iter()
        .chain(listed("const"))
        .map(Json::to_string)
        .collect();
    if names.is_empty() {
        for name in listed("type").into_iter().filter_map(Json::as_str) {
            names.push(match name {
                "array" => format!("list of {}", type_name(root, &schema["items"])),
                "object" if schema["properties"].is_null() => {
                    format!(
                        "map of {}",
                        type_name(root, &schema["additionalProperties"])
                    )
                }
                other => other.to_owned(),
            });
        }
    }
    if names.is_empty() {
        names.extend(variants(schema).map(|variant| type_name(root, variant)));
    }
    if schema["type"] != "null" {
        names.retain(|name| name != "null");
    }
    names.dedup();
    if names.is_empty() {
        "any".into()
    } else {
        names.join(" or ")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn references_are_followed_and_a_recursive_one_only_once() {
        let rule = json!({ "$ref": "#/$defs/Rule" });
        let fields = json!({ "name": { "type": "string" }, "not": rule });
        let schema = json!({
            "properties": { "rules": { "type": "array", "items": rule, "x-unordered": true } },
            "$defs": { "Rule": { "type": "object", "properties": fields } },
        });
        let mut lines = Vec::new();
        for field in super::flatten(&schema, &[]) {
            lines.push(format!(
                "{}: {} {:?}",
                field.name, field.type_name, field.notes
            ));
        }
        let expected = [
            r#"rules: list of object ["in any order"]"#,
            "rules[].name: string []",
            "rules[].not: object []",
        ];
        assert_eq!(lines, expected);
    }
}
