//! What the engine defines about a stack, and the answers to its queries.

mod definitions;
mod expansion;
mod fields;
mod inputs;
mod interpolation;
mod layers;
mod names;
mod notes;
mod queries;
mod scope;
mod sources;
mod template;
mod variables;
mod world;

pub(crate) use definitions::define;
pub(crate) use queries::answer;
pub(crate) use world::World;
