//! Where a build may start.
//!
//! A Kustomization that another produces must be built as produced, and not as it is written. Which
//! those are shows only by building, so a start is passed over once its file has been used.

use std::collections::{BTreeMap, BTreeSet};

use caisson_common::data::Failure;
use caisson_common::flux::manifest::Manifest;
use caisson_common::types::Problem;

use super::repository::Repository;
use crate::paths;
use crate::view::KUSTOMIZATION_NAMES;

pub(super) struct Start {
    pub(super) file: String,
    /// Without one, the file is a kustomization that may produce Flux Kustomizations.
    pub(super) kustomization: Option<Manifest>,
    /// The user has named the file itself, and not a folder above it.
    pub(super) is_named: bool,
}

impl Start {
    /// Returns the nearest of these kustomizations that lies above the start. If that has been
    /// built and the start's file was not used, Flux never applies the file.
    pub(super) fn kustomization_above(&self, files: &BTreeSet<String>) -> Option<String> {
        let mut folder = self.file.as_str();
        while !self.is_named && !folder.is_empty() {
            folder = paths::parent(folder);
            for name in KUSTOMIZATION_NAMES {
                let file = paths::join(folder, name);
                if files.contains(&file) {
                    return Some(file);
                }
            }
        }
        None
    }
}

#[derive(Default)]
pub(super) struct Starts {
    pub(super) list: Vec<Start>,
    unreadable: BTreeMap<String, Problem>,
}

impl Starts {
    pub(super) fn find(repository: &Repository<'_>, paths: &[String]) -> Self {
        let mut starts = Self::default();
        let layout = match repository.whole() {
            Ok(layout) => layout,
            Err(failure) => {
                starts.unreadable.insert(String::new(), failure.error());
                return starts;
            }
        };
        let (mut seen, mut folders) = (BTreeSet::new(), BTreeSet::new());
        for path in paths {
            folders.insert(path.as_str());
            let mut files = repository.yaml_under(path);
            // What the source leaves out counts only if it was asked for, as a bootstrap folder may
            // be.
            if files.iter().any(|file| layout.files.contains_key(*file)) {
                files.retain(|file| layout.files.contains_key(*file));
            }
            let before = starts.list.len();
            for &file in &files {
                if seen.insert(file)
                    && starts.add_file(repository, file, paths.iter().any(|path| path == file))
                {
                    let above = file.match_indices('/').map(|(at, _)| &file[..at]);
                    folders.extend(above.filter(|folder| paths::below(path, folder).is_some()));
                }
            }
            // Each cluster may be no more than a kustomization that names files elsewhere.
            if starts.list.len() == before {
                folders.extend(topmost_kustomized_folders(&files));
            }
        }
        for folder in folders {
            let mut names = KUSTOMIZATION_NAMES
                .iter()
                .map(|name| paths::join(folder, name));
            if let Some(file) = names.find(|file| layout.files.contains_key(file)) {
                starts.list.push(Start {
                    file,
                    kustomization: None,
                    is_named: false,
                });
            }
        }
        // This order is most often the right one already.
        starts.list.sort_by_key(|start| {
            (
                start.file.matches('/').count(),
                start.kustomization.is_some(),
            )
        });
        starts
    }

    /// Returns whether the file has a Kustomization.
    fn add_file(&mut self, repository: &Repository<'_>, file: &str, is_named: bool) -> bool {
        let (objects, failure) = repository.objects_in(file, &["kustomize.toolkit.fluxcd.io/v"]);
        if let Some(failure) = failure {
            let is_template = repository
                .files
                .source(file)
                .is_ok_and(|source| source.text.contains("{{"));
            let problem = if is_template {
                failure.warning()
            } else {
                failure.error()
            };
            self.unreadable.insert(file.to_owned(), problem);
        }
        let before = self.list.len();
        for object in objects {
            // One with neither field is a patch.
            let has = |key| object.value.at(&["spec", key]).is_some();
            if object.is_kustomization() && (has("sourceRef") || has("path")) {
                self.list.push(Start {
                    file: file.to_owned(),
                    kustomization: Some(object),
                    is_named,
                });
            }
        }
        self.list.len() > before
    }

    /// Moves the starts at these positions to the end, and returns whether there were any.
    pub(super) fn postpone(&mut self, positions: &BTreeSet<usize>) -> bool {
        let mut numbered: Vec<_> = self.list.drain(..).enumerate().collect();
        numbered.sort_by_key(|(position, _)| positions.contains(position));
        self.list = numbered.into_iter().map(|(_, start)| start).collect();
        !positions.is_empty()
    }

    /// Returns the mistakes in the files that no build has used, and so reported.
    pub(super) fn problems(
        &self,
        files_used: &BTreeSet<String>,
        is_anything_built: bool,
    ) -> Vec<Problem> {
        let unused = self
            .unreadable
            .iter()
            .filter(|(file, _)| !files_used.contains(*file));
        let mut problems: Vec<_> = unused.map(|(_, problem)| problem.clone()).collect();
        if !is_anything_built {
            let failure = Failure::new("there is no Flux Kustomization to start from")
                .help("name the folder that Flux is bootstrapped from, such as clusters/prod");
            problems.push(failure.error());
        }
        problems
    }
}

fn topmost_kustomized_folders<'a>(files: &[&'a str]) -> Vec<&'a str> {
    let mut folders = BTreeSet::new();
    for file in files {
        if KUSTOMIZATION_NAMES.contains(&paths::file_name(file)) {
            folders.insert(paths::parent(file));
        }
    }
    let is_topmost = |folder: &&str| {
        let is_above = |other: &&str| other != folder && paths::below(other, folder).is_some();
        !folders.iter().any(is_above)
    };
    folders.iter().copied().filter(is_topmost).collect()
}
