//! Where state lives: SQLite or PostgreSQL, behind one lease and one sealing scheme.
//!
//! Every call blocks. From async code use `spawn_blocking`, or give the [`Lease`] a thread of its
//! own.

mod backend;
mod compat;
mod entry;
mod error;
mod export;
mod files;
mod history;
mod keys;
mod lease;
mod location;
mod postgres;
mod seal;
mod sqlite;
mod store;
mod stored_history;

#[allow(deprecated, reason = "released programs use these paths")]
pub use compat::Export;
pub use error::{Error, Result};
pub use export::ExportedState;
pub use history::{Ending, Holder, Outcome, Run};
pub use lease::{Lease, Rekeyed};
pub use store::{Options, Store};

/// The format of stores and exports. It rises with any change that an older release would misread.
pub const FORMAT: u32 = caisson_formats::v1::FORMAT;
/// Holds the key; or several with commas between, the current one first.
pub const KEY_VARIABLE: &str = "CAISSON_KEY";
/// Caisson's own folder, inside the root stack's.
pub const FOLDER: &str = ".caisson";
