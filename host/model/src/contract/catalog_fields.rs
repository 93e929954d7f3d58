//! The fields of a driver's config that only its catalog needs, as the config's schema marks them.

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::description::LoadedDriver;
use crate::value::{Map, Value};

const CATALOG_ONLY: &str = "x-catalog-only";

/// A longer text is recorded by its digest. A URL or a name is kept as it is.
const LONGEST_KEPT_TEXT: usize = 8 << 10;
const DIGEST_KEY: &str = "sha256OfText";

/// The top-level config fields with `"x-catalog-only": true`. One may hold many megabytes, so no
/// method here copies a text that it does not return.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CatalogFields(Vec<String>);

impl CatalogFields {
    /// A driver has no such fields if it has no catalog, or if its schema is not JSON.
    pub fn of(driver: &LoadedDriver) -> Self {
        let mut names = Vec::new();
        let text = &driver.description.config_schema;
        if driver.abilities.catalog && text.contains(CATALOG_ONLY) {
            let schema: Json = serde_json::from_str(text).unwrap_or_default();
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                if field[CATALOG_ONLY] == true {
                    names.push(name.clone());
                }
            }
        }
        Self(names)
    }

    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// Takes these fields out of a config, and returns them.
    pub fn take_from(&self, config: &mut Value) -> Map {
        let mut taken = Map::new();
        if let Value::Map(fields) = config {
            for name in &self.0 {
                if let Some(value) = fields.remove(name) {
                    taken.insert(name, value);
                }
            }
        }
        taken
    }

    /// Returns the config without these fields.
    pub fn omit_from(&self, config: &Value) -> Value {
        self.copy(config, |_| None)
    }

    /// Returns the config with a digest in the place of each long text in these fields. A secret
    /// stays, since its digest would let a reader test guesses at it.
    pub fn abridge(&self, config: &Value) -> Value {
        self.copy(config, |value| match value {
            Value::String(text) if text.len() > LONGEST_KEPT_TEXT => {
                Some(json!({ DIGEST_KEY: hex::encode(Sha256::digest(text)) }).into())
            }
            other => Some(other.clone()),
        })
    }

    /// Returns whether the value is what [`Self::abridge`] puts in the place of a text.
    pub fn is_digest(value: &Value) -> bool {
        value
            .as_map()
            .is_some_and(|map| map.len() == 1 && map.get(DIGEST_KEY).is_some())
    }

    /// Copies a config, with what `convert` makes of each of these fields.
    fn copy(&self, config: &Value, convert: impl Fn(&Value) -> Option<Value>) -> Value {
        let Value::Map(fields) = config else {
            return config.clone();
        };
        let mut copy = Map::new();
        for (name, value) in fields.iter() {
            if !self.0.iter().any(|marked| marked == name) {
                copy.insert(name, value.clone());
            } else if let Some(converted) = convert(value) {
                copy.insert(name, converted);
            }
        }
        if fields.has_secret_keys() {
            copy.mark_keys_secret();
        }
        Value::Map(copy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields() -> CatalogFields {
        let properties = json!({ "document": { CATALOG_ONLY: true }, "notes": {} });
        let mut driver = LoadedDriver::default();
        driver.abilities.catalog = true;
        driver.description.config_schema = json!({ "properties": properties }).to_string();
        CatalogFields::of(&driver)
    }

    #[test]
    fn only_a_long_plain_text_in_a_marked_field_is_abridged() {
        let long = "a".repeat(LONGEST_KEPT_TEXT + 1);
        let mut config = Value::from(json!({ "document": long, "notes": long }));
        let abridged = fields().abridge(&config);
        assert!(CatalogFields::is_digest(
            abridged.field("document").unwrap()
        ));
        assert_eq!(abridged.field("notes"), config.field("notes"));

        let other = Value::from(json!({ "document": format!("{long}b"), "notes": long }));
        assert_ne!(fields().abridge(&other), abridged);

        config.mark_secret();
        assert_eq!(fields().abridge(&config), config);
        let short = Value::from(json!({ "document": "https://api.test/openapi.json" }));
        assert_eq!(fields().abridge(&short), short);
    }
}
