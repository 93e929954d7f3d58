//! The JSON Schema of a stack file, for editors.
//!
//! It must never flag what Caisson accepts, so a driver's schemas are loosened: any value may be an
//! expression, and a scalar may be of any type that is converted.

use std::collections::BTreeMap;

use caisson_model::Value;
use caisson_model::contract::{LoadedDriver, ResourceType};
use serde_json::{Map, Value as Json, json};

use super::guard;
use super::inputs::values_schema;
use crate::stack::model::{BlockKind, Stack};

/// Keywords that say something about a value and hold no schema.
const PLAIN_RULES: [&str; 14] = [
    "type",
    "enum",
    "const",
    "required",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "maxProperties",
];
const NOTES: [&str; 5] = ["title", "description", "default", "examples", "deprecated"];

/// Each driver comes with its key under `drivers`. `catalog_types` are under their full names, and
/// may lack their schemas. `stacks` is the tree, with the root first.
pub(crate) fn stack_file_schema<'d>(
    drivers: impl IntoIterator<Item = (&'d str, &'d LoadedDriver)>,
    catalog_types: &BTreeMap<String, ResourceType>,
    stacks: &[Stack],
) -> Json {
    let mut editor = Editor {
        schema: base(),
        types: Vec::new(),
        fully_described_drivers: Vec::new(),
    };
    for (key, loaded) in drivers {
        editor.add_driver(key, loaded);
    }
    for (name, resource_type) in catalog_types {
        editor.add_type(name, resource_type);
    }
    editor.add_inputs(stacks);
    // A nested stack may know a driver by another name, and a catalog may have any type. So a type
    // is held to the list only if it names a driver whose types are all known.
    let known_prefix = format!("^({})\\.", editor.fully_described_drivers.join("|"));
    editor
        .types
        .push(json!({ "type": "string", "not": { "pattern": known_prefix } }));
    editor.schema["definitions"]["type"]["anyOf"] = editor.types.into();
    editor.schema
}

fn base() -> Json {
    serde_json::from_str(include_str!("editor.json")).expect("the base schema is JSON")
}

fn reference(name: &str) -> Json {
    json!({ "$ref": format!("#/definitions/{name}") })
}

struct Editor {
    schema: Json,
    types: Vec<Json>,
    fully_described_drivers: Vec<String>,
}

impl Editor {
    fn add_driver(&mut self, key: &str, loaded: &LoadedDriver) {
        let description = &loaded.description;
        let config = self.loosen(&description.config_schema);
        let read_config = without_required(config.clone());
        let fields = json!({ "properties": { "readConfig": read_config, "config": config } });
        self.schema["properties"]["drivers"]["properties"][key] =
            json!({ "description": description.summary, "allOf": [reference("driver"), fields] });
        if !loaded.abilities.catalog {
            self.fully_described_drivers.push(key.to_owned());
        }
        for resource_type in &description.types {
            self.add_type(&format!("{key}.{}", resource_type.name), resource_type);
        }
    }

    /// Describes the `values` of the root, and those that it gives to each of its nested stacks.
    fn add_inputs(&mut self, stacks: &[Stack]) {
        let Some(root) = stacks.first() else { return };
        if let Some(values) = self.values_of(root) {
            self.schema["definitions"]["values"]["allOf"] = json!([values]);
        }
        for block in &root.blocks {
            if let BlockKind::Stack(nested) = &block.kind
                && let Ok(index) = nested.stack
                && let Some(values) = self.values_of(&stacks[index])
            {
                let fields = json!({ "properties": { "values": values } });
                self.schema["properties"]["stacks"]["properties"][&block.header.name] =
                    json!({ "allOf": [reference("stack"), fields] });
            }
        }
    }

    /// Another layer may supply any key, so none is required.
    fn values_of(&mut self, stack: &Stack) -> Option<Json> {
        let mut schema = values_schema(stack.inputs.as_ref()?, &Value::Null).to_revealed_json();
        remove_required_and_secrets(&mut schema);
        Some(self.loosen(&schema.to_string()))
    }

