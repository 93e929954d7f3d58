//! Writes a document's schemas out as plain JSON Schema, which the rules then read and mark.
//!
//! Throughout inference, `null` stands for a schema that is not there.

use caisson_sdk::{Error, Result, marks};
use serde_json::{Map, Value, json};

use super::names;
use crate::document::{Direction, Document, Schema};

const REQUEST_LEVELS: usize = 10;
/// An envelope and a list may take three of these.
const REPLY_LEVELS: usize = 6;
const MOST_SCHEMAS: usize = 4000;
/// A schema is copied for each field that refers to it, so a few large ones could fill the memory.
const MOST_BYTES: usize = 32 << 20;

/// Returns the schema with no references, and with each vendor's mark for a secret made ours.
pub(super) fn write(document: &Document, schema: &Schema, direction: Direction) -> Result<Value> {
    let is_request = matches!(direction, Direction::Request);
    let mut levels = if is_request {
        REQUEST_LEVELS
    } else {
        REPLY_LEVELS
    };
    loop {
        let mut writer = Writer {
            document,
            is_request,
            above: Vec::new(),
            written: 0,
            bytes: 0,
        };
        let written = writer.write(schema, levels)?;
        if writer.written <= MOST_SCHEMAS || levels == 1 {
            return Ok(written);
        }
        // The deepest level goes, so that early fields do not crowd out later ones.
        levels -= 1;
    }
}

struct Writer<'a> {
    document: &'a Document,
    is_request: bool,
    above: Vec<Schema>,
    written: usize,
    bytes: usize,
}

impl Writer<'_> {
    fn write(&mut self, schema: &Schema, levels: usize) -> Result<Value> {
        self.written += 1;
        let shape = self.document.shape(schema)?;
        self.bytes += shape.weight();
        if self.bytes > MOST_BYTES {
            let name = shape.name.as_deref().unwrap_or("a field");
            return Err(Error::invalid(format!(
                "a body's schema passes {} MiB at `{name}`, once its references are written out; \
                 shorten that schema's `enum` or description in the document",
                MOST_BYTES >> 20
            )));
        }
        let mut keywords = shape.keywords();
        for keyword in ["required", "additionalProperties", "readOnly"] {
            keywords.remove(keyword);
        }
        if has_vendor_mark(&shape.extensions) {
            keywords.insert(marks::SECRET.into(), true.into());
        }
        // A field that has several forms is often described under just one of them.
        for alternative in &shape.alternatives {
            let description = &self.document.shape(alternative)?.description;
            if !description.is_empty() {
                keywords
                    .entry("description")
                    .or_insert(description.as_str().into());
            }
        }
        if levels == 0 || self.written > MOST_SCHEMAS || self.above.contains(schema) {
            return Ok(keywords.into());
        }

        self.above.push(schema.clone());
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for property in &shape.properties {
            let inner = self.document.shape(&property.schema)?;
            let is_left_out = if self.is_request {
                inner.is_read_only
            } else {
                inner.is_write_only
            };
            if is_left_out {
                continue;
            }
            let written = self.write(&property.schema, levels - 1)?;
            properties.insert(property.name.clone(), written);
            if property.is_required {
                required.push(property.name.clone());
            }
        }
        if !shape.properties.is_empty() || shape.is_closed {
            keywords.insert("properties".into(), properties.into());
        }
        if !required.is_empty() {
            keywords.insert("required".into(), required.into());
        }
        if let Some(items) = &shape.items {
            keywords.insert("items".into(), self.write(items, levels - 1)?);
        }
        if let Some(entries) = &shape.additional {
            let written = self.write(entries, levels - 1)?;
            keywords.insert("additionalProperties".into(), written);
        }
        self.above.pop();
        Ok(keywords.into())
    }
}

/// Returns whether an extension such as `x-sensitive` says that a value is secret.
pub(super) fn has_vendor_mark(extensions: &Map<String, Value>) -> bool {
    const WORDS: [&str; 3] = ["sensitive", "secret", "password"];
    for (name, value) in extensions {
        let is_mark = names::ends_in(name, &WORDS) && !names::mentions(name, &["case"]);
        if (is_mark && *value == true) || value["sensitive"] == true {
            return true;
        }
    }
    false
}

/// Returns the types that a schema names, but for `null`.
pub(super) fn types(schema: &Value) -> Vec<&str> {
    let mut types = match &schema["type"] {
        Value::String(name) => vec![name.as_str()],
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    };
    types.retain(|it| *it != "null");
    types
}

pub(super) fn takes(schema: &Value, type_name: &str) -> bool {
    types(schema).contains(&type_name)
}

pub(super) fn is_only(schema: &Value, type_name: &str) -> bool {
    types(schema) == [type_name]
}

pub(super) fn is_nullable(schema: &Value) -> bool {
    let names = schema["type"].as_array();
    names.is_some_and(|it| it.contains(&json!("null")))
}

