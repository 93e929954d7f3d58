//! The map inside a [`Value`].

use std::fmt;

use crate::value::{SECRET_TEXT, Value};

/// String keys in sorted order.
///
/// A sorted vector, because a plan holds several tiny maps per resource and a
/// `BTreeMap` takes over 600 bytes for each.
#[derive(Clone, Default, PartialEq)]
pub struct Map {
    entries: Vec<(String, Value)>,
    /// Some keys were decoded from a secret. They are among those whose values hold a secret.
    has_secret_keys: bool,
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.entries
            .binary_search_by(|(held, _)| held.as_str().cmp(key))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).ok().map(|at| &self.entries[at].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).ok().map(|at| &mut self.entries[at].1)
    }

    pub fn insert(&mut self, key: impl Into<String>, value: Value) {
        let key = key.into();
        match self.position(&key) {
            Ok(at) => self.entries[at].1 = value,
            Err(at) => self.entries.insert(at, (key, value)),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.position(key).ok().map(|at| self.entries.remove(at).1)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.entries
            .iter()
            .map(|(key, value)| (key.as_str(), value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.entries.iter_mut().map(|(_, value)| value)
    }

    /// Says that the keys are secret too, wherever their values hold a secret. A map that is built
    /// anew from the entries does not have this mark.
    pub fn mark_keys_secret(&mut self) {
        self.has_secret_keys = self.entries.iter().any(|(_, value)| value.has_secret());
    }

    pub fn has_secret_keys(&self) -> bool {
        self.has_secret_keys
    }

    pub fn is_secret_key(&self, key: &str) -> bool {
        self.has_secret_keys && self.get(key).is_some_and(Value::has_secret)
    }

    /// The entries with `(secret)`, `(secret 2)` and so on in place of the secret keys.
    pub fn masked_entries(&self) -> impl Iterator<Item = (String, &Value)> {
        let mut masked = 0;
        self.iter().map(move |(key, value)| {
            if !self.is_secret_key(key) {
                return (key.to_owned(), value);
            }
            masked += 1;
            let stand_in = if masked == 1 {
                SECRET_TEXT.to_owned()
            } else {
                format!("(secret {masked})")
            };
            (stand_in, value)
        })
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Map")
            .field(&self.masked_entries().collect::<Vec<_>>())
            .finish()
    }
}

impl<K: Into<String>> FromIterator<(K, Value)> for Map {
    /// Of two equal keys, the later wins.
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let mut entries: Vec<_> = entries
            .into_iter()
            .map(|(key, value)| (key.into(), value))
            .collect();
        entries.reverse();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        entries.shrink_to_fit();
        Self {
            entries,
            has_secret_keys: false,
        }
    }
}

impl IntoIterator for Map {
    type Item = (String, Value);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}
