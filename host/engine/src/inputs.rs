//! The files and variables that a stack reads, and the record kept of them.

mod exported;
mod file_pattern;
mod file_queries;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use caisson_model::file_query::{FileAnswer, FileQuery, encode_answer};
use caisson_model::remote::RemoteSource;
use caisson_model::values::Decryption;
use caisson_model::{Diagnostic, Fingerprinter, SourceFile};
use serde::Serialize;
use sha2::{Digest, Sha256};

pub(crate) use file_queries::path_from_root;

/// The host's view of the stack's folder and of the environment.
///
/// A path is absolute or starts at the root stack's folder, with `/` between its
/// parts. Where `within` names a folder, the path must stay inside it once links
/// are followed. Nothing under `.caisson/` may ever be read.
pub trait Inputs {
    /// Refuses a file past the size limit without reading it.
    fn read(&self, path: &str, within: Option<&str>) -> Result<Vec<u8>, InputError>;

    /// Returns the sorted paths of the files below a folder, or `None` if the path is a file.
    fn list(&self, path: &str, within: Option<&str>) -> Result<Option<Vec<String>>, InputError>;

    /// Does what [`Inputs::list`] does, but may leave out the files in further folders.
    fn list_shallow(
        &self,
        path: &str,
        within: Option<&str>,
    ) -> Result<Option<Vec<String>>, InputError> {
        self.list(path, within)
    }

    /// Makes a remote module's files readable under [`RemoteSource::package_path`], or says why it
    /// cannot. Whatever it reads through `recorded`, such as a lock file, is an input of the plan.
    ///
    /// By default nothing is fetched, so the files must be there already.
    fn open_package(&self, source: &RemoteSource, recorded: &dyn Inputs) -> Result<(), Diagnostic> {
        let package = source.package_path();
        if recorded.list(&package, Some(&package)) != Err(InputError::NotFound) {
            return Ok(());
        }
        let message = format!("`{}` cannot be fetched from here", source.package());
        Err(Diagnostic::error(message)
            .help("run `caisson get` and then `caisson simulate` in the stack's folder"))
    }

    /// Reads a variable that the stack lists under `variables`.
    fn variable(&self, name: &str) -> Result<Option<String>, InputError>;

    /// Reads a variable that a driver's credentials name.
    fn credential_variable(&self, name: &str) -> Result<Option<String>, InputError>;

    /// Decrypts a file under `valuesFrom`, `sources` or `-f`. Returns `None` if it is not encrypted
    /// with SOPS, or if this host does not decrypt. Placeholders then stand for any such values.
    fn decrypt(&self, _file: &Arc<SourceFile>) -> Option<Decryption> {
        None
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    #[error("there is no such file or folder")]
    NotFound,
    /// The text gives the reason, and need not repeat the path or name.
    #[error("{0}")]
    Refused(String),
}

/// An input that is not what it was when the plan was made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct InputDrift {
    /// This is a variable's name or a file's path.
    pub name: String,
    pub plan_fingerprint: String,
    pub apply_fingerprint: String,
}

const UNSET: &str = "(unset)";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Input {
    Variable {
        name: String,
    },
    /// The path may stand for a [`FileQuery`] from the folder `within`.
    File {
        path: String,
        within: Option<String>,
    },
    Folder {
        path: String,
        within: Option<String>,
    },
}

impl Input {
    /// Returns the folder that a query starts at, and the query.
    fn query(&self) -> Option<(&str, FileQuery<'_>)> {
        let Self::File {
            path,
            within: Some(folder),
        } = self
        else {
            return None;
        };
        Some((folder, FileQuery::from_path(path)?))
    }

    fn name(&self) -> String {
        if let Some((folder, FileQuery::Exists(path) | FileQuery::Matches(path))) = self.query() {
            return path_from_root(folder, path);
        }
        let (Self::Variable { name }
        | Self::File { path: name, .. }
        | Self::Folder { path: name, .. }) = self;
        name.clone()
    }
}

/// Each input that was read, with its fingerprint or `(unset)`.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Fingerprints(pub Vec<(Input, String)>);

/// Passes reads on, and keeps a digest of each.
pub(crate) struct Recorder {
    inputs: Box<dyn Inputs>,
    seen: RefCell<BTreeMap<Input, Option<[u8; 32]>>>,
    /// These are the files that the answer to some [`FileQuery`] has named.
    listed: RefCell<BTreeSet<String>>,
    /// A file is decrypted once, however many stack instances and rounds use it.
    decryptions: RefCell<BTreeMap<String, Option<Decryption>>>,
}

impl Recorder {
    pub(crate) fn new(inputs: Box<dyn Inputs>) -> Self {
        Self {
            inputs,
            seen: RefCell::default(),
            listed: RefCell::default(),
            decryptions: RefCell::default(),
        }
    }

    pub(crate) fn decryptions(&self) -> BTreeMap<String, Decryption> {
        let mut found = BTreeMap::new();
        for (path, decryption) in &*self.decryptions.borrow() {
            if let Some(decryption) = decryption {
                found.insert(path.clone(), decryption.clone());
            }
        }
        found
    }

    /// Only the answer is recorded, so that a file which does not match cannot make a plan stale.
    pub(crate) fn answer(&self, folder: &str, query: FileQuery<'_>) -> FileAnswer {
        let answer = file_queries::answer(&*self.inputs, folder, query);
        let input = Input::File {
            path: query.to_path(),
            within: Some(folder.to_owned()),
        };
        self.note(input, answer_digest(&answer));
        for path in answer.iter().flatten() {
            self.listed
                .borrow_mut()
                .insert(path_from_root(folder, path));
        }
        answer
    }

