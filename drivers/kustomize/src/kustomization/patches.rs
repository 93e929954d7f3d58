//! The patches of a kustomization.

use caisson_common::data::{Failure, Outcome};
use caisson_common::yaml::Dialect;

use super::file::Kustomization;
use super::folding;
use super::resource::{Resource, tidy_metadata};
use crate::documents::{self, Document};
use crate::field::Field;
use crate::id::{DEFAULT_NAMESPACE, Id};
use crate::patch::json::JsonPatch;
use crate::patch::strategic::{self, Manner};
use crate::selector::Selector;
use crate::tree::Tree;
use crate::view::View;

/// A patch as the settings give it.
#[derive(Default)]
pub(super) struct Patch {
    pub(super) entry: Field,
    pub(super) path: Field,
    pub(super) text: Field,
    pub(super) target: Field,
    pub(super) options: Field,
    /// kustomize's older JSON patches keep no record of an object that they rename.
    pub(super) is_json_6902: bool,
}

impl Patch {
    pub(super) fn of(entry: &Field, text_key: &str) -> Self {
        Self {
            entry: entry.clone(),
            path: entry.get("path"),
            text: entry.get(text_key),
            target: entry.get("target"),
            options: entry.get("options"),
            is_json_6902: false,
        }
    }

    pub(super) fn apply(
        &self,
        view: &View<'_>,
        kustomization: &Kustomization,
        resources: &mut Vec<Resource>,
    ) -> Outcome<()> {
        match self.read_and_apply(view, kustomization, resources) {
            // The secret may be any part of the text, such as a key or an index.
            Err(failure) if self.text.value.marks.is_secret() => {
                let failure = failure.reworded("this patch cannot be applied");
                Err(self
                    .text
                    .blame(failure)
                    .help("the reason is not shown, since the patch holds a secret"))
            }
            outcome => outcome,
        }
    }

    fn read_and_apply(
        &self,
        view: &View<'_>,
        kustomization: &Kustomization,
        resources: &mut Vec<Resource>,
    ) -> Outcome<()> {
        self.options
            .allow(&["allowNameChange", "allowKindChange"])?;
        let read = |dialect| match (
            self.path.text()?.is_empty(),
            self.text.text()?.trim().is_empty(),
        ) {
            (true, false) => documents::read_inline(&self.text, dialect),
            (false, true) => view
                .files
                .documents(&kustomization.source(view, &self.path)?, dialect),
            _ => Err(self
                .entry
                .error("a patch needs either `path` or `patch`, and not both")),
        };
        let documents = read(Dialect::Kustomize)?;
        let is_list = |document: &Document| document.manifest.value.as_list().is_some();
        let outcome = if documents.first().is_some_and(is_list) {
            read(Dialect::Kubernetes)
                .and_then(|documents| self.apply_operations(&documents, resources))
        } else if self.is_json_6902 {
            Err(Failure::new("this must be a list of JSON Patch operations"))
        } else {
            self.apply_merges(view, documents, resources)
        };
        outcome.map_err(|failure| self.blame(failure))
    }

    /// A patch that is written inline has no file of its own to point into.
    fn blame(&self, failure: Failure) -> Failure {
        match self.text.place() {
            Some(place) if self.path.is_absent() && !documents::is_placed(&failure) => {
                failure.moved_to(place)
            }
            _ => self.entry.blame(failure),
        }
    }

    fn selected(&self, resources: &[Resource]) -> Outcome<Vec<usize>> {
        let target = Selector::read(&self.target)?;
        let mut selected = Vec::new();
        for (position, resource) in resources.iter().enumerate() {
            if target.selects(&resource.tree, &resource.first_id(), DEFAULT_NAMESPACE) {
                selected.push(position);
            }
        }
        Ok(selected)
    }

