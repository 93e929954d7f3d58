//! The commands that answer questions about a stack. Only `examine` reads any object.

pub(crate) mod editor_schema;
pub(crate) mod examine;
pub(crate) mod graph;
pub(crate) mod other_stacks;
mod resolved_stack;
pub(crate) mod test_project;
pub(crate) mod types;
pub(crate) mod validate;
pub(crate) mod values;
