//! A JSON Schema as a flat list of fields, for people to read.

use caisson_model::driver::{Description, ResourceType};
use caisson_model::{FieldPath, Segment};
use serde::Serialize;
use serde_json::Value as Json;

#[derive(Serialize)]
pub(super) struct Field {
    /// With `[]` for each element of a list and `*` for each entry of a map.
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// Such as `required`, `secret` or `default "0644"`.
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
pub(super) struct TypeReference<'a> {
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
    fn of(each: &'a ResourceType) -> Self {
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
        outputs
            .iter_mut()
            .for_each(|field| field.notes.retain(|note| note.starts_with("secret")));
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
        let traits = [
            (self.stateful, "Holds data, so `lock` retains it."),
            (self.upsert, "Supports `adopt`."),
        ];
        traits
            .into_iter()
            .filter_map(|(has, text)| has.then_some(text))
            .collect()
    }
}

fn parse(schema: &str) -> Json {
    serde_json::from_str(schema).unwrap_or_default()
}

type Marks<'a> = [(&'a str, &'a Vec<FieldPath>)];

fn flatten(schema: &Json, marks: &Marks) -> Vec<Field> {
    let mut fields = Vec::new();
    visit(schema, "", &FieldPath::default(), marks, &mut fields);
    fields
}

fn variants(schema: &Json) -> impl Iterator<Item = &Json> {
    ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .filter_map(|keyword| schema[keyword].as_array())
        .flatten()
}

fn visit(schema: &Json, prefix: &str, path: &FieldPath, marks: &Marks, fields: &mut Vec<Field>) {
    let dot = if prefix.is_empty() { "" } else { "." };
    let is_required = |key: &str| {
        schema["required"]
            .as_array()
            .is_some_and(|all| all.iter().any(|each| each == key))
    };
    let mut properties: Vec<_> = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .collect();
    properties.sort_by_key(|(key, _)| !is_required(key));
    for (key, inner) in properties {
        let (name, path) = (
            format!("{prefix}{dot}{key}"),
            path.join(Segment::Key(key.clone())),
        );
        let mut notes: Vec<String> = is_required(key)
            .then(|| "required".into())
            .into_iter()
            .collect();
        notes.extend(constraints(inner));
        notes.extend(
            marks
                .iter()
                .filter(|(_, paths)| paths.contains(&path))
                .map(|(note, _)| (*note).to_owned()),
        );
        let description = inner["description"].as_str().unwrap_or_default();
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        fields.push(Field {
            name: name.clone(),
            type_name: type_name(inner),
            notes,
            description,
        });
        visit(inner, &name, &path, marks, fields);
    }
    for (inner, suffix) in [
        (&schema["items"], "[]".to_owned()),
        (&schema["additionalProperties"], format!("{dot}*")),
    ] {
        if inner.is_object() {
            visit(
                inner,
                &format!("{prefix}{suffix}"),
                &path.join(Segment::Index(0)),
                marks,
                fields,
            );
        }
    }
    variants(schema).for_each(|variant| visit(variant, prefix, path, marks, fields));
}

fn constraints(schema: &Json) -> Vec<String> {
    let default = Some(&schema["default"])
        .filter(|value| !["null", "{}", "[]"].contains(&value.to_string().as_str()));
    let range = schema["minimum"]
        .as_number()
        .zip(schema["maximum"].as_number());
    [
        default.map(|value| format!("default {value}")),
        range.map(|(least, most)| format!("{least} to {most}")),
        (schema["x-force-new"] == true).then(|| "forces replacement".into()),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn type_name(schema: &Json) -> String {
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
        names.extend(
            listed("type")
                .into_iter()
                .filter_map(Json::as_str)
                .map(|name| match name {
                    "array" => format!("list of {}", type_name(&schema["items"])),
                    "object" if schema["properties"].is_null() => {
                        format!("map of {}", type_name(&schema["additionalProperties"]))
                    }
                    other => other.to_owned(),
                }),
        );
    }
    if names.is_empty() {
        names.extend(variants(schema).map(type_name));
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
