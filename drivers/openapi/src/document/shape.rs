//! A schema, and what one level of it says once it is resolved.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::cache::{ITEM_WEIGHT, map_weight, value_weight};
use super::tree::{Node, Offset};

/// A handle that `Document::shape` resolves. The default one allows anything.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Schema(pub(super) Origin);

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    #[default]
    Anything,
    AnyString,
    Written(Offset),
    /// The schema is made of others, as is that of a property that two parts of an `allOf` have.
    Composite(usize),
}

impl Schema {
    pub(super) fn at(node: Node) -> Self {
        Self(Origin::Written(node.offset))
    }

    pub(super) fn any_string() -> Self {
        Self(Origin::AnyString)
    }
}

/// A request has no read-only properties, and a reply no write-only ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Request,
    Reply,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Object => "object",
            Self::Array => "array",
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
        }
    }

    pub(super) fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Object(_) => Self::Object,
            Value::Array(_) => Self::Array,
            Value::String(_) => Self::String,
            Value::Number(number) if number.is_f64() => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::Bool(_) => Self::Boolean,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Property {
    pub name: String,
    pub schema: Schema,
    pub is_required: bool,
}

/// One level of a schema, with its `$ref`, `allOf`, `oneOf` and `anyOf` merged in. Where the merge
/// cannot be exact, it allows more than the document does, and leaves the rest to the server.
#[derive(Debug, Clone, Default)]
pub(crate) struct Shape {
    /// This is the last segment of the `$ref` that led here.
    pub name: Option<String>,
    /// With none, the value may be anything.
    pub kinds: Vec<Kind>,
    pub is_nullable: bool,
    pub description: String,
    pub format: String,
    pub is_read_only: bool,
    pub is_write_only: bool,
    pub is_deprecated: bool,
    pub default: Option<Value>,
    /// This is the `enum` or the `const`, without null. If it is empty, any value will do.
    pub allowed: Vec<Value>,
    /// These are in the document's order.
    pub properties: Vec<Property>,
    /// This is the schema of a map's values.
    pub additional: Option<Schema>,
    /// The document says `additionalProperties: false`.
    pub is_closed: bool,
    pub items: Option<Schema>,
    /// These are keywords such as `minimum` and `pattern`, as JSON Schema 2020-12 spells them.
    pub limits: Map<String, Value>,
    /// These are the branches of a `oneOf` or an `anyOf`, if there are several besides null.
    pub alternatives: Vec<Schema>,
    pub discriminator: Option<String>,
    pub extensions: Map<String, Value>,
    /// One part of an `allOf` may require what another declares.
    pub(super) required: BTreeSet<String>,
    pub(super) is_only_null: bool,
}

impl Shape {
    pub(crate) fn is(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    pub(super) fn may_be(&self, kind: Kind) -> bool {
        self.kinds.is_empty() || self.is(kind) || (kind == Kind::Integer && self.is(Kind::Number))
    }

    /// Returns the JSON Schema of this level alone, with nothing about properties or items.
    pub(crate) fn keywords(&self) -> Map<String, Value> {
        let mut keywords = self.limits.clone();
        let mut set = |key: &str, value: Value| keywords.insert(key.to_owned(), value);
        let mut types: Vec<_> = self.kinds.iter().map(|kind| kind.name()).collect();
        if self.is_nullable && !types.is_empty() {
            types.push("null");
        }
        match types[..] {
            [] => None,
            [only] => set("type", only.into()),
            _ => set("type", types.into()),
        };
        if !self.allowed.is_empty() {
            let null = self.is_nullable.then_some(Value::Null);
            set("enum", self.allowed.iter().cloned().chain(null).collect());
        }
        if let Some(default) = &self.default {
            set("default", default.clone());
        }
        for (key, text) in [("description", &self.description), ("format", &self.format)] {
            if !text.is_empty() {
                set(key, text.as_str().into());
            }
        }
        if self.is_deprecated {
            set("deprecated", true.into());
        }
        if self.is_write_only {
            set("writeOnly", true.into());
        }
        keywords
    }

    /// Returns roughly how many bytes the shape takes, as its `keywords` do too.
    pub(crate) fn weight(&self) -> usize {
        let names = self
            .properties
            .iter()
            .map(|it| &it.name)
            .chain(&self.required);
        let values = self.allowed.iter().chain(&self.default);
        (4 + self.alternatives.len()) * ITEM_WEIGHT
            + self.description.len()
            + self.format.len()
            + names.map(|name| ITEM_WEIGHT + name.len()).sum::<usize>()
            + values.map(value_weight).sum::<usize>()
            + map_weight(&self.limits)
            + map_weight(&self.extensions)
    }
}
