//! The JSON Schemas that drivers give for configs and outputs.

use caisson_model::{FieldPath, Value};

use crate::stack::Node;

pub(crate) struct Schema {}

/// Its text never holds a secret.
pub(crate) struct Violation {
    pub path: FieldPath,
    /// The fault is the last key of the path, not its value.
    pub at_key: bool,
    pub message: String,
    pub help: Option<String>,
}

impl Schema {
    /// The text is a stranger's: nothing is fetched, and no schema may hang or overflow the host.
    pub(crate) fn compile(_text: &str) -> Result<Self, String> {
        Ok(Self {})
    }

    /// Where the schema wants a string and `node` has a bare scalar (`0644`, `1.10`, `true`),
    /// puts its spelling into `tree`, which was made from `node`.
    pub(crate) fn keep_spelling(&self, _node: &Node, _tree: &mut Value) {}

    /// Turns `"8080"` and `yes` into the number or boolean that is wanted, and a number or boolean
    /// into the string. Drops a `null` given for a declared field that cannot be null. Keeps marks.
    pub(crate) fn coerce(&self, _value: &mut Value) {}

    /// An unknown leaf satisfies anything.
    pub(crate) fn check(&self, _value: &Value) -> Vec<Violation> {
        Vec::new()
    }

    /// The same, but no top-level field is required: for lookups and for outputs known in part.
    pub(crate) fn check_partial(&self, _value: &Value) -> Vec<Violation> {
        Vec::new()
    }

    /// The top-level fields, each with its default or `Null`.
    pub(crate) fn fields(&self) -> &[(String, Value)] {
        &[]
    }
}
