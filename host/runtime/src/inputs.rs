//! The stack's view of the disk and the environment.

mod age_keys;
mod pipes;

use std::cell::OnceCell;
use std::env::{self, VarError};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use caisson_engine::{InputError, Inputs};
use caisson_model::SourceFile;
use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::values::Decryption;
use caisson_sops::Decrypter;
use caisson_state::{FOLDER, INTO_KEY_VARIABLE, KEY_VARIABLE};

use crate::error::Error;
use crate::runtime::Runtime;

const HOLDS_AGE_KEYS: &str = "it holds age keys, which no stack may read under this policy";

#[derive(Clone)]
pub(crate) struct DiskInputs {
    runtime: Runtime,
    /// Whoever runs the command named these, so the policy does not apply to them.
    value_files: Vec<String>,
    /// This is known only once the stack file is read.
    state_file: Rc<OnceCell<PathBuf>>,
    /// Where the files of age keys really are, if the stack may not read them.
    key_files: Vec<PathBuf>,
    decrypter: Rc<Decrypter>,
}

impl DiskInputs {
    pub(crate) fn new(runtime: &Runtime, value_files: &[String]) -> Self {
        Self {
            runtime: runtime.clone(),
            value_files: value_files.to_vec(),
            state_file: Rc::default(),
            key_files: age_keys::protect_key_files(runtime),
            decrypter: Rc::new(runtime.decrypter()),
        }
    }

    pub(crate) fn hide_state_file(&self, file: &Path) {
        let file = self
            .state_file
            .get_or_init(|| fs::canonicalize(file).unwrap_or_else(|_| file.to_owned()));
        self.runtime.sandbox().protect_private(file);
    }

    /// Returns where the path really leads, if the stack may look there.
    pub(crate) fn resolve(&self, path: &str, within: Option<&str>) -> Result<PathBuf, InputError> {
        self.locate(path, within, true)
    }

    /// With `is_protected`, no `write` grant may overlap the path from now on.
    fn locate(
        &self,
        path: &str,
        within: Option<&str>,
        is_protected: bool,
    ) -> Result<PathBuf, InputError> {
        let root = self.runtime.root();
        // A pipe is in no folder, and the path that a shell gives for one leads through /proc.
        if self.read_pipe(path, within)?.is_some() {
            return Ok(root.join(path));
        }
        // What is missing is judged like the rest, so that a refusal does not tell whether a file
        // exists.
        let (real, found) = real_path(&root.join(path));
        if self.is_private(&real) {
            return Err(refused(format!(
                "no stack input may read {FOLDER}/, the state file or /proc"
            )));
        }
        if self.key_files.contains(&real) {
            return Err(refused(HOLDS_AGE_KEYS));
        }
        if within.is_some_and(|folder| !real.starts_with(real_path(&root.join(folder)).0)) {
            return Err(refused("it is outside the stack's own folder"));
        }
        if let Some(policy) = self.runtime.policy()
            && !self.value_files.iter().any(|file| file == path)
        {
            policy.check_file(&real).map_err(refused)?;
        }
        if is_protected {
            self.runtime.sandbox().protect_input(Path::new(path));
        }
        found.map(|()| real).map_err(unreadable)
    }

    /// Only `-f` can name a pipe. A stack that could might wait for ever, or take the job's input.
    fn read_pipe(&self, path: &str, within: Option<&str>) -> Result<Option<Vec<u8>>, InputError> {
        if within.is_some() || !self.value_files.iter().any(|file| file == path) {
            return Ok(None);
        }
        self.runtime.read_pipe(path)
    }

    fn is_private(&self, real: &Path) -> bool {
        let root = self.runtime.root();
        let is_state = |file: &PathBuf| {
            let rest = real
                .as_os_str()
                .as_encoded_bytes()
                .strip_prefix(file.as_os_str().as_encoded_bytes());
            matches!(rest, Some(b"" | b"-wal" | b"-shm" | b"-journal"))
        };
        real.strip_prefix(root).unwrap_or(real).iter().any(|part| part.eq_ignore_ascii_case(FOLDER))
            || fs::canonicalize(root.join(FOLDER)).is_ok_and(|folder| real.starts_with(folder))
            || self.state_file.get().is_some_and(is_state)
            // It holds the whole environment, which would get round `variables`.
            || real.starts_with("/proc")
    }
}

impl Runtime {
    /// Reads a file as `file()` would for a stack in another folder, under the same policy. Returns
    /// `None` if there is no such file.
    #[doc(hidden)]
    pub fn read_as_stack_in(&self, folder: &Path, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let mut options = self.options().clone();
        options.root = folder.to_owned();
        match DiskInputs::new(&Self::new(options)?, &[]).read(path, Some(".")) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(InputError::NotFound) => Ok(None),
            Err(InputError::Refused(reason)) => {
                Err(Error::io(format!("read {path}"))(io::Error::other(reason)))
            }
        }
    }
}

