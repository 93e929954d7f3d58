//! The JSON Schemas that drivers give for configs and outputs, and stacks for their inputs.

pub(crate) mod compiled;
pub(crate) mod editor;
mod guard;
pub(crate) mod inputs;
mod patterns;
mod shape;
#[cfg(test)]
mod tests;
pub(crate) mod violation;
mod wording;
