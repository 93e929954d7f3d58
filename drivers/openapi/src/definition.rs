//! One finished type, as the host caches it and hands it to each instance.

use std::collections::BTreeMap;

use caisson_json_api::recipe::{FieldPath, Recipe};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub name: String,
    pub summary: String,
    /// This says what was inferred and why, for `caisson types TYPE`.
    pub details: String,
    pub recipe: Recipe,
    /// Both schemas have the SDK's marks.
    pub config_schema: Value,
    pub outputs_schema: Value,
    pub outputs: BTreeMap<String, Output>,
    /// The stack's own overlay says that the reply to a create has these outputs.
    pub promised_outputs: Vec<String>,
    /// These settings take words that each stand for several settings.
    pub shorthands: BTreeMap<String, Shorthands>,
    pub is_stateful: bool,
    /// The server refuses a second object with the same key, or writes over the first.
    pub is_create_repeatable: bool,
    /// Changes to the objects of all types in this group run one at a time. It may be empty.
    pub serial_group: String,
    pub read_lag_seconds: Option<u64>,
    /// This tells whether a document that came from a URL has changed since.
    #[serde(rename = "x-revision")]
    pub source: Option<SourceVersion>,
    pub base: crate::base_url::DocumentBase,
}

/// The settings that each word stands for.
pub(crate) type Shorthands = BTreeMap<String, Map<String, Value>>;

/// Where an output comes from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Output {
    pub from: FieldPath,
    /// The reply to a write has it, and it is kept for as long as reads leave it out or empty.
    pub is_shown_once: bool,
    /// A setting has this name too. An output hides the config field of its name from references,
    /// so this one is reported only while the config leaves the setting out.
    pub is_setting: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SourceVersion {
    pub sha256: String,
    pub etag: Option<String>,
}
