//! The granted folders as one instance has them open.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cap_std::fs::Dir;

use crate::grants::Folders;
use crate::text::quoted;

pub(super) struct Mounts {
    /// There is one item for each granted folder, which is `None` if the folder did not exist.
    opened: Vec<Option<Dir>>,
    /// WASI knows a folder only by its descriptor, so its path is kept here for the text of
    /// denials.
    pub(super) places: HashMap<u32, Place>,
}

#[derive(Clone, Default)]
pub(super) struct Place {
    /// This is the position of the granted folder, or `None` for the rest of the file system.
    pub(super) folder: Option<usize>,
    pub(super) path: PathBuf,
}

impl Mounts {
    pub(super) fn new(folders: &Folders) -> Result<Self, String> {
        let mut opened = Vec::new();
        for folder in folders.granted() {
            opened.push(folder.open().map_err(|error| {
                let name = quoted(&folder.name.to_string_lossy());
                format!("cannot open its folder {name}: {error}")
            })?);
        }
        Ok(Self {
            opened,
            places: HashMap::new(),
        })
    }

    pub(super) fn is_stale(&self, folders: &Folders) -> bool {
        self.opened
            .iter()
            .zip(folders.granted())
            .any(|(opened, folder)| opened.is_none() && folder.exists())
    }

    /// An empty folder stands in for a missing one, and for all that is not granted.
    pub(super) fn dir(&self, folder: Option<usize>) -> Option<&Dir> {
        folder
            .and_then(|at| self.opened[at].as_ref())
            .or_else(|| empty_dir())
    }

    pub(super) fn exists(&self, folder: usize) -> bool {
        self.opened[folder].is_some()
    }

    /// Returns whether `..` or a symbolic link takes the path out of its folder.
    pub(super) fn escapes(&self, folder: usize, path: &Path) -> bool {
        let looked = self.dir(Some(folder)).map(|dir| dir.metadata(path));
        matches!(looked, Some(Err(error)) if is_escape(&error))
    }
}

/// Returns a folder that was deleted while open. It stays empty, and leaves nothing to clean up.
fn empty_dir() -> Option<&'static Dir> {
    static EMPTY: OnceLock<Option<Dir>> = OnceLock::new();
    let open = || {
        Dir::open_ambient_dir(
            tempfile::tempdir().ok()?.path(),
            cap_std::ambient_authority(),
        )
        .ok()
    };
    EMPTY.get_or_init(open).as_ref()
}

/// The system's own refusals carry an error number, and those of cap-std do not.
pub(super) fn is_escape(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}
