//! What a store keeps for one stack and environment.
//!
//! These are working types, and are free to change. What is written to disk is defined apart from
//! them, in the `caisson-formats` crate.

mod intent;
mod lock;
mod record;
mod snapshot;

pub use intent::{Intent, Mutation, Notes};
pub use lock::{Lock, LockPhase};
pub use record::{Doubts, DriverRecord, Record, RecordKey, ResourceSettings};
pub use snapshot::{Change, Snapshot};
