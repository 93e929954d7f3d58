//! Fetches, pins and publishes modules, and fetches and pins charts.
//!
//! A *package* is what one download gives. It is never unpacked onto the disk. Its files are held
//! in memory, as `Contents`, and the engine reads them through `PackageInputs`.
//!
//! - `archive` and `git` read a package, and `collector` holds both to the same rules and limits.
//! - [`Fetcher`] gets a package from its source or from the cache, and checks it against its pin.
//! - `chart` finds a chart in a Helm repository or a registry, for the fetcher to get.
//! - [`get`] writes the pins to the lock file, and [`Modules`] serves them to all other commands.
//! - [`PackedFolder`] is a folder that is ready to be pushed.

mod archive;
mod chart;
mod collector;
mod contents;
mod fetcher;
mod get;
mod git;
mod inputs;
mod lock_file;
mod modules;
mod pin;
mod publish;

#[doc(hidden)]
pub use chart::ChartFiles;
pub use fetcher::Fetcher;
pub use get::{GetOptions, GetReport, PinChange, PinnedModule, get};
pub use lock_file::LOCK_FILE;
pub use modules::Modules;
pub use publish::{LeftOut, PackedFolder, PackedModule};
