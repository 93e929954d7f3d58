//! Flux's ConfigMaps and Secrets, `valuesFrom` and `postBuild`.

mod envsubst;
mod glob;
pub mod manifest;
mod objects;
pub mod post_build;
pub mod release;

pub use envsubst::substitute_file;
pub use objects::{Objects, Reference, Variables};
