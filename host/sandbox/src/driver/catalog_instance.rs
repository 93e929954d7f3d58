//! The one instance that serves the catalog of a driver with catalog-only fields.

use caisson_model::{Map, Value};
use tokio::sync::Mutex;

use super::instance::Instance;
use super::lower;
use crate::bindings::catalog::TextField;
use crate::bindings::types::Document;

pub(super) struct CatalogInstance {
    /// The whole config, with `null` in the place of each of `texts`.
    pub(super) config: Document,
    pub(super) texts: Vec<TextField>,
    /// A call holds this lock until it ends, and puts the instance back if it can be used again.
    pub(super) idle: Mutex<Option<Instance>>,
}

impl CatalogInstance {
    /// `shared_config` is what every instance gets. The instance itself starts at its first call.
    pub(super) fn new(shared_config: &Value, catalog_only: Map) -> Self {
        let mut fields = shared_config.as_map().cloned().unwrap_or_default();
        let mut texts = Vec::new();
        for (name, mut value) in catalog_only {
            if let Some(text) = take_text(&mut value) {
                let name = name.clone();
                texts.push(TextField { name, text });
            }
            fields.insert(name, value);
        }
        Self {
            config: lower::document(&Value::Map(fields)),
            texts,
            idle: Mutex::new(None),
        }
    }
}

/// Leaves `null` in the place of a string, under the mark that it had.
fn take_text(value: &mut Value) -> Option<String> {
    match value {
        Value::Secret(inner) => take_text(inner),
        Value::String(text) => {
            let text = std::mem::take(text);
            *value = Value::Null;
            Some(text)
        }
        _ => None,
    }
}
