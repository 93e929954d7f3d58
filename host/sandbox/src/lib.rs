//! Runs components on wasmtime with only the rights they were granted.

mod cache;
mod compiler;

pub use cache::{Cache, sha256};
pub use compiler::{CompileError, Compiler};
