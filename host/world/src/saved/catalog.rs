//! The saved form of one shipped catalog entry.

use caisson_model::contract::{CatalogEntry, Derivation, IdScope, ResourceType};
use caisson_model::{Address, FieldPath};
use serde::{Deserialize, Serialize};

use crate::catalog::{CatalogKey, ShippedCatalog};

#[derive(Serialize, Deserialize)]
pub(super) struct SavedCatalogEntry {
    driver: Address,
    location: String,
    #[serde(rename = "type")]
    resource_type: SavedType,
    definition: String,
    is_fixed: bool,
}

/// [`ResourceType`] explains the fields.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SavedType {
    name: String,
    summary: String,
    details: String,
    config_schema: String,
    outputs_schema: String,
    schema_version: u32,
    secret_config: Vec<FieldPath>,
    secret_outputs: Vec<FieldPath>,
    write_only: Vec<FieldPath>,
    derived: Vec<SavedDerivation>,
    stateful: bool,
    upsert: bool,
    listable: bool,
    repeatable_create: bool,
    token_lifetime_ms: Option<u64>,
    read_lag_ms: Option<u64>,
    id_scope: Option<SavedIdScope>,
    rehearses_replace: bool,
    data_lists_parents: bool,
    unchecked: String,
}

#[derive(Serialize, Deserialize)]
struct SavedDerivation {
    output: FieldPath,
    inputs: Vec<FieldPath>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedIdScope {
    Fields(Vec<String>),
    UrlPath(Vec<String>),
}

impl SavedCatalogEntry {
    pub(super) fn new(key: &CatalogKey, entry: &CatalogEntry) -> Self {
        Self {
            driver: key.driver.clone(),
            location: key.location.clone(),
            resource_type: entry.resource_type.clone().into(),
            definition: entry.definition.clone(),
            is_fixed: entry.is_fixed,
        }
    }

    pub(super) fn add_to(self, catalog: &mut ShippedCatalog) {
        let mut entry = CatalogEntry::default();
        entry.resource_type = self.resource_type.into();
        entry.definition = self.definition;
        entry.is_fixed = self.is_fixed;
        catalog.insert(self.driver, self.location, entry);
    }
}

impl From<ResourceType> for SavedType {
    fn from(described: ResourceType) -> Self {
        let mut derived = Vec::new();
        for Derivation { output, inputs } in described.derived {
            derived.push(SavedDerivation { output, inputs });
        }
        let id_scope = match described.id_scope {
            IdScope::Fields(fields) => Some(SavedIdScope::Fields(fields)),
            IdScope::UrlPath(fields) => Some(SavedIdScope::UrlPath(fields)),
            _ => None,
        };
        Self {
            name: described.name,
            summary: described.summary,
            details: described.details,
            config_schema: described.config_schema,
            outputs_schema: described.outputs_schema,
            schema_version: described.schema_version,
            secret_config: described.secret_config,
            secret_outputs: described.secret_outputs,
            write_only: described.write_only,
            derived,
            stateful: described.stateful,
            upsert: described.upsert,
            listable: described.listable,
            repeatable_create: described.repeatable_create,
            token_lifetime_ms: described.token_lifetime_ms,
            read_lag_ms: described.read_lag_ms,
            id_scope,
            rehearses_replace: described.rehearses_replace,
            data_lists_parents: described.data_lists_parents,
            unchecked: described.unchecked,
        }
    }
}

impl From<SavedType> for ResourceType {
    fn from(saved: SavedType) -> Self {
        let mut described = Self::default();
        described.name = saved.name;
        described.summary = saved.summary;
        described.details = saved.details;
        described.config_schema = saved.config_schema;
        described.outputs_schema = saved.outputs_schema;
        described.schema_version = saved.schema_version;
        described.secret_config = saved.secret_config;
        described.secret_outputs = saved.secret_outputs;
        described.write_only = saved.write_only;
        for SavedDerivation { output, inputs } in saved.derived {
            described.derived.push(Derivation { output, inputs });
        }
        described.stateful = saved.stateful;
        described.upsert = saved.upsert;
        described.listable = saved.listable;
        described.repeatable_create = saved.repeatable_create;
        described.token_lifetime_ms = saved.token_lifetime_ms;
        described.read_lag_ms = saved.read_lag_ms;
        described.id_scope = match saved.id_scope {
            Some(SavedIdScope::Fields(fields)) => IdScope::Fields(fields),
            Some(SavedIdScope::UrlPath(fields)) => IdScope::UrlPath(fields),
            None => IdScope::Unstated,
        };
        described.rehearses_replace = saved.rehearses_replace;
        described.data_lists_parents = saved.data_lists_parents;
        described.unchecked = saved.unchecked;
        described
    }
}
