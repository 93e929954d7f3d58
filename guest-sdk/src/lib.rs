//! Write a Caisson driver in Rust.
//!
//! Implement [`Driver`] once and [`Resource`] for each type's config struct, then name the driver
//! in [`export_driver!`]. Schemas and the default diff come from the structs and their [`marks`].
//! The host is reached through [`http`], [`tcp`], [`files`] and [`log`]; in a native `cargo test`,
//! [`testing`] stands in for it.

#[doc(hidden)]
pub mod bindings;
mod compare;
mod diff;
mod dispatch;
mod draft;
mod driver;
mod error;
#[doc(hidden)]
pub mod export;
mod host;
pub mod marks;
mod object;
mod path;
mod resource;
mod schema;
#[cfg(not(target_family = "wasm"))]
pub mod testing;

pub use compare::Comparison;
pub use diff::{Change, Diff};
pub use dispatch::Type;
pub use draft::{Draft, Field};
pub use driver::{ChangeSets, Driver, Empty, Finalizer, Grant, Retention};
pub use error::{Error, ErrorKind, Result};
pub use host::{files, http, log, tcp};
pub use object::{Object, Prior, Progress};
pub use path::{Path, Segment};
pub use resource::Resource;

/// What [`ChangeSets`] answers with.
pub mod change_sets {
    pub use crate::bindings::change_sets::exports::caisson::driver::change_sets::{
        Action, Cause, Entry, Page, Scope, Status,
    };
}

/// What [`Retention`] works with.
pub mod retention {
    pub use crate::bindings::retention::exports::caisson::driver::retention::Step;
}
