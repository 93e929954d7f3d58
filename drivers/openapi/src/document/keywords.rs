//! What one schema says by itself. Real documents are sloppy and their users cannot mend them, so a
//! keyword that makes no sense is left out, and the server judges what it would have.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::scan::MAX_MEMBERS;
use super::shape::{Kind, Property, Schema, Shape};
use super::tree::Node;

const MAX_ENUM_BYTES: usize = 256 << 10;

/// A default, a pattern or an extension that is longer than this is left out.
const MAX_VALUE_BYTES: usize = 8 << 10;
const MAX_EXTENSIONS: usize = 32;

pub(super) fn extensions(node: Node) -> Map<String, Value> {
    let mut extensions = Map::new();
    for (key, value) in node.members() {
        add_extension(&mut extensions, &key, value);
    }
    extensions
}

fn add_extension(extensions: &mut Map<String, Value>, key: &str, value: Node) {
    if key.starts_with("x-")
        && extensions.len() < MAX_EXTENSIONS
        && let Some(value) = value.to_value(MAX_VALUE_BYTES)
    {
        extensions.insert(key.to_owned(), value);
    }
}

/// Reads all but the keywords that bring in other schemas.
pub(super) fn read(node: Node, members: Vec<(Cow<str>, Node)>) -> Shape {
    let mut shape = Shape::default();
    let mut title = String::new();
    for (key, value) in members {
        let is_true = || value.as_bool() == Some(true);
        match &*key {
            "type" => read_type(&mut shape, value),
            "nullable" | "x-nullable" => shape.is_nullable |= is_true(),
            "title" => title = value.text(),
            "description" => shape.description = value.text(),
            "format" => shape.format = value.text(),
            "readOnly" => shape.is_read_only = is_true(),
            "writeOnly" => shape.is_write_only = is_true(),
            "deprecated" => shape.is_deprecated = is_true(),
            "default" => shape.default = value.to_value(MAX_VALUE_BYTES),
            "enum" => {
                if let Some(Value::Array(values)) = value.to_value(MAX_ENUM_BYTES) {
                    allow(&mut shape, values);
                }
            }
            "const" => allow(&mut shape, Vec::from_iter(value.to_value(MAX_VALUE_BYTES))),
            "required" => {
                let names = value.elements().take(MAX_MEMBERS);
                shape.required = names.map(Node::text).collect();
            }
            "properties" => shape.properties = properties(value),
            "additionalProperties" => match value.as_bool() {
                Some(false) => shape.is_closed = true,
                _ if value.is_null() => {}
                _ => shape.additional = Some(Schema::at(value)),
            },
            "items" if value.is_map() => shape.items = Some(Schema::at(value)),
            "discriminator" => {
                let name = value.get("propertyName").unwrap_or(value).text();
                shape.discriminator = Some(name).filter(|name| !name.is_empty());
            }
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
            | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "pattern" | "uniqueItems" => read_limit(&mut shape, &key, value),
            _ => add_extension(&mut shape.extensions, &key, value),
        }
    }
    if shape.description.is_empty() {
        shape.description = title;
    }
    widen(&mut shape, node);
    shape
}

fn read_type(shape: &mut Shape, value: Node) {
    let mut is_known = true;
    for name in value.elements().chain((!value.is_list()).then_some(value)) {
        let kind = match name.text().to_ascii_lowercase().as_str() {
            "object" => Kind::Object,
            "array" => Kind::Array,
            "string" => Kind::String,
            "integer" | "int" | "long" | "int32" | "int64" => Kind::Integer,
            "number" | "float" | "double" => Kind::Number,
            "boolean" | "bool" => Kind::Boolean,
            "file" => {
                shape.format = "binary".into();
                Kind::String
            }
            // In YAML, the quotes around "null" are easily forgotten.
            other if other == "null" || name.is_null() => {
                shape.is_nullable = true;
                shape.is_only_null = true;
                continue;
            }
            _ => {
                is_known = false;
                continue;
            }
        };
        if !shape.is(kind) {
            shape.kinds.push(kind);
        }
    }
    shape.is_only_null &= is_known && shape.kinds.is_empty();
    if !is_known {
        shape.kinds.clear();
    }
}

