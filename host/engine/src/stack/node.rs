//! YAML with places.

use std::ops::Range;

use caisson_model::values::Template;
use caisson_model::{FieldPath, Value};

pub(crate) struct Node {
    pub range: Range<u32>,
}

impl Node {
    /// The value under a key of a map.
    pub(crate) fn get(&self, _key: &str) -> Option<&Node> {
        None
    }

    /// The node as data, by YAML 1.2's rules, and its `!raw` parts.
    pub(crate) fn to_template(&self) -> Template {
        Template { tree: Value::Null, raw: Vec::new() }
    }

    /// Whether any string outside `!raw` holds `${`.
    pub(crate) fn has_expression(&self) -> bool {
        false
    }

    /// The place of the value at the path, or of the nearest part that was written. `within`
    /// narrows it to some bytes of a string, where they can be found in the source.
    pub(crate) fn locate(&self, _path: &FieldPath, _within: Option<Range<u32>>) -> Range<u32> {
        self.range.clone()
    }

    /// The place of the key at the path, or of the nearest part that was written.
    pub(crate) fn locate_key(&self, _path: &FieldPath) -> Range<u32> {
        self.range.clone()
    }
}