    /// This is not recorded, so ask it only beside a read of the same path.
    pub(crate) fn is_folder(&self, path: &str, within: Option<&str>) -> bool {
        matches!(self.inputs.list_shallow(path, within), Ok(Some(_)))
    }

    pub(crate) fn listed_files(&self) -> Vec<String> {
        self.listed.borrow().iter().cloned().collect()
    }

    pub(crate) fn files(&self) -> Vec<String> {
        self.files_where(|was_read| was_read)
    }

    pub(crate) fn unreadable_files(&self) -> Vec<String> {
        self.files_where(|was_read| !was_read)
    }

    fn files_where(&self, is_wanted: impl Fn(bool) -> bool) -> Vec<String> {
        let path = |input: &Input| match input {
            Input::File { path, .. } if input.query().is_none() => Some(path.clone()),
            _ => None,
        };
        self.seen
            .borrow()
            .iter()
            .filter(|(_, digest)| is_wanted(digest.is_some()))
            .filter_map(|(input, _)| path(input))
            .collect()
    }

    pub(crate) fn fingerprints(&self, fingerprinter: &Fingerprinter) -> Fingerprints {
        let seen = self.seen.borrow();
        Fingerprints(
            seen.iter()
                .map(|(input, digest)| (input.clone(), shown(*digest, fingerprinter)))
                .collect(),
        )
    }

    /// Returns the inputs that differ now, sorted by name. A variable that is no longer set counts.
    pub(crate) fn changed_since(
        &self,
        planned: &Fingerprints,
        fingerprinter: &Fingerprinter,
    ) -> Vec<InputDrift> {
        self.compare(planned, fingerprinter, |_, _| true)
    }

    /// Returns the inputs that changed while an apply ran. A variable that the process has since
    /// dropped does not count.
    pub(crate) fn drifted_since(
        &self,
        planned: &Fingerprints,
        fingerprinter: &Fingerprinter,
    ) -> Vec<InputDrift> {
        self.compare(planned, fingerprinter, |input, now| {
            !matches!(input, Input::Variable { .. }) || now != UNSET
        })
    }

    fn compare(
        &self,
        planned: &Fingerprints,
        fingerprinter: &Fingerprinter,
        counts: impl Fn(&Input, &str) -> bool,
    ) -> Vec<InputDrift> {
        let mut drift = Vec::new();
        for (input, before) in &planned.0 {
            let now = shown(self.digest_now(input), fingerprinter);
            if now != *before && counts(input, &now) {
                drift.push(InputDrift {
                    name: input.name(),
                    plan_fingerprint: before.clone(),
                    apply_fingerprint: now,
                });
            }
        }
        drift.sort_by(|a, b| a.name.cmp(&b.name));
        drift.dedup();
        drift
    }

    fn digest_now(&self, input: &Input) -> Option<[u8; 32]> {
        if let Some((folder, query)) = input.query() {
            return answer_digest(&file_queries::answer(&*self.inputs, folder, query));
        }
        match input {
            Input::Variable { name } => self.inputs.variable(name).ok().flatten().map(digest),
            Input::File { path, within } => {
                self.inputs.read(path, within.as_deref()).ok().map(digest)
            }
            Input::Folder { path, within } => self
                .inputs
                .list(path, within.as_deref())
                .ok()?
                .as_deref()
                .map(listing),
        }
    }

    fn note(&self, input: Input, digest: Option<[u8; 32]>) {
        self.seen.borrow_mut().entry(input).or_insert(digest);
    }
}

fn digest(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// The words of a refusal may hold a path of this machine, and so do not count.
fn answer_digest(answer: &FileAnswer) -> Option<[u8; 32]> {
    answer.is_ok().then(|| digest(encode_answer(answer)))
}

fn listing(paths: &[String]) -> [u8; 32] {
    digest(paths.join("\0"))
}

fn shown(digest: Option<[u8; 32]>, fingerprinter: &Fingerprinter) -> String {
    digest.map_or_else(|| UNSET.to_owned(), |digest| fingerprinter.of(&digest))
}

impl Inputs for Recorder {
    fn read(&self, path: &str, within: Option<&str>) -> Result<Vec<u8>, InputError> {
        let bytes = self.inputs.read(path, within);
        let input = Input::File {
            path: path.to_owned(),
            within: within.map(str::to_owned),
        };
        self.note(input, bytes.as_ref().ok().map(digest));
        bytes
    }

    fn list(&self, path: &str, within: Option<&str>) -> Result<Option<Vec<String>>, InputError> {
        let paths = self.inputs.list(path, within);
        let input = Input::Folder {
            path: path.to_owned(),
            within: within.map(str::to_owned),
        };
        self.note(
            input,
            paths
                .as_ref()
                .ok()
                .and_then(|paths| paths.as_deref().map(listing)),
        );
        paths
    }

    fn open_package(&self, source: &RemoteSource, recorded: &dyn Inputs) -> Result<(), Diagnostic> {
        self.inputs.open_package(source, recorded)
    }

    fn variable(&self, name: &str) -> Result<Option<String>, InputError> {
        let value = self.inputs.variable(name)?;
        self.note(
            Input::Variable {
                name: name.to_owned(),
            },
            value.as_ref().map(digest),
        );
        Ok(value)
    }

    /// This read is not recorded, since a plan and its apply may run with different logins.
    fn credential_variable(&self, name: &str) -> Result<Option<String>, InputError> {
        self.inputs.credential_variable(name)
    }

    /// The digest of the ciphertext stands for the plain text, and any key that fits will do.
    fn decrypt(&self, file: &Arc<SourceFile>) -> Option<Decryption> {
        let mut decryptions = self.decryptions.borrow_mut();
        decryptions
            .entry(file.name.clone())
            .or_insert_with(|| self.inputs.decrypt(file).or_else(|| exported::read(file)))
            .clone()
    }
}
