//! The vocabulary that the engine, the sandbox and the stores share. It does no I/O.

mod address;
mod diagnostic;
mod document;
pub mod driver;
mod fingerprint;
pub mod grants;
pub mod limits;
mod map;
mod masking;
mod passwords;
mod path;
pub mod state;
pub mod stored;
pub mod text;
mod value;
pub mod values;

pub use address::Address;
pub use diagnostic::{Diagnostic, Severity, SourceFile, Span, nearest};
pub use document::Document;
pub use fingerprint::Fingerprinter;
pub use map::Map;
pub use masking::Masker;
pub use path::{FieldPath, Segment, SyntaxError};
pub use value::{SECRET_TEXT, UNKNOWN_TEXT, Value};
