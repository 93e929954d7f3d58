//! Functions that convert, encode and decode.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::data::json::{self, Form};
use crate::data::{Failure, Marks, Note, Outcome, Text, Value, budget};
use crate::go_base64::decode_base64;
use crate::{sops, yaml};

fn unless_null<T: Into<Value>>(value: &Value, convert: fn(&Value) -> Outcome<T>) -> Outcome<Value> {
    if value.is_null() {
        Ok(Value::default())
    } else {
        convert(value).map(T::into)
    }
}

pub(super) fn tostring(arguments: &[Value]) -> Outcome<Value> {
    unless_null(&arguments[0], Value::to_text)
}

pub(super) fn tonumber(arguments: &[Value]) -> Outcome<Value> {
    unless_null(&arguments[0], Value::to_number)
}

pub(super) fn tobool(arguments: &[Value]) -> Outcome<Value> {
    unless_null(&arguments[0], Value::to_bool)
}

/// Returns a text that the receiver will decode again. No later check could recognise a placeholder
/// of SOPS in it, so it is marked now.
pub(super) fn encoded(text: String, original: &Value) -> Value {
    match original.as_str() {
        Some(plain) if !original.marks.is_encrypted() => {
            Value::from(text).marked(&sops::text_marks(plain))
        }
        _ => text.into(),
    }
}

pub(super) fn utf8_text(bytes: Vec<u8>) -> Outcome<Value> {
    String::from_utf8(bytes)
        .map(Value::from)
        .map_err(|_| Failure::new("the decoded bytes are not UTF-8"))
}

pub(super) fn base64encode(arguments: &[Value]) -> Outcome<Value> {
    let text = arguments[0].to_text()?;
    Ok(encoded(
        BASE64_STANDARD.encode(text.as_bytes()),
        &arguments[0],
    ))
}

pub(super) fn base64decode(arguments: &[Value]) -> Outcome<Value> {
    utf8_text(decode_base64(&text_to_decode(&arguments[0])?)?)
}

/// Escapes a value for the query of a URL, in which `+` stands for a space.
pub(super) fn urlencode(arguments: &[Value]) -> Outcome<Value> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'~')
        .remove(b' ');
    let escaped: String = utf8_percent_encode(&arguments[0].to_text()?, RESERVED).collect();
    Ok(encoded(escaped.replace(' ', "+"), &arguments[0]))
}

pub(super) fn urldecode(arguments: &[Value]) -> Outcome<Value> {
    let text = arguments[0].to_text()?.replace('+', " ");
    // The library would keep a broken escape as text.
    for after_percent in text.split('%').skip(1) {
        if after_percent
            .bytes()
            .take(2)
            .filter(u8::is_ascii_hexdigit)
            .count()
            < 2
        {
            return Err(Failure::new(
                "a `%` is not followed by two hexadecimal digits",
            ));
        }
    }
    utf8_text(percent_decode_str(&text).collect())
}

pub(super) fn jsonencode(arguments: &[Value]) -> Outcome<Value> {
    Ok(json::write(&arguments[0], Form::Terraform).into())
}

pub(super) fn jsondecode(arguments: &[Value]) -> Outcome<Value> {
    let value = json::read_plain(&text_to_decode(&arguments[0])?);
    decoded(
        &value.map_err(|error| Failure::new(format!("bad JSON: {error}")))?,
        &arguments[0],
    )
}

/// A file's byte order mark is no part of its data. In any other text, one is an error, as it is in
/// Terraform.
pub(super) fn text_to_decode(argument: &Value) -> Outcome<Text> {
    let text = argument.to_text()?;
    if text.starts_with('\u{feff}') && argument.marks.notes().contains(&Note::ByteOrderMark) {
        return Ok(text.trim_start_matches('\u{feff}').into());
    }
    Ok(text)
}

/// The keys in a secret text are secret, and keys that were made from a secret are still so after a
/// trip through text.
pub(super) fn decoded(value: &Value, text: &Value) -> Outcome<Value> {
    budget::spend(value.summary().nodes)?;
    if text.marks.has_secret_keys() {
        with_key_marks(value, &Marks::SECRET_KEYS)
    } else if text.marks.is_secret() {
        with_key_marks(value, &Marks::DECODED_KEYS)
    } else {
        Ok(value.clone())
    }
}

fn with_key_marks(value: &Value, marks: &Marks) -> Outcome<Value> {
    let value = value.map_children(&mut |child| with_key_marks(child, marks))?;
    Ok(match value.as_map() {
        Some(map) => Value::shaped_map(map.entries.clone(), map.shape.clone().and(marks))
            .marked(&value.marks),
        None => value,
    })
}

pub(super) fn yamlencode(arguments: &[Value]) -> Outcome<Value> {
    Ok(yaml::write(&arguments[0], yaml::Style::Terraform).into())
}

pub(super) fn yamldecode(arguments: &[Value]) -> Outcome<Value> {
    let text = arguments[0].to_text()?;
    let mut documents = yaml::Reader::new(&text, yaml::Dialect::Terraform);
    let first = documents
        .next()
        .transpose()
        .map_err(|error| error.in_words(arguments[0].marks.is_secret()))?;
    match (first, documents.next()) {
        (None, _) => Err(Failure::new("the text holds no YAML document")),
        (_, Some(_)) => Err(Failure::new("the text holds more than one YAML document")
            .help("to apply a file of Kubernetes objects, name it under a stack's `manifests`")),
        (Some(document), None) => decoded(&document.value, &arguments[0]),
    }
}