    fn apply_operations(&self, documents: &[Document], resources: &mut [Resource]) -> Outcome<()> {
        let [document] = documents else {
            return Err(Failure::new("a JSON Patch must be one document"));
        };
        if self.target.is_absent() {
            return Err(Failure::new("a JSON Patch needs a `target`"));
        }
        if self.is_json_6902 {
            self.target.get("name").required_text()?;
        }
        let patch = JsonPatch::read(&Field::of(&document.manifest))?;
        for position in self.selected(resources)? {
            let resource = &mut resources[position];
            if !self.is_json_6902 {
                resource.remember_id();
            }
            let has_records = !resource.earlier_ids.is_empty() || resource.needs_hash;
            resource.edit(|tree| {
                tidy_metadata(tree, "annotations");
                // kustomize keeps its records in the annotations, so a patch finds that map there.
                if has_records {
                    tree.make(&["metadata", "annotations"])?.entries_mut()?;
                }
                folding::refold(tree);
                patch.apply(tree)?;
                // It also passes the object through JSON, which forgets how scalars were spelt.
                *tree = Tree::from_value(&tree.to_value());
                tidy_metadata(tree, "annotations");
                Ok(())
            })?;
        }
        Ok(())
    }

    fn apply_merges(
        &self,
        view: &View<'_>,
        documents: Vec<Document>,
        resources: &mut Vec<Resource>,
    ) -> Outcome<()> {
        let documents = documents::named_objects(documents)?;
        if documents.len() > 1 && !self.target.is_absent() {
            return Err(Failure::new("a patch with a `target` must be one document"));
        }
        for document in &documents {
            let mut patch = document.tree();
            let selected = if self.target.is_absent() {
                Vec::from_iter(named_by(view, document, &patch, resources)?)
            } else {
                tidy_metadata(&mut patch, "labels");
                tidy_metadata(&mut patch, "annotations");
                patch.remove("apiVersion");
                self.selected(resources)?
            };
            for position in selected.into_iter().rev() {
                if !self.merge(&patch, &mut resources[position])? {
                    resources.remove(position);
                }
            }
        }
        Ok(())
    }

    /// Returns whether the object is still there.
    fn merge(&self, patch: &Tree, resource: &mut Resource) -> Outcome<bool> {
        let may_rename = self.options.get("allowNameChange").flag()?;
        let may_retype = self.options.get("allowKindChange").flag()?;
        if may_rename || may_retype {
            resource.remember_id();
        }
        let before = resource.id();
        let mut kept: Vec<&[&str]> = vec![&["apiVersion"], &["metadata", "namespace"]];
        if !may_rename {
            kept.push(&["metadata", "name"]);
        }
        if !may_retype {
            kept.push(&["kind"]);
        }
        let held: Vec<_> = kept
            .iter()
            .map(|keys| resource.tree.at(keys).cloned())
            .collect();
        let merged = strategic::apply(resource.tree.clone(), patch, Manner::Kustomize)
            .map_err(|failure| failure.within(&resource.tree.label()))?;
        let Some(mut merged) = merged else {
            return Ok(false);
        };
        for (keys, held) in kept.into_iter().zip(held) {
            if let Some(held) = held {
                *merged.make(keys)? = held;
            }
        }
        if before.namespace.is_empty() {
            merged.make(&["metadata"])?.remove("namespace");
        }
        resource.tree = merged;
        Ok(true)
    }
}

/// Returns the position of the object that a patch with no target is for, unless that may be in a
/// remote resource.
fn named_by(
    view: &View<'_>,
    document: &Document,
    patch: &Tree,
    resources: &[Resource],
) -> Outcome<Option<usize>> {
    let sought = Id::of(patch);
    let is_named = |position: &usize| resources[*position].has_had_id(|id| id.is_same(&sought));
    let matches: Vec<_> = (0..resources.len()).filter(is_named).collect();
    let label = patch.label();
    match matches[..] {
        [position] => Ok(Some(position)),
        [] if view.lacks_remote.get() => Ok(None),
        [] => Err(document
            .error(&[], format!("there is no {label} for this patch"))
            .help("give it the object's `apiVersion` and namespace, or a `target`")),
        _ => Err(document
            .error(&[], format!("several objects have been {label}"))
            .help("give the patch a `target`")),
    }
}
