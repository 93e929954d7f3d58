//! The life of an object in a JSON API, which the `rest` and `openapi` drivers share.
//!
//! Each of them turns what it knows into a [`recipe::Recipe`], and this crate follows it.

pub mod life;
pub mod recipe;
pub mod wire;
