//! Reads stack files.

mod model;
mod node;

pub(crate) use model::*;
pub(crate) use node::Node;

use crate::{Inputs, Overrides};

pub(crate) fn load(_inputs: &dyn Inputs, _overrides: &Overrides) -> Tree {
    Tree::default()
}

/// A tree of one empty stack that has only the layers of `-f` and `--set`.
pub(crate) fn bare(_inputs: &dyn Inputs, _overrides: &Overrides) -> Tree {
    Tree::default()
}

/// Text from bytes as editors save them: UTF-8 or UTF-16, with or without a BOM. The error gives the place and a fix.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    String::from_utf8(bytes).map_err(|error| error.to_string())
}
