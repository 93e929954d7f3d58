//! The two kinds of patch.

pub(crate) mod json;
mod lists;
mod merge_keys;
pub(crate) mod strategic;
