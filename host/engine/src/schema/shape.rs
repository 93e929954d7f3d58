//! Which types a schema wants at each place, so that scalars can be read as they were meant.

use std::collections::BTreeMap;

use caisson_model::{Segment, Value};
use caisson_syntax::{Node, boolean_word};
use serde_json::{Number, Value as Json};

use super::guard::target;

/// At most this many parts of a schema are asked about a place. Past that, nothing is converted.
const MOST_PARTS: usize = 128;
/// Up to here a float holds every integer.
const EXACT_FLOAT: f64 = (1u64 << 53) as f64;

// A set of JSON types is a byte with one bit for each.
const NULL: u8 = 1;
const BOOLEAN: u8 = 2;
const INTEGER: u8 = 4;
const FRACTION: u8 = 8;
const STRING: u8 = 16;
const CONTAINER: u8 = 32;
const ANY: u8 = u8::MAX;

/// The schemas that may describe one place in a value. With none, anything goes.
pub(super) struct Shape<'a> {
    root: &'a Json,
    schemas: Vec<&'a Json>,
}

impl<'a> Shape<'a> {
    pub(super) fn of(root: &'a Json) -> Self {
        Self {
            root,
            schemas: vec![root],
        }
    }

    pub(super) fn fields(&self) -> Vec<(String, Value)> {
        let mut fields = BTreeMap::new();
        for (name, schema) in self
            .parts()
            .iter()
            .filter_map(|part| part.get("properties")?.as_object())
            .flatten()
        {
            let parts = Self {
                root: self.root,
                schemas: vec![schema],
            }
            .parts();
            let default = parts.iter().find_map(|part| part.get("default"));
            let held = fields.entry(name.clone()).or_insert(None);
            *held = held.or(default);
        }
        fields
            .into_iter()
            .map(|(name, default)| (name, default.cloned().map_or(Value::Null, Value::from)))
            .collect()
    }