fn allow(shape: &mut Shape, mut values: Vec<Value>) {
    if values.contains(&Value::Null) {
        values.retain(|value| !value.is_null());
        shape.is_nullable = true;
        shape.is_only_null = values.is_empty();
    }
    shape.allowed = values;
}

fn properties(map: Node) -> Vec<Property> {
    let mut properties = Vec::new();
    for (name, schema) in map.members() {
        // The schema `false` says that the property must not be there.
        if schema.is_map() || schema.as_bool() != Some(false) {
            properties.push(Property {
                name: name.into(),
                schema: Schema::at(schema),
                is_required: false,
            });
        }
    }
    properties
}

fn read_limit(shape: &mut Shape, key: &str, value: Node) {
    let Some(value) = value.to_value(MAX_VALUE_BYTES) else {
        return;
    };
    let makes_sense = match key {
        "pattern" => value.is_string(),
        "uniqueItems" => value == true,
        "multipleOf" => value.as_f64().is_some_and(|factor| factor > 0.0),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        _ => value.is_u64(),
    };
    if makes_sense {
        shape.limits.insert(key.to_owned(), value);
    }
}

/// Deals with the keywords that change what others mean.
fn widen(shape: &mut Shape, node: Node) {
    // Before OpenAPI 3.1, these were booleans that made the bound beside them exclusive.
    for (bound, exclusive) in [
        ("minimum", "exclusiveMinimum"),
        ("maximum", "exclusiveMaximum"),
    ] {
        if shape.limits.contains_key(bound) && node.is_true(exclusive) {
            let moved = shape.limits.remove(bound);
            shape.limits.extend(moved.map(|it| (exclusive.into(), it)));
        }
    }
    // `items` then holds only for the elements after these.
    if shape.items.is_some() && node.get("prefixItems").is_some() {
        shape.items = Some(Schema::default());
    }
    let patterns = node.members_of("patternProperties");
    if let Some((_, first)) = patterns.first() {
        let is_alone = patterns.len() == 1 && shape.additional.is_none();
        shape.additional = Some(if is_alone {
            Schema::at(*first)
        } else {
            Schema::default()
        });
        shape.is_closed = false;
    }
}

/// Makes a shape agree with itself, once all of its parts are merged.
pub(super) fn settle(shape: &mut Shape) {
    if shape.kinds.is_empty() && shape.alternatives.is_empty() {
        if !shape.properties.is_empty() || shape.additional.is_some() {
            shape.kinds.push(Kind::Object);
        } else if shape.items.is_some() {
            shape.kinds.push(Kind::Array);
        } else {
            shape
                .kinds
                .extend(shape.allowed.iter().filter_map(Kind::of));
        }
    }
    shape.kinds.sort();
    shape.kinds.dedup();
    if shape.is(Kind::Number) {
        shape.kinds.retain(|&kind| kind != Kind::Integer);
    }
    for property in &mut shape.properties {
        property.is_required = shape.required.contains(&property.name);
    }
    shape.is_closed &= shape.additional.is_none();

    let allowed = std::mem::take(&mut shape.allowed).into_iter();
    let fitted: Option<Vec<_>> = allowed.map(|value| fit(shape, value)).collect();
    shape.allowed = fitted.unwrap_or_default();
    let default = shape.default.take().and_then(|value| fit(shape, value));
    shape.default = default.filter(|it| shape.allowed.is_empty() || shape.allowed.contains(it));
}

/// Mends a value that has quotes too many or too few for its schema.
fn fit(shape: &Shape, value: Value) -> Option<Value> {
    if shape.may_be(Kind::of(&value)?) {
        return Some(value);
    }
    let mended = match &value {
        Value::String(text) => serde_json::from_str(text).ok()?,
        Value::Number(number) if shape.is(Kind::Integer) => {
            number.to_string().strip_suffix(".0")?.parse().ok()?
        }
        Value::Number(_) | Value::Bool(_) => Value::String(value.to_string()),
        _ => return None,
    };
    let kind = Kind::of(&mended)?;
    (shape.may_be(kind) && !matches!(kind, Kind::Object | Kind::Array)).then_some(mended)
}
