//! Runs components on wasmtime with only the rights they were granted.

mod bindings;
mod cache;
mod compat;
mod compiler;
mod credentials;
mod driver;
mod grants;
mod host;
mod net;
mod paths;
mod policy;
mod registry;
mod sandbox;
mod source;
mod text;
pub mod values;

pub use cache::{Cache, sha256};
pub use compiler::{CompileError, Compiler};
pub use driver::code::DriverCode;
pub use driver::pool::Driver;
pub use host::{LogLevel, LogLine, LogSink};
pub use policy::{Policy, PolicyError};
pub use sandbox::{Builtin, Options, Sandbox, Variables};
pub use source::Fetched;