    pub(super) fn keep_spelling(&self, node: &Node, tree: &mut Value) {
        match tree {
            Value::Bool(_) | Value::Number(_) => {
                if let Some(text) = node.bare_text()
                    && self.wants_text_for(tree)
                {
                    *tree = text.into();
                }
            }
            Value::List(items) if !self.schemas.is_empty() => {
                let parts = self.parts();
                for (index, (node, item)) in
                    node.items().into_iter().flatten().zip(items).enumerate()
                {
                    self.item(&parts, index).keep_spelling(node, item);
                }
            }
            Value::Map(map) if !self.schemas.is_empty() => {
                let parts = self.parts();
                for entry in node.entries().into_iter().flatten() {
                    if let Some(field) = map
                        .get_mut(entry.name())
                        .filter(|field| !matches!(field, Value::String(_)))
                    {
                        self.field(&parts, entry.name())
                            .keep_spelling(&entry.value, field);
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn at(self, path: &[Segment]) -> Self {
        path.iter().fold(self, |shape, segment| match segment {
            Segment::Key(key) => shape.field(&shape.parts(), key),
            Segment::Index(index) => shape.item(&shape.parts(), *index as usize),
            Segment::Keyed(..) => Self {
                root: shape.root,
                schemas: Vec::new(),
            },
        })
    }

    pub(super) fn takes_text(&self) -> bool {
        self.types() & STRING != 0
    }

    pub(super) fn takes_integer(&self) -> bool {
        self.types() & INTEGER != 0
    }

    pub(super) fn coerce(&self, value: &mut Value) {
        if self.schemas.is_empty() {
            return;
        }
        match value {
            Value::Secret(inner) => self.coerce(inner),
            Value::List(items) => {
                let parts = self.parts();
                for (index, item) in items.iter_mut().enumerate() {
                    self.item(&parts, index).coerce(item);
                }
            }
            Value::Map(map) => {
                let parts = self.parts();
                let keep = |(key, mut field): (String, Value)| {
                    let shape = self.field(&parts, &key);
                    shape.coerce(&mut field);
                    let is_unset =
                        *field.bare() == Value::Null && declared(&parts, &key).next().is_some();
                    (!is_unset || shape.types() & NULL != 0).then_some((key, field))
                };
                // A key that the schema declares is no secret, wherever it came from.
                let is_undeclared_secret =
                    |key| map.is_secret_key(key) && declared(&parts, key).next().is_none();
                let has_secret_keys = map.keys().any(is_undeclared_secret);
                *map = std::mem::take(map).into_iter().filter_map(keep).collect();
                if has_secret_keys {
                    map.mark_keys_secret();
                }
            }
            scalar => {
                if let Some(converted) = self.convert(scalar) {
                    *scalar = converted;
                }
            }
        }
    }

    fn convert(&self, scalar: &Value) -> Option<Value> {
        let types = self.types();
        match scalar {
            Value::String(text) if types & STRING == 0 => match boolean_word(text) {
                Some(flag) => (types & BOOLEAN != 0).then_some(Value::Bool(flag)),
                None => fitted(&text.parse().ok()?, types).map(Value::Number),
            },
            Value::Bool(flag) if self.wants_text_for(scalar) => {
                Some(Value::String(flag.to_string()))
            }
            Value::Number(number) if self.wants_text_for(scalar) => {
                Some(Value::String(number.to_string()))
            }
            Value::Number(number) => fitted(number, types).map(Value::Number),
            _ => None,
        }
    }

    fn wants_text_for(&self, scalar: &Value) -> bool {
        let own = match scalar {
            Value::Number(number) if number.is_f64() => FRACTION,
            Value::Number(_) => INTEGER,
            _ => BOOLEAN,
        };
        self.types() & (own | STRING) == STRING
    }

    /// Returns these schemas and all that they combine or refer to.
    fn parts(&self) -> Vec<&'a Json> {
        let mut parts = self.schemas.clone();
        let mut next = 0;
        while next < parts.len() && parts.len() < MOST_PARTS {
            let part = parts[next];
            let mut inner: Vec<_> = self.referred(part).into_iter().collect();
            for keyword in ["allOf", "anyOf", "oneOf"] {
                if let Some(Json::Array(list)) = part.get(keyword) {
                    inner.extend(list.iter().take(MOST_PARTS));
                }
            }
            inner.truncate(MOST_PARTS);
            parts.extend(inner);
            next += 1;
        }
        parts
    }

    fn referred(&self, schema: &Json) -> Option<&'a Json> {
        target(self.root, schema.get("$ref")?.as_str()?)
    }

    fn field(&self, parts: &[&'a Json], key: &str) -> Self {
        let mut schemas: Vec<_> = declared(parts, key).collect();
        if schemas.is_empty() {
            // Patterns are not matched here: a conversion is made only where all of them agree.
            let patterned = parts
                .iter()
                .filter_map(|part| part.get("patternProperties")?.as_object());
            schemas.extend(patterned.flat_map(serde_json::Map::values).take(MOST_PARTS));
            schemas.extend(
                parts
                    .iter()
                    .filter_map(|part| part.get("additionalProperties")),
            );
        }
        Self {
            root: self.root,
            schemas,
        }
    }

    fn item(&self, parts: &[&'a Json], index: usize) -> Self {
        let for_item = |part: &&'a Json| {
            let positional = ["prefixItems", "items"]
                .into_iter()
                .find_map(|keyword| part.get(keyword)?.get(index));
            positional.or_else(|| part.get("items").filter(|items| items.is_object()))
        };
        Self {
            root: self.root,
            schemas: parts.iter().filter_map(for_item).collect(),
        }
    }

    fn types(&self) -> u8 {
        let mut fuel = MOST_PARTS;
        let each = self
            .schemas
            .iter()
            .map(|schema| self.types_of(schema, &mut fuel));
        each.reduce(|all, types| all | types).unwrap_or(ANY)
    }

    fn types_of(&self, schema: &Json, fuel: &mut usize) -> u8 {
        *fuel = fuel.saturating_sub(1);
        let keywords = match schema {
            Json::Bool(false) => return 0,
            Json::Object(keywords) if *fuel > 0 => keywords,
            _ => return ANY,
        };
        let mut types = ANY;
        for (keyword, value) in keywords {
            let list = value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
                .iter();
            types &= match keyword.as_str() {
                "type" => list.fold(0, |all, name| all | named(name)),
                "enum" => list.fold(0, |all, choice| all | type_of(choice)),
                "const" => type_of(value),
                "$ref" => self
                    .referred(schema)
                    .map_or(ANY, |part| self.types_of(part, fuel)),
                "allOf" => list.fold(ANY, |all, part| all & self.types_of(part, fuel)),
                "anyOf" | "oneOf" => list.fold(0, |all, part| all | self.types_of(part, fuel)),
                _ => ANY,
            };
        }
        types
    }
}

fn declared<'a>(parts: &[&'a Json], key: &str) -> impl Iterator<Item = &'a Json> {
    parts
        .iter()
        .filter_map(move |part| part.get("properties")?.get(key))
}

/// Returns the number in a form that the types take, if there is one.
fn fitted(number: &Number, types: u8) -> Option<Number> {
    let own_type = if number.is_f64() { FRACTION } else { INTEGER };
    if types & own_type != 0 {
        return Some(number.clone());
    }
    let whole = number
        .as_f64()
        .filter(|float| float.fract() == 0.0 && float.abs() <= EXACT_FLOAT)?;
    (types & INTEGER != 0).then(|| Number::from(whole as i64))
}

fn named(name: &Json) -> u8 {
    match name.as_str() {
        Some("null") => NULL,
        Some("boolean") => BOOLEAN,
        Some("integer") => INTEGER,
        Some("number") => INTEGER | FRACTION,
        Some("string") => STRING,
        _ => CONTAINER,
    }
}

fn type_of(value: &Json) -> u8 {
    match value {
        Json::Null => NULL,
        Json::Bool(_) => BOOLEAN,
        Json::Number(number) if number.is_f64() => INTEGER | FRACTION,
        Json::Number(_) => INTEGER,
        Json::String(_) => STRING,
        Json::Array(_) | Json::Object(_) => CONTAINER,
    }
}
