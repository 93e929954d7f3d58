//! The stored formats of state and exports, one module for each version. It does no I/O.
//!
//! The working types in `caisson_model::records` are free to change, because they are never written
//! as they are. They are converted to the structs here, whose serde forms must not change.

pub mod v1;
