//! What the host has made of each file that is encrypted with SOPS.
//!
//! The host does all the decrypting, and hands over whole documents. Nothing is looked up by its
//! ciphertext, so ciphertext that is pasted somewhere else stays what it is.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_model::values::{Obstacle, ObstacleKind};

use crate::data::{Failure, Outcome, Text, Value, json};
use crate::types::SourceFile;
use crate::yaml::Source;

/// The default stands for a file that is not encrypted.
#[derive(Default)]
pub struct Decryption {
    /// There is one for each document that is not empty. Null means that it is read as written.
    documents: Vec<Value>,
    /// The whole file as plain text.
    pub text: Option<Text>,
    pub obstacle: Option<Rc<Obstacle>>,
}

/// The decryptions of one scope or one rendering, by the names of their files.
pub struct Decryptions(BTreeMap<String, Rc<Decryption>>);

impl Decryptions {
    /// Takes the companions out from among the real files.
    pub fn take_from(files: &mut Vec<SourceFile>) -> Self {
        const PREFIX: &str = caisson_model::values::Decryption::COMPANION_PREFIX;
        let mut by_name = BTreeMap::new();
        files.retain(|file| {
            let Some(name) = file.name.strip_prefix(PREFIX) else {
                return true;
            };
            let fields = json::read_marked(&file.text).unwrap_or_default();
            by_name.insert(name.to_owned(), Rc::new(Decryption::new(&fields)));
            false
        });
        Self(by_name)
    }

    pub fn of(&self, source: &Source) -> Rc<Decryption> {
        self.0.get(&source.name).cloned().unwrap_or_default()
    }
}

impl Decryption {
    fn new(fields: &Value) -> Self {
        let text = |key| fields.at(&[key])?.to_text().ok();
        let documents = fields.at(&["documents"]).and_then(Value::as_list);
        let kind = match text("alteredAt").and_then(|digits| digits.parse().ok()) {
            Some(offset) => ObstacleKind::Altered { offset },
            None if fields.at(&["wrongKey"]).is_some() => ObstacleKind::WrongKey,
            None => ObstacleKind::Unavailable,
        };
        let advice = text("advice").unwrap_or_default();
        let obstacle = text("reason").map(|reason| Obstacle::new(kind, &*reason, &*advice));
        Self {
            documents: documents.map_or(Vec::new(), |list| list.items.clone()),
            text: text("text"),
            obstacle: obstacle.map(Rc::new),
        }
    }

    pub fn has_documents(&self) -> bool {
        !self.documents.is_empty()
    }

    /// Returns the documents if the host has given every one, so that the text need not be read.
    pub fn all_documents(&self) -> Option<&[Value]> {
        if self.documents.is_empty() || self.documents.iter().any(Value::is_null) {
            return None;
        }
        Some(&self.documents)
    }

    /// Returns what a document stands for. `position` does not count empty documents.
    pub fn document(&self, position: usize, written: &Value) -> Value {
        match self.documents.get(position) {
            Some(decrypted) if !decrypted.is_null() => decrypted.clone(),
            _ => written.clone(),
        }
    }

    pub fn refuse_if_altered(&self, source: &Source) -> Outcome<()> {
        let Some(obstacle) = &self.obstacle else {
            return Ok(());
        };
        let ObstacleKind::Altered { offset } = obstacle.kind else {
            return Ok(());
        };
        let offset = source.text.floor_char_boundary(offset as usize);
        // The alteration may be a secret that was typed in, so no excerpt is shown.
        Err(Failure::fatal(&obstacle.reason)
            .help(&obstacle.advice)
            .moved_to(source.place_of_bytes(offset..offset, true)))
    }
}
