//! What AWS says of each type.

mod path;
mod place;
mod structure;
mod table;
mod type_schema;

pub(crate) use path::PropertyPath;
pub(crate) use place::Place;
pub(crate) use structure::JsonType;
pub(crate) use type_schema::{Handler, Tagging, TypeSchema};
