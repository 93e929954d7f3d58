//! Fetches, pins and publishes modules.
//!
//! A *package* is what one download gives. It is never unpacked onto the disk. Its files are held
//! in memory, as `Contents`, and the engine reads them through `PackageInputs`.
//!
//! - `archive` and `git` read a package, and `collector` holds both to the same rules and limits.
//! - [`Fetcher`] gets a package from its source or from the cache, and checks it against its pin.
//! - [`get`] writes the pins to the lock file, and [`Modules`] serves them to all other commands.
//! - [`PackedFolder`] is a folder that is ready to be pushed.
//!
//! Nothing up to the fetcher knows what a package is for.

mod archive;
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

pub use fetcher::Fetcher;
pub use get::{GetOptions, GetReport, PinChange, PinnedModule, get};
pub use lock_file::LOCK_FILE;
pub use modules::Modules;
pub use publish::{LeftOut, PackedFolder, PackedModule};
