//! Where the secrets are in a kustomization, and in the patches of Secrets.

use std::collections::BTreeMap;

use caisson_syntax::ScalarEdits;

use crate::inputs::file_name;
use crate::leaves::{Leaf, LeafIndex, Leaves};
use crate::redactor::Redactor;

const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// What a kustomization reads a file as, if that makes the file secret.
#[derive(Clone, Copy)]
pub(crate) enum SecretSource {
    /// The whole file is one entry of a Secret.
    Entry,
    /// Each line is an entry, as `NAME=VALUE`.
    Assignments,
    Patch,
}

pub(crate) fn is_kustomization(path: &str) -> bool {
    KUSTOMIZATION_FILES.contains(&file_name(path))
}

/// Returns the files that go into Secrets, by their names. A path may be spelt in many ways, so a
/// file of the same name in another folder is withheld too.
pub(crate) fn secret_sources(files: &BTreeMap<String, String>) -> BTreeMap<String, SecretSource> {
    let mut sources = BTreeMap::new();
    for (_, text) in files.iter().filter(|(path, _)| is_kustomization(path)) {
        let leaves = Leaves::of(text).unwrap_or_default();
        let index = leaves.index();
        for leaf in &leaves.values {
            let source = match leaf.steps()[..] {
                ["secretGenerator", _, "files", _] => SecretSource::Entry,
                ["secretGenerator", _, "envs", _] | ["secretGenerator", _, "env"] => {
                    SecretSource::Assignments
                }
                ["patches" | "patchesJson6902", _, "path"] if targets_a_secret(leaf, 2, &index) => {
                    SecretSource::Patch
                }
                _ => continue,
            };
            // An entry may be written as `KEY=PATH`.
            let path = leaf.text().rsplit('=').next().unwrap_or_default();
            sources.insert(file_name(path).to_owned(), source);
        }
    }
    sources
}

/// Returns whether the patch that the first `depth` steps of the leaf lead to selects Secrets.
pub(crate) fn targets_a_secret<'l>(leaf: &'l Leaf, depth: usize, index: &LeafIndex<'l>) -> bool {
    let path = [&leaf.steps()[..depth], &["target", "kind"]].concat();
    index.text_near(leaf, &path) == Some("Secret")
}

/// Returns whether these steps lead to an entry in a patch of a Secret, of either kind.
pub(crate) fn is_patched_entry(steps: &[&str]) -> bool {
    matches!(steps, ["data" | "stringData", ..] | [_, "value", ..])
}

impl Redactor<'_> {
    pub(crate) fn redact_kustomization(&mut self, text: &str) -> Option<String> {
        let leaves = Leaves::of(text)?;
        let index = leaves.index();
        let mut edits = ScalarEdits::default();
        for leaf in &leaves.values {
            let redacted = match leaf.steps()[..] {
                ["secretGenerator", _, "literals", _] => self.withhold_assignment(leaf.text()),
                ["patches" | "patchesJson6902", _, "patch"] => {
                    self.redact_patch(leaf.text(), targets_a_secret(leaf, 2, &index))
                }
                ["patchesStrategicMerge", _] => self.redact_patch(leaf.text(), false),
                _ => continue,
            };
            leaf.replace(redacted, &mut edits);
        }
        Some(edits.apply(text))
    }

    pub(crate) fn withhold_source(&mut self, source: SecretSource, text: &str) -> String {
        match source {
            SecretSource::Entry => self.trace.stand_ins.withhold(text),
            SecretSource::Patch => self.redact_patch(text, true),
            SecretSource::Assignments => {
                let mut redacted = String::new();
                // A comment may be an entry that was set aside.
                for line in text.lines().filter(|line| !line.trim().starts_with('#')) {
                    redacted += &self.withhold_assignment(line);
                    redacted.push('\n');
                }
                redacted
            }
        }
    }

    /// Redacts a patch that is given as the text of a YAML document.
    pub(crate) fn redact_patch(&mut self, text: &str, is_of_secret: bool) -> String {
        let Some(leaves) = Leaves::of(text) else {
            return if is_of_secret {
                self.trace.redact_template(text)
            } else {
                text.to_owned()
            };
        };
        let index = leaves.index();
        let mut edits = ScalarEdits::default();
        for leaf in &leaves.values {
            let is_entry = is_of_secret || self.fields.diffed_texts.contains(leaf.text());
            if index.is_in_secret_object(leaf) || (is_entry && is_patched_entry(&leaf.steps())) {
                leaf.replace(self.trace.redact_template(leaf.text()), &mut edits);
            }
        }
        edits.apply(text)
    }

    fn withhold_assignment(&mut self, assignment: &str) -> String {
        match assignment.split_once('=') {
            Some((name, value)) => format!("{name}={}", self.trace.stand_ins.withhold(value)),
            None => self.trace.stand_ins.withhold(assignment),
        }
    }
}
