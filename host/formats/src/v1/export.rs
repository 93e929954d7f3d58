//! The JSON document that `caisson state export` writes.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// The `kind` of every export, whatever its format.
pub const KIND: &str = "caisson-state";

#[derive(Serialize, Deserialize)]
pub struct Document {
    pub kind: String,
    pub format: u32,
    /// The stack's name.
    pub name: String,
    pub environment: Option<String>,
    pub lineage: String,
    pub serial: u64,
    /// These are in the order of their keys.
    pub entries: Vec<Entry>,
}

/// One [entry](super::entry) of the state. It has either `value` or `sealed`.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The entry's name.
    pub key: String,
    /// The body, if it holds no secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Box<RawValue>>,
    /// The body, sealed and then written in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealed: Option<String>,
}
