//! What `kustomize build` does.

mod accumulate;
mod configuration;
mod defaults;
mod discovery;
mod field_spec;
mod file;
mod folding;
mod generators;
mod images;
mod metadata;
mod name_references;
mod patches;
mod replacement_paths;
mod replacements;
mod resource;
mod sorting;
mod transformers;

pub(crate) use accumulate::{Built, build};
pub(crate) use discovery::look_for_files;
pub(crate) use file::Kustomization;
pub(crate) use images::Image;
