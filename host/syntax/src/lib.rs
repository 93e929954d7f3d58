//! Reads, writes and edits the YAML of stack files. It does no I/O.
//!
//! - [`parse`] gives a tree of [`Node`]s, each with its place in the file, together with every
//!   mistake that it found. [`parse_as_written`] gives the same tree for YAML of any other kind.
//! - A [`Node`] displays as YAML that reads back with the same meaning.
//! - An [`Editor`] changes the entries of a stack file, and [`ScalarEdits`] replaces scalars in any
//!   YAML file. Both leave the rest of the text as it was.

mod builder;
mod causes;
mod data;
mod edit;
mod entries;
mod locate;
mod node;
mod parse;
mod scalar;
mod source;
#[cfg(test)]
mod tests;
mod write;

pub use edit::editor::{EditError, Editor};
pub use edit::scalars::ScalarEdits;
pub use node::{Entry, Node};
pub use parse::{Parsed, parse, parse_as_written};
pub use scalar::boolean_word;
