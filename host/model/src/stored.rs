//! How a [`Value`] is written to state, saved plans and exports.
//!
//! It is plain JSON, except that `{"$secret": x}` and `{"$unknown": true}` carry
//! the marks, and a real key that starts with `$` gains another.
//!
//! `$secret` around a map that has secret leaves of its own says that its keys are secret. A reader
//! that does not know this takes every leaf to be secret, which is safe.

use std::fmt;

use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Number;

use crate::limits;

use crate::value::{Map, Value};

/// This leaves room for a value of the deepest allowed nesting inside a record, with a mark around
/// each level.
const STORED_DEPTH: usize = 3 * limits::NESTING_DEPTH;

/// Reads JSON that holds values, which may nest deeper than `serde_json` allows by default.
pub fn from_slice<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    let mut reader = reader(json, STORED_DEPTH)?;
    let read = T::deserialize(&mut reader)?;
    reader.end().map(|()| read)
}

/// Reads JSON text in which `$` means nothing, as drivers write it.
pub(crate) fn from_plain(json: &str) -> serde_json::Result<Value> {
    let mut reader = reader(json.as_bytes(), limits::NESTING_DEPTH)?;
    let read = reader.deserialize_any(Form::Plain)?;
    reader.end().map(|()| read)
}

fn reader(
    json: &[u8],
    limit: usize,
) -> serde_json::Result<serde_json::Deserializer<serde_json::de::SliceRead<'_>>> {
    if nests_deeper(json, limit) {
        return Err(de::Error::custom(format_args!(
            "nested deeper than the limit of {limit} levels"
        )));
    }
    let mut reader = serde_json::Deserializer::from_slice(json);
    reader.disable_recursion_limit();
    Ok(reader)
}

fn nests_deeper(json: &[u8], limit: usize) -> bool {
    let mut depth = 0usize;
    let mut is_in_string = false;
    let mut is_escaped = false;
    for byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            b'[' | b'{' if !is_in_string => depth += 1,
            b']' | b'}' if !is_in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limit {
            return true;
        }
    }
    false
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// Marks are written as `$` keys.
    Marked,
    /// Marks are dropped, and an unknown is `null`.
    Plain,
}

pub(crate) struct InForm<'a>(pub(crate) Form, pub(crate) &'a Value);

impl Serialize for InForm<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(form, value) = *self;
        match (value, form) {
            (Value::Null, _) | (Value::Unknown, Form::Plain) => out.serialize_unit(),
            (Value::Bool(flag), _) => out.serialize_bool(*flag),
            (Value::Number(number), _) => number.serialize(out),
            (Value::String(text), _) => out.serialize_str(text),
            (Value::List(items), _) => out.collect_seq(items.iter().map(|item| Self(form, item))),
            (Value::Map(map), Form::Marked) if map.has_secret_keys() && value.has_secret() => {
                out.collect_map([("$secret", Entries(form, map))])
            }
            (Value::Map(map), _) => Entries(form, map).serialize(out),
            (Value::Unknown, Form::Marked) => out.collect_map([("$unknown", true)]),
            (Value::Secret(inner), Form::Marked) => {
                out.collect_map([("$secret", Self(form, inner))])
            }
            (Value::Secret(inner), Form::Plain) => Self(form, inner).serialize(out),
        }
    }
}

struct Entries<'a>(Form, &'a Map);

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(form, map) = *self;
        out.collect_map(map.iter().map(|(key, item)| {
            let escape = form == Form::Marked && key.starts_with('$');
            let key: std::borrow::Cow<'_, str> = if escape {
                format!("${key}").into()
            } else {
                key.into()
            };
            (key, InForm(form, item))
        }))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        InForm(Form::Marked, self).serialize(out)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Form::Marked)
    }
}

impl<'de> de::DeserializeSeed<'de> for Form {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Form {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number.into()))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        Number::from_f64(number)
            .map(Value::Number)
            .ok_or_else(|| E::custom("not a finite number"))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(mut key) = input.next_key::<String>()? {
            let mut item = input.next_value_seed(self)?;
            if self == Self::Marked && key.starts_with('$') {
                match key.as_str() {
                    "$unknown" => return Ok(Value::Unknown),
                    "$secret" => {
                        let has_secret = item.has_secret();
                        match &mut item {
                            Value::Map(map) if has_secret => map.mark_keys_secret(),
                            other => other.mark_secret(),
                        }
                        return Ok(item);
                    }
                    _ => key.remove(0),
                };
            }
            entries.push((key, item));
        }
        Ok(Value::Map(entries.into_iter().collect()))
    }
}
