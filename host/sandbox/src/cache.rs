//! The user's cache folder: native code and downloaded drivers, each named by a digest.
//!
//! Every failure here is a miss, so a full or read-only disk only costs time.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, DirEntry, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::paths::real_path;
use crate::source::is_digest;

const LONGEST_UNUSED: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const LARGEST_SHELF: u64 = 1 << 30;

/// Where entries are kept, if anywhere.
#[derive(Debug, Clone, Default)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// `CAISSON_CACHE_DIR`, or else `caisson` in the user's cache folder.
    pub fn from_env() -> Self {
        let chosen = std::env::var_os("CAISSON_CACHE_DIR")
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from);
        chosen
            .or_else(|| Some(dirs::cache_dir()?.join("caisson")))
            .map(Self::at)
            .unwrap_or_default()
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

    pub(crate) fn entry(&self, shelf: &str, name: &str) -> Option<Entry> {
        Some(Entry {
            path: self.folder.as_ref()?.join(shelf).join(name),
        })
    }
}

pub(crate) struct Entry {
    pub(crate) path: PathBuf,
}

impl Entry {
    /// Opens the entry, unless another user could have written it.
    pub(crate) fn open(&self) -> Option<File> {
        const WRITABLE_BY_OTHERS: u32 = 0o022;
        let file = File::open(&self.path).ok()?;
        let metadata = file.metadata().ok()?;
        let ours = metadata.uid() == rustix::process::geteuid().as_raw();
        (ours && metadata.mode() & WRITABLE_BY_OTHERS == 0).then_some(file)
    }

    /// Waits until no other thread or process is making this entry. The turn ends with the file.
    pub(crate) fn take_turn(&self) -> Option<File> {
        self.make_shelf()?;
        let turn = File::options()
            .append(true)
            .create(true)
            .open(self.path.with_added_extension("lock"))
            .ok()?;
        turn.lock().ok().map(|()| turn)
    }

    /// Replaces the entry in one step. Readers check what they load, so nothing is synced.
    pub(crate) fn write(&self, parts: &[&[u8]]) -> Option<()> {
        // Named like the entry, so that one left by a kill is pruned.
        let mut file =
            tempfile::NamedTempFile::with_prefix_in(self.path.file_name()?, self.make_shelf()?)
                .ok()?;
        for part in parts {
            file.write_all(part).ok()?;
        }
        file.persist(&self.path).ok().map(drop)
    }

    /// Deletes the other entries of this shelf that are long unused, and the least recently used
    /// while it is too large.
    pub(crate) fn prune_others(&self) -> Option<()> {
        let usage = |file: DirEntry| {
            // The folder is the user's choice, so it may hold files of theirs.
            file.file_name()
                .to_str()?
                .split_once('-')
                .filter(|(digest, _)| is_digest(digest))?;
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
                && (total > LARGEST_SHELF || used.elapsed().is_ok_and(|age| age > LONGEST_UNUSED))
            {
                fs::remove_file(path).ok();
            }
        }
        Some(())
    }

    fn make_shelf(&self) -> Option<&Path> {
        let shelf = self.path.parent()?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(shelf)
            .ok()
            .map(|()| shelf)
    }
}

/// The digest by which components are pinned and cached, in lower-case hex.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
