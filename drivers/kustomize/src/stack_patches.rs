//! The `patches` of a stack that is made from manifests or a chart.

use caisson_common::data::{Outcome, Value, budget, fail};
use caisson_common::sops;
use caisson_common::yaml::{Dialect, Reader};
use caisson_model::rendering::manifests::Patch;

use crate::documents::may_hold_secrets;
use crate::field::Field;
use crate::id::Id;
use crate::patch::json::JsonPatch;
use crate::patch::strategic::{self, Manner};
use crate::selector::Selector;
use crate::tree::{self, Tree};

pub(crate) struct StackPatch {
    pub(crate) target: Selector,
    change: Change,
}

enum Change {
    Nothing,
    Merge(Tree),
    Operations(JsonPatch),
}

impl StackPatch {
    pub(crate) fn read(patch: &Patch) -> Outcome<Self> {
        let target = Selector::read(&Field::unplaced("target", tree::from_model(&patch.target)?))?;
        let mut written = tree::from_model(&patch.patch)?;
        if let Some(text) = written.as_str() {
            written = parse(text, written.marks.is_secret())?;
        }
        if let Some((_, refusal)) = sops::unmarked_refusals(&written).pop() {
            return Err(refusal);
        }
        let change = if written.is_null() {
            Change::Nothing
        } else if written.as_map().is_some() {
            Change::Merge(Tree::from_value(&written))
        } else if written.as_list().is_some() {
            Change::Operations(JsonPatch::read(&Field::unplaced("patch", written))?)
        } else {
            return Err(written.mismatch("a map to merge, or a list of JSON Patch operations"));
        };
        Ok(Self { target, change })
    }

    pub(crate) fn only_selects(&self) -> bool {
        matches!(self.change, Change::Nothing)
    }

    /// Returns the patched object, or `None` if the patch deletes it.
    pub(crate) fn apply(&self, object: &Tree) -> Outcome<Option<Tree>> {
        let patched = match &self.change {
            Change::Nothing => Ok(Some(object.clone())),
            Change::Merge(patch) => merge(object, patch),
            Change::Operations(patch) => operate(object, patch).map(Some),
        };
        patched.map_err(|failure| failure.within(&object.label()))
    }
}

fn parse(text: &str, is_secret: bool) -> Outcome<Value> {
    budget::refill();
    let mut documents = Vec::new();
    for node in Reader::new(text, Dialect::Kubernetes) {
        let is_concealed = is_secret || may_hold_secrets(text);
        let node = node.map_err(|error| error.in_words(is_concealed))?;
        if !node.value.is_null() {
            documents.push(node.value.clone());
        }
    }
    match &documents[..] {
        [document] if is_secret => Ok(document.with_secret_leaves()),
        [document] => Ok(document.clone()),
        [] => fail("the patch is empty"),
        _ => fail("the patch has several documents; give each its own entry"),
    }
}

/// As in kustomize, the target says which objects are meant, and the patch cannot rename them.
fn merge(object: &Tree, patch: &Tree) -> Outcome<Option<Tree>> {
    let Some(mut merged) = strategic::apply(object.clone(), patch, Manner::Plain)? else {
        return Ok(None);
    };
    for key in ["apiVersion", "kind"] {
        *merged.make(&[key])? = object.get(key).cloned().unwrap_or_default();
    }
    for key in ["name", "namespace"] {
        if let Some(held) = object.at(&["metadata", key]) {
            *merged.make(&["metadata", key])? = held.clone();
        } else if let Some(metadata) = merged.get_mut("metadata") {
            metadata.remove(key);
        }
    }
    Ok(Some(merged))
}

/// As in kustomize, an annotation can be added to an object that has none.
fn operate(object: &Tree, patch: &JsonPatch) -> Outcome<Tree> {
    const ANNOTATIONS: [&str; 2] = ["metadata", "annotations"];
    let mut patched = object.clone();
    patched.make(&ANNOTATIONS)?.entries_mut()?;
    patch.apply(&mut patched)?;
    if object.at(&ANNOTATIONS).is_none_or(Tree::is_null)
        && matches!(patched.at(&ANNOTATIONS), Some(Tree::Map(map)) if map.entries.is_empty())
    {
        patched.make(&["metadata"])?.remove("annotations");
    }
    let id = Id::of(&patched);
    if id.api_version.is_empty() || id.kind.is_empty() {
        return fail("the patch leaves it with no `apiVersion` or no `kind`");
    }
    Ok(patched)
}
