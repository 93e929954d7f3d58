//! Terraform-syntax expressions: reading them and working them out.

mod access;
mod ast;
mod eval;
mod literals;
mod loops;
mod operators;
mod parse;
mod readings;
mod text;

pub(crate) use access::{index, keyed_by};
pub(crate) use ast::Parsed;
pub(crate) use eval::{Env, Frame, Names};
pub(crate) use parse::{parse_interpolation, parse_template_file, parse_template_string};
pub(crate) use text::TextBuilder;
