//! Reads stack files. Every mistake is collected, and as much of the tree is kept as can be.

mod blocks;
mod drivers;
mod files;
pub(crate) mod keys;
mod layers;
mod leading_zeros;
mod loader;
mod mistakes;
mod model;
mod node;
mod outline;
mod root;
mod scalar;
mod syntax;
#[cfg(test)]
pub(crate) mod tests;
mod text;
mod yaml;

pub use caisson_model::text::decode;
pub(crate) use leading_zeros::LeadingZero;
pub(crate) use model::*;
pub(crate) use node::Node;
pub use outline::{Outline, Shape};
pub(crate) use root::masked_variable_warning;
pub(crate) use scalar::boolean_word;

use crate::{Inputs, Overrides};
use loader::Loader;

pub(crate) fn load(inputs: &dyn Inputs, overrides: &Overrides) -> Tree {
    Loader::new(inputs).root(overrides)
}

/// A tree of one empty stack that has only the layers of `-f` and `--set`.
pub(crate) fn bare(inputs: &dyn Inputs, overrides: &Overrides) -> Tree {
    Loader::new(inputs).bare(overrides)
}
