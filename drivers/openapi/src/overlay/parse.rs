//! Checks an overlay as it is written, and spells out its short forms.
//!
//! Entries stay JSON until all layers are merged, since an [`Outline`] cannot tell a key that is
//! left out from one that has its default.

use std::collections::BTreeMap;
use std::fmt::Display;

use caisson_sdk::{Error, Path, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use serde_path_to_error::Segment;

use super::request;
use crate::base_url::is_plain;
use crate::near;
use crate::outline::{CallOutline, Outline};

/// An outline's keys. Each call is a map, and `false` has become null or an empty list.
pub(super) type Keys = Map<String, Value>;

pub(super) const SINGLE_CALLS: [&str; 4] = ["create", "read", "delete", "list"];
pub(super) const CALL_LISTS: [&str; 2] = ["update", "furtherReads"];

#[derive(Debug, Default)]
pub(super) struct Layer {
    /// This is `None` for the stack's own overlay.
    pub built_in: Option<&'static str>,
    pub extends: Option<String>,
    pub base_path: Option<String>,
    pub defaults: Keys,
    /// `None` takes the type out.
    pub types: BTreeMap<String, Option<Entry>>,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub start: Start,
    pub keys: Keys,
    /// These are the operations that the entry names, each with its place.
    pub operations: Vec<(String, Path)>,
}

/// The type that an entry is laid over.
#[derive(Debug, PartialEq)]
pub(super) enum Start {
    OwnName,
    From(String),
    Nothing,
}

pub(super) fn root() -> Path {
    Path::from("overlay")
}

/// The message has the place too, since an overlay may be text, in which the host finds no line.
pub(super) fn error_at(place: &Path, problem: impl Display) -> Error {
    Error::invalid(format!("`{place}`: {problem}")).at(place.clone())
}

pub(super) fn layer(overlay: Value) -> Result<Layer> {
    const KEYS: [&str; 4] = ["basePath", "defaults", "extends", "types"];
    let mut layer = Layer::default();
    for (key, value) in map(overlay, &root(), "a built-in overlay's name or a map")? {
        let place = root().key(&key);
        match key.as_str() {
            "basePath" => layer.base_path = Some(base_path(&value, &place)?),
            "defaults" => layer.defaults = defaults(value, &place)?,
            "extends" => layer.extends = Some(decode(&value, &place)?),
            "types" if value.is_null() => {}
            "types" => {
                for (name, value) in map(value, &place, "a map with an entry for each type")? {
                    let entry = entry(&name, value, &place.key(&name))?;
                    layer.types.insert(name, entry);
                }
            }
            // Such a key is a place for YAML anchors.
            _ if key.starts_with("x-") => {}
            "overlay" | "actions" => {
                let problem = "this looks like the OpenAPI Initiative's Overlay format, which \
                               edits a document; apply it first, and give the result as `document`";
                return Err(error_at(&place, problem));
            }
            _ => return Err(error_at(&place, unknown("key", &key, &KEYS))),
        }
    }
    Ok(layer)
}

fn base_path(value: &Value, place: &Path) -> Result<String> {
    let path: String = decode(value, place)?;
    if !(path.is_empty() || path.starts_with('/')) || !path.split('/').all(is_plain) {
        return Err(error_at(
            place,
            "write a plain path such as `/api/v1`, or \"\" for none",
        ));
    }
    Ok(path)
}

fn defaults(value: Value, place: &Path) -> Result<Keys> {
    let mut operations = Vec::new();
    let keys = outline_keys(map(value, place, "a map")?, place, &mut operations)?;
    for key in SINGLE_CALLS.into_iter().chain(CALL_LISTS) {
        let is_correction = |call: &Value| call.is_object() && call.get("request").is_none();
        if keys.get(key).is_some_and(|call| !is_correction(call)) {
            let problem = "a call under `defaults` must be a map with no `request`, such as \
                           `{ reply: data }`";
            return Err(error_at(&place.key(key), problem));
        }
    }
    Ok(keys)
}

fn entry(name: &str, value: Value, place: &Path) -> Result<Option<Entry>> {
    let is_allowed = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '_');
    if !name.starts_with(|first: char| first.is_ascii_lowercase()) || !name.chars().all(is_allowed)
    {
        let problem = "a type's name starts with a lower-case letter, and has only those, digits \
                       and `_`. Leave out the driver's name";
        return Err(error_at(place, problem));
    }
    if value == false {
        return Ok(None);
    }
    let mut written = map(value, place, "a map, or `false` to take the type out")?;
    let start = match written.remove("from") {
        None => Start::OwnName,
        Some(Value::Bool(false)) => Start::Nothing,
        Some(Value::String(other)) => Start::From(other),
        Some(_) => {
            return Err(error_at(
                &place.key("from"),
                "write a type's name or `false`",
            ));
        }
    };
    let mut operations = Vec::new();
    let keys = outline_keys(written, place, &mut operations)?;
    Ok(Some(Entry {
        start,
        keys,
        operations,
    }))
}