    fn add_type(&mut self, name: &str, resource_type: &ResourceType) {
        self.types
            .push(json!({ "const": name, "description": resource_type.summary }));
        if resource_type.config_schema.is_empty() {
            return;
        }
        let config = self.loosen(&resource_type.config_schema);
        for (block, config) in [
            ("lookup", without_required(config.clone())),
            ("resource", config),
        ] {
            let case = json!({
                "if": { "properties": { "type": { "const": name } }, "required": ["type"] },
                "then": { "properties": { "config": config } },
            });
            match &mut self.schema["definitions"][block]["allOf"] {
                Json::Array(cases) => cases.push(case),
                none => *none = json!([case]),
            }
        }
    }

    /// Returns a driver's schema as a part of this one, in which any value may be an expression.
    /// Whatever it refers to becomes a definition here.
    fn loosen(&mut self, text: &str) -> Json {
        let Ok(root) = guard::parse(text) else {
            return json!({});
        };
        let first = self.schema["definitions"].as_object().map_or(0, Map::len);
        let mut rewriter = SchemaRewriter {
            first,
            numbers: BTreeMap::new(),
            pending: Vec::new(),
        };
        let loosened = rewriter.value(&root);
        while let Some((name, pointer)) = rewriter.pending.pop() {
            let target = guard::target(&root, &pointer);
            self.schema["definitions"][name] =
                target.map_or(json!({}), |target| rewriter.value(target));
        }
        loosened
    }
}

/// Adapts a schema to a config of which only a part is given.
fn without_required(mut loosened: Json) -> Json {
    if let Some(Json::Object(rules)) = loosened.pointer_mut("/anyOf/0") {
        rules.retain(|keyword, _| !["required", "allOf"].contains(&keyword.as_str()));
    }
    loosened
}

fn remove_required_and_secrets(schema: &mut Json) {
    match schema {
        Json::Object(keywords) => {
            if keywords.get("secret") == Some(&Json::Bool(true)) {
                keywords.remove("default");
            }
            keywords.retain(|keyword, value| keyword != "required" || !value.is_array());
            keywords.values_mut().for_each(remove_required_and_secrets);
        }
        Json::Array(parts) => parts.iter_mut().for_each(remove_required_and_secrets),
        _ => {}
    }
}

struct SchemaRewriter {
    /// The number of the first definition that this schema adds.
    first: usize,
    numbers: BTreeMap<String, usize>,
    /// The name and pointer of each definition still to be written.
    pending: Vec<(String, String)>,
}

impl SchemaRewriter {
    fn value(&mut self, schema: &Json) -> Json {
        let Some(keywords) = schema.as_object() else {
            return schema.as_bool().map_or(json!({}), Json::from);
        };
        let mut forms = vec![
            self.rules(keywords),
            reference("expression"),
            json!({ "type": "null" }),
        ];
        let types = schema.get("type").map_or(&[][..], |one| {
            one.as_array()
                .map_or(std::slice::from_ref(one), Vec::as_slice)
        });
        forms.extend(types.iter().filter_map(|name| match name.as_str()? {
            "string" => Some(json!({ "type": ["number", "boolean"] })),
            "integer" | "number" => Some(json!({ "type": "string", "pattern": "^-?[0-9]" })),
            "boolean" => Some(reference("boolean")),
            _ => None,
        }));
        let mut loosened = pick(keywords, &NOTES);
        loosened["anyOf"] = forms.into();
        loosened
    }

    /// Rules that could turn down an expression by mistake, such as `not` and `if`, are left out.
    fn rules(&mut self, keywords: &Map<String, Json>) -> Json {
        let mut rules = pick(keywords, &PLAIN_RULES);
        let mut combined = Vec::new();
        for (keyword, value) in keywords {
            let parts = value.as_array().into_iter().flatten();
            match (keyword.as_str(), value) {
                ("properties" | "patternProperties", Json::Object(fields)) => {
                    rules[keyword] = fields
                        .iter()
                        .map(|(name, field)| (name, self.value(field)))
                        .collect();
                }
                ("additionalProperties", _) => rules[keyword] = self.value(value),
                ("items", _) if !keywords.contains_key("prefixItems") => {
                    rules[keyword] = self.value(value)
                }
                ("allOf", _) => combined.extend(parts.map(|part| self.value(part))),
                ("anyOf" | "oneOf", _) => combined
                    .push(json!({ "anyOf": parts.map(|part| self.value(part)).collect::<Json>() })),
                ("$ref", Json::String(pointer)) => {
                    combined.push(reference(&self.definition(pointer)))
                }
                _ => {}
            }
        }
        if !combined.is_empty() {
            rules["allOf"] = combined.into();
        }
        rules
    }

