//! A world in memory, on which the engine runs without servers or a store.
//!
//! A [`Run`] drives one of the engine's machines against a [`Memory`], which holds a state and the
//! objects that it describes. Real drivers only describe their types and compare configs with
//! objects, and real renderers make objects from charts and manifests. [`protocol`] says how the
//! host asks both. The simulator's page and `caisson test` are built on this, so every visitor of
//! the page downloads what the simulator uses of it.

mod catalog;
mod clock;
mod fault;
mod kubernetes;
mod memory;
pub mod protocol;
mod run;
mod saved;
mod simulated_driver;
mod world;

pub use fault::Fault;
pub use memory::Memory;
pub use run::{Run, Stop, context};
pub use saved::memory::RestoreError;
pub use world::invent::invent_required_fields;
pub use world::key::ObjectKey;
pub use world::mentions::Mentions;
pub use world::object::SimulatedObject;
pub use world::objects::World;
