//! The life of an object, from its create to its delete, by the calls of a recipe.
//!
//! `fetch` and `search` get hold of an object, and `view` turns it into the settings that a user
//! would have written. `create`, `update` and `delete` each start a piece of `work`, which may go
//! on in later polls.

mod blanking;
mod changes;
mod collection;
mod create;
mod delete;
mod dialect;
mod echo;
mod expectation;
mod fetch;
mod identity;
mod likeness;
mod memory;
mod new_object;
mod parent_list;
mod poll;
mod read;
mod search;
mod sending;
mod shown_once;
mod spelling;
mod spot;
#[cfg(test)]
mod tests;
mod tracking;
mod update;
mod values;
mod view;
mod work;

pub use collection::{Collection, Failure, Outcome, Record, Snapshot};
pub use dialect::{Advice, Dialect, Fix};
pub use values::{Settings, is_blank, is_masked, merge, reference_in};
