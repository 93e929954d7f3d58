//! Building values as Helm does: files merged in order, and `--set`.

mod assign;
mod merge;
mod set;
mod text;

pub(crate) use merge::merge;
pub(crate) use set::apply_argument;
pub(crate) use text::{ValuesText, parse_count};
