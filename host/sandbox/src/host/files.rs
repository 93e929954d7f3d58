//! The `files` import, which does for a driver what WASI cannot, such as setting a mode.

use std::io;
use std::path::{Path, PathBuf};

use caisson_model::setup::Rights;
use cap_std::fs::{Dir, Permissions, PermissionsExt};

use super::data::Host;
use super::mounts::is_escape;
use crate::bindings::caisson::driver::faults::Fault;
use crate::bindings::caisson::driver::files;
use crate::grants::{Denial, Folders};
use crate::text::quoted;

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
        let write = matches!(access, files::Access::Write);
        let (folder, rest) = match self.access.folders.locate(path.as_ref(), write) {
            Ok(located) => located,
            Err(denial) => return Ok(Err(self.deny(denial))),
        };
        let name = &self.access.folders.granted()[folder].name;
        let whole: PathBuf = name.iter().chain(&rest).collect();
        Ok(Ok(whole.to_string_lossy().into_owned()))
    }

    fn mode(&mut self, path: String) -> wasmtime::Result<Result<u32, Fault>> {
        Ok(self.with_file(&path, false, |dir, path| {
            Ok(dir.metadata(path)?.permissions().mode() & 0o7777)
        }))
    }

    fn set_mode(&mut self, path: String, mode: u32) -> wasmtime::Result<Result<(), Fault>> {
        const RUNS_AS_OWNER: u32 = 0o6000;
        let was_allowed = self.with_file(&path, true, |dir, path| {
            if mode & RUNS_AS_OWNER != 0 && !dir.metadata(path)?.is_dir() {
                return Ok(false);
            }
            dir.set_permissions(path, Permissions::from_mode(mode & 0o7777))?;
            Ok(true)
        });
        Ok(match was_allowed {
            Ok(true) => Ok(()),
            Ok(false) => {
                let denial = Denial::of(format!("give {} the mode {mode:04o}", quoted(&path)));
                Err(self.deny(denial.because("it would run with its owner's rights")))
            }
            Err(fault) => Err(fault),
        })
    }
}
