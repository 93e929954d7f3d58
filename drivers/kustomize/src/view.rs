//! The files that one build can see.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use caisson_common::data::{Failure, Outcome, fail};
use caisson_common::yaml::Source;

use crate::files::{Files, Presence};
use crate::paths;

pub(crate) const KUSTOMIZATION_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// What a Flux source holds.
#[derive(Default)]
pub(crate) struct Layout {
    /// Each path in the source, with the path in the repository that it is a copy of.
    pub(crate) files: BTreeMap<String, String>,
    /// The files of the repository that the source is told to leave out.
    pub(crate) ignored: BTreeSet<String>,
}

impl Layout {
    /// Returns the files under a folder: their paths from there, and those in the repository.
    pub(crate) fn under(&self, folder: &str) -> impl Iterator<Item = (&str, &str)> {
        let start = if folder.is_empty() {
            String::new()
        } else {
            format!("{folder}/")
        };
        self.files
            .range(start.clone()..)
            .map_while(move |(path, real)| Some((path.strip_prefix(&start)?, real.as_str())))
    }

    pub(crate) fn has_folder(&self, folder: &str) -> bool {
        self.under(folder).next().is_some()
    }
}

pub(crate) struct View<'a> {
    pub(crate) files: &'a Files,
    /// Without one, the host is asked about each path.
    layout: Option<&'a Layout>,
    /// The files that were looked for and are there, by the host's names.
    found: RefCell<BTreeSet<String>>,
    /// Something remote was left out, so an object that cannot be found may well exist.
    pub(crate) lacks_remote: Cell<bool>,
}

impl<'a> View<'a> {
    pub(crate) fn new(files: &'a Files, layout: Option<&'a Layout>) -> Self {
        Self {
            files,
            layout,
            found: RefCell::default(),
            lacks_remote: Cell::default(),
        }
    }

    pub(crate) fn is_for_flux(&self) -> bool {
        self.layout.is_some()
    }

    pub(crate) fn into_found(self) -> BTreeSet<String> {
        self.found.into_inner()
    }

    /// Returns the host's name for the path, or `None` if there can be no file there.
    fn name<'p>(&'p self, path: &'p str) -> Outcome<Option<&'p str>> {
        let Some(layout) = self.layout else {
            return Ok(Some(path));
        };
        if paths::below("..", path).is_some() {
            return fail(format!("{path} is outside the repository"));
        }
        if layout.ignored.contains(path) {
            let failure = Failure::new(format!("{path} is left out of the source"));
            return Err(
                failure.help("see `.sourceignore`, and the source's `ignore` and `sparseCheckout`")
            );
        }
        Ok(layout.files.get(path).map(String::as_str))
    }

    pub(crate) fn presence(&self, path: &str) -> Outcome<Presence> {
        let Some(name) = self.name(path)? else {
            return Ok(Presence::Absent);
        };
        let presence = self.files.presence(name)?;
        if matches!(presence, Presence::Present) {
            self.found.borrow_mut().insert(name.to_owned());
        }
        Ok(presence)
    }

    fn existing<'p>(&'p self, path: &'p str) -> Outcome<&'p str> {
        self.presence(path)?;
        self.name(path)?
            .ok_or_else(|| Failure::new(format!("there is no file {path}")))
    }

    pub(crate) fn source(&self, path: &str) -> Outcome<Rc<Source>> {
        self.files.source(self.existing(path)?)
    }

    pub(crate) fn bytes(&self, path: &str) -> Outcome<&'a [u8]> {
        self.files.bytes(self.existing(path)?)
    }

    /// Returns the path of the folder's kustomization, if it has one.
    pub(crate) fn kustomization_in(&self, folder: &str) -> Outcome<Option<String>> {
        let mut found = Vec::new();
        for name in KUSTOMIZATION_NAMES {
            let path = paths::join(folder, name);
            let is_ignored = self
                .layout
                .is_some_and(|layout| layout.ignored.contains(&path));
            if !is_ignored && matches!(self.presence(&path)?, Presence::Present) {
                found.push(path);
            }
        }
        if let [one, other, ..] = &found[..] {
            let failure = Failure::new(format!("{one} and {other} are both kustomizations"));
            return Err(failure.help("remove one of them"));
        }
        Ok(found.pop())
    }
}
