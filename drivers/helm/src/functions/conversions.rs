//! To and from YAML, JSON and TOML.
//!
//! Helm lets few of these fail. A writer then gives nothing, and a reader gives the words of the
//! error as its data.

use caisson_common::yaml::Dialect;

use crate::failure::{Failure, Outcome};
use crate::formats::json_writer::{self, Layout};
use crate::formats::{json_reader, toml_reader, toml_writer, yaml_reader, yaml_writer};
use crate::function::Arguments;
use crate::value::{Data, List, ListType, Map, MapType, Text, Value};

fn or_nothing(written: Outcome<Text>) -> Outcome<Value> {
    match written {
        Err(failure) if !failure.is_limit() => Ok("".into()),
        _ => written.map(Value::from),
    }
}

pub(super) fn to_yaml(arguments: &Arguments) -> Outcome<Value> {
    or_nothing(yaml_writer::write(&arguments[0]))
}

pub(super) fn must_to_yaml(arguments: &Arguments) -> Outcome<Value> {
    yaml_writer::write(&arguments[0]).map(Value::from)
}

pub(super) fn to_yaml_pretty(arguments: &Arguments) -> Outcome<Value> {
    or_nothing(yaml_writer::write_pretty(&arguments[0]))
}

pub(super) fn to_json(arguments: &Arguments) -> Outcome<Value> {
    or_nothing(json_writer::write(&arguments[0], Layout::Compact))
}

pub(super) fn must_to_json(arguments: &Arguments) -> Outcome<Value> {
    json_writer::write(&arguments[0], Layout::Compact).map(Value::from)
}

pub(super) fn to_toml(arguments: &Arguments) -> Outcome<Value> {
    match must_to_toml(arguments) {
        Err(failure) if !failure.is_limit() && !arguments[0].is_nil() => {
            Ok(failure.0.message.into())
        }
        written => written,
    }
}

pub(super) fn must_to_toml(arguments: &Arguments) -> Outcome<Value> {
    if arguments[0].is_nil() {
        return Err(Failure::safe("the value is missing or null"));
    }
    toml_writer::write(&arguments[0]).map(Value::from)
}

pub(super) fn from_yaml(arguments: &Arguments) -> Outcome<Value> {
    let text = arguments.text(0);
    or_error_in_map(read_yaml_as(text, Map::new().into()), text)
}

pub(super) fn from_yaml_array(arguments: &Arguments) -> Outcome<Value> {
    let text = arguments.text(0);
    or_error_in_list(read_yaml_as(text, List::new(Vec::new()).into()), text)
}

pub(super) fn from_json(arguments: &Arguments) -> Outcome<Value> {
    let text = arguments.text(0);
    let read = json_reader::read(text).and_then(|read| like(read, Map::nil(MapType::Any).into()));
    or_error_in_map(read, text)
}

pub(super) fn from_json_array(arguments: &Arguments) -> Outcome<Value> {
    let text = arguments.text(0);
    let read = json_reader::read(text).and_then(|read| like(read, List::nil(ListType::Any).into()));
    or_error_in_list(read, text)
}

pub(super) fn from_toml(arguments: &Arguments) -> Outcome<Value> {
    let text = arguments.text(0);
    or_error_in_map(toml_reader::read(text), text)
}

/// Reads the first document, which must be of the same kind as the empty value.
fn read_yaml_as(text: &Text, empty: Value) -> Outcome<Value> {
    let documents = yaml_reader::read(text, Dialect::Flux, 1).map_err(|bad| {
        let line = crate::problems::line_number(text, bad.range.start);
        let mut failure = bad.failure;
        if !failure.is_limit() {
            let reason = failure.0.message.trim_start_matches("bad YAML: ");
            failure.0.message =
                format!("error converting YAML to JSON: yaml: line {line}: {reason}");
        }
        failure
    })?;
    let Some(document) = documents.first() else {
        return Ok(empty);
    };
    like(document.to_value()?, empty).map_err(|failure| {
        let reason = failure.0.message;
        Failure::safe(format!(
            "error unmarshaling JSON: while decoding JSON: {reason}"
        ))
    })
}

/// Returns what was read if it is of the same kind as the empty value, which stands in for a null.
fn like(read: Value, empty: Value) -> Outcome<Value> {
    let found = match read.data {
        Data::Nil | Data::NoValue => return Ok(empty),
        _ if read.kind_name() == empty.kind_name() => return Ok(read),
        Data::Map(_) | Data::Object(_) => "object",
        Data::List(_) => "array",
        Data::Text(_) => "string",
        Data::Bool(_) => "bool",
        Data::Int(..) | Data::Float(_) => "number",
    };
    let wanted = empty.type_name();
    Err(Failure::safe(format!(
        "json: cannot unmarshal {found} into Go value of type {wanted}"
    )))
}

/// The words may quote the text, so they are as secret as that.
fn words_of(failure: Failure, text: &Text) -> Outcome<Value> {
    if failure.is_limit() {
        return Err(failure);
    }
    Ok(Text::from(failure.0.message).marked(text.secrecy()).into())
}

fn or_error_in_map(read: Outcome<Value>, text: &Text) -> Outcome<Value> {
    read.or_else(|failure| Ok(Map::from_iter([("Error".into(), words_of(failure, text)?)]).into()))
}

fn or_error_in_list(read: Outcome<Value>, text: &Text) -> Outcome<Value> {
    read.or_else(|failure| Ok(List::new(vec![words_of(failure, text)?]).into()))
}
