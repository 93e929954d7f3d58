//! Turns reads into the objects that the host records.

use caisson_sdk::Object;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::{Api, Description};
use super::compare::{self, Memory, Reading};
use super::default_tags::{DefaultTags, SeenTags};
use super::schema::TypeSchema;

/// What the driver keeps in an object's `data`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Data {
    pub memory: Memory,
    #[serde(skip_serializing_if = "SeenTags::is_empty")]
    pub default_tags: SeenTags,
}

impl Data {
    /// An object that no read has shown, as in the simulator, has no data.
    pub(super) fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}

/// Makes the object for a read. `compare` gets the read without its default tags.
pub(super) fn object_of(
    schema: &TypeSchema,
    id: &str,
    live: &Value,
    default_tags: &DefaultTags<'_>,
    compare: impl FnOnce(&Value) -> Reading,
) -> Object<Value> {
    let (rest, default_tags) = default_tags.split(live);
    let Reading { config, memory, .. } = compare(&rest);
    let data = Data {
        memory,
        default_tags,
    };
    marked_object(schema, id, config, live).with_data(json!(data).to_string())
}

/// Makes an object with its outputs, and marks the entries that are secret by their keys.
fn marked_object(schema: &TypeSchema, id: &str, config: Value, live: &Value) -> Object<Value> {
    let outputs = schema.outputs(live, &config);
    let mut object = Object::new(id, config, outputs);
    object.secret_config = schema.secret_entries(&object.config);
    object.secret_outputs = schema.secret_entries(&object.outputs);
    object
}

/// Makes the object for one that this config may take over.
pub(super) fn adopted(api: Api<'_>, config: &Value, found: &Description) -> Object<Value> {
    let schema = api.schema;
    let default_tags = api.default_tags(config, &SeenTags::new());
    let (id, live) = (&found.identifier, &found.properties);
    object_of(schema, id, live, &default_tags, |live| {
        compare::adopt(schema, config, live)
    })
}

/// Makes the object for one that no config describes. Its outputs then have all its properties.
pub(super) fn unconfigured(schema: &TypeSchema, id: &str, live: &Value) -> Object<Value> {
    marked_object(schema, id, json!({}), live)
}

impl<'a> Api<'a> {
    pub(super) fn default_tags(&self, config: &Value, seen: &SeenTags) -> DefaultTags<'a> {
        let defaults = &self.account.settings.default_tags;
        DefaultTags::new(self.schema, defaults, config, seen)
    }
}
