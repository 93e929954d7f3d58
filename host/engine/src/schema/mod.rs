//! The JSON Schemas that drivers give for configs and outputs.

pub(crate) mod compiled;
pub(crate) mod editor;
mod guard;
mod patterns;
mod shape;
#[cfg(test)]
mod tests;
pub(crate) mod violation;
mod wording;
