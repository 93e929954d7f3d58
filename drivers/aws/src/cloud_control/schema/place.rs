//! A cursor that walks a type's schema beside a value.

use serde_json::Value;

use super::path::{ANY, PropertyPath};
use super::structure::{JsonType, Node};
use super::type_schema::TypeSchema;

/// A text property whose name ends like this holds JSON.
const DOCUMENT_ENDINGS: [&str; 12] = [
    "AccessPolicy",
    "AccessPolicies",
    "DataProtectionPolicy",
    "JSON",
    "Json",
    "KeyPolicy",
    "PolicyBody",
    "PolicyDocument",
    "PolicyString",
    "PolicyText",
    "ResourcePolicy",
    "SessionPolicy",
];

/// One place in the objects of a type. A step never fails: beyond what the schema states, a place
/// is free-form.
#[derive(Clone)]
pub(crate) struct Place<'a> {
    schema: &'a TypeSchema,
    path: PropertyPath,
    node: Option<&'a Node>,
    /// The name of the definition that `node` came from, if it came from one.
    definition: Option<&'a str>,
}

impl TypeSchema {
    pub(crate) fn root(&self) -> Place<'_> {
        Place::new(self, PropertyPath::default(), Some(&self.structure.root))
    }

    pub(crate) fn at(&self, path: &PropertyPath) -> Place<'_> {
        let mut place = self.root();
        for segment in path.segments() {
            place = if segment == ANY && place.is_list() {
                place.items()
            } else {
                place.field(segment)
            };
        }
        place
    }
}

impl<'a> Place<'a> {
    fn new(schema: &'a TypeSchema, path: PropertyPath, stated: Option<&'a Node>) -> Self {
        Self {
            schema,
            path,
            node: stated.and_then(|node| schema.structure.resolve(node)),
            definition: stated.and_then(|node| node.reference.as_deref()),
        }
    }

    /// Steps to a property, or to an entry of a map.
    pub(crate) fn field(&self, key: &str) -> Self {
        let stated = self
            .node
            .and_then(|node| node.properties.get(key).or(node.entries.as_deref()));
        Self::new(self.schema, self.path.join(key), stated)
    }

    /// Steps to the elements of a list.
    pub(crate) fn items(&self) -> Self {
        let stated = self.node.and_then(|node| node.items.as_deref());
        Self::new(self.schema, self.path.join(ANY), stated)
    }

    pub(crate) fn field_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let names = self.node.into_iter().flat_map(|it| it.properties.keys());
        names.map(String::as_str)
    }

    pub(crate) fn path(&self) -> &PropertyPath {
        &self.path
    }

    pub(crate) fn is_declared(&self) -> bool {
        self.node.is_some()
    }

    /// Returns the types that a value here may have. If there are none, it may have any.
    pub(crate) fn kinds(&self) -> &'a [JsonType] {
        self.node.map_or(&[], |node| &node.kinds)
    }

    /// Returns whether this is an object whose keys the user chooses.
    pub(crate) fn is_map(&self) -> bool {
        self.kinds().contains(&JsonType::Object) && self.field_names().next().is_none()
    }

    /// Returns whether this is JSON, such as a policy, that may be given as text or as an object.
    pub(crate) fn is_document(&self) -> bool {
        let Some(node) = self.node else { return false };
        match node.kinds[..] {
            [JsonType::Object, JsonType::String] => true,
            [JsonType::Object] => self.is_map() && node.entries.is_none() && !node.is_closed,
            [JsonType::String] => node.choices.is_empty() && is_document_name(self.name()),
            _ => false,
        }
    }

    pub(crate) fn required(&self) -> &'a [String] {
        self.node.map_or(&[], |node| &node.required)
    }

    /// Returns what AWS says that it assumes if the property is left out.
    pub(crate) fn default(&self) -> Option<&'a Value> {
        self.node?.default.as_ref()
    }

    /// Returns the values of an enum, and none for any other place.
    pub(crate) fn choices(&self) -> &'a [Value] {
        self.node.map_or(&[], |node| &node.choices)
    }

    /// Returns `insertionOrder`, if the schema states it.
    pub(crate) fn insertion_order(&self) -> Option<bool> {
        self.node?.insertion_order
    }

    pub(crate) fn is_unordered(&self) -> bool {
        self.insertion_order() == Some(false)
    }

    /// Returns the JSONata expression that says how AWS respells this property.
    pub(crate) fn transform(&self) -> Option<&'a str> {
        for (path, expression) in &self.schema.transforms {
            if path.segments().len() == self.path.segments().len() && path.covers(&self.path) {
                return Some(expression);
            }
        }
        None
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.is_covered_by(&self.schema.read_only)
    }

    pub(crate) fn is_write_only(&self) -> bool {
        self.is_covered_by(&self.schema.write_only)
    }

    pub(crate) fn is_create_only(&self) -> bool {
        self.is_covered_by(&self.schema.create_only)
    }

    /// Returns the name of the nearest property, which for an element is that of its list.
    pub(super) fn name(&self) -> &str {
        let mut segments = self.path.segments().iter().rev();
        segments
            .find(|segment| *segment != ANY)
            .map_or("", String::as_str)
    }

    pub(super) fn is_list(&self) -> bool {
        self.kinds().contains(&JsonType::Array) || self.node.is_some_and(|it| it.items.is_some())
    }

    pub(super) fn node(&self) -> Option<&'a Node> {
        self.node
    }

    pub(super) fn definition(&self) -> Option<&'a str> {
        self.definition
    }

    fn is_covered_by(&self, paths: &[PropertyPath]) -> bool {
        paths.iter().any(|path| path.covers(&self.path))
    }
}

fn is_document_name(name: &str) -> bool {
    name == "Policy" || DOCUMENT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
