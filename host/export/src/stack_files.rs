//! Where the secrets are in a stack file.

use std::collections::{BTreeMap, BTreeSet};

use caisson_engine::STACK_FILES;
use caisson_model::{FieldPath, Segment};
use caisson_syntax::ScalarEdits;

use crate::charts::defaults::is_named_like_a_password;
use crate::inputs::{StackInputs, file_name, keys_of_set_path};
use crate::kustomizations::{is_patched_entry, targets_a_secret};
use crate::leaves::{Leaf, LeafIndex, Leaves};
use crate::redactor::Redactor;
use crate::survey::bare_type_name;

/// Returns the names of the variables that the root stack declares.
pub(crate) fn declared_variables(inputs: &StackInputs) -> Vec<String> {
    let root_file = STACK_FILES.iter().find_map(|name| inputs.files.get(*name));
    let leaves = root_file.and_then(|text| Leaves::of(text));
    let mut names = Vec::new();
    for leaf in leaves.unwrap_or_default().values {
        if matches!(
            leaf.steps()[..],
            ["variables", _] | ["variables", _, "name"]
        ) {
            names.push(leaf.text().to_owned());
        }
    }
    names
}

/// Returns the `type` of every resource and lookup in the stack files, also of those switched off.
pub(crate) fn written_types(inputs: &StackInputs) -> BTreeSet<String> {
    let mut types = BTreeSet::new();
    for (path, text) in &inputs.files {
        if !STACK_FILES.contains(&file_name(path)) {
            continue;
        }
        for leaf in Leaves::of(text).unwrap_or_default().values {
            if matches!(leaf.steps()[..], ["resources" | "lookups", _, "type"]) {
                types.insert(leaf.text().to_owned());
            }
        }
    }
    types
}

