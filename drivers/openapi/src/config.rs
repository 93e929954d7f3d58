//! The driver's own config.

use std::collections::BTreeMap;

use caisson_sdk::marks::catalog_only;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Config {
    /// Where the API is, such as `https://git.example.com/api/v1`. The document's hosts never
    /// count.
    #[schemars(regex(pattern = r"^https?://[^?#@]+$"))]
    pub base_url: String,
    /// The text of a Swagger 2.0 or OpenAPI 3 document, in JSON or YAML, or its URL under the
    /// grant.
    #[schemars(required, transform = catalog_only)]
    pub document: Option<String>,
    /// Corrections to what is inferred: `gitea`, `github`, `powerdns`, `vault`, or a map of your
    /// own.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[schemars(schema_with = "name_or_map", transform = catalog_only)]
    pub overlay: Value,
    /// Sent with every request. Put anything secret under `credentials`, where the driver never
    /// sees it.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

/// The driver checks the map itself, since it can say more of a mistake than a schema could.
fn name_or_map(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": ["string", "object", "null"], "additionalProperties": true })
}
