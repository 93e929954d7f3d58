//! The structure of a type's properties, in a simpler form than JSON Schema.
//!
//! The variants of `oneOf`, `anyOf` and `allOf` are merged into one node that takes whatever any of
//! them takes. So each place in a value has exactly one node, and AWS is left to judge which
//! properties may go together.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// These bound the merging of variants that refer to themselves. What lies beyond is free-form.
const DEEPEST_MERGE: usize = 6;
const MOST_EXPANSIONS: usize = 5_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum JsonType {
    Object,
    Array,
    String,
    Number,
    Integer,
    Boolean,
}

impl JsonType {
    const ALL: [Self; 6] = [
        Self::Object,
        Self::Array,
        Self::String,
        Self::Number,
        Self::Integer,
        Self::Boolean,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Object => "object",
            Self::Array => "array",
            Self::String => "string",
            Self::Number => "number",
            Self::Integer => "integer",
            Self::Boolean => "boolean",
        }
    }
}

/// What a schema says of one place. The default says nothing, and so takes any value.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    /// The name of the definition that describes this place. The other fields are then unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reference: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) kinds: Vec<JsonType>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) properties: BTreeMap<String, Node>,
    /// The value of any key that is not among the properties.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) entries: Option<Box<Node>>,
    /// No key is allowed besides the properties.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_closed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) required: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) items: Option<Box<Node>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) insertion_order: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) choices: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) default: Option<Value>,
}

impl Node {
    fn takes(&self, kind: JsonType) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Structure {
    pub(super) root: Node,
    pub(super) definitions: BTreeMap<String, Node>,
}

impl Structure {
    pub(super) fn read(schema: &Value) -> Self {
        let mut reader = Reader {
            schema,
            depth: 0,
            expansions_left: MOST_EXPANSIONS,
        };
        let mut definitions = BTreeMap::new();
        for (name, definition) in schema["definitions"].as_object().into_iter().flatten() {
            // A definition that only names another is expanded, so one step always reaches a node.
            let node = reader.read(definition);
            definitions.insert(name.clone(), reader.expand(node));
        }
        let root = reader.read(schema);
        Self {
            root: reader.expand(root),
            definitions,
        }
    }

    pub(super) fn resolve<'a>(&'a self, node: &'a Node) -> Option<&'a Node> {
        match &node.reference {
            Some(name) => self.definitions.get(name),
            None => Some(node),
        }
    }
}

struct Reader<'a> {
    schema: &'a Value,
    depth: usize,
    expansions_left: usize,
}

