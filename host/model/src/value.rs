//! JSON data whose leaves can be unknown or secret. A [`Value`] and a [`Map`] hold each other, so
//! they share this module.

use std::fmt;

use serde_json::{Number, Value as Json};

use crate::path::{FieldPath, Segment};

/// Stands for a secret wherever one would be shown.
pub const SECRET_TEXT: &str = "(secret)";
/// Stands for an unknown wherever one would be shown.
pub const UNKNOWN_TEXT: &str = "(known after apply)";

/// JSON data whose leaves can be unknown or secret.
///
/// `Display` and `Debug` mask secrets. Serde does not, because its form is the one that stores
/// seal.
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    List(Vec<Value>),
    Map(Map),
    Unknown,
    /// Wraps a leaf: a scalar, an unknown or an empty container. Made by [`Value::mark_secret`].
    Secret(Box<Value>),
}

impl Value {
    pub fn empty_map() -> Self {
        Self::Map(Map::new())
    }

    /// Returns the value under a secret mark.
    pub fn bare(&self) -> &Value {
        match self {
            Self::Secret(inner) => inner.bare(),
            other => other,
        }
    }

    /// Returns the text of a string, secret or not.
    pub fn as_str(&self) -> Option<&str> {
        match self.bare() {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self.bare() {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn field(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    fn any(&self, test: &impl Fn(&Value) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(items) => items.iter().any(|item| item.any(test)),
                Self::Map(map) => map.iter().any(|(_, item)| item.any(test)),
                Self::Secret(inner) => inner.any(test),
                _ => false,
            }
    }

    pub fn has_unknown(&self) -> bool {
        self.any(&|value| matches!(value, Self::Unknown))
    }

    pub fn has_secret(&self) -> bool {
        self.any(&|value| matches!(value, Self::Secret(_)))
    }

    /// Marks every leaf.
    pub fn mark_secret(&mut self) {
        match self {
            Self::Secret(_) => {}
            Self::List(items) if !items.is_empty() => {
                for item in items {
                    item.mark_secret();
                }
            }
            Self::Map(map) if !map.is_empty() => {
                for item in map.values_mut() {
                    item.mark_secret();
                }
            }
            leaf => *leaf = Self::Secret(Box::new(std::mem::take(leaf))),
        }
    }

    /// Marks what is at the path, or the leaf at which the path runs out.
    pub fn mark_secret_at(&mut self, path: &[Segment]) {
        match path.split_first() {
            Some((first, rest)) if matches!(self, Self::List(_) | Self::Map(_)) => {
                if let Some(child) = self.child_mut(first) {
                    child.mark_secret_at(rest);
                }
            }
            Some(_) if *self == Self::Null => {}
            _ => self.mark_secret(),
        }
    }

    /// Visits each leaf, with its secret mark still on.
    pub fn for_each_leaf<'a>(&'a self, visit: &mut impl FnMut(&[Segment], &'a Value)) {
        self.walk(&mut Vec::new(), visit);
    }

    fn walk<'a>(&'a self, path: &mut Vec<Segment>, visit: &mut impl FnMut(&[Segment], &'a Value)) {
        let mut descend = |segment, child: &'a Value| {
            path.push(segment);
            child.walk(path, visit);
            path.pop();
        };
        match self {
            Self::List(items) if !items.is_empty() => {
                for (index, item) in (0..).zip(items) {
                    descend(Segment::Index(index), item);
                }
            }
            Self::Map(map) if !map.is_empty() => {
                for (key, item) in map.iter() {
                    descend(Segment::Key(key.to_owned()), item);
                }
            }
            leaf => visit(path, leaf),
        }
    }

    fn paths_of(&self, test: impl Fn(&Value) -> bool) -> Vec<FieldPath> {
        let mut paths = Vec::new();
        if self.any(&test) {
            self.for_each_leaf(&mut |path, leaf| {
                if leaf.any(&test) {
                    paths.push(FieldPath(path.to_vec()));
                }
            });
        }
        paths
    }

    pub fn secret_paths(&self) -> Vec<FieldPath> {
        self.paths_of(|leaf| matches!(leaf, Self::Secret(_)))
    }

    pub fn unknown_paths(&self) -> Vec<FieldPath> {
        self.paths_of(|leaf| matches!(leaf, Self::Unknown))
    }

    /// Returns the position of the list item that the segment picks.
    pub fn position(items: &[Value], segment: &Segment) -> Option<usize> {
        match segment {
            Segment::Index(index) => Some(*index as usize).filter(|index| *index < items.len()),
            Segment::Keyed(field, text) => {
                items
                    .iter()
                    .position(|item| match item.field(field).map(Self::bare) {
                        Some(Self::String(held)) => held == text,
                        Some(Self::Number(held)) => held.to_string() == *text,
                        _ => false,
                    })
            }
            Segment::Key(_) => None,
        }
    }

    pub fn child(&self, segment: &Segment) -> Option<&Value> {
        match (self, segment) {
            (Self::Map(map), Segment::Key(key)) => map.get(key),
            (Self::List(items), _) => Self::position(items, segment).map(|at| &items[at]),
            _ => None,
        }
    }

    fn child_mut(&mut self, segment: &Segment) -> Option<&mut Value> {
        match (self, segment) {
            (Self::Map(map), Segment::Key(key)) => map.get_mut(key),
            (Self::List(items), _) => Self::position(items, segment).map(|at| &mut items[at]),
            _ => None,
        }
    }

    pub fn get(&self, path: &[Segment]) -> Option<&Value> {
        path.iter().try_fold(self, Self::child)
    }

    pub fn get_mut(&mut self, path: &[Segment]) -> Option<&mut Value> {
        path.iter().try_fold(self, Self::child_mut)
    }

    /// Writes at the path, making maps on the way. A missing list element is
    /// appended when the path ends at it. Returns whether there was a place.
    pub fn set(&mut self, path: &[Segment], value: Value) -> bool {
        let Some((first, rest)) = path.split_first() else {
            *self = value;
            return true;
        };
        if let Some(child) = self.child_mut(first) {
            return child.set(rest, value);
        }
        match (self, first) {
            (Self::Map(map), Segment::Key(key)) => {
                let mut child = Self::empty_map();
                let placed = child.set(rest, value);
                if placed {
                    map.insert(key, child);
                }
                placed
            }
            (Self::List(items), Segment::Index(_) | Segment::Keyed(..)) if rest.is_empty() => {
                items.push(value);
                true
            }
            _ => false,
        }
    }

    pub fn remove(&mut self, path: &[Segment]) -> Option<Value> {
        let (last, parents) = path.split_last()?;
        match (self.get_mut(parents)?, last) {
            (Self::Map(map), Segment::Key(key)) => map.remove(key),
            (Self::List(items), _) => Self::position(items, last).map(|at| items.remove(at)),
            _ => None,
        }
    }

    /// Compares two values, ignoring secret marks and the spelling of numbers. An unknown equals
    /// nothing.
    pub fn same_data(&self, other: &Value) -> bool {
        match (self.bare(), other.bare()) {
            (Self::Unknown, _) | (_, Self::Unknown) => false,
            (Self::Number(a), Self::Number(b)) if a.is_f64() || b.is_f64() => {
                a.as_f64() == b.as_f64()
            }
            (Self::List(a), Self::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same_data(b))
            }
            (Self::Map(a), Self::Map(b)) => {
                a.len() == b.len()
                    && a.iter()
                        .zip(b.iter())
                        .all(|(a, b)| a.0 == b.0 && a.1.same_data(b.1))
            }
            (a, b) => a == b,
        }
    }

    /// Returns the path as it may be shown, with a stand-in for each secret key on it.
    pub fn masked_path(&self, path: &[Segment]) -> FieldPath {
        let mut masked = Vec::new();
        let mut parent = Some(self);
        for segment in path {
            masked.push(match (parent, segment) {
                (Some(Self::Map(map)), Segment::Key(key)) if map.is_secret_key(key) => {
                    Segment::Key(SECRET_TEXT.into())
                }
                _ => segment.clone(),
            });
            parent = parent.and_then(|parent| parent.child(segment));
        }
        FieldPath(masked)
    }

    /// Returns JSON for people and logs, with stand-ins for secrets and unknowns.
    pub fn to_masked_json(&self) -> Json {
        match self {
            Self::List(items) => items.iter().map(Self::to_masked_json).collect(),
            Self::Map(map) => map
                .masked_entries()
                .map(|(key, item)| (key, item.to_masked_json()))
                .collect(),
            leaf if leaf.has_unknown() => UNKNOWN_TEXT.into(),
            Self::Secret(_) => SECRET_TEXT.into(),
            leaf => leaf.to_revealed_json(),
        }
    }

    /// Returns JSON with secrets in the clear. An unknown becomes `null`.
    pub fn to_revealed_json(&self) -> Json {
        match self {
            Self::Null | Self::Unknown => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Number(number) => Json::Number(number.clone()),
            Self::String(text) => Json::String(text.clone()),
            Self::List(items) => items.iter().map(Self::to_revealed_json).collect(),
            Self::Map(map) => map
                .iter()
                .map(|(key, item)| (key, item.to_revealed_json()))
                .collect(),
            Self::Secret(inner) => inner.to_revealed_json(),
        }
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => Self::Number(number),
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(map) => Self::Map(
                map.into_iter()
                    .map(|(key, item)| (key, item.into()))
                    .collect(),
            ),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.to_masked_json())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The map inside a [`Value`], with its keys in sorted order.
///
/// It is a sorted vector, because a plan holds several tiny maps per resource and a `BTreeMap`
/// takes over 600 bytes for each.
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

    /// Returns the entries with `(secret)`, `(secret 2)` and so on in place of the secret keys.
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
