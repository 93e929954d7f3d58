//! A config that may be only partly there.

use serde::Deserializer;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::types::Document;
use crate::error::{Error, Result};
use crate::path::Path;
use crate::schema::Schema;

const HIDDEN_PROBLEM: &str = "this secret value is not of the expected form";
const STILL_UNKNOWN: &str = "the config still has unknown values";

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

    /// Reads a field that must be set. Returns `None` if it is unknown.
    pub fn known<T: DeserializeOwned>(&self, path: impl Into<Path>) -> Result<Option<T>> {
        let path = path.into();
        match self.field(path.clone())? {
            Field::Known(value) => Ok(Some(value)),
            Field::Unknown => Ok(None),
            Field::Unset => Err(Error::invalid(format!("`{path}` is required")).at(path)),
        }
    }

    /// Reads a field that must be both set and known, such as one that finds an object.
    pub fn require<T: DeserializeOwned>(&self, path: impl Into<Path>) -> Result<T> {
        let path = path.into();
        self.known(path.clone())?
            .ok_or_else(|| Error::invalid(format!("`{path}` is not known yet")).at(path))
    }

    /// Reads the whole config as its struct. Returns `None` while any part is unknown.
    pub fn complete<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        if !self.unknown.is_empty() {
            return Ok(None);
        }
        decode(&self.json, &Path::root(), &self.secret).map(Some)
    }

    /// Reads a config that the host has promised to be whole.
    pub(crate) fn whole<T: DeserializeOwned>(&self) -> Result<T> {
        self.complete()?
            .ok_or_else(|| Error::invalid(STILL_UNKNOWN))
    }

    /// Does what [`Self::whole`] does, and copies no text.
    pub(crate) fn into_whole<T: DeserializeOwned>(self) -> Result<T> {
        if !self.unknown.is_empty() {
            return Err(Error::invalid(STILL_UNKNOWN));
        }
        try_decode(self.json).map_err(|(path, problem)| {
            let may_quote_secret = self.secret.iter().any(|other| other.overlaps(&path));
            decoding_error(path, &problem, may_quote_secret)
        })
    }

    /// Sets a top-level field.
    pub(crate) fn set_text(&mut self, name: String, text: String) {
        if let Value::Object(fields) = &mut self.json {
            fields.insert(name, Value::String(text));
        }
    }

    pub(crate) fn secret(&self) -> &[Path] {
        &self.secret
    }

    /// Returns whether no part of this field is unknown.
    pub fn is_known(&self, path: impl Into<Path>) -> bool {
        let path = path.into();
        !self.unknown.iter().any(|unknown| unknown.overlaps(&path))
    }

    /// Returns whether any part of this field is secret, and so must stay out of ids and messages.
    pub fn is_secret(&self, path: impl Into<Path>) -> bool {
        let path = path.into();
        self.secret.iter().any(|secret| secret.overlaps(&path))
    }

    /// Returns the config, with `null` at each [unknown](Self::unknown) path.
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
    let (inner_path, problem) = match try_decode(value) {
        Ok(decoded) => return Ok(decoded),
        Err(failure) => failure,
    };
    let path = Path([&base.0[..], &inner_path.0[..]].concat());
    let mut may_quote_secret = secret.iter().any(|other| other.overlaps(&path));
    // A complaint about a map, such as that it lacks a field, may have nothing to do with the
    // secrets in it. That is certain if the complaint stays the same when they are changed.
    if may_quote_secret
        && inner_path.find(value).is_some_and(Value::is_object)
        && let Err((_, other_problem)) = try_decode::<T>(&with_other_secrets(value, base, secret))
    {
        may_quote_secret = other_problem != problem;
    }
    Err(decoding_error(path, &problem, may_quote_secret))
}

fn decoding_error(path: Path, problem: &str, may_quote_secret: bool) -> Error {
    let problem = if may_quote_secret {
        HIDDEN_PROBLEM
    } else {
        problem
    };
    if path.0.is_empty() {
        return Error::invalid(problem);
    }
    Error::invalid(format!("`{path}`: {problem}")).at(path)
}

