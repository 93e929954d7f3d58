//! Flux's ConfigMaps and Secrets, `valuesFrom` and `postBuild`.

mod envsubst;
pub mod glob;
pub mod manifest;
pub mod masking;
mod objects;
pub mod post_build;
pub mod release;

pub use envsubst::substitute_file;
pub use objects::{Objects, Reference, Variables};
