//! Building values as Helm does: files merged in order, and `--set`.

mod assign;
mod merge;
mod set;
mod text;

pub use merge::merge;
pub use set::{Typing, apply_argument, apply_flag};
pub use text::{ValuesText, parse_count};
