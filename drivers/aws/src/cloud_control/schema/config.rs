//! The JSON Schema that a config is checked against, and the form in which a config is sent.

use caisson_sdk::marks;
use serde_json::{Map, Value, json};

use super::path::{ANY, PropertyPath};
use super::place::Place;
use super::required::Requirement;
use super::structure::{JsonType, Node};
use super::type_schema::TypeSchema;

impl TypeSchema {
    /// The schema has no `default`, since the SDK would put each into the config, and so send it.
    pub(super) fn config_schema(&self, secret_paths: &[PropertyPath]) -> Value {
        let mut writer = Writer {
            schema: self,
            secret_paths,
            definitions: Map::new(),
        };
        let mut written = writer.write_in_place(&self.root());
        written["type"] = "object".into();
        written["additionalProperties"] = false.into();
        if !writer.definitions.is_empty() {
            written["$defs"] = writer.definitions.into();
        }
        written
    }

    /// Returns whether a config may have this top-level property. A few schemas call a property
    /// both read-only and create-only, and mean that AWS chooses it if the user does not.
    pub(super) fn is_settable(&self, name: &str) -> bool {
        let place = self.root().field(name);
        place.is_declared() && (!place.is_read_only() || place.is_create_only())
    }
}

struct Writer<'a> {
    schema: &'a TypeSchema,
    secret_paths: &'a [PropertyPath],
    definitions: Map<String, Value>,
}

impl Writer<'_> {
    /// AWS marks paths, while a JSON Schema marks its parts. So a definition is copied along each
    /// marked path, and is referred to everywhere else.
    fn write(&mut self, place: &Place) -> Value {
        let is_top_level = place.path().segments().len() == 1;
        if let Some(name) = place.definition()
            && place.node().is_some_and(has_parts)
            && !is_top_level
            && !self.has_mark_within(place.path())
        {
            if !self.definitions.contains_key(name) {
                // This entry ends the recursion of a definition that holds itself.
                self.definitions.insert(name.to_owned(), Value::Null);
                let definition = self.write_in_place(place);
                self.definitions.insert(name.to_owned(), definition);
            }
            return json!({ "$ref": format!("#/$defs/{name}") });
        }
        self.write_in_place(place)
    }

    fn has_mark_within(&self, path: &PropertyPath) -> bool {
        let schema = self.schema;
        let marks = [
            self.secret_paths,
            &schema.read_only,
            &schema.write_only,
            &schema.create_only,
        ];
        let transformed = schema.transforms.iter().map(|(path, _)| path);
        let mut marked = marks.into_iter().flatten().chain(transformed);
        marked.any(|other| path.covers(other))
    }

    fn write_in_place(&mut self, place: &Place) -> Value {
        let mut written = json!({});
        let Some(node) = place.node() else {
            return written;
        };
        if place.is_document() {
            written["type"] = json!(["object", "string"]);
        } else if let Some(kinds) = type_keyword(&node.kinds) {
            written["type"] = kinds;
        }
        // A property that AWS respells is accepted in more spellings than its enum lists.
        if !node.choices.is_empty() && place.transform().is_none() {
            written["enum"] = node.choices.clone().into();
        }
        if node.items.is_some() {
            written["items"] = self.write(&place.items());
        }
        if place.is_unordered() && place.is_list() {
            written[marks::UNORDERED] = true.into();
        }
        if node.entries.is_some() {
            written["additionalProperties"] = self.write(&place.field(ANY));
        }
        // An object that is closed and has no properties is mostly one that nobody has described.
        if !node.properties.is_empty() {
            self.write_properties(place, &mut written);
            if node.is_closed {
                written["additionalProperties"] = false.into();
            }
        }
        written
    }

    fn write_properties(&mut self, place: &Place, written: &mut Value) {
        let is_root = place.path().segments().is_empty();
        let mut properties = Map::new();
        let (mut required, mut required_to_create) = (Vec::new(), Vec::new());
        for name in place.field_names() {
            if is_root && !self.schema.is_settable(name) {
                continue;
            }
            let field = place.field(name);
            let mut property = self.write(&field);
            let requirement = self.schema.requirement(place, name);
            self.mark(&field, requirement, &mut property);
            properties.insert(name.to_owned(), property);
            match requirement {
                Requirement::Always => required.push(name),
                Requirement::ForNewObject => required_to_create.push(name),
                Requirement::Optional => {}
            }
        }
        written["properties"] = properties.into();
        if !required.is_empty() {
            written["required"] = required.into();
        }
        if !required_to_create.is_empty() {
            written[marks::REQUIRED_TO_CREATE] = required_to_create.into();
        }
    }

    fn mark(&self, field: &Place, requirement: Requirement, property: &mut Value) {
        let (schema, path) = (self.schema, field.path());
        let is_fixed = schema.handlers.update.is_none() && path.segments().len() == 1;
        if is_fixed || schema.create_only.contains(path) {
            property[marks::FORCE_NEW] = true.into();
        }
        // Inside a list, the mark would cover the whole list, and no drift in it would be seen.
        if schema.write_only.contains(path) && !path.has_wildcard() {
            property[marks::WRITE_ONLY] = true.into();
        }

        let mut notes = Vec::new();
        if requirement == Requirement::ForNewObject {
            notes.push("A new object needs it.".to_owned());
        }
        if self.secret_paths.contains(path) {
            property[marks::SECRET] = true.into();
        } else if schema.is_secret(field) {
            notes.push("It is secret.".to_owned());
        }
        if schema.read_only.contains(path) && !field.is_create_only() {
            notes.push("AWS sets this.".to_owned());
        }
        if let Some(default) = field.default() {
            notes.push(format!("AWS's default is {default}."));
        }
        if !notes.is_empty() {
            property["description"] = notes.join(" ").into();
        }
    }
}

fn has_parts(node: &Node) -> bool {
    !node.properties.is_empty() || node.items.is_some() || node.entries.is_some()
}

pub(super) fn type_keyword(kinds: &[JsonType]) -> Option<Value> {
    match kinds {
        [] => None,
        [kind] => Some(kind.name().into()),
        _ => Some(kinds.iter().map(|kind| kind.name()).collect()),
    }
}

impl Place<'_> {
    /// Returns the value with each document in the form that AWS wants, whichever the user wrote.
    pub(crate) fn as_sent(&self, value: &Value) -> Value {
        if !self.is_declared() {
            return value.clone();
        }
        let wants_only = |kind| self.is_document() && self.kinds() == [kind];
        match value {
            Value::String(text) if wants_only(JsonType::Object) => {
                // A file that was saved on Windows may start with a byte order mark.
                match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                    Ok(object @ Value::Object(_)) => object,
                    _ => value.clone(),
                }
            }
            Value::Object(_) if wants_only(JsonType::String) => value.to_string().into(),
            Value::Object(entries) => {
                let mut sent = Map::new();
                for (key, entry) in entries {
                    sent.insert(key.clone(), self.field(key).as_sent(entry));
                }
                sent.into()
            }
            Value::Array(elements) => {
                let items = self.items();
                elements.iter().map(|it| items.as_sent(it)).collect()
            }
            _ => value.clone(),
        }
    }
}
