//! Reads stack files into blocks. Every mistake is collected, and as much is kept as can be.
//!
//! `caisson-syntax` turns each file into a tree. A [`Loader`] then checks the tree's shape, and
//! fills in the structs of `model`. It has a file for each part of a stack:
//!
//! - `root`: the name, the state, environments, variables, and what the command line adds;
//! - `drivers`, `layers` (values and substitution) and `blocks` (resources, lookups and stacks);
//! - `nested`: follows a nested stack to its folder;
//! - `files`: reads the files that any of these name.

mod blocks;
mod drivers;
mod files;
pub(crate) mod keys;
mod layers;
mod leading_zeros;
mod loader;
mod mistakes;
mod model;
mod names;
mod nested;
mod paths;
mod root;
#[cfg(test)]
pub(crate) mod tests;

pub use caisson_model::text::decode;
pub(crate) use caisson_syntax::{Node, boolean_word};
pub(crate) use leading_zeros::LeadingZero;
pub(crate) use model::*;
pub(crate) use root::masked_variable_warning;

use crate::inputs::Inputs;
use crate::project::Overrides;
use loader::Loader;

/// Reads the root stack and every stack that is nested in it.
pub(crate) fn load(inputs: &dyn Inputs, overrides: &Overrides) -> Tree {
    Loader::new(inputs).root(overrides)
}

/// Makes a tree of one empty stack, which has only the layers of `-f` and `--set`.
pub(crate) fn bare(inputs: &dyn Inputs, overrides: &Overrides) -> Tree {
    Loader::new(inputs).bare(overrides)
}
