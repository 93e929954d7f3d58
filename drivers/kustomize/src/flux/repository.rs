//! The files of the repository, and which of them its sources hold.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use caisson_common::data::{Failure, Outcome, budget};
use caisson_common::flux::manifest::{self, Manifest};
use caisson_model::rendering::flux::BuildRequest;

use super::ignore::Rules;
use super::sources::SourceName;
use crate::files::Files;
use crate::paths;
use crate::view::Layout;

/// How a source narrows the repository down.
#[derive(Debug, Default)]
pub(super) struct Filter {
    /// This is its `spec.ignore`.
    pub(super) ignore: String,
    /// If there are any, it checks out these folders alone.
    pub(super) sparse_folders: Vec<String>,
}

impl Filter {
    fn checks_out(&self, path: &str) -> bool {
        let holds_it = |folder: &String| paths::below(folder, path).is_some();
        self.sparse_folders.is_empty() || self.sparse_folders.iter().any(holds_it)
    }
}

pub(super) struct Repository<'a> {
    pub(super) files: &'a Files,
    pub(super) listing: &'a [String],
    pub(super) local_sources: &'a [String],
    pub(super) remotes: &'a [String],
    /// The sources that have turned out to be elsewhere, each with a file that refers to it. The
    /// object that showed this may have come from that very source, and be gone in the next pass.
    pub(super) foreign_sources: RefCell<BTreeSet<(SourceName, String)>>,
    /// By a text that says how each was made.
    layouts: RefCell<BTreeMap<String, Outcome<Rc<Layout>>>>,
}

impl<'a> Repository<'a> {
    pub(super) fn new(files: &'a Files, request: &'a BuildRequest) -> Self {
        Self {
            files,
            listing: &request.listing,
            local_sources: &request.local_sources,
            remotes: &request.remotes,
            foreign_sources: RefCell::default(),
            layouts: RefCell::default(),
        }
    }

    /// Returns the same layout for the same recipe, and makes it only once.
    pub(super) fn remembered(
        &self,
        recipe: String,
        make: impl FnOnce() -> Outcome<Layout>,
    ) -> Outcome<Rc<Layout>> {
        if let Some(layout) = self.layouts.borrow().get(&recipe) {
            return layout.clone();
        }
        let layout = make().map(Rc::new);
        self.layouts.borrow_mut().insert(recipe, layout.clone());
        layout
    }

    /// Returns what a source of this repository holds if it has no filter of its own.
    pub(super) fn whole(&self) -> Outcome<Rc<Layout>> {
        self.layout(&Filter::default())
    }

    pub(super) fn layout(&self, filter: &Filter) -> Outcome<Rc<Layout>> {
        self.remembered(format!("{filter:?}"), || {
            let is_rules = |path: &&String| {
                paths::file_name(path) == ".sourceignore" && filter.checks_out(path)
            };
            let mut rule_files: Vec<_> = self.listing.iter().filter(is_rules).collect();
            rule_files.sort_by_key(|path| path.len());
            let mut rules = Rules::default();
            for path in rule_files {
                rules.add(paths::parent(path), &self.files.source(path)?.text);
            }
            rules.add("", &filter.ignore);
            let mut layout = Layout::default();
            for path in self.listing {
                if !filter.checks_out(path) || rules.ignores(path) {
                    layout.ignored.insert(path.clone());
                } else {
                    layout.files.insert(path.clone(), path.clone());
                }
            }
            Ok(layout)
        })
    }

    /// Returns the YAML files under a path, without those in hidden folders.
    pub(super) fn yaml_under(&self, path: &str) -> Vec<&'a str> {
        let is_wanted = |file: &&str| match paths::below(path, file) {
            Some("") => true,
            Some(rest) => {
                paths::is_yaml(rest) && !rest.split('/').any(|part| part.starts_with('.'))
            }
            None => false,
        };
        self.listing
            .iter()
            .map(String::as_str)
            .filter(is_wanted)
            .collect()
    }

    /// Returns the objects of a file that no build has named, if it has any of these words in it.
    pub(super) fn objects_in(
        &self,
        file: &str,
        words: &[&str],
    ) -> (Vec<Manifest>, Option<Failure>) {
        let has_word = |text: &str| words.iter().any(|word| text.contains(word));
        let source = match self.files.source(file) {
            Ok(source) if has_word(&source.text) => source,
            Ok(_) => return (Vec::new(), None),
            Err(failure) => {
                let text = self.files.bytes(file).map(String::from_utf8_lossy);
                let matters = text.map_or(true, |text| has_word(&text.replace('\0', "")));
                return (Vec::new(), matters.then_some(failure));
            }
        };
        budget::refill();
        match self.files.decryption(&source) {
            Ok(decryption) => manifest::read(&source, &decryption),
            Err(failure) => (Vec::new(), Some(failure)),
        }
    }
}
