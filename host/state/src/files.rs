//! Files that appear whole or not at all.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Makes Caisson's folder, which keeps itself out of Git.
pub(crate) fn make_own_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let ignore = folder.join(".gitignore");
    if fs::metadata(&ignore).is_ok_and(|file| file.len() > 0) {
        return Ok(());
    }
    fs::write(ignore, "*\n")?;
    File::open(folder.join(".."))?.sync_all()
}

/// Opens a file that only its owner may read, and makes it if need be.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(path)
}

pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(crate) fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// Keeps other processes from making files in a folder. Drafts can then have fixed names,
/// so the next run clears away what a kill left.
pub(crate) struct FolderLock(File);

impl FolderLock {
    pub(crate) fn wait_for(folder: &Path) -> io::Result<Self> {
        let folder = File::open(folder)?;
        folder.lock()?;
        Ok(Self(folder))
    }

    pub(crate) fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.publish(path, |mut file, _| file.write_all(bytes))
    }

    /// Lets `fill` write a draft, then durably puts it in place.
    pub(crate) fn publish(
        &self,
        path: &Path,
        fill: impl FnOnce(&File, &Path) -> io::Result<()>,
    ) -> io::Result<()> {
        let draft = with_suffix(path, ".new");
        remove_if_present(&draft)?;
        let file = open_private(&draft)?;
        if let Err(error) = fill(&file, &draft).and_then(|()| file.sync_all()) {
            let _ = fs::remove_file(&draft);
            return Err(error);
        }
        // Closing a descriptor later would drop the locks that SQLite takes on the same file.
        drop(file);
        fs::rename(&draft, path)?;
        self.0.sync_all()
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // A child between fork and exec shares the descriptor, so closing it is not enough.
        let _ = self.0.unlock();
    }
}
