//! Where state lives: SQLite, PostgreSQL or S3, behind one lease and one sealing scheme.
//!
//! Every call blocks. From async code use `spawn_blocking`, or give the [`Lease`] a thread of its
//! own.

mod backend;
mod compat;
mod constants;
mod entry;
mod error;
mod export;
mod files;
mod history;
mod keys;
mod lease;
mod location;
mod outputs;
mod postgres;
mod s3;
mod seal;
mod sqlite;
mod store;
mod stored_history;
mod transfer;

#[allow(deprecated, reason = "released programs use these paths")]
pub use compat::Export;
pub use constants::{FOLDER, FORMAT, INTO_KEY_VARIABLE, KEY_VARIABLE};
pub use error::{Error, Result};
pub use export::ExportedState;
pub use history::{Ending, Holder, Outcome, Run};
pub use lease::{Lease, Rekeyed};
pub use store::{Options, Store};
pub use transfer::{Transfer, TransferStage};
