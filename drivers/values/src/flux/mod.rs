//! Flux's ConfigMaps and Secrets, `valuesFrom` and `postBuild`.

mod envsubst;
mod glob;
mod manifest;
mod objects;
mod ownership;
mod post_build;
mod release;
mod render;

pub(crate) use envsubst::substitute_file;
pub(crate) use objects::{Objects, Reference, Variables};
pub(crate) use post_build::inline_variables;
pub(crate) use render::{next_object, render};
