//! What the driver knows of each type, and all that follows from it without a call to AWS.
//!
//! A [`TypeSchema`] comes from the table or from `DescribeType`. Both hold AWS's resource schemas,
//! so one reader serves them.

mod alternatives;
mod config;
mod description;
mod names;
mod outputs;
mod path;
mod place;
mod required;
mod secret_variables;
mod secrets;
mod structure;
mod table;
#[cfg(test)]
mod tests;
mod type_schema;
mod words;

pub(crate) use alternatives::not_provisionable;
pub(crate) use names::{Lookup, aws_name, look_up, nearest_name, summaries};
pub(crate) use path::PropertyPath;
pub(crate) use place::Place;
pub(crate) use structure::JsonType;
pub(crate) use type_schema::TypeSchema;
pub(crate) use words::words;
