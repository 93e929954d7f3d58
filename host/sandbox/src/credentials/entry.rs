//! Reads the keys of a credential. Unlike serde's, its errors never quote a value.

use caisson_model::{Diagnostic, Map, Value};

use crate::text::quoted;

/// A map with none but the expected keys. A key whose value is null counts as absent.
pub(super) struct Entry<'a>(&'a Map);

impl<'a> Entry<'a> {
    pub(super) fn new(value: &'a Value, keys: &[&str]) -> Result<Self, String> {
        let map = value
            .as_map()
            .ok_or_else(|| format!("expected a map with keys from: {}", keys.join(", ")))?;
        match map.keys().find(|key| !keys.contains(key)) {
            Some(key) => Err(Diagnostic::error(format!("unknown key {}", quoted(key)))
                .suggest(key, keys.iter().copied())
                .to_string()),
            None => Ok(Self(map)),
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<&'a Value> {
        self.0
            .get(key)
            .map(Value::bare)
            .filter(|value| **value != Value::Null)
    }

    pub(super) fn text(&self, key: &str) -> Result<Option<String>, String> {
        self.get(key).map(|value| text(key, value)).transpose()
    }

    pub(super) fn flag(&self, key: &str) -> Result<bool, String> {
        Ok(self.optional_flag(key)?.unwrap_or(false))
    }

    pub(super) fn optional_flag(&self, key: &str) -> Result<Option<bool>, String> {
        match self.text(key)?.as_deref() {
            None => Ok(None),
            Some("false" | "no") => Ok(Some(false)),
            Some("true" | "yes") => Ok(Some(true)),
            Some(_) => Err(format!("`{key}` must be true or false")),
        }
    }

    /// One text stands for a list of one.
    pub(super) fn text_list(&self, key: &str) -> Result<Vec<String>, String> {
        match self.get(key) {
            None => Ok(Vec::new()),
            Some(Value::List(elements)) => elements.iter().map(|each| text(key, each)).collect(),
            Some(value) => Ok(vec![text(key, value)?]),
        }
    }

    pub(super) fn texts(&self, key: &str) -> Result<Vec<(&'a str, String)>, String> {
        let Some(value) = self.get(key) else {
            return Ok(Vec::new());
        };
        let map = value
            .as_map()
            .ok_or_else(|| format!("`{key}` must be a map"))?;
        map.iter()
            .map(|(name, value)| Ok((name, text(name, value)?)))
            .collect()
    }
}

fn text(key: &str, value: &Value) -> Result<String, String> {
    match value.bare() {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        Value::Bool(flag) => Ok(flag.to_string()),
        _ => Err(format!("{} must be text", quoted(key))),
    }
}
