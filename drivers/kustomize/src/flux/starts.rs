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
}

#[derive(Default)]
pub(super) struct Starts {
    pub(super) list: Vec<Start>,
    unreadable: BTreeMap<String, Problem>,
}

impl Starts {
    pub(super) fn find(repository: &Repository<'_>, paths: &[String]) -> Self {
        let mut starts = Self::default();
        let layout = match repository.layout("") {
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
            for file in files {
                if seen.insert(file) && starts.add_file(repository, file) {
                    let above = file.match_indices('/').map(|(at, _)| &file[..at]);
                    folders.extend(above.filter(|folder| paths::below(path, folder).is_some()));
                }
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
    fn add_file(&mut self, repository: &Repository<'_>, file: &str) -> bool {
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
