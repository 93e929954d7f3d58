//! From an encrypted file to its plain documents, or to the reason why there are none.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_model::values::{Decryption, Obstacle, ObstacleKind};
use caisson_model::{SourceFile, Value};
use caisson_syntax::Node;
use serde_json::json;

use crate::documents::Decrypted;
use crate::file::{Document, EncryptedFile, Form};
use crate::keys::Keys;
use crate::obstacles::{Alteration, Fault};
use crate::records::{RECORDS_KEY, Records};
use crate::{data_key, documents};

/// Decrypts files with the user's age keys, which it reads when it meets the first such file.
pub struct Decrypter {
    keys: OnceCell<Keys>,
    prohibition: Option<Prohibition>,
}

struct Prohibition {
    reason: String,
    advice: String,
}

/// The documents that SOPS encrypted in one run, which have equal records. A file has several sets
/// if encrypted files were joined, as kustomize joins them.
struct DocumentSet<'a> {
    records: &'a Records,
    positions: Vec<usize>,
}

impl Decrypter {
    pub fn from_environment() -> Self {
        Self {
            keys: OnceCell::new(),
            prohibition: None,
        }
    }

    /// Makes one that looks for no key, and gives this reason for every encrypted file.
    pub fn forbidden(reason: String, advice: String) -> Self {
        Self {
            keys: OnceCell::new(),
            prohibition: Some(Prohibition { reason, advice }),
        }
    }

    #[cfg(test)]
    pub(crate) fn with_keys(keys: Keys) -> Self {
        Self {
            keys: keys.into(),
            prohibition: None,
        }
    }

    /// Returns `None` if the file is not encrypted with SOPS.
    pub fn decrypt(&self, file: &Arc<SourceFile>) -> Option<Decryption> {
        let encrypted = EncryptedFile::read(file)?;
        let sets = document_sets(&encrypted.documents);
        if sets.is_empty() {
            return None;
        }
        let mut decryption = match &self.prohibition {
            None => self.decrypt_sets(&encrypted, &sets, &file.name),
            Some(Prohibition { reason, advice }) => Decryption::prevented_by(Obstacle::new(
                ObstacleKind::Unavailable,
                format!("`{}` is not decrypted, because {reason}", file.name),
                advice,
            )),
        };
        let plain_documents: Vec<_> = decryption.documents.iter().flatten().collect();
        if decryption.obstacle.is_none() && plain_documents.len() == encrypted.documents.len() {
            let mut text = Value::String(encrypted.form.write(&plain_documents));
            text.mark_secret();
            decryption.text = Some(text);
        }
        match encrypted.form {
            Form::Text => decryption.documents.clear(),
            // The values component cannot read this form, even to put placeholders in.
            Form::Dotenv if plain_documents.is_empty() => {
                decryption.documents = vec![Some(still_encrypted(&encrypted.documents[0].values))];
            }
            _ => {}
        }
        Some(decryption)
    }

    fn decrypt_sets(&self, file: &EncryptedFile, sets: &[DocumentSet], name: &str) -> Decryption {
        let keys = self.keys.get_or_init(Keys::from_environment);
        let mut decryption = Decryption::default();
        decryption.documents = vec![None; file.documents.len()];
        let mut faults = Vec::new();
        for set in sets {
            match decrypt_set(file, set, keys) {
                Ok(decrypted) => {
                    for (position, document) in set.positions.iter().zip(decrypted.documents) {
                        decryption.documents[*position] = Some(document);
                    }
                    faults.extend(decrypted.unusable_value.map(Fault::UnusableValue));
                }
                Err(fault) => faults.push(fault),
            }
        }
        // A plain document that was added could override the values before it.
        if faults.is_empty()
            && let Some(extra) = file.documents.iter().find(|each| each.records.is_none())
        {
            let offset = extra.values.range.start;
            faults.push(Fault::Altered(Alteration::ExtraDocument, offset));
        }
        let obstacles = faults
            .into_iter()
            .map(|fault| fault.into_obstacle(name, keys));
        decryption.obstacle = obstacles.max_by_key(|obstacle| obstacle.kind);
        decryption
    }
}

fn decrypt_set(file: &EncryptedFile, set: &DocumentSet, keys: &Keys) -> Result<Decrypted, Fault> {
    let cipher = data_key::recover(set.records, keys)?;
    let decrypt = |nodes: &[&Node]| documents::decrypt(nodes, file.form, set.records, &cipher);
    let mut nodes = Vec::new();
    for position in &set.positions {
        nodes.push(&file.documents[*position].values);
    }
    match (decrypt(&nodes), &file.values_with_crs) {
        (Err(fault), Some(with_crs)) => decrypt(&[with_crs]).or(Err(fault)),
        (outcome, _) => outcome,
    }
}

fn document_sets(documents: &[Document]) -> Vec<DocumentSet<'_>> {
    let mut sets_by_mac = BTreeMap::new();
    for (position, Document { records, .. }) in documents.iter().enumerate() {
        let Some(records) = records else { continue };
        let set = sets_by_mac
            .entry(records.text("mac"))
            .or_insert(DocumentSet {
                records,
                positions: Vec::new(),
            });
        set.positions.push(position);
    }
    // A `SopsSecret` is meant to reach a cluster encrypted, where an operator decrypts it.
    let is_for_operator = |position: &usize| {
        let kind = documents[*position].values.get("kind");
        kind.and_then(Node::text) == Some("SopsSecret")
    };
    let mut sets: Vec<_> = sets_by_mac.into_values().collect();
    sets.retain(|set| !set.positions.iter().any(is_for_operator));
    sets
}

/// Returns a dotenv document as it would be written in YAML, with just enough of its records.
fn still_encrypted(values: &Node) -> Value {
    let mut document = json!({ RECORDS_KEY: { "mac": "" } });
    for entry in values.entries().unwrap_or_default() {
        document[entry.name()] = entry.value.text().map(str::trim_end).into();
    }
    document.into()
}
