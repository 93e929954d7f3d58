//! What the engine defines about a stack, and the answers to its queries.

mod expansion;
mod fields;
mod interpolation;
mod layers;
mod names;
mod notes;
mod queries;
mod scope;
mod template;
mod world;

pub(crate) use queries::answer;
pub(crate) use world::World;
