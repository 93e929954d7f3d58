//! The commands that evaluate a stack without reading any object.

pub(crate) mod editor_schema;
pub(crate) mod graph;
mod resolved_stack;
pub(crate) mod types;
pub(crate) mod validate;
pub(crate) mod values;
