//! JSON, YAML and TOML as Helm's libraries read and write them, with the marks of secrets.

pub(crate) mod json_reader;
pub(crate) mod json_writer;
mod key_order;
mod outline;
pub(crate) mod toml_reader;
pub(crate) mod toml_writer;
pub(crate) mod yaml_reader;
pub(crate) mod yaml_writer;
