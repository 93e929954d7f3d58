//! What is said of one type before the rest is inferred. Discovery writes outlines, and each entry
//! under an overlay's `types` is one.

use std::collections::{BTreeMap, BTreeSet};

use caisson_json_api::recipe::{
    Encoding, FieldPath, OnChange, Paging, Polling, ReplyPattern, Spelling, Template, WriteStyle,
};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::definition::Shorthands;

/// Whatever is `None` is left to inference. `Some(None)` is written as `false`, and says that there
/// is no such call.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Outline {
    pub summary: Option<String>,
    /// This is shown among the type's details.
    pub note: Option<String>,
    #[serde(deserialize_with = "present")]
    pub create: Option<Option<CallOutline>>,
    /// With no read, an object is read from `list` if there is one.
    #[serde(deserialize_with = "present")]
    pub read: Option<Option<CallOutline>>,
    pub further_reads: Vec<CallOutline>,
    /// This is written as one call, a list of calls, or `false`.
    pub update: Option<Vec<CallOutline>>,
    #[serde(deserialize_with = "present")]
    pub delete: Option<Option<CallOutline>>,
    #[serde(deserialize_with = "present")]
    pub list: Option<Option<CallOutline>>,
    #[serde(deserialize_with = "present")]
    pub paging: Option<Option<Paging>>,
    /// This is a field of the object, such as `number`, or a template over its settings, such as
    /// `{name}/{type}`.
    pub id: Option<String>,
    pub key: Option<Vec<FieldPath>>,
    pub token_field: Option<FieldPath>,
    pub singleton: Option<bool>,
    pub stateful: Option<bool>,
    pub repeatable_create: Option<bool>,
    pub serial_group: Option<String>,
    pub read_lag_seconds: Option<u64>,
    pub etag: Option<bool>,
    pub absent: Vec<ReplyPattern>,
    pub gone_when: BTreeMap<FieldPath, Value>,
    pub polling: Option<Polling>,
    /// This corrects or adds settings, parameters among them. `false` takes one out.
    pub fields: BTreeMap<FieldPath, Option<FieldOutline>>,
    /// This corrects or adds outputs. `false` takes one out.
    pub outputs: BTreeMap<String, Option<OutputOutline>>,
    /// The document need not have the requests, since `fields` describes the settings. Every other
    /// type's requests have been found in the document before inference sees them.
    pub own_schemas: bool,
    /// These entries of `fields` were not written with this type and this document in mind. So each
    /// counts only if the type has that setting anyway.
    #[serde(skip)]
    pub fields_if_present: BTreeSet<FieldPath>,
    /// This is the same for `outputs`.
    #[serde(skip)]
    pub outputs_if_present: BTreeSet<String>,
    /// The stack's own overlay names these under `outputs`.
    #[serde(skip)]
    pub own_outputs: BTreeSet<String>,
    /// These sentences say how discovery and the overlay came to the above.
    #[serde(skip)]
    pub reasons: Vec<String>,
}

/// A call is written as a map, or as its `request` alone. The other keys are those of
/// [`Call`](caisson_json_api::recipe::Call).
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct CallOutline {
    /// This is a method and a path, as in `GET /repos/{owner}/{name}`. It finds its operation in
    /// the document whatever the placeholders are called, so it also names the parameters.
    pub request: Template,
    /// The schemas come from this operation, if the document has the call under another path.
    pub like: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub encoding: Option<Encoding>,
    pub content_type: Option<String>,
    pub fields: Option<Vec<String>>,
    pub query: Option<Vec<String>>,
    pub send_as: BTreeMap<String, FieldPath>,
    pub with: Map<String, Value>,
    pub wrap: Option<FieldPath>,
    pub reply: Option<FieldPath>,
    pub style: Option<WriteStyle>,
    pub edits_list: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct FieldOutline {
    /// These JSON Schema keywords are laid over the document's, such as `type` or `default`.
    pub schema: Option<Map<String, Value>>,
    pub required: Option<bool>,
    pub read_from: Option<FieldPath>,
    pub write_only: Option<bool>,
    pub secret: Option<bool>,
    pub unordered: Option<bool>,
    pub exact: Option<bool>,
    pub spelling: Option<Spelling>,
    pub synonyms: BTreeMap<String, String>,
    pub stands_for: Shorthands,
    pub on_change: Option<OnChange>,
    #[serde(deserialize_with = "present")]
    pub removed_as: Option<Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct OutputOutline {
    pub from: Option<FieldPath>,
    pub schema: Option<Map<String, Value>>,
    pub secret: Option<bool>,
    pub shown_once: Option<bool>,
    pub stable: Option<bool>,
}

/// Tells a null from a key that is left out.
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}
