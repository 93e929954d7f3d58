//! The paths by which a resource schema marks its properties.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The segment that stands for every element of a list, and every entry of a map.
pub(super) const ANY: &str = "*";

/// The way from an object's root to one of its properties, such as `Users/*/Password`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct PropertyPath(Vec<String>);

impl PropertyPath {
    pub(crate) fn segments(&self) -> &[String] {
        &self.0
    }

    /// Returns the name of the top-level property, which is empty for the root.
    pub(crate) fn top(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    pub(crate) fn has_wildcard(&self) -> bool {
        self.0.iter().any(|segment| segment == ANY)
    }

    /// Returns whether `other` is this path, or lies below it.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        self.0.len() <= other.0.len() && pairs.all(|(own, theirs)| own == ANY || own == theirs)
    }

    /// Returns every part of `value` that the path leads to, each with its JSON pointer.
    pub(crate) fn find<'v>(&self, value: &'v Value) -> Vec<(String, &'v Value)> {
        let mut found = vec![(String::new(), value)];
        for segment in &self.0 {
            let mut next = Vec::new();
            for (pointer, parent) in found {
                for (key, child) in children(parent, segment) {
                    let escaped = key.replace('~', "~0").replace('/', "~1");
                    next.push((format!("{pointer}/{escaped}"), child));
                }
            }
            found = next;
        }
        found
    }

    /// Removes every property that the path leads to.
    pub(crate) fn remove_from(&self, value: &mut Value) {
        remove(&self.0, value);
    }

    pub(super) fn join(&self, segment: &str) -> Self {
        let mut joined = self.clone();
        joined.0.push(segment.to_owned());
        joined
    }

    /// Writes the path as a user would look for it in a config, such as `Users[].Password`.
    pub(super) fn dotted(&self) -> String {
        self.0.join(".").replace(".*", "[]")
    }
}

fn children<'v>(parent: &'v Value, segment: &str) -> Vec<(String, &'v Value)> {
    let mut children = Vec::new();
    match parent {
        Value::Array(elements) if segment == ANY => {
            for (index, element) in elements.iter().enumerate() {
                children.push((index.to_string(), element));
            }
        }
        Value::Object(entries) => {
            for (key, entry) in entries {
                if segment == ANY || segment == key {
                    children.push((key.clone(), entry));
                }
            }
        }
        _ => {}
    }
    children
}

fn remove(segments: &[String], value: &mut Value) {
    let Some((segment, rest)) = segments.split_first() else {
        return;
    };
    match value {
        Value::Object(entries) if rest.is_empty() => {
            entries.remove(segment);
        }
        Value::Object(entries) => {
            for (key, entry) in entries {
                if segment == ANY || segment == key {
                    remove(rest, entry);
                }
            }
        }
        Value::Array(elements) if segment == ANY => {
            for element in elements {
                remove(rest, element);
            }
        }
        _ => {}
    }
}

/// Reads `A/*/B`, or `/properties/A/*/B` as a schema writes it.
impl From<&str> for PropertyPath {
    fn from(text: &str) -> Self {
        let text = text.trim_start_matches('/');
        let text = text.strip_prefix("properties/").unwrap_or(text);
        let segments = text.split('/').filter(|segment| !segment.is_empty());
        Self(segments.map(str::to_owned).collect())
    }
}

impl fmt::Display for PropertyPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join("/"))
    }
}
