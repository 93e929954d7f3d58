//! How a [`Value`] crosses into and out of a component.

use crate::path::FieldPath;
use crate::stored::{self, Form, InForm};
use crate::value::Value;

/// JSON text with its marks beside it. An unknown leaf is `null` in the text.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Document {
    pub json: String,
    pub unknown: Vec<FieldPath>,
    pub secret: Vec<FieldPath>,
}

impl From<&Value> for Document {
    fn from(value: &Value) -> Self {
        let json = serde_json::to_string(&InForm(Form::Plain, value))
            .expect("a value has only string keys");
        Self {
            json,
            unknown: value.unknown_paths(),
            secret: value.secret_paths(),
        }
    }
}

impl TryFrom<&Document> for Value {
    type Error = serde_json::Error;

    /// A mark on a path that the text lacks is dropped.
    fn try_from(document: &Document) -> serde_json::Result<Self> {
        let mut value = stored::from_plain(&document.json)?;
        for path in &document.unknown {
            if let Some(leaf) = value.get_mut(&path.0) {
                *leaf = Value::Unknown;
            }
        }
        for path in &document.secret {
            value.mark_secret_at(&path.0);
        }
        Ok(value)
    }
}

impl Value {
    /// Reads unmarked JSON text, up to the nesting limit.
    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        stored::from_plain(json)
    }
}
