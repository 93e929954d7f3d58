//! Where the secrets are in values files and manifests.

use caisson_model::values::Decryption;
use caisson_syntax::ScalarEdits;
use serde_json::Value as Json;

use crate::leaves::{Leaf, LeafIndex, Leaves};
use crate::redactor::Redactor;
use crate::stand_ins::{from_base64, to_base64};

/// A file may hold a ConfigMap, one of whose entries is a manifest with entries of its own.
pub(crate) const MOST_EMBEDDING: usize = 2;
const DOCUMENT_ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];

impl Redactor<'_> {
    /// Withholds the secrets in a file of values or manifests, and in the documents that its
    /// ConfigMaps hold, up to `embedding` levels deep. Returns `None` if the text is not YAML.
    pub(crate) fn redact_data(&mut self, text: &str, embedding: usize) -> Option<String> {
        let leaves = Leaves::of(text)?;
        let index = leaves.index();
        let mut edits = ScalarEdits::default();
        for leaf in &leaves.values {
            if leaf
                .path
                .first()
                .is_some_and(|key| key == Decryption::EXPORT_KEY)
            {
                continue;
            }
            let is_manifest = is_in_manifest(leaf, &index);
            let is_entry = is_manifest
                && matches!(
                    leaf.steps()[..],
                    [.., "data" | "binaryData" | "stringData", _]
                );
            // Of a manifest, only the entries of a ConfigMap or a Secret can become values.
            let can_become_value = is_entry || !is_manifest;
            let is_secret = index.is_in_secret_object(leaf)
                || self.must_withhold_decrypted(leaf, &index)
                || self.fields.diffed_texts.contains(leaf.text())
                || (can_become_value && self.feeds_a_secret(leaf));
            if is_entry && is_secret {
                let key = leaf.path.last().map_or("", String::as_str);
                edit_entry(leaf, &mut edits, |content| {
                    Some(self.withhold_file(key, content))
                });
            } else if is_entry && embedding > 0 {
                edit_entry(leaf, &mut edits, |content| {
                    self.redact_data(content, embedding - 1)
                });
            } else if is_secret {
                leaf.replace(self.withhold_scalar(leaf), &mut edits);
            }
        }
        Some(edits.apply(text))
    }

    /// Withholds the whole of a file, or of an entry with this name. A document keeps its keys, so
    /// that references to them still resolve.
    pub(crate) fn withhold_file(&mut self, name: &str, text: &str) -> String {
        let is_document = DOCUMENT_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || self.values_keys.contains(name);
        if is_document
            && let Some(leaves) = Leaves::of(text)
            && !leaves.keys.is_empty()
        {
            // The document is built anew, since its comments are part of the secret too.
            let mut document = Json::Null;
            for leaf in &leaves.values {
                let mut slot = &mut document;
                for step in &leaf.path {
                    slot = child_slot(slot, step);
                }
                *slot = self.withhold_scalar(leaf);
            }
            return document.to_string();
        }
        self.withhold_text(text)
    }
}

fn is_in_manifest(leaf: &Leaf, index: &LeafIndex) -> bool {
    index.text_near(leaf, &["kind"]).is_some() && index.text_near(leaf, &["apiVersion"]).is_some()
}

/// Changes the content of an entry of a ConfigMap or a Secret, which may be written in base64.
fn edit_entry(leaf: &Leaf, edits: &mut ScalarEdits, change: impl FnOnce(&str) -> Option<String>) {
    let is_plain = leaf.steps().contains(&"stringData");
    let decoded = if is_plain {
        None
    } else {
        from_base64(leaf.text())
    };
    let content = decoded.as_deref().unwrap_or(leaf.text());
    match change(content) {
        Some(changed) if changed == content => {}
        Some(changed) if decoded.is_some() => leaf.replace(to_base64(&changed), edits),
        Some(changed) => leaf.replace(changed, edits),
        None => {}
    }
}

/// Returns the child that one step of a leaf's path leads to, and makes it if it is missing.
fn child_slot<'a>(parent: &'a mut Json, step: &str) -> &'a mut Json {
    let inside_brackets = step
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let Some(position) = inside_brackets.and_then(|digits| digits.parse::<usize>().ok()) else {
        if !parent.is_object() {
            *parent = Json::Object(serde_json::Map::new());
        }
        return &mut parent[step];
    };
    let mut items = match parent.take() {
        Json::Array(items) => items,
        _ => Vec::new(),
    };
    // An empty list or map has no leaf, so the items after it move up.
    let position = position.min(items.len());
    if position == items.len() {
        items.push(Json::Null);
    }
    *parent = Json::Array(items);
    &mut parent[position]
}
