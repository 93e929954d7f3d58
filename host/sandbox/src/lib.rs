//! Runs components on wasmtime with only the rights they were granted.

mod bindings;
mod cache;
mod compat;
mod compiler;
mod credentials;
mod digest;
mod driver;
mod grants;
mod host;
mod host_environment;
mod net;
mod paths;
mod policy;
mod pure_instance;
mod registry;
mod renderer;
mod sandbox;
mod source;
mod text;
mod transport;
pub mod values;

pub use cache::{Cache, Entry as CacheEntry};
pub use compiler::{CompileError, Compiler};
pub use digest::{is_digest, sha256};
pub use driver::code::DriverCode;
pub use driver::pool::Driver;
pub use host::{LogLevel, LogLine, LogSink};
pub use host_environment::Variables;
pub use policy::{Policy, PolicyError};
pub use registry::{ArtifactKind, PulledLayer};
pub use renderer::render;
pub use sandbox::{Options, Sandbox};
pub use source::{Builtin, Fetched};
pub use transport::Transport;
