//! The granted folders of one instance, and the `files` import.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use caisson_model::setup::Rights;
use cap_std::fs::{Dir, Permissions, PermissionsExt};

use super::Host;
use crate::bindings::caisson::driver::faults::Fault;
use crate::bindings::caisson::driver::files;
use crate::grants::{Denial, Folder, Folders};
use crate::text::quoted;

pub(super) struct Mounts {
    /// One for each granted folder; nothing where it did not exist.
    opened: Vec<Option<Dir>>,
    /// Where each of the driver's folder descriptors is.
    pub(super) places: HashMap<u32, Place>,
}

#[derive(Clone, Default)]
pub(super) struct Place {
    /// The position of the granted folder, or nothing for the rest of the file system.
    pub(super) folder: Option<usize>,
    pub(super) path: PathBuf,
}

impl Mounts {
    pub(super) fn new(folders: &Folders) -> Result<Self, String> {
        let open = |folder: &Folder| {
            let name = || quoted(&folder.name.to_string_lossy());
            folder
                .open()
                .map_err(|error| format!("cannot open its folder {}: {error}", name()))
        };
        Ok(Self {
            opened: folders
                .granted()
                .iter()
                .map(open)
                .collect::<Result<_, _>>()?,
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

    /// Whether `..` or a symbolic link takes the path out of its folder.
    pub(super) fn escapes(&self, folder: usize, path: &Path) -> bool {
        let looked = self.dir(Some(folder)).map(|dir| dir.metadata(path));
        matches!(looked, Some(Err(error)) if is_escape(&error))
    }
}

/// A folder that was deleted while open: empty for good, and nothing to clean up.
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
fn is_escape(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

pub(super) fn through_a_link(path: &Path, write: bool) -> Denial {
    Folders::attempt(path, write)
        .because("a symbolic link on the way is absolute or leads out of the granted folder")
}

pub(super) fn while_reading(path: &Path) -> Denial {
    Folders::attempt(path, true)
        .because("this call can only read, as in a plan, and no grant changes that")
}

impl Host {
    fn with_file<T>(
        &mut self,
        path: &str,
        write: bool,
        act: impl FnOnce(&Dir, &Path) -> io::Result<T>,
    ) -> Result<T, Fault> {
        let (folder, rest) = self
            .access
            .folders
            .locate(path.as_ref(), write)
            .map_err(|denial| self.deny(denial))?;
        if write && self.access.rights != Rights::Write {
            return Err(self.deny(while_reading(path.as_ref())));
        }
        let rest = if rest == Path::new("") {
            Path::new(".")
        } else {
            &rest
        };
        let dir = self
            .mounts
            .dir(Some(folder))
            .ok_or_else(|| io::ErrorKind::NotFound.into());
        dir.and_then(|dir| act(dir, rest))
            .map_err(|error| match error.kind() {
                _ if is_escape(&error) => self.deny(through_a_link(path.as_ref(), write)),
                io::ErrorKind::NotFound => {
                    Fault::NotFound(format!("{} does not exist", quoted(path)))
                }
                _ => Fault::Other(format!("{}: {error}", quoted(path))),
            })
    }
}

impl files::Host for Host {
    fn resolve(
        &mut self,
        path: String,
        access: files::Access,
    ) -> wasmtime::Result<Result<String, Fault>> {
        let located = self
            .access
            .folders
            .locate(path.as_ref(), matches!(access, files::Access::Write));
        Ok(located
            .map_err(|denial| self.deny(denial))
            .map(|(folder, rest)| {
                let whole: PathBuf = self.access.folders.granted()[folder]
                    .name
                    .iter()
                    .chain(&rest)
                    .collect();
                whole.to_string_lossy().into_owned()
            }))
    }

    fn mode(&mut self, path: String) -> wasmtime::Result<Result<u32, Fault>> {
        Ok(self.with_file(&path, false, |dir, path| {
            Ok(dir.metadata(path)?.permissions().mode() & 0o7777)
        }))
    }

    fn set_mode(&mut self, path: String, mode: u32) -> wasmtime::Result<Result<(), Fault>> {
        const RUNS_AS_OWNER: u32 = 0o6000;
        let set = self.with_file(&path, true, |dir, path| {
            let allowed = mode & RUNS_AS_OWNER == 0 || dir.metadata(path)?.is_dir();
            if !allowed {
                return Ok(None);
            }
            dir.set_permissions(path, Permissions::from_mode(mode & 0o7777))
                .map(Some)
        });
        let denial = || Denial::of(format!("give {} the mode {mode:04o}", quoted(&path)));
        Ok(set.and_then(|set| {
            set.ok_or_else(|| self.deny(denial().because("it would run with its owner's rights")))
        }))
    }
}
