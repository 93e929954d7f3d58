//! Recognises secrets by their text, where marks cannot follow them: in what drivers say.

use std::cell::RefCell;
use std::collections::BTreeMap;

use caisson_model::{FieldPath, Map, Masker, Segment, Value};

#[derive(Default)]
pub(crate) struct Secrets(RefCell<Masker>);

impl Secrets {
    pub(crate) fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let secrets = Self::default();
        values.into_iter().for_each(|value| secrets.learn(value));
        secrets
    }

    pub(crate) fn learn(&self, value: &Value) {
        self.0.borrow_mut().learn(value);
    }

    pub(crate) fn appear_in(&self, text: &str) -> bool {
        self.0.borrow().finds_secret_in(text)
    }

    /// Marks each string that holds a known secret.
    pub(crate) fn mark_in(&self, value: &mut Value) {
        self.mark_unexpected_in(value, &Value::Null);
    }

    /// Marks as [`Self::mark_in`] does, but leaves each string that `expected` has in the same
    /// place. Such a string only looks like a secret.
    pub(crate) fn mark_unexpected_in(&self, value: &mut Value, expected: &Value) {
        if self.0.borrow().is_empty() {
            return;
        }
        let mut paths = Vec::new();
        value.for_each_leaf(&mut |path, leaf| {
            if let Value::String(text) = leaf
                && expected.get(path).and_then(Value::as_str) != Some(text)
                && self.appear_in(text)
            {
                paths.push(FieldPath(path.to_vec()));
            }
        });
        paths.iter().for_each(|path| value.mark_secret_at(&path.0));
    }

    /// Masks the secrets in a message, however they were escaped, encoded or cut short.
    pub(crate) fn scrub(&self, message: &str) -> String {
        self.0.borrow().mask(message)
    }

    /// Masks only whole secrets. A name that state records must not change because it resembles
    /// one.
    pub(crate) fn scrub_name(&self, name: &str) -> String {
        self.0.borrow().mask_exactly(name)
    }
}

/// The keys that were decoded from a secret, for finding them again in what a driver answers.
#[derive(Default)]
pub(crate) struct SecretKeys<'v>(BTreeMap<&'v str, &'v Value>);

impl<'v> SecretKeys<'v> {
    pub(crate) fn of(values: impl IntoIterator<Item = &'v Value>) -> Self {
        let mut keys = Self::default();
        values.into_iter().for_each(|value| keys.learn(value));
        keys
    }

    fn learn(&mut self, value: &'v Value) {
        match value {
            Value::List(items) => items.iter().for_each(|item| self.learn(item)),
            Value::Map(map) => {
                for (key, item) in map.iter() {
                    if map.is_secret_key(key) {
                        self.0.insert(key, item);
                    }
                    self.learn(item);
                }
            }
            _ => {}
        }
    }

    /// Kubernetes, for one, also lists each key as `f:KEY`.
    fn value_under(&self, key: &str) -> Option<&'v Value> {
        self.0
            .get(key)
            .or_else(|| self.0.get(key.split_once(':')?.1))
            .copied()
    }

    pub(crate) fn contains(&self, key: &str) -> bool {
        self.value_under(key).is_some()
    }

    /// A key such as `name` turns up in unrelated places, so it counts only beside a secret or its
    /// own value.
    pub(crate) fn mark_in(&self, value: &mut Value) {
        match value {
            _ if self.0.is_empty() => {}
            Value::List(items) => items.iter_mut().for_each(|item| self.mark_in(item)),
            Value::Map(map) => {
                map.values_mut().for_each(|item| self.mark_in(item));
                let known: Vec<_> = map
                    .keys()
                    .filter_map(|key| Some((key.to_owned(), self.value_under(key)?)))
                    .collect();
                for (key, own_value) in known {
                    let Some(item) = map.get_mut(&key) else {
                        continue;
                    };
                    let only_lists_key = !self.0.contains_key(key.as_str())
                        && item.as_map().is_some_and(Map::is_empty);
                    if item.same_data(own_value) || only_lists_key {
                        item.mark_secret();
                    }
                    if item.has_secret() {
                        map.mark_keys_secret();
                    }
                }
            }
            _ => {}
        }
    }
}

/// Returns the known values that are under secret marks.
pub(crate) fn secret_leaves(value: &Value) -> Vec<&Value> {
    let mut leaves = Vec::new();
    if value.has_secret() {
        value.for_each_leaf(&mut |_, leaf| {
            if matches!(leaf, Value::Secret(_)) && !leaf.has_unknown() {
                leaves.push(leaf.bare());
            }
        });
    }
    leaves
}

/// Returns whether the path leads to a secret, or into one.
pub(crate) fn is_secret_at(value: &Value, path: &[Segment]) -> bool {
    match path.split_first() {
        None => value.has_secret(),
        Some(_) if matches!(value, Value::Secret(_)) => true,
        Some((first, rest)) => value
            .child(first)
            .is_some_and(|child| is_secret_at(child, rest)),
    }
}
