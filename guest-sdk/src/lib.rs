//! Write a Caisson driver in Rust.
//!
//! Implement [`Driver`] once and [`Resource`] for each type's config struct, then name the driver
//! in [`export_driver!`]. Schemas and the default diff come from the structs and their [`marks`].
//! Types that are known only at run time implement [`DynamicResource`] and come from a [`Catalog`].
//!
//! The host is reached through [`http`], [`tcp`], [`files`] and [`log`]; in a native `cargo test`,
//! [`testing`] stands in for it.

mod abilities;
mod batch;
#[doc(hidden)]
pub mod bindings;
mod catalog;
mod compare;
mod description;
mod diff;
mod dispatch;
mod draft;
mod driver;
mod dynamic;
mod error;
#[doc(hidden)]
pub mod export;
mod host;
mod instance;
mod listing;
pub mod marks;
mod object;
mod operations;
mod path;
mod resource;
mod schema;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod unordered;
mod untyped;

pub use abilities::{ChangeSets, Finalizer, Retention};
pub use batch::{DiffRequest, Selector};
pub use catalog::{Catalog, CatalogEntry, TypeSummary};
pub use compare::{Change, Comparison};
pub use description::{IdScope, TypeDescription};
pub use diff::Diff;
pub use draft::{Draft, Field};
pub use driver::{Driver, Empty, Grant};
pub use dynamic::DynamicResource;
pub use error::{Error, ErrorKind, Result};
pub use host::{files, http, log, tcp};
pub use listing::{Listed, Listing};
pub use object::{Object, ObjectConfig, Prior, Progress};
pub use path::{Path, Segment};
pub use resource::Resource;
pub use unordered::pair_up;
pub use untyped::Type;

/// [`ChangeSets`] answers with these types.
pub mod change_sets {
    pub use crate::bindings::change_sets::exports::caisson::driver::change_sets::{
        Action, Cause, Entry, Page, Scope, Status,
    };
}

/// [`Retention`] works with these types.
pub mod retention {
    pub use crate::bindings::retention::exports::caisson::driver::retention::Step;
}
