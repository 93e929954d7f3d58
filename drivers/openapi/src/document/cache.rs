//! A cache that cannot outgrow the instance's memory. References let a small document stand for
//! far more than its own size.

use std::collections::HashMap;
use std::hash::Hash;

use serde_json::{Map, Value};

const MAX_WEIGHT: usize = 16 << 20;

/// A weight is a rough count of bytes in memory. This is that of one small thing.
pub(super) const ITEM_WEIGHT: usize = 64;

pub(super) struct Cache<K, V> {
    entries: HashMap<K, V>,
    weight: usize,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self {
            entries: HashMap::new(),
            weight: 0,
        }
    }
}

impl<K: Eq + Hash, V> Cache<K, V> {
    pub(super) fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key)
    }

    pub(super) fn insert(&mut self, key: K, value: V, weight: usize) {
        if self.weight + weight > MAX_WEIGHT {
            *self = Self::default();
        }
        self.weight += weight;
        self.entries.insert(key, value);
    }
}

pub(super) fn value_weight(value: &Value) -> usize {
    ITEM_WEIGHT
        + match value {
            Value::String(text) => text.len(),
            Value::Array(elements) => elements.iter().map(value_weight).sum(),
            Value::Object(members) => map_weight(members),
            _ => 0,
        }
}

pub(super) fn map_weight(map: &Map<String, Value>) -> usize {
    map.iter()
        .map(|(key, value)| ITEM_WEIGHT + key.len() + value_weight(value))
        .sum()
}
