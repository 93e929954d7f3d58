//! Serves the files of packages to the engine, and passes every other read on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use caisson_engine::{InputError, Inputs, STACK_FILES};
use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::remote::{RemoteSource, package_path_of};
use caisson_model::values::Decryption;
use caisson_model::{Diagnostic, SourceFile};
use caisson_state::FOLDER;

use crate::chart::{CHART_FILE, disarm_ignore_file};
use crate::contents::{Contents, below, join};

/// The packages that are open, each under its path. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Mounts(Rc<RefCell<BTreeMap<String, Mount>>>);

/// A package that could not be opened keeps its error, and is not tried again.
type Mount = Result<Rc<Contents>, Diagnostic>;

impl Mounts {
    /// Calls `fetch` unless the source's package is open already, and checks that it has the stack.
    pub(crate) fn open(
        &self,
        source: &RemoteSource,
        fetch: impl FnOnce() -> Result<Contents, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let path = source.package_path();
        if !self.0.borrow().contains_key(&path) {
            let mount = fetch().map(|mut contents| {
                disarm_ignore_file(source, &mut contents);
                Rc::new(contents)
            });
            self.0.borrow_mut().insert(path.clone(), mount);
        }
        let contents = self.0.borrow()[&path].clone()?;
        require_stack(source, &contents)
    }

    /// Returns the package that a path starts in, and the rest of the path in its shortest
    /// spelling. It returns `None` if the path leaves that package.
    fn locate(&self, path: &str) -> Option<(Rc<Contents>, String)> {
        let package = package_path_of(path)?;
        let contents = self.0.borrow().get(package)?.clone().ok()?;
        let mut steps = Vec::new();
        for step in path[package.len()..].split('/') {
            match step {
                "" | "." => {}
                ".." => drop(steps.pop()?),
                name => steps.push(name),
            }
        }
        Some((contents, steps.join("/")))
    }

    pub(crate) fn file(&self, path: &str) -> Option<Vec<u8>> {
        let (contents, inner_path) = self.locate(path)?;
        Some(contents.files.get(&inner_path)?.to_vec())
    }

    /// Does the same as `locate`, if a stack that is confined to `folder` may look there.
    fn locate_within(
        &self,
        path: &str,
        folder: &str,
    ) -> Result<(Rc<Contents>, String), InputError> {
        let outside = || InputError::Refused("it is outside the stack's own folder".into());
        let (contents, inner_path) = self.locate(path).ok_or_else(outside)?;
        let (own_contents, own_folder) = self.locate(folder).ok_or_else(outside)?;
        let is_inside = inner_path == own_folder || inner_path.starts_with(&join(&own_folder, ""));
        if !Rc::ptr_eq(&contents, &own_contents) || !is_inside {
            return Err(outside());
        }
        if is_private(&inner_path) {
            let reason = format!("no stack input may read {FOLDER}/");
            return Err(InputError::Refused(reason));
        }
        Ok((contents, inner_path))
    }
}

/// The user's inputs together with the open packages.
///
/// A read goes to a package if the stack that makes it comes from one, whatever its path says. So
/// no remote stack ever reaches the disk. Nor may a file of a package ever meet the user's keys,
/// since its author could have copied it from the user's repository.
pub(crate) struct PackageInputs<'a, I> {
    users: I,
    mounts: Mounts,
    open: Box<Opener<'a>>,
}

/// Decides whether a source may be used, and if so calls [`Mounts::open`] for it.
type Opener<'a> = dyn Fn(&Mounts, &RemoteSource, &dyn Inputs) -> Result<(), Diagnostic> + 'a;

impl<'a, I> PackageInputs<'a, I> {
    pub(crate) fn new(
        users: I,
        open: impl Fn(&Mounts, &RemoteSource, &dyn Inputs) -> Result<(), Diagnostic> + 'a,
    ) -> Self {
        Self {
            users,
            mounts: Mounts::default(),
            open: Box::new(open),
        }
    }

    pub(crate) fn mounts(&self) -> Mounts {
        self.mounts.clone()
    }
}

// A method that is left to its default here would silently hide the one of the user's inputs.
#[deny(clippy::missing_trait_methods)]
impl<I: Inputs> Inputs for PackageInputs<'_, I> {
    fn open_package(&self, source: &RemoteSource, recorded: &dyn Inputs) -> Result<(), Diagnostic> {
        (self.open)(&self.mounts, source, recorded)
    }

    fn read(&self, path: &str, within: Option<&str>) -> Result<Vec<u8>, InputError> {
        let Some(folder) = folder_in_package(within) else {
            return self.users.read(path, within);
        };
        let (contents, inner_path) = self.mounts.locate_within(path, folder)?;
        match contents.files.get(&inner_path) {
            Some(bytes) if bytes.len() > INPUT_FILE_BYTES => Err(InputError::Refused(format!(
                "it is larger than the limit of {} MiB",
                INPUT_FILE_BYTES >> 20
            ))),
            Some(bytes) => Ok(bytes.to_vec()),
            None if asks_chart_for_stack(&contents, &inner_path) => Err(InputError::Refused(
                "that folder is a Helm chart, so name it under `chart` and not `source`".into(),
            )),
            None if below(&contents.files, &inner_path).is_empty() => Err(InputError::NotFound),
            None => Err(InputError::Refused("it is a folder".into())),
        }
    }

    fn list(&self, path: &str, within: Option<&str>) -> Result<Option<Vec<String>>, InputError> {
        let Some(folder) = folder_in_package(within) else {
            return self.users.list(path, within);
        };
        let (contents, inner_path) = self.mounts.locate_within(path, folder)?;
        if contents.files.contains_key(&inner_path) {
            return Ok(None);
        }
        let mut paths = Vec::new();
        for (rest, _) in below(&contents.files, &inner_path) {
            if !is_private(rest) {
                paths.push(join(path.trim_end_matches('/'), rest));
            }
        }
        if paths.is_empty() {
            return Err(InputError::NotFound);
        }
        Ok(Some(paths))
    }

    fn list_shallow(
        &self,
        path: &str,
        within: Option<&str>,
    ) -> Result<Option<Vec<String>>, InputError> {
        if folder_in_package(within).is_some() {
            return self.list(path, within);
        }
        self.users.list_shallow(path, within)
    }

    fn variable(&self, name: &str) -> Result<Option<String>, InputError> {
        self.users.variable(name)
    }

    fn credential_variable(&self, name: &str) -> Result<Option<String>, InputError> {
        self.users.credential_variable(name)
    }

    /// The engine never asks this for a stack that is in a package.
    fn decrypt(&self, file: &Arc<SourceFile>) -> Option<Decryption> {
        self.users.decrypt(file)
    }
}

fn folder_in_package(within: Option<&str>) -> Option<&str> {
    within.filter(|folder| package_path_of(folder).is_some())
}

fn is_private(path: &str) -> bool {
    path.split('/').any(|step| step == FOLDER)
}

fn asks_chart_for_stack(contents: &Contents, path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let has = |name: &str| contents.files.contains_key(&join(folder, name));
    STACK_FILES.contains(&name) && has(CHART_FILE) && !STACK_FILES.into_iter().any(has)
}

/// A URL does not tell a module from a chart, so either will do until the engine reads it.
fn require_stack(source: &RemoteSource, contents: &Contents) -> Result<(), Diagnostic> {
    if source.listed_chart().is_some() {
        return contents.require_one_of(&[CHART_FILE], source);
    }
    let [yaml, yml] = STACK_FILES;
    contents.require_one_of(&[yaml, yml, CHART_FILE], source)
}
