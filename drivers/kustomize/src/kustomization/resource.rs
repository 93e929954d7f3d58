//! An object on its way through a build.

use std::collections::BTreeMap;

use caisson_common::data::{Failure, Outcome, Text};
use caisson_common::flux::manifest::Manifest;

use crate::documents::Document;
use crate::id::Id;
use crate::tree::Tree;

pub(super) const ORIGIN: [&str; 3] = ["metadata", "annotations", "config.kubernetes.io/origin"];

pub(super) struct Resource {
    pub(super) tree: Tree,
    /// This says where it is written. Its value is not kept up to date.
    pub(super) origin: Manifest,
    /// Patches and references may still call it by these. The oldest comes first.
    pub(super) earlier_ids: Vec<Id>,
    pub(super) prefixes: Vec<Text>,
    pub(super) suffixes: Vec<Text>,
    pub(super) needs_hash: bool,
}

impl Resource {
    pub(super) fn new(tree: Tree, origin: Manifest) -> Self {
        Self {
            tree,
            origin,
            earlier_ids: Vec::new(),
            prefixes: Vec::new(),
            suffixes: Vec::new(),
            needs_hash: false,
        }
    }

    pub(super) fn of(document: &Document) -> Self {
        Self::new(document.tree(), document.manifest.clone())
    }

    pub(super) fn id(&self) -> Id {
        Id::of(&self.tree)
    }

    pub(super) fn first_id(&self) -> Id {
        self.earlier_ids
            .first()
            .cloned()
            .unwrap_or_else(|| self.id())
    }

    pub(super) fn has_had_id(&self, test: impl Fn(&Id) -> bool) -> bool {
        self.earlier_ids.iter().any(&test) || test(&self.id())
    }

    pub(super) fn remember_id(&mut self) {
        self.earlier_ids.push(self.id());
    }

    pub(super) fn note_origin(&mut self, origin: &str) -> Outcome<()> {
        self.edit(|tree| tree.make(&ORIGIN)?.set_text(origin))
    }

    /// Makes a change, and names the object if that fails.
    pub(super) fn edit(&mut self, change: impl FnOnce(&mut Tree) -> Outcome<()>) -> Outcome<()> {
        change(&mut self.tree).map_err(|failure| failure.within(&self.tree.label()))
    }

    pub(super) fn error(&self, message: &str) -> Failure {
        Failure::new(format!("{} {message}", self.tree.label())).moved_to(self.origin.place(&[]))
    }
}

/// Makes strings of the labels or the annotations, and drops the field if it has none.
pub(super) fn tidy_metadata(object: &mut Tree, field: &str) {
    let Some(Tree::Map(metadata)) = object.get_mut("metadata") else {
        return;
    };
    match metadata.entries.get_mut(field) {
        Some(Tree::Map(map)) if !map.entries.is_empty() => {
            for item in map.entries.values_mut() {
                *item = match &*item {
                    Tree::Scalar(scalar) => Tree::leaf(scalar.quoted().value),
                    _ => Tree::leaf(""),
                };
            }
        }
        _ => drop(metadata.entries.remove(field)),
    }
}

pub(super) fn refuse_duplicates(resources: &[Resource]) -> Outcome<()> {
    let mut seen = BTreeMap::new();
    for resource in resources {
        if let Some(first) = seen.insert(resource.id().normalized(), resource) {
            let (file, line) = (
                &first.origin.source.name,
                first.origin.node.span.start.line + 1,
            );
            return Err(resource
                .error(&format!(
                    "is in the build twice; it also comes from {file}:{line}"
                ))
                .help("include it once, or give one of the two another name or namespace"));
        }
    }
    Ok(())
}
