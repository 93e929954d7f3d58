//! Reads stack files into blocks. Every mistake is collected, and as much is kept as can be.
//!
//! `caisson-syntax` turns each file into a tree. A [`Loader`] then checks the tree's shape, and
//! fills in the structs of `model`. It has a file for each part of a stack:
//!
//! - `root`: the name, the state, environments, variables, and what the command line adds;
//! - `drivers`, `layers` (values and substitution) and `blocks` (resources, lookups and stacks);
//! - `inputs`: the `inputs` and `checks` keys;
//! - `module`: reads a module's own folder in place of a root stack;
//! - `nested` and `remote`: follow a nested stack to its folder, or into its package;
//! - `generators`: nested stacks that come from a chart or from manifests;
//! - `files`: reads the files that any of these name.

mod blocks;
mod drivers;
pub(crate) mod files;
mod generators;
mod inputs;
pub(crate) mod keys;
mod layers;
pub(crate) mod leading_zeros;
mod loader;
mod mistakes;
pub(crate) mod model;
mod module;
mod names;
mod nested;
pub(crate) mod paths;
mod remote;
pub(crate) mod root;
#[cfg(test)]
pub(crate) mod tests;

use caisson_model::Diagnostic;
use caisson_syntax::Node;

use crate::inputs::Inputs;
use crate::options::Overrides;
use loader::Loader;
use model::Tree;

/// Reads the root stack and every stack that is nested in it.
pub(crate) fn load(inputs: &dyn Inputs, overrides: &Overrides) -> Tree {
    Loader::new(inputs).root(overrides)
}

/// Reads a module's own folder. `drivers` stands in for the key of its parent.
pub(crate) fn load_module(
    inputs: &dyn Inputs,
    overrides: &Overrides,
    drivers: Option<&Node>,
) -> Tree {
    Loader::new(inputs).module(overrides, drivers)
}

/// Opens every package of the tree, and reads nothing but stack files.
pub(crate) fn follow_sources(inputs: &dyn Inputs) -> Vec<Diagnostic> {
    let mut loader = Loader::new(inputs);
    loader.reads_only_sources = true;
    match loader.document(".", None) {
        Ok(document) => loader.follow_sources(&document),
        Err(error) => loader.mistakes.add(error),
    }
    loader.mistakes.into_sorted()
}

/// Makes a tree of one empty stack, which has only the layers of `-f` and `--set`.
pub(crate) fn bare(inputs: &dyn Inputs, overrides: &Overrides) -> Tree {
    Loader::new(inputs).bare(overrides)
}
