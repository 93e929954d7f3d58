//! What the host makes of a file that is encrypted with SOPS.
//!
//! The file's own text stays ciphertext, so that places and excerpts are right and show nothing.
//! Its plain documents reach the values component in a [companion](Decryption::companion).

use crate::diagnostic::SourceFile;
use crate::value::{Map, Value};

#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Decryption {
    /// There is one for each document of the file that is not empty, in order. What was encrypted
    /// is marked secret. `None` means that the document is to be read as it is written.
    ///
    /// A file that SOPS encrypted as one piece of text has no documents.
    pub documents: Vec<Option<Value>>,
    /// The whole file as one secret string, if all of it was decrypted.
    pub text: Option<Value>,
    /// Why some or all of the file is still encrypted.
    pub obstacle: Option<Obstacle>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Obstacle {
    pub kind: ObstacleKind,
    /// This names the file, and holds nothing that was decrypted.
    pub reason: String,
    pub advice: String,
}

/// The kinds are in order of how much they matter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ObstacleKind {
    /// The user has no age key, as in a job that only validates.
    NoKey,
    /// No age key would help, as when the file is for a KMS, or a policy forbids decrypting.
    Unavailable,
    /// The user has age keys, and the file is for others.
    WrongKey,
    /// The encrypted documents are sound, but a plain one was added at this byte of the text.
    PlainDocument { offset: u32 },
    /// The file is not as SOPS wrote it, which shows at this byte of its text.
    Altered { offset: u32 },
}

impl Obstacle {
    pub fn new(kind: ObstacleKind, reason: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            kind,
            reason: reason.into(),
            advice: advice.into(),
        }
    }
}

impl Decryption {
    /// Every value that SOPS has encrypted starts like this.
    pub const CIPHERTEXT_START: &str = "ENC[AES256_GCM,";
    /// A companion's name is this, followed by the name of its file. No real file's name has a NUL.
    pub const COMPANION_PREFIX: &str = "\0sops:";
    /// In the simulator's export, a document that was decrypted has stand-ins for its secrets, and
    /// this key. Its `secrets` repeats the path of each one, with list positions spelt as `[0]`,
    /// and its `text` stands in for the whole file.
    pub const EXPORT_KEY: &str = "$decrypted";

    /// Makes the result for a file of which nothing was decrypted.
    pub fn prevented_by(obstacle: Obstacle) -> Self {
        Self {
            obstacle: Some(obstacle),
            ..Self::default()
        }
    }

    /// Returns the pseudo-file that carries this to the values component, among a scope's `sources`
    /// or a rendering's `provided`. It holds plain text, so no diagnostic may point into it.
    /// `wit/values/evaluator.wit` gives its form.
    pub fn companion(&self, file_name: &str) -> SourceFile {
        let mut fields = Map::new();
        let documents = self.documents.iter().cloned();
        let documents = documents.map(Option::unwrap_or_default).collect();
        fields.insert("documents", Value::List(documents));
        fields.insert("text", self.text.clone().unwrap_or_default());
        if let Some(obstacle) = &self.obstacle {
            fields.insert("reason", obstacle.reason.as_str().into());
            fields.insert("advice", obstacle.advice.as_str().into());
            match obstacle.kind {
                ObstacleKind::WrongKey => fields.insert("wrongKey", Value::Bool(true)),
                ObstacleKind::Altered { offset } | ObstacleKind::PlainDocument { offset } => {
                    fields.insert("alteredAt", Value::Number(offset.into()));
                }
                ObstacleKind::NoKey | ObstacleKind::Unavailable => {}
            }
        }
        SourceFile {
            name: format!("{}{file_name}", Self::COMPANION_PREFIX),
            text: serde_json::to_string(&Value::Map(fields)).expect("every value has a JSON form"),
        }
    }
}
