//! Files that the host has decrypted. The page has no key, so each one is written anew as plain
//! YAML that notes where its secrets are. Those then get stand-ins like any others.

use std::sync::Arc;

use caisson_model::values::Decryption;
use caisson_model::{SourceFile, Value};
use caisson_syntax::{Node, ScalarEdits, parse_as_written};
use serde_json::{Value as Json, json};

use crate::data_files::MOST_EMBEDDING;
use crate::inputs::StackInputs;
use crate::leaves::{Leaf, LeafIndex, Leaves};
use crate::redactor::Redactor;

/// Puts the plain documents in place of the ciphertext, and returns the paths of those files. They
/// hold real secrets until they are redacted.
pub(crate) fn write_decrypted_files(inputs: &mut StackInputs) -> Vec<String> {
    let mut paths = Vec::new();
    for (path, decryption) in std::mem::take(&mut inputs.decryptions) {
        let has_content =
            decryption.text.is_some() || decryption.documents.iter().any(Option::is_some);
        if has_content && let Some(text) = inputs.files.get_mut(&path) {
            *text = plain_file(text, &decryption);
            paths.push(path);
        }
    }
    paths
}

fn plain_file(encrypted_text: &str, decryption: &Decryption) -> String {
    let mut whole_text = decryption.text.as_ref().map(Value::to_revealed_json);
    if decryption.documents.is_empty() {
        return Node::from(json!({ Decryption::EXPORT_KEY: { "text": whole_text } })).to_string();
    }
    let file = Arc::new(SourceFile {
        name: String::new(),
        text: encrypted_text.trim_start_matches('\u{feff}').to_owned(),
    });
    let mut written = parse_as_written(&file).unwrap_or_default();
    written.retain(|document| !document.is_null());

    let mut texts = Vec::new();
    for (position, document) in decryption.documents.iter().enumerate() {
        let Some(document) = document else {
            texts.extend(written.get(position).map(Node::to_string));
            continue;
        };
        let mut notes = json!({ "secrets": paths_of_secrets(document) });
        if let Some(text) = whole_text.take() {
            notes["text"] = text;
        }
        let mut plain = document.to_revealed_json();
        plain[Decryption::EXPORT_KEY] = notes;
        texts.push(Node::from(plain).to_string());
    }
    texts.join("---\n")
}

/// The paths are spelt as keys, since redaction leaves keys alone.
fn paths_of_secrets(value: &Value) -> Json {
    let mut children = Vec::new();
    match value {
        Value::Map(map) => children.extend(map.iter().map(|(key, item)| (key.to_owned(), item))),
        Value::List(items) => {
            for (position, item) in items.iter().enumerate() {
                children.push((format!("[{position}]"), item));
            }
        }
        _ => return Json::Null,
    }
    children.retain(|(_, child)| child.has_secret());
    let steps = children.into_iter();
    Json::Object(
        steps
            .map(|(step, child)| (step, paths_of_secrets(child)))
            .collect(),
    )
}

impl Redactor<'_> {
    /// Returns whether the leaf was encrypted, and the stack can do without it.
    pub(crate) fn must_withhold_decrypted<'l>(
        &self,
        leaf: &'l Leaf,
        index: &LeafIndex<'l>,
    ) -> bool {
        let steps = leaf.steps();
        let in_notes = [&[Decryption::EXPORT_KEY, "secrets"], &steps[..]].concat();
        if index.text_near(leaf, &in_notes).is_none() {
            return false;
        }
        // By default SOPS also encrypts what a reference finds its object by. The stack file spells
        // those words out, so they give nothing away.
        let kind = index.text_near(leaf, &["kind"]);
        match steps[..] {
            // These make up the address of a generated object.
            ["apiVersion" | "kind"] | ["metadata", "name" | "namespace"]
                if self.rendered.names.contains(leaf.text()) =>
            {
                false
            }
            _ if !matches!(kind, Some("Secret" | "ConfigMap")) => true,
            ["kind"] => false,
            ["apiVersion"] => leaf.text() != "v1",
            ["metadata", "name" | "namespace"] => !self.referenced_names.contains(leaf.text()),
            _ => true,
        }
    }

    /// Withholds the secrets in a file that [`write_decrypted_files`] wrote.
    pub(crate) fn redact_decrypted(&mut self, path: &str, text: &str) -> String {
        let redacted = self.redact_data(text, MOST_EMBEDDING);
        let Some((leaves, redacted)) = redacted.and_then(|text| Some((Leaves::of(&text)?, text)))
        else {
            return self.trace.stand_ins.withhold(text);
        };
        // The text of a file such as `values.yaml.enc` is read for values, so it keeps its keys.
        let (name_before_encryption, _) = path.rsplit_once('.').unwrap_or_default();
        let mut edits = ScalarEdits::default();
        for leaf in &leaves.values {
            if leaf.steps() == [Decryption::EXPORT_KEY, "text"] {
                let stand_in = self.withhold_file(name_before_encryption, leaf.text());
                leaf.replace(stand_in, &mut edits);
            }
        }
        edits.apply(&redacted)
    }
}
