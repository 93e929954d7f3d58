//! The user's cache folder: native code, downloaded drivers and modules, each named by a digest.
//!
//! Every failure here is a miss, so a full or read-only disk only costs time.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, DirEntry, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::digest::is_digest;
use crate::paths::real_path;

const LONGEST_UNUSED: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const LARGEST_SUBFOLDER_BYTES: u64 = 1 << 30;

/// Where entries are kept, if anywhere.
#[derive(Debug, Clone, Default)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// Uses `CAISSON_CACHE_DIR`, or else `caisson` in the user's cache folder.
    pub fn from_env() -> Self {
        if let Some(folder) = std::env::var_os("CAISSON_CACHE_DIR")
            && !folder.is_empty()
        {
            return Self::at(folder);
        }
        match dirs::cache_dir() {
            Some(folder) => Self::at(folder.join("caisson")),
            None => Self::default(),
        }
    }

    pub fn at(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: std::path::absolute(folder)
                .ok()
                .map(|folder| real_path(&folder)),
        }
    }

    /// Keeps nothing if the folder is inside the project. Cached code runs outside the
    /// sandbox, so whoever can commit to the project must not be able to supply it.
    #[must_use]
    pub fn outside(self, project: &Path) -> Self {
        let project = std::path::absolute(project).map(|project| real_path(&project));
        Self {
            folder: self
                .folder
                .filter(|folder| project.is_ok_and(|project| !folder.starts_with(project))),
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Returns `None` if nothing is kept.
    pub fn entry(&self, subfolder: &str, name: &str) -> Option<Entry> {
        Some(Entry {
            path: self.folder.as_ref()?.join(subfolder).join(name),
        })
    }
}

/// One file of the cache, which need not exist. Whoever reads it must check what it holds.
pub struct Entry {
    pub(crate) path: PathBuf,
}

impl Entry {
    /// Opens the entry, unless another user could have written it.
    pub fn open(&self) -> Option<File> {
        const WRITABLE_BY_OTHERS: u32 = 0o022;
        let file = File::open(&self.path).ok()?;
        let metadata = file.metadata().ok()?;
        let ours = metadata.uid() == rustix::process::geteuid().as_raw();
        if !ours || metadata.mode() & WRITABLE_BY_OTHERS != 0 {
            return None;
        }
        Some(file)
    }

    /// Waits until no other thread or process is making this entry. Dropping the file unlocks it.
    pub fn lock(&self) -> Option<File> {
        self.make_subfolder()?;
        let lock_file = File::options()
            .append(true)
            .create(true)
            .open(self.path.with_added_extension("lock"))
            .ok()?;
        lock_file.lock().ok().map(|()| lock_file)
    }

    /// Replaces the entry in one step. Readers check what they load, so nothing is synced.
    pub fn write(&self, parts: &[&[u8]]) -> Option<()> {
        // Named like the entry, so that one left by a kill is pruned.
        let mut file =
            tempfile::NamedTempFile::with_prefix_in(self.path.file_name()?, self.make_subfolder()?)
                .ok()?;
        for part in parts {
            file.write_all(part).ok()?;
        }
        file.persist(&self.path).ok().map(drop)
    }

    /// Deletes the other entries of this subfolder that are long unused, and the least recently
    /// used while it is too large.
    pub(crate) fn prune_others(&self) -> Option<()> {
        let usage = |file: DirEntry| {
            // The folder is the user's choice, so it may hold files of theirs.
            let name = file.file_name();
            let (digest, _) = name.to_str()?.split_once('-')?;
            if !is_digest(digest) {
                return None;
            }
            let metadata = file.metadata().ok()?;
            Some((
                Reverse(metadata.accessed().ok()?.max(metadata.modified().ok()?)),
                metadata.len(),
                file.path(),
            ))
        };
        let mut files: Vec<_> = fs::read_dir(self.path.parent()?)
            .ok()?
            .flatten()
            .filter_map(usage)
            .collect();
        files.sort();
        let mut total = 0;
        for (Reverse(used), size, path) in files {
            total += size;
            if path != self.path
                && (total > LARGEST_SUBFOLDER_BYTES
                    || used.elapsed().is_ok_and(|age| age > LONGEST_UNUSED))
            {
                fs::remove_file(path).ok();
            }
        }
        Some(())
    }

    fn make_subfolder(&self) -> Option<&Path> {
        let subfolder = self.path.parent()?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(subfolder)
            .ok()
            .map(|()| subfolder)
    }
}