fn outline_keys(written: Keys, place: &Path, operations: &mut Vec<(String, Path)>) -> Result<Keys> {
    let mut keys = Keys::new();
    for (key, value) in written {
        let here = place.key(&key);
        let value = match (key.as_str(), value) {
            ("create" | "read" | "delete" | "list" | "paging", Value::Bool(false)) => Value::Null,
            ("update" | "furtherReads", Value::Bool(false)) => json!([]),
            ("create" | "read" | "delete" | "list", value) => call(value, &here, operations)?,
            ("update" | "furtherReads", Value::Array(values)) => {
                let mut calls = Vec::new();
                for (index, value) in values.into_iter().enumerate() {
                    calls.push(call(value, &here.index(index), operations)?);
                }
                calls.into()
            }
            ("update" | "furtherReads", value) => match call(value, &here, operations)? {
                call if call.get("request").is_some() => json!([call]),
                // It corrects every call of the list, and so stays a map until the merge.
                correction => {
                    keys.insert(key, correction);
                    continue;
                }
            },
            ("fields" | "outputs", value) => corrections(value, &here)?,
            ("paging" | "polling", value) => map(value, &here, "a map")?.into(),
            (_, value) => value,
        };
        decode::<Outline>(&json!({ &key: value }), place)?;
        if value.is_null() && !SINGLE_CALLS.contains(&key.as_str()) && key != "paging" {
            return Err(error_at(
                &here,
                "this has no value; give one, or take the key out",
            ));
        }
        keys.insert(key, value);
    }
    Ok(keys)
}

fn call(value: Value, place: &Path, operations: &mut Vec<(String, Path)>) -> Result<Value> {
    let (call, request_place) = match value {
        Value::String(request) => (json!({ "request": request }), place.clone()),
        other => {
            let expected = "a request such as `GET /orgs/{org}`, a map, or `false`";
            (map(other, place, expected)?.into(), place.key("request"))
        }
    };
    decode::<CallOutline>(&call, place)?;
    let mut operation = None;
    for (key, place) in [("request", request_place), ("like", place.key("like"))] {
        if let Some(text) = call[key].as_str() {
            if let Some(flaw) = request::flaw(text) {
                return Err(error_at(&place, flaw));
            }
            operation = Some((text.to_owned(), place));
        }
    }
    operations.extend(operation);
    Ok(call)
}

fn corrections(value: Value, place: &Path) -> Result<Value> {
    let mut corrections = Map::new();
    for (name, value) in map(value, place, "a map with an entry for each name")? {
        let correction = match value {
            Value::Bool(false) => Value::Null,
            other => map(other, &place.key(&name), "a map, or `false` to take it out")?.into(),
        };
        corrections.insert(name, correction);
    }
    Ok(corrections.into())
}

fn map(value: Value, place: &Path, expected: &str) -> Result<Map<String, Value>> {
    match value {
        Value::Object(map) => Ok(map),
        _ => Err(error_at(place, format!("this must be {expected}"))),
    }
}

pub(super) fn decode<T: DeserializeOwned>(value: &Value, place: &Path) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let mut place = place.clone();
        for segment in error.path() {
            match segment {
                Segment::Seq { index } => place = place.index(*index),
                Segment::Map { key } => place = place.key(key),
                Segment::Enum { .. } | Segment::Unknown => {}
            }
        }
        error_at(&place, reworded(&error.inner().to_string()))
    })
}

/// Serde gives nothing but words, in which the wrong name and the right ones are in backquotes.
fn reworded(message: &str) -> String {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    match quoted.split_first() {
        Some((written, choices)) if message.starts_with("unknown field") => {
            let mut choices = choices.to_vec();
            // `from` is taken out of an entry before serde sees it.
            if choices.contains(&"furtherReads") {
                choices.push("from");
            }
            unknown("key", written, &choices)
        }
        Some((written, choices)) if message.starts_with("unknown variant") => {
            unknown("value", written, choices)
        }
        _ if message == "invalid type: map, expected a string" => {
            "this must be text; in YAML, put quotes around text that starts with `{`".into()
        }
        _ => message
            .replace("a sequence", "a list")
            .replace("sequence", "list")
            .replace("expected u64", "expected a whole number")
            .replace("expected u32", "expected a whole number")
            .replace("expected u16", "expected an HTTP status"),
    }
}

fn unknown(what: &str, written: &str, choices: &[&str]) -> String {
    let advice = match near::misspelt(written, choices.iter().copied()) {
        Some(near) => near::did_you_mean(&[near]),
        None => format!("; choose from: {}", choices.join(", ")),
    };
    format!("there is no {what} `{written}`{advice}")
}
