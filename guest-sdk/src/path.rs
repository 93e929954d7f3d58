//! Field paths.

use std::fmt;

use serde_json::Value;

pub use crate::bindings::base::caisson::driver::types::Segment;

/// The way from a document's root to one of its parts.
///
/// A `&str` is one key, dots and all. For several, use an array: `["metadata", "name"]`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Segment>);

impl Path {
    /// Returns the path of the whole document.
    pub fn root() -> Self {
        Self::default()
    }

    #[must_use]
    pub fn key(&self, key: impl Into<String>) -> Self {
        self.join(Segment::Key(key.into()))
    }

    #[must_use]
    pub fn index(&self, index: usize) -> Self {
        self.join(Segment::Index(u32::try_from(index).unwrap_or(u32::MAX)))
    }

    /// Returns the path of the list element whose `field` has this `text`.
    #[must_use]
    pub fn keyed(&self, field: impl Into<String>, text: impl Into<String>) -> Self {
        self.join(Segment::Keyed((field.into(), text.into())))
    }

    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// Returns whether one of the two leads into the other.
    pub fn overlaps(&self, other: &Path) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }

    /// Returns the part of `value` that this path leads to.
    pub fn find<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        self.0
            .iter()
            .try_fold(value, |value, segment| match segment {
                Segment::Key(key) => value.get(key),
                _ => value.get(position(value, segment)?),
            })
    }

    pub fn find_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        self.0
            .iter()
            .try_fold(value, |value, segment| match segment {
                Segment::Key(key) => value.get_mut(key),
                _ => value.get_mut(position(value, segment)?),
            })
    }

    fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }
}

fn position(list: &Value, segment: &Segment) -> Option<usize> {
    match segment {
        Segment::Key(_) => None,
        Segment::Index(index) => Some(*index as usize),
        Segment::Keyed((field, text)) => list
            .as_array()?
            .iter()
            .position(|element| key_text(element, field).as_ref() == Some(text)),
    }
}

/// Returns the text by which `field` names a list element.
pub(crate) fn key_text(element: &Value, field: &str) -> Option<String> {
    match element.get(field)? {
        Value::String(text) => Some(text.clone()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
        _ => None,
    }
}

impl From<&str> for Path {
    fn from(key: &str) -> Self {
        Self::from([key])
    }
}

impl<const N: usize> From<[&str; N]> for Path {
    fn from(keys: [&str; N]) -> Self {
        Self(
            keys.iter()
                .map(|&key| Segment::Key(key.to_owned()))
                .collect(),
        )
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |key: &str| {
            key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && key
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        };
        for (depth, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if is_plain(key) && depth == 0 => f.write_str(key)?,
                Segment::Key(key) if is_plain(key) => write!(f, ".{key}")?,
                Segment::Key(key) => write!(f, "[{}]", Value::from(key.as_str()))?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Keyed((field, text)) => {
                    write!(f, "[{field}={}]", Value::from(text.as_str()))?;
                }
            }
        }
        Ok(())
    }
}