impl Redactor<'_> {
    /// Withholds what is known to be secret so far, and notes what goes into it.
    pub(crate) fn redact_stack(&mut self, text: &str, leaves: &Leaves) -> String {
        let index = leaves.index();
        let mut edits = ScalarEdits::default();
        // An alias can put one scalar in both groups. The first edit of a scalar holds, so the
        // secret ones go first.
        let (secret_leaves, other_leaves): (Vec<_>, Vec<_>) = leaves
            .values
            .iter()
            .partition(|leaf| self.is_secret(leaf, &index));
        for leaf in secret_leaves {
            self.enter_block_of(leaf);
            if !leaf.is_raw && leaf.text().contains("${") {
                leaf.replace(self.trace.redact_template(leaf.text()), &mut edits);
            } else {
                leaf.replace(self.withhold_scalar(leaf), &mut edits);
            }
        }
        for leaf in other_leaves {
            self.enter_block_of(leaf);
            self.note_sources_of_secrets(leaf, &index);
            let mut redacted = self.trace.redact_sensitive_calls(leaf.text());
            if matches!(leaf.steps()[..], ["stacks", _, "patches", _, "patch"]) {
                redacted = self.redact_patch(&redacted, targets_a_secret(leaf, 4, &index));
            }
            leaf.replace(redacted, &mut edits);
        }
        edits.apply(text)
    }

    fn enter_block_of(&mut self, leaf: &Leaf) {
        self.trace.block_name = leaf.path.get(1).cloned().unwrap_or_default();
    }

    fn is_secret<'l>(&self, leaf: &'l Leaf, index: &LeafIndex<'l>) -> bool {
        if index.is_in_secret_object(leaf) {
            return true;
        }
        match leaf.steps()[..] {
            ["state"] | ["environments" | "lookups", _, "state"] => true,
            ["inputs", name, ref within @ ..] if within.contains(&"default") => {
                self.trace.reaches(&keys_of_input(name, within))
            }
            ["drivers", _, "credentials" | "readCredentials", .., "for"] => false,
            // A region is no secret, and stacks build the names of zones and services from it.
            [
                "drivers",
                _,
                "credentials" | "readCredentials",
                ..,
                "aws",
                "region",
            ] => false,
            ["drivers", _, "credentials" | "readCredentials", ..] => true,
            ["drivers", _, "config" | "readConfig", ref within @ ..] => {
                let mut secret_fields = self.fields.of_drivers.iter();
                secret_fields.any(|field| overlaps(field, within))
            }
            [
                section @ ("resources" | "lookups"),
                name,
                "config",
                ref within @ ..,
            ] => {
                let full_type = index.text_near(leaf, &[section, name, "type"]);
                self.is_secret_field(full_type.unwrap_or(""), within)
                    || self.fields.diffed_texts.contains(leaf.text())
            }
            ["stacks", _, "patches", _, "patch", ref within @ ..] => {
                is_patched_entry(within)
                    && (targets_a_secret(leaf, 4, index)
                        || self.fields.diffed_texts.contains(leaf.text()))
            }
            ["stacks", name, "values", ..]
                if is_named_like_a_password(leaf) && is_chart(name, leaf, index) =>
            {
                true
            }
            ["values" | "locals" | "substitute" | "outputs", ..]
            | ["environments" | "stacks", _, "values" | "substitute", ..]
            | [_, _, "forEach", ..] => self.feeds_a_secret(leaf),
            _ => false,
        }
    }

    fn is_secret_field(&self, full_type: &str, steps: &[&str]) -> bool {
        let type_name = bare_type_name(full_type);
        let is_at_steps =
            |field: &FieldPath| field.0.len() == steps.len() && overlaps(field, steps);
        self.fields.are_unknown_for(full_type)
            || fields_of(&self.fields.of_types, type_name).any(|field| overlaps(field, steps))
            || fields_of(&self.fields.diffed_leaves, type_name).any(is_at_steps)
    }

    /// Learns from the entries of `inputs`, `variables`, `valuesFrom` and `substituteFrom`.
    fn note_sources_of_secrets<'l>(&mut self, leaf: &'l Leaf, index: &LeafIndex<'l>) {
        let steps = leaf.steps();
        let Some((_, parent)) = steps.split_last() else {
            return;
        };
        let sibling = |key| index.text_near(leaf, &[parent, &[key]].concat());
        match steps[..] {
            ["inputs", name, ref within @ .., "secret"] if leaf.text() != "false" => {
                let keys = keys_of_input(name, within).into_iter().map(str::to_owned);
                self.trace.key_chains.insert(keys.collect());
            }
            ["variables", _, "name"] if sibling("secret").is_some_and(|flag| flag != "false") => {
                self.secret_variables.insert(leaf.text().to_owned());
            }
            [.., "valuesFrom" | "substituteFrom", _, "name" | "namespace"] => {
                self.referenced_names.insert(leaf.text().to_owned());
            }
            [.., "valuesFrom", _, "valuesKey"] if sibling("targetPath").is_none() => {
                self.values_keys.insert(leaf.text().to_owned());
            }
            [.., "valuesFrom", _, "targetPath"]
                if self.trace.reaches(&keys_of_set_path(leaf.text())) =>
            {
                if let Some(file) = sibling("file") {
                    self.trace.secret_files.insert(file.to_owned());
                } else {
                    let key = sibling("valuesKey").unwrap_or("values.yaml");
                    self.trace.key_chains.insert(vec![key.to_owned()]);
                }
            }
            _ => {}
        }
    }
}

/// Returns whether the nested stack of this name comes from a chart, in either spelling.
fn is_chart<'l>(name: &'l str, leaf: &Leaf, index: &LeafIndex<'l>) -> bool {
    let path = ["stacks", name, "chart", "name"];
    index.text_near(leaf, &path[..3]).is_some() || index.text_near(leaf, &path).is_some()
}

/// Returns the keys under `values` that a place in an input's schema is about. It stops where any
/// key could follow.
fn keys_of_input<'a>(name: &'a str, mut within: &[&'a str]) -> Vec<&'a str> {
    let mut keys = vec![name];
    loop {
        within = match within {
            ["properties", key, rest @ ..] => {
                keys.push(key);
                rest
            }
            ["items", rest @ ..] => rest,
            _ => return keys,
        };
    }
}

fn fields_of<'a>(
    by_type: &'a BTreeMap<String, BTreeSet<FieldPath>>,
    type_name: &str,
) -> impl Iterator<Item = &'a FieldPath> + use<'a> {
    by_type.get(type_name).into_iter().flatten()
}

/// Returns whether one of the two paths leads into the other. Any list position matches any other.
fn overlaps(field: &FieldPath, steps: &[&str]) -> bool {
    field
        .0
        .iter()
        .zip(steps)
        .all(|(segment, step)| match segment {
            Segment::Key(key) => key == step,
            Segment::Index(_) | Segment::Keyed(..) => step.starts_with('['),
        })
}
