//! Gives a project the remote modules that its lock file pins, and no others.

use std::cell::OnceCell;

use caisson_engine::Inputs;
use caisson_model::Diagnostic;
use caisson_model::remote::RemoteSource;

use crate::contents::Contents;
use crate::fetcher::Fetcher;
use crate::inputs::{Mounts, PackageInputs};
use crate::lock_file::{LOCK_FILE, LockFile};

/// The remote modules of one project.
pub struct Modules {
    mounts: Mounts,
}

impl Modules {
    /// Adds the pinned packages to the user's inputs. Each is fetched when a stack first names it,
    /// unless the cache has it.
    pub fn serve<I: Inputs>(fetcher: Fetcher, users: I) -> (Self, impl Inputs + use<I>) {
        // The file is read only if a source needs it, and through the project's own inputs, so that
        // a saved plan is stale once it has changed.
        let lock_file = OnceCell::new();
        let inputs = PackageInputs::new(users, move |mounts, source, recorded| {
            fetcher.admit(source)?;
            let lock_file = lock_file.get_or_init(|| LockFile::read(recorded));
            let lock_file = lock_file.as_ref().map_err(Diagnostic::clone)?;
            mounts.open(source, || fetch_pinned(&fetcher, source, lock_file))
        });
        let mounts = inputs.mounts();
        (Self { mounts }, inputs)
    }

    /// Returns a file of an open package, by the path that `Project::files` gives for it.
    pub fn file(&self, path: &str) -> Option<Vec<u8>> {
        self.mounts.file(path)
    }
}

fn fetch_pinned(
    fetcher: &Fetcher,
    source: &RemoteSource,
    lock_file: &LockFile,
) -> Result<Contents, Diagnostic> {
    let name = source.package();
    let Some(pin) = lock_file.modules.get(&name) else {
        let message = format!("`{name}` is not pinned in `{LOCK_FILE}`");
        return Err(Diagnostic::error(message).help("run `caisson get`"));
    };
    Ok(fetcher.pinned(source, pin)?.contents)
}