    fn definition(&mut self, pointer: &str) -> String {
        let next = self.first + self.numbers.len();
        let number = *self.numbers.entry(pointer.to_owned()).or_insert(next);
        let name = format!("part{number}");
        if number == next {
            self.pending.push((name.clone(), pointer.to_owned()));
        }
        name
    }
}

fn pick(keywords: &Map<String, Json>, names: &[&str]) -> Json {
    names
        .iter()
        .filter_map(|name| Some((*name, keywords.get(*name)?.clone())))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stack::keys;
    use crate::stack::tests::{EVERYTHING, node};

    #[test]
    fn it_has_the_keys_that_the_loader_takes() {
        let parts = [
            ("", keys::FILE),
            ("/definitions/resource", keys::RESOURCE),
            ("/definitions/lookup", keys::LOOKUP),
            ("/definitions/stack", keys::STACK),
            ("/definitions/stack/properties/chart", keys::CHART),
            ("/definitions/patch", keys::PATCH),
            ("/definitions/stackLookup", keys::STACK_LOOKUP),
            ("/properties/checks/items", keys::CHECK),
            ("/definitions/driver", keys::DRIVER),
            ("/definitions/environment", keys::ENVIRONMENT),
            ("/definitions/valuesFrom/items", keys::VALUES_FROM),
            ("/properties/substituteFrom/items", keys::SUBSTITUTE_FROM),
            ("/properties/variables/items", keys::VARIABLE),
        ];
        for (pointer, keys) in parts {
            let mut keys = keys.to_vec();
            keys.sort_unstable();
            let base = base();
            let properties = base.pointer(pointer).unwrap()["properties"]
                .as_object()
                .unwrap();
            let mut described: Vec<_> = properties.keys().collect();
            described.sort_unstable();
            assert_eq!(described, keys, "at {pointer}");
        }
    }

    #[test]
    fn it_takes_what_the_engine_takes_and_flags_mistakes() {
        let config = json!({
            "type": "object", "additionalProperties": false, "required": ["path"],
            "properties": {
                "path": { "type": "string" },
                "mode": { "type": "string", "pattern": "^[0-7]+$" },
                "size": { "type": "integer" },
                "rules": { "type": "array", "items": { "$ref": "#/$defs/rule" } },
            },
            "$defs": { "rule": { "properties": { "on": { "type": "boolean" }, "next": { "$ref": "#/$defs/rule" } } } },
        });
        let mut file = ResourceType::default();
        file.name = "file".into();
        file.config_schema = config.to_string();
        let mut driver = LoadedDriver::default();
        driver.description.types.push(file);
        let validator =
            jsonschema::validator_for(&stack_file_schema([("fs", &driver)], &BTreeMap::new(), &[]))
                .unwrap();
        let takes =
            |yaml: &str| validator.is_valid(&node(yaml).to_template().tree.to_revealed_json());
        let takes_block =
            |block: &str| takes(&format!("resources: {{ a: {{ type: fs.file, {block} }} }}"));

        assert!(takes(EVERYTHING.split("=== ").next().unwrap()));
        assert!(takes(
            "lookups: { a: { type: fs.file, config: {} }, b: { type: other.kind } }"
        ));
        assert!(takes_block(
            "config: '${locals.all}', protected: '${env == \"prod\"}'"
        ));
        assert!(takes_block(
            "config: { path: 1, mode: 0644, size: '8', rules: ['${a}', { next: { on: yes } }] }"
        ));
        assert!(takes_block(
            "config: { path: a, mode: '0${b}', size: '${c}' }"
        ));

        assert!(!takes("resources: { a: { type: fs.fiel } }"));
        assert!(!takes("resource: {}"));
        for block in [
            "depends_on: []",
            "config: {}",
            "config: { path: a, mod: 1 }",
            "config: { path: a, size: big }",
        ] {
            assert!(!takes_block(block), "{block}");
        }
        assert!(!takes_block(
            "config: { path: a, rules: [{ next: { on: maybe } }] }"
        ));
    }
}
