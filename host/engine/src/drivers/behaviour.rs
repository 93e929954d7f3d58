//! What a type says of the system behind it, through keywords in its config schema.

use std::collections::BTreeMap;

use caisson_model::Value;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Behaviour {
    /// A create that is sent twice makes one object.
    #[serde(rename = "x-repeatable-create")]
    pub has_repeatable_create: bool,
    /// Its `diff` can try out a new object, and does so under probe rights.
    #[serde(rename = "x-rehearses-replace")]
    pub rehearses_replace: bool,
    /// Nothing if the type does not say.
    #[serde(rename = "x-read-lag-ms")]
    pub(super) read_lag_ms: Option<u64>,
    /// An object's data is a JSON list of the ids of the parents that were made for it.
    #[serde(rename = "x-data-lists-parents")]
    pub data_lists_parents: bool,
    /// The first of these fields that is set holds the URL path within which an id is unique.
    #[serde(rename = "x-id-scope-path")]
    scope_path_fields: Vec<String>,
    #[serde(rename = "properties", deserialize_with = "scope_fields")]
    scope_fields: Vec<String>,
}

impl Behaviour {
    /// Keywords that cannot be read leave the defaults, which assume the least of a server.
    pub(super) fn of(config_schema: &str) -> Self {
        use caisson_model::contract::{IdScope, ResourceType};
        let mut keywords: Self = serde_json::from_str(config_schema).unwrap_or_default();
        let config_schema = config_schema.to_owned();
        let fields = ResourceType::from(caisson_model::driver::ResourceType {
            config_schema,
            ..Default::default()
        });
        keywords.has_repeatable_create |= fields.repeatable_create;
        keywords.rehearses_replace |= fields.rehearses_replace;
        keywords.data_lists_parents |= fields.data_lists_parents;
        keywords.read_lag_ms = keywords.read_lag_ms.or(fields.read_lag_ms);
        match fields.id_scope {
            IdScope::Fields(names) => keywords.scope_fields = names,
            IdScope::UrlPath(names) => keywords.scope_path_fields = names,
            _ => {}
        }
        keywords
    }

    /// Whether an id and its scope are enough to tell that two records are of one object.
    pub(crate) fn has_scope(&self) -> bool {
        !(self.scope_fields.is_empty() && self.scope_path_fields.is_empty())
    }

    /// The scope within which the id of an object with this config is unique. It may hold secrets.
    pub(crate) fn scope_of(&self, config: &Value) -> String {
        let mut scope = String::new();
        for field in &self.scope_fields {
            scope += &config
                .field(field)
                .unwrap_or(&Value::Null)
                .to_revealed_json()
                .to_string();
            scope.push(',');
        }
        if let Some(path) = self
            .scope_path_fields
            .iter()
            .find_map(|field| config.field(field)?.as_str())
        {
            // `/things`, `/things/` and `/things/{id}` all put an object in the same place.
            let (path, query) = path.split_once('?').unwrap_or((path, ""));
            let path = path.trim_end_matches('/');
            scope += &format!("{}?{query}", path.strip_suffix("/{id}").unwrap_or(path));
        }
        scope
    }
}

fn scope_fields<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let properties = BTreeMap::<String, serde_json::Value>::deserialize(input)?;
    Ok(properties
        .into_iter()
        .filter(|(_, schema)| schema["x-id-scope"] == true)
        .map(|(name, _)| name)
        .collect())
}
