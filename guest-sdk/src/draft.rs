//! A config that may be only partly there.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::types::Document;
use crate::error::{Error, Result};
use crate::path::Path;
use crate::schema::Schema;

/// A config that cannot always be read as its struct: at plan time some leaves are not yet known,
/// and a lookup gives only the fields that find the object. Absent fields have their defaults.
#[derive(Debug, Clone)]
pub struct Draft {
    json: Value,
    unknown: Vec<Path>,
    secret: Vec<Path>,
}

/// One field of a [`Draft`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Field<T> {
    Known(T),
    /// It, or a part of it, comes from something that is not yet applied.
    Unknown,
    Unset,
}

impl Draft {
    pub(crate) fn parse(document: Document, schema: Schema) -> Result<Self> {
        let paths = |paths: Vec<_>| paths.into_iter().map(Path).collect();
        let mut json: Value = serde_json::from_str(&document.json)?;
        if json.is_null() {
            json = Value::Object(serde_json::Map::new());
        }
        schema.fill_defaults(&mut json);
        Ok(Self {
            json,
            unknown: paths(document.unknown),
            secret: paths(document.secret),
        })
    }

    pub fn field<T: DeserializeOwned>(&self, path: impl Into<Path>) -> Result<Field<T>> {
        let path = path.into();
        if !self.is_known(path.clone()) {
            return Ok(Field::Unknown);
        }
        match path.find(&self.json) {
            None | Some(Value::Null) => Ok(Field::Unset),
            Some(value) => decode(value, &path, &self.secret).map(Field::Known),
        }
    }

    /// A field that must be set. Nothing means that it is unknown.
    pub fn known<T: DeserializeOwned>(&self, path: impl Into<Path>) -> Result<Option<T>> {
        let path = path.into();
        match self.field(path.clone())? {
            Field::Known(value) => Ok(Some(value)),
            Field::Unknown => Ok(None),
            Field::Unset => Err(Error::invalid(format!("`{path}` is required")).at(path)),
        }
    }

    /// A field that must be both set and known, as those that find an object are.
    pub fn require<T: DeserializeOwned>(&self, path: impl Into<Path>) -> Result<T> {
        let path = path.into();
        self.known(path.clone())?
            .ok_or_else(|| Error::invalid(format!("`{path}` is not known yet")).at(path))
    }

    /// The whole config as its struct. Nothing while any part is unknown.
    pub fn complete<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        if !self.unknown.is_empty() {
            return Ok(None);
        }
        decode(&self.json, &Path::root(), &self.secret).map(Some)
    }

    /// Reads a config that the host has promised to be whole.
    pub(crate) fn whole<T: DeserializeOwned>(&self) -> Result<T> {
        self.complete()?
            .ok_or_else(|| Error::invalid("the config still has unknown values"))
    }

    pub(crate) fn secret(&self) -> &[Path] {
        &self.secret
    }

    /// Whether no part of this field is unknown.
    pub fn is_known(&self, path: impl Into<Path>) -> bool {
        let path = path.into();
        !self.unknown.iter().any(|unknown| unknown.overlaps(&path))
    }

    /// Whether any part of this field is secret, and so must stay out of ids and messages.
    pub fn is_secret(&self, path: impl Into<Path>) -> bool {
        let path = path.into();
        self.secret.iter().any(|secret| secret.overlaps(&path))
    }

    /// The config, with `null` at each [unknown](Self::unknown) path.
    pub fn json(&self) -> &Value {
        &self.json
    }

    pub fn unknown(&self) -> &[Path] {
        &self.unknown
    }
}

/// Reads `value`, which is found at `base`. An error names the field, and never quotes a secret.
pub(crate) fn decode<T: DeserializeOwned>(
    value: &Value,
    base: &Path,
    secret: &[Path],
) -> Result<T> {
    use serde_path_to_error::Segment;

    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = error
            .path()
            .iter()
            .fold(base.clone(), |path, segment| match segment {
                Segment::Seq { index } => path.index(*index),
                Segment::Map { key } | Segment::Enum { variant: key } => path.key(key),
                Segment::Unknown => path,
            });
        let problem = error.inner().to_string();
        let may_quote_secret = !problem.starts_with("missing field")
            && secret.iter().any(|other| other.overlaps(&path));
        let problem = if may_quote_secret {
            "this secret value is not of the expected form".into()
        } else {
            problem
        };
        if path.0.is_empty() {
            Error::invalid(problem)
        } else {
            Error::invalid(format!("`{path}`: {problem}")).at(path)
        }
    })
}