impl Reader<'_> {
    fn read(&mut self, part: &Value) -> Node {
        if let Some(reference) = part["$ref"].as_str() {
            return self.read_reference(reference);
        }
        let mut node = self.read_own_keywords(part);
        for variant in list(&part["allOf"]) {
            let variant = self.read(variant);
            node = both(node, self.expand(variant));
        }
        for keyword in ["anyOf", "oneOf"] {
            if let Some(variants) = self.read_any_of(list(&part[keyword]).iter()) {
                node = both(node, self.expand(variants));
            }
        }
        node
    }

    fn read_reference(&mut self, reference: &str) -> Node {
        if let Some(name) = reference.strip_prefix("#/definitions/")
            && !name.contains(['/', '~', '%'])
            && self.schema["definitions"].get(name).is_some()
        {
            return Node {
                reference: Some(name.to_owned()),
                ..Node::default()
            };
        }
        let schema = self.schema;
        match reference
            .strip_prefix('#')
            .and_then(|at| schema.pointer(at))
        {
            Some(target) => self.deeper(|reader| reader.read(target)),
            None => Node::default(),
        }
    }

    fn read_own_keywords(&mut self, part: &Value) -> Node {
        let mut node = Node {
            kinds: read_kinds(part),
            required: strings(&part["required"]),
            insertion_order: part["insertionOrder"].as_bool(),
            choices: list(&part["enum"]).to_vec(),
            default: part.get("default").filter(|it| !it.is_null()).cloned(),
            ..Node::default()
        };
        for (name, field) in part["properties"].as_object().into_iter().flatten() {
            node.properties.insert(name.clone(), self.read(field));
        }
        if part["items"].is_object() {
            node.items = Some(Box::new(self.read(&part["items"])));
        }

        // The patterns are not matched, since they are written for Java's engine.
        let mut entries = Vec::new();
        if let Some(patterns) = part["patternProperties"].as_object() {
            entries.extend(patterns.values());
        }
        if part["additionalProperties"].is_object() {
            entries.push(&part["additionalProperties"]);
        }
        node.entries = self.read_any_of(entries.into_iter()).map(Box::new);
        node.is_closed = part["additionalProperties"] == false && node.entries.is_none();
        node
    }

    fn read_any_of<'v>(&mut self, variants: impl Iterator<Item = &'v Value>) -> Option<Node> {
        let mut merged = None;
        for variant in variants {
            let node = self.read(variant);
            merged = Some(match merged {
                Some(earlier) => self.either(earlier, node),
                None => node,
            });
        }
        merged
    }

    /// Replaces a reference by what it refers to.
    fn expand(&mut self, node: Node) -> Node {
        let Some(name) = &node.reference else {
            return node;
        };
        let definition = &self.schema["definitions"][name];
        self.deeper(|reader| {
            let target = reader.read(definition);
            reader.expand(target)
        })
    }

    fn deeper(&mut self, read: impl FnOnce(&mut Self) -> Node) -> Node {
        if self.depth == DEEPEST_MERGE || self.expansions_left == 0 {
            return Node::default();
        }
        self.expansions_left -= 1;
        self.depth += 1;
        let node = read(self);
        self.depth -= 1;
        node
    }

    /// Returns a node that takes every value which one of the two takes.
    fn either(&mut self, left: Node, right: Node) -> Node {
        if left == right {
            return left;
        }
        if left.reference.is_some() || right.reference.is_some() {
            return self.deeper(|reader| {
                let (left, right) = (reader.expand(left), reader.expand(right));
                reader.either(left, right)
            });
        }

        let mut merged = Node::default();
        if !left.kinds.is_empty() && !right.kinds.is_empty() {
            merged.kinds = JsonType::ALL.to_vec();
            merged
                .kinds
                .retain(|kind| left.takes(*kind) || right.takes(*kind));
        }
        if !left.choices.is_empty() && !right.choices.is_empty() {
            merged.choices.clone_from(&left.choices);
            for choice in &right.choices {
                if !merged.choices.contains(choice) {
                    merged.choices.push(choice.clone());
                }
            }
        }
        self.merge_lists(&mut merged, &left, &right);
        self.merge_objects(&mut merged, left, right);
        merged
    }

    fn merge_lists(&mut self, merged: &mut Node, left: &Node, right: &Node) {
        let (left, right) = match (left.takes(JsonType::Array), right.takes(JsonType::Array)) {
            (true, true) => (left, right),
            (true, false) => (left, left),
            (false, _) => (right, right),
        };
        if let (Some(left), Some(right)) = (left.items.clone(), right.items.clone()) {
            merged.items = Some(Box::new(self.either(*left, *right)));
        }
        if left.insertion_order == right.insertion_order {
            merged.insertion_order = left.insertion_order;
        }
    }

    fn merge_objects(&mut self, merged: &mut Node, left: Node, right: Node) {
        let (left, right) = match (left.takes(JsonType::Object), right.takes(JsonType::Object)) {
            (true, true) => (left, right),
            (true, false) => (left.clone(), left),
            (false, _) => (right.clone(), right),
        };
        merged.is_closed = left.is_closed && right.is_closed;
        merged.required = left.required;
        merged.required.retain(|name| right.required.contains(name));
        merged.entries = match (left.entries, right.entries) {
            (Some(left), Some(right)) => Some(Box::new(self.either(*left, *right))),
            (Some(entries), None) if right.is_closed => Some(entries),
            (None, Some(entries)) if left.is_closed => Some(entries),
            _ => None,
        };
        merged.properties = left.properties;
        for (name, field) in right.properties {
            let field = match merged.properties.remove(&name) {
                Some(earlier) => self.either(earlier, field),
                None => field,
            };
            merged.properties.insert(name, field);
        }
    }
}

/// Adds to `node` what only `addition` says. Where both speak, `node` is believed, because a
/// variant mostly narrows what stands beside it, and for one case alone.
fn both(mut node: Node, addition: Node) -> Node {
    if node.kinds.is_empty() {
        node.kinds = addition.kinds;
    }
    if node.choices.is_empty() {
        node.choices = addition.choices;
    }
    for (name, field) in addition.properties {
        node.properties.entry(name).or_insert(field);
    }
    for name in addition.required {
        if !node.required.contains(&name) {
            node.required.push(name);
        }
    }
    node.entries = node.entries.or(addition.entries);
    node.is_closed = (node.is_closed || addition.is_closed) && node.entries.is_none();
    node.items = node.items.or(addition.items);
    node.insertion_order = node.insertion_order.or(addition.insertion_order);
    node.default = node.default.or(addition.default);
    node
}

fn read_kinds(part: &Value) -> Vec<JsonType> {
    let stated = &part["type"];
    let mut kinds = Vec::new();
    for kind in JsonType::ALL {
        if stated == kind.name() || list(stated).iter().any(|name| name == kind.name()) {
            kinds.push(kind);
        }
    }
    let has_fields = part["properties"].is_object() || part["patternProperties"].is_object();
    if kinds.is_empty() && has_fields {
        kinds.push(JsonType::Object);
    }
    kinds
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn strings(value: &Value) -> Vec<String> {
    let texts = list(value).iter().filter_map(Value::as_str);
    texts.map(str::to_owned).collect()
}