impl Inputs for DiskInputs {
    fn read(&self, path: &str, within: Option<&str>) -> Result<Vec<u8>, InputError> {
        if let Some(bytes) = self.read_pipe(path, within)? {
            return Ok(bytes);
        }
        let real = self.resolve(path, within)?;
        // Asked first, because opening a pipe can wait for ever.
        let metadata = fs::metadata(&real).map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(refused(if metadata.is_dir() {
                "it is a folder"
            } else {
                "it is not a regular file"
            }));
        }
        let size = usize::try_from(metadata.len())
            .ok()
            .filter(|size| *size <= INPUT_FILE_BYTES)
            .ok_or_else(too_large)?;
        read_within_limit(File::open(&real).map_err(unreadable)?, size)
    }

    fn list(&self, path: &str, within: Option<&str>) -> Result<Option<Vec<String>>, InputError> {
        let real = self.resolve(path, within)?;
        if !real.is_dir() {
            return Ok(None);
        }
        let may_enter = |folder: &Path| {
            folder
                .to_str()
                .is_some_and(|folder| self.resolve(folder, within).is_ok())
        };
        let mut paths = Vec::new();
        let mut walk = walkdir::WalkDir::new(&real)
            .min_depth(1)
            .follow_links(true)
            .into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                // Editors leave dangling links as lock files.
                Err(error)
                    if error
                        .io_error()
                        .is_some_and(|error| error.kind() == io::ErrorKind::NotFound) =>
                {
                    continue;
                }
                Err(error) => return Err(refused(error)),
            };
            let below = entry
                .path()
                .strip_prefix(&real)
                .unwrap_or(entry.path())
                .to_string_lossy();
            if !entry.file_type().is_dir() {
                paths.push(if path == "." {
                    below.into_owned()
                } else {
                    format!("{}/{below}", path.trim_end_matches('/'))
                });
            } else if entry.file_name() == FOLDER {
                walk.skip_current_dir();
            } else if entry.path_is_symlink() && !may_enter(entry.path()) {
                return Err(refused(format!(
                    "{below} in it links to a folder that the stack may not read"
                )));
            }
        }
        paths.sort();
        Ok(Some(paths))
    }

    fn list_shallow(
        &self,
        path: &str,
        within: Option<&str>,
    ) -> Result<Option<Vec<String>>, InputError> {
        // No grant can cover the root's own files, and protecting it would forbid any grant below.
        let real = self.locate(path, within, path != ".")?;
        if !real.is_dir() {
            return Ok(None);
        }
        let mut paths = Vec::new();
        for entry in fs::read_dir(&real).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if entry.path().is_file() && !self.is_private(&entry.path()) {
                let name = entry.file_name().to_string_lossy().into_owned();
                paths.push(if path == "." {
                    name
                } else {
                    format!("{}/{name}", path.trim_end_matches('/'))
                });
            }
        }
        paths.sort();
        Ok(Some(paths))
    }

    fn variable(&self, name: &str) -> Result<Option<String>, InputError> {
        if let Some(policy) = self.runtime.policy() {
            policy.check_variable(name).map_err(refused)?;
        }
        environment(&self.runtime, name)
    }

    fn credential_variable(&self, name: &str) -> Result<Option<String>, InputError> {
        let Some(policy) = self.runtime.policy() else {
            return environment(&self.runtime, name);
        };
        policy.check_credential_variable(name).map_err(refused)?;
        Ok(environment(&self.runtime, name)?.map(|value| policy.stand_in(name).unwrap_or(value)))
    }

    fn decrypt(&self, file: &Arc<SourceFile>) -> Option<Decryption> {
        self.decrypter.decrypt(file)
    }
}

pub(crate) fn read_within_limit(
    input: impl Read,
    expected_size: usize,
) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::with_capacity(expected_size);
    input
        .take(INPUT_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    if bytes.len() > INPUT_FILE_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}

fn too_large() -> InputError {
    refused(format!(
        "it is larger than the limit of {} MiB",
        INPUT_FILE_BYTES >> 20
    ))
}

fn environment(runtime: &Runtime, name: &str) -> Result<Option<String>, InputError> {
    match env::var(name) {
        _ if name == KEY_VARIABLE || name == INTO_KEY_VARIABLE => Err(refused(
            "it holds the key that seals the state, which no stack may read",
        )),
        _ if name == caisson_sops::KEY_VARIABLE && age_keys::are_private(runtime) => {
            Err(refused(HOLDS_AGE_KEYS))
        }
        Ok(value) => Ok(Some(value)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(refused("its value is not UTF-8")),
    }
}

/// Follows links as far as the path exists, and says whether all of it does.
fn real_path(path: &Path) -> (PathBuf, io::Result<()>) {
    let error = match fs::canonicalize(path) {
        Ok(real) => return (real, Ok(())),
        Err(error) => error,
    };
    let existing = path
        .ancestors()
        .skip(1)
        .find_map(|above| Some((fs::canonicalize(above).ok()?, above)));
    let real = existing.and_then(|(real, above)| Some(real.join(path.strip_prefix(above).ok()?)));
    (real.unwrap_or_else(|| path.to_owned()), Err(error))
}

fn refused(reason: impl ToString) -> InputError {
    InputError::Refused(reason.to_string())
}

fn unreadable(error: io::Error) -> InputError {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => InputError::NotFound,
        _ => refused(error),
    }
}
