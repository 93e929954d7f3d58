//! Go's `text/template`, with the functions of Helm that reach into it: `include`, `tpl` and
//! `lookup`.
//!
//! A template is compiled to a flat list of instructions, and run by a machine that keeps its own
//! stack. So includes can nest a thousand deep, which a browser's native stack would not allow.

mod builtins;
mod compile;
mod lexer;
mod literals;
mod program;
mod run;

pub(crate) use compile::compile;
pub(crate) use program::Source;
pub(crate) use run::{Lookups, Machine};