/// A failure gives the path within `value` and serde's message, which may quote any part of it.
fn try_decode<'v, T: DeserializeOwned>(value: impl Deserializer<'v>) -> Result<T, (Path, String)> {
    use serde_path_to_error::Segment;

    serde_path_to_error::deserialize(value).map_err(|error| {
        let mut path = Path::root();
        for segment in error.path() {
            match segment {
                Segment::Seq { index } => path = path.index(*index),
                Segment::Map { key } | Segment::Enum { variant: key } => path = path.key(key),
                Segment::Unknown => {}
            }
        }
        (path, error.inner().to_string())
    })
}

/// Returns a copy of `value`, which is found at `base`, with another value of the same JSON type in
/// the place of each secret.
fn with_other_secrets(value: &Value, base: &Path, secrets: &[Path]) -> Value {
    let mut copy = value.clone();
    for secret in secrets {
        if !secret.overlaps(base) {
            continue;
        }
        let inner_path = Path(secret.0.get(base.0.len()..).unwrap_or_default().to_vec());
        // A path may be listed twice, so the stand-in is chosen from the original.
        if let Some(original) = inner_path.find(value)
            && let Some(slot) = inner_path.find_mut(&mut copy)
        {
            *slot = match original {
                Value::Null => Value::Null,
                Value::Bool(flag) => Value::Bool(!flag),
                Value::Number(number) if number.as_f64() == Some(1.0) => 2.into(),
                Value::Number(_) => 1.into(),
                Value::String(text) if text.starts_with('a') => "b".into(),
                Value::String(_) => "a".into(),
                Value::Array(_) => Value::Array(Vec::new()),
                Value::Object(_) => Value::Object(serde_json::Map::new()),
            };
        }
    }
    copy
}

#[cfg(test)]
#[expect(dead_code, reason = "these types are only decoded")]
mod tests {
    use serde::Deserialize;
    use serde::de::DeserializeOwned;
    use serde_json::{Value, json};

    use super::decode;
    use crate::path::Path;

    const HIDDEN: &str = "this secret value is not of the expected form";

    #[derive(Debug, Deserialize)]
    struct Login {
        user: String,
        password: String,
    }

    /// Serde reports a mistake in a flattened field at the map that holds it.
    #[derive(Debug, Deserialize)]
    struct Flattened<T> {
        #[serde(flatten)]
        inner: T,
    }

    #[derive(Debug, Deserialize)]
    struct Pin {
        password: u32,
    }

    #[derive(Debug, Deserialize)]
    #[serde(try_from = "Login")]
    struct Echoing;

    impl TryFrom<Login> for Echoing {
        type Error = String;

        fn try_from(login: Login) -> Result<Self, String> {
            Err(format!("missing field in {}", login.password))
        }
    }

    fn problem_with<T: DeserializeOwned + std::fmt::Debug>(login: Value) -> String {
        let secret = Path::from(["login", "password"]);
        let decoded = decode::<T>(&login, &"login".into(), &[secret.clone(), secret]);
        decoded.unwrap_err().message
    }

    #[test]
    fn a_missing_field_is_named_although_its_neighbour_is_secret() {
        let problem = problem_with::<Login>(json!({ "password": "hunter2" }));
        assert_eq!(problem, "`login`: missing field `user`");
    }

    #[test]
    fn a_problem_that_quotes_a_secret_is_hidden_whatever_it_says() {
        let login = json!({ "user": "me", "password": "hunter2" });
        let at_field = problem_with::<Pin>(login.clone());
        assert_eq!(at_field, format!("`login.password`: {HIDDEN}"));
        let at_map = format!("`login`: {HIDDEN}");
        assert_eq!(problem_with::<Flattened<Pin>>(login.clone()), at_map);
        assert_eq!(problem_with::<Echoing>(login), at_map);
    }
}
