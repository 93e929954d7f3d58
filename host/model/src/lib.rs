//! The vocabulary that the engine, the sandbox and the stores share. It does no I/O.

mod address;
mod compat;
pub mod contract;
mod diagnostic;
mod document;
pub mod file_query;
mod fingerprint;
pub mod ids;
pub mod limits;
#[doc(hidden)]
pub mod long_texts;

mod masking;
mod path;
pub mod records;
pub mod remote;
#[doc(hidden)]
pub mod rendering;
pub mod setup;
pub mod stored;
pub mod text;
mod value;
pub mod values;

pub use address::Address;
#[allow(deprecated, reason = "released programs use these paths")]
pub use compat::{driver, grants, state};
pub use diagnostic::{Diagnostic, Severity, SourceFile, Span, nearest};
pub use document::Document;
pub use fingerprint::Fingerprinter;

pub use masking::masker::Masker;
pub use masking::passwords::mask_passwords;
pub use path::{FieldPath, Segment, SyntaxError};
pub use value::{Map, SECRET_TEXT, UNKNOWN_TEXT, Value};
