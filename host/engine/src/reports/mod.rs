//! What `plan` and `apply` give back, and the ways in which any command can fail.

pub(crate) mod apply;
pub(crate) mod diagnostics;
pub(crate) mod error;
pub(crate) mod plan;
