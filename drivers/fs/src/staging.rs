//! Atomic writes: a file is finished under a temporary name, and only then given its own.

use std::fs::{self, File};
use std::io::{self, Write};

use caisson_sdk::{Result, files};

use crate::digest::sha256;
use crate::io_errors::is_absent;
use crate::mode::Mode;
use crate::obstacles;
use crate::parents::Parents;

/// If a folder has this bit, new files in it get the folder's group.
const INHERIT_GROUP: u32 = 0o2000;

/// A finished file that is waiting for its name. Dropping it removes what is left.
pub(crate) struct Staged {
    file: Option<String>,
    private_folder: Option<String>,
}

impl Staged {
    pub(crate) fn write(
        location: &str,
        token: &str,
        bytes: &[u8],
        mode: Mode,
        parents: &mut Parents,
    ) -> Result<Self> {
        let name = temporary_name(location, token);
        let mut staged = Self {
            file: None,
            private_folder: None,
        };
        let (path, mut file) = if mode.is_private() {
            // WASI creates every file readable, and whoever opens it before its mode is set keeps
            // that access. So the file is made in a folder that has already been closed to others.
            parents.around(location, || claim(&name, || fs::create_dir(&name)))?;
            staged.private_folder = Some(name.clone());
            files::set_mode(&name, 0o700 | files::mode(&name)? & INHERIT_GROUP)?;
            let path = format!("{name}/file");
            let file = File::create_new(&path)?;
            (path, file)
        } else {
            let file = parents.around(location, || claim(&name, || File::create_new(&name)))?;
            (name, file)
        };
        let path = staged.file.insert(path);
        file.write_all(bytes)?;
        files::set_mode(path, mode.0)?;
        Ok(staged)
    }

    /// Fails if anything but empty folders has that name, however recently.
    pub(crate) fn create(self, location: &str) -> io::Result<()> {
        let link = || fs::hard_link(self.file.as_deref().unwrap_or_default(), location);
        let mut linked = link();
        if linked.is_err() && fs::symlink_metadata(location).is_ok_and(|metadata| metadata.is_dir())
        {
            obstacles::remove_empty_folders(location)?;
            linked = link();
        }
        match linked {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                // Some file systems have no hard links, and say so in many ways. There an empty
                // file reserves the name.
                File::create_new(location)?;
                self.overwrite(location)
                    .inspect_err(|_| drop(fs::remove_file(location)))
            }
            outcome => outcome,
        }
    }

    pub(crate) fn overwrite(mut self, location: &str) -> io::Result<()> {
        fs::rename(self.file.as_deref().unwrap_or_default(), location)?;
        self.file = None;
        Ok(())
    }
}

impl Drop for Staged {
    // A leftover must not turn a write that succeeded into an error.
    fn drop(&mut self) {
        let _ = self.file.as_ref().map(fs::remove_file);
        let _ = self.private_folder.as_ref().map(fs::remove_dir);
    }
}

/// Removes what a write with this token left behind.
pub(crate) fn discard(location: &str, token: &str) -> io::Result<()> {
    remove(&temporary_name(location, token))
}

pub(crate) fn temporary_name(location: &str, token: &str) -> String {
    let folder = &location[..location.rfind('/').map_or(0, |slash| slash + 1)];
    format!(
        "{folder}.caisson-{}.tmp",
        &sha256(format!("{token}/{location}").as_bytes())[..24]
    )
}

/// Makes something at the temporary name, clearing away an earlier attempt if there is one.
fn claim<T>(name: &str, make: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match make() {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            remove(name).and_then(|()| make())
        }
        outcome => outcome,
    }
}

fn remove(name: &str) -> io::Result<()> {
    let unless_absent = |error: io::Error| {
        if is_absent(&error) {
            Ok(())
        } else {
            Err(error)
        }
    };
    match fs::symlink_metadata(name) {
        Ok(metadata) if metadata.is_dir() => fs::remove_file(format!("{name}/file"))
            .or_else(unless_absent)
            .and_then(|()| fs::remove_dir(name)),
        Ok(_) => fs::remove_file(name),
        Err(error) => unless_absent(error),
    }
}