pub(super) fn is_scalar(schema: &Value) -> bool {
    !types(schema).is_empty() && !takes(schema, "object") && !takes(schema, "array")
}

pub(super) fn has_properties(schema: &Value) -> bool {
    properties(schema).next().is_some()
}

/// Returns whether the schema is there, and takes a map without naming its keys.
pub(super) fn is_free_form(schema: &Value) -> bool {
    let takes_map = types(schema).is_empty() || takes(schema, "object");
    schema.is_object() && takes_map && schema["properties"].is_null()
}

/// Returns whether a map may have keys that the schema does not name.
pub(super) fn is_open(schema: &Value) -> bool {
    let entries = &schema["additionalProperties"];
    is_free_form(schema) || entries.is_object() || *entries == true
}

pub(super) fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

pub(super) fn properties_mut(schema: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    properties.into_iter().flatten()
}

pub(super) fn property_names(schema: &Value) -> Vec<&str> {
    properties(schema).map(|(name, _)| name.as_str()).collect()
}

/// Returns the name of the property that is `name`, or else differs only in case and separators.
pub(super) fn find_property<'a>(schema: &'a Value, name: &str) -> Option<&'a str> {
    let folded = names::fold(name);
    let exact = properties(schema).find(|(other, _)| *other == name);
    let found = exact.or_else(|| properties(schema).find(|(it, _)| names::fold(it) == folded));
    found.map(|(name, _)| name.as_str())
}

pub(super) fn requires(schema: &Value, name: &str) -> bool {
    let mut required = schema["required"].as_array().into_iter().flatten();
    required.any(|it| it == name)
}

pub(super) fn description(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

/// Returns the schema at a field path. A final `[]` leads to a list's elements.
pub(super) fn at<'a>(schema: &'a Value, path: &str) -> &'a Value {
    if let Some(named) = schema["properties"].get(path) {
        return named;
    }
    let mut found = schema;
    for segment in path.split('.') {
        let name = segment.trim_end_matches("[]");
        if !name.is_empty() {
            found = &found["properties"][name];
        }
        for _ in segment.matches("[]") {
            found = &found["items"];
        }
    }
    found
}

/// Gives `schema` the properties that only `other` has, at any depth, and its secrets.
pub(super) fn add_missing(schema: &mut Value, other: &Value) {
    if schema.is_null() {
        *schema = other.clone();
    }
    if !schema.is_object() {
        return;
    }
    if other[marks::SECRET] == true {
        schema[marks::SECRET] = true.into();
    }
    if schema["description"].is_null() && other["description"].is_string() {
        schema["description"] = other["description"].clone();
    }
    if schema["properties"].is_object() {
        for (name, property) in properties(other) {
            add_missing(&mut schema["properties"][name], property);
        }
    }
    if let Some(items) = schema.get_mut("items") {
        add_missing(items, &other["items"]);
    }
}

/// Lays an overlay's keywords over a schema. A keyword that is null is taken out.
pub(super) fn lay_over(schema: &mut Value, keywords: &Map<String, Value>) {
    let mut laid = schema.as_object().cloned().unwrap_or_default();
    for (keyword, value) in keywords {
        if value.is_null() {
            laid.remove(keyword);
        } else {
            laid.insert(keyword.clone(), value.clone());
        }
    }
    *schema = laid.into();
}

pub(super) fn remove(schema: &mut Value, keyword: &str) -> Option<Value> {
    schema.as_object_mut()?.remove(keyword)
}

pub(super) fn set_mark(schema: &mut Value, mark: &str, is_set: bool) {
    if !is_set {
        remove(schema, mark);
    } else if let Some(keywords) = schema.as_object_mut() {
        keywords.insert(mark.into(), true.into());
    }
}

/// Returns whether the schema or anything under it is secret.
pub(super) fn holds_secret(schema: &Value) -> bool {
    schema.is_object()
        && (schema[marks::SECRET] == true
            || holds_secret(&schema["items"])
            || holds_secret(&schema["additionalProperties"])
            || properties(schema).any(|(_, it)| holds_secret(it)))
}

/// Calls `visit` with the field path and the schema of a field, and then of each named field in it.
pub(super) fn walk(path: &str, schema: &mut Value, visit: &mut dyn FnMut(&str, &mut Value)) {
    if schema.is_object() {
        visit(path, schema);
        walk_inside(path, schema, visit);
    }
}

fn walk_inside(path: &str, schema: &mut Value, visit: &mut dyn FnMut(&str, &mut Value)) {
    for (name, property) in properties_mut(schema) {
        walk(&format!("{path}.{name}"), property, visit);
    }
    if let Some(items) = schema.get_mut("items") {
        walk_inside(&format!("{path}[]"), items, visit);
    }
}

/// Returns the last name in a field path.
pub(super) fn leaf(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}
