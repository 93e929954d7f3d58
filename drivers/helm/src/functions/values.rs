//! The methods of `.Values`, which `.` and `.Template` have too.

use crate::failure::{Failure, Outcome};
use crate::formats::yaml_writer;
use crate::function::Parameter::{Any, Text};
use crate::function::{Arguments, Function};
use crate::value::{Map, MapType, TextBuilder, Value};

pub(crate) fn method_of_values(name: &[u8]) -> Option<Function> {
    let method = match name {
        b"AsMap" => Function::new(&[Any], as_map),
        b"YAML" => Function::new(&[Any], yaml),
        b"Table" => Function::new(&[Any, Text], table),
        b"PathValue" => Function::new(&[Any, Text], path_value),
        _ => return None,
    };
    Some(method.carrying_marks())
}

/// Returns the map at a path with dots in it.
pub(crate) fn table_at(values: &Map, path: &str) -> Option<Map> {
    let mut table = values.clone();
    for key in path.split('.') {
        table = table.get(key)?.as_map()?.clone();
    }
    Some(table)
}

/// Returns what is at a path with dots in it, unless that is a map.
pub(crate) fn value_at(values: &Map, path: &str) -> Option<Value> {
    let found = match path.rsplit_once('.') {
        Some((parents, key)) => table_at(values, parents)?.get(key),
        None => values.get(path),
    };
    found.filter(|value| value.as_map().is_none())
}

fn as_map(arguments: &Arguments) -> Outcome<Value> {
    let values = arguments.map(0);
    if values.is_empty() {
        return Ok(Map::new().into());
    }
    Ok(values.clone().with_type(MapType::Any).into())
}

fn yaml(arguments: &Arguments) -> Outcome<Value> {
    let mut output = TextBuilder::new();
    output.push_text(&yaml_writer::write(&arguments[0])?);
    output.push("\n");
    Ok(output.finish().into())
}

fn table(arguments: &Arguments) -> Outcome<Value> {
    match table_at(arguments.map(0), arguments.str(1)) {
        Some(table) => Ok(table.with_type(MapType::Values).into()),
        None => Err(Failure::safe(format!(
            "there is no map at `{}`",
            arguments.text(1).masked()
        ))),
    }
}

fn path_value(arguments: &Arguments) -> Outcome<Value> {
    value_at(arguments.map(0), arguments.str(1)).ok_or_else(|| {
        Failure::safe(format!(
            "there is no value at `{}`",
            arguments.text(1).masked()
        ))
    })
}
