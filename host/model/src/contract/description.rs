//! What a driver says about itself and its resource types.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::path::FieldPath;
use crate::value::Value;

/// A driver's code, loaded and described.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoadedDriver {
    /// The SHA-256 of the component, in lower-case hex.
    pub digest: String,
    /// The driver ships inside the binary, so its digest changes with each release.
    pub built_in: bool,
    pub description: Description,
    pub abilities: Abilities,
}

/// The optional interfaces that a driver exports.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Abilities {
    pub replace: bool,
    pub finalize: bool,
    pub change_sets: bool,
    pub retention: bool,
    pub catalog: bool,
    pub list: bool,
    pub batch: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    pub name: String,
    pub version: String,
    pub summary: String,
    pub config_schema: String,
    pub secret_config: Vec<FieldPath>,
    /// The types that are known without a config. A catalog may have more.
    pub types: Vec<ResourceType>,
    pub grants: Vec<WantedGrant>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ResourceType {
    pub name: String,
    pub summary: String,
    /// More about the type for `caisson types TYPE`, as plain text.
    pub details: String,
    pub config_schema: String,
    pub outputs_schema: String,
    pub schema_version: u32,
    pub secret_config: Vec<FieldPath>,
    pub secret_outputs: Vec<FieldPath>,
    pub write_only: Vec<FieldPath>,
    pub derived: Vec<Derivation>,
    /// Deleting an object loses data.
    pub stateful: bool,
    /// An existing object can be found by its config and taken over.
    pub upsert: bool,
    /// The driver's `lister` can list the objects of this type.
    pub listable: bool,
    /// A create that is sent twice makes one object.
    pub repeatable_create: bool,
    /// For this long, the server answers a create whose token it has seen as it did the first time.
    pub token_lifetime_ms: Option<u64>,
    /// Reads may lag behind writes for this long, if the driver knows.
    pub read_lag_ms: Option<u64>,
    pub id_scope: IdScope,
    /// Under probe rights, `diff` asks the server whether it would accept the new object.
    pub rehearses_replace: bool,
    /// An object's data is a JSON list of the ids of the parents that were made for it.
    pub data_lists_parents: bool,
    /// One sentence on what a read of the type does not look at, or nothing.
    pub unchecked: String,
}

/// The part of a target within which the ids of a type are unique.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IdScope {
    /// The driver does not say, so two objects of the type might share an id.
    #[default]
    Unstated,
    /// An id is unique among the objects that have the same values in these config fields.
    Fields(Vec<String>),
    /// An id is unique within the URL path in the first of these config fields that is set.
    UrlPath(Vec<String>),
}

/// An output that reveals something of config fields, and so is secret whenever one of them is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    pub output: FieldPath,
    pub inputs: Vec<FieldPath>,
}

/// A grant that a driver suggests. Only the user can give it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WantedGrant {
    pub kind: String,
    pub entry: String,
    pub reason: String,
}

/// One type from a driver's catalog.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CatalogEntry {
    pub resource_type: ResourceType,
    /// Another instance of the driver needs this in order to work with the type.
    pub definition: String,
    /// The entry follows from the driver's code and config alone, so a cached copy stays true.
    pub is_fixed: bool,
}

/// One page of the types in a driver's catalog.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TypePage {
    pub types: Vec<TypeSummary>,
    pub next: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TypeSummary {
    pub name: String,
    pub summary: String,
}

impl Description {
    pub fn type_named(&self, name: &str) -> Option<&ResourceType> {
        self.types.iter().find(|described| described.name == name)
    }
}

impl ResourceType {
    /// Returns the outputs whose secret leaves should be masked wherever their text turns up.
    ///
    /// A derived map or list is secret throughout, yet full of ordinary words, so it is left out.
    pub fn outputs_to_mask<'v>(&self, outputs: &'v Value) -> Cow<'v, Value> {
        let mut kept = Cow::Borrowed(outputs);
        for Derivation { output, .. } in &self.derived {
            let is_declared_secret = self.secret_outputs.iter().any(|path| path.overlaps(output));
            let is_container =
                matches!(outputs.get(&output.0), Some(Value::Map(_) | Value::List(_)));
            if is_container && !is_declared_secret {
                kept.to_mut().set(&output.0, Value::Null);
            }
        }
        kept
    }
}

impl IdScope {
    /// Returns the scope of an object that has this config. The text may hold secrets.
    pub fn of(&self, config: &Value) -> String {
        let mut scope = String::new();
        match self {
            Self::Unstated => {}
            Self::Fields(fields) => {
                for field in fields {
                    let value = config.field(field).unwrap_or(&Value::Null);
                    scope += &format!("{},", value.to_revealed_json());
                }
            }
            Self::UrlPath(fields) => {
                if let Some(url) = fields
                    .iter()
                    .find_map(|field| config.field(field)?.as_str())
                {
                    // `/things`, `/things/` and `/things/{id}` all put an object in one place.
                    let (path, query) = url.split_once('?').unwrap_or((url, ""));
                    let path = path.trim_end_matches('/');
                    scope = format!("{}?{query}", path.strip_suffix("/{id}").unwrap_or(path));
                }
            }
        }
        scope
    }
}

impl TypeSummary {
    pub fn new(name: String, summary: String) -> Self {
        Self { name, summary }
    }
}
