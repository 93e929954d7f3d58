//! One sample: a resource in each of the variants that the scenarios need.

use std::collections::BTreeMap;

use caisson_syntax::Node;

/// Each variant is a whole resource block, and is named after its key in the file of samples.
pub(crate) struct Sample {
    pub name: String,
    /// The type with its driver's key, such as `fs.file`.
    pub type_name: String,
    pub create: Node,
    pub update: Option<Node>,
    pub replace: Option<Node>,
    pub invalid: Option<Node>,
    pub other_scope: Option<Node>,
    /// The scenarios that its author says do not apply, each with the reason.
    pub skip: BTreeMap<String, String>,
}

impl Sample {
    pub(crate) fn driver_key(&self) -> &str {
        self.type_name.split('.').next().unwrap_or_default()
    }

    /// Returns the variants that the driver must accept. Every sample gives them in one order.
    pub(crate) fn valid_variants(&self) -> [Option<&Node>; 4] {
        [
            Some(&self.create),
            self.update.as_ref(),
            self.replace.as_ref(),
            self.other_scope.as_ref(),
        ]
    }
}
