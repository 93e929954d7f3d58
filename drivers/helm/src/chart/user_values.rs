//! The user's values, with `--set` applied by the code that the `values` component uses too.

use caisson_common::data::{self as common, Marks};
use caisson_common::helm::{Typing, apply_flag};
use caisson_model::Value as Stored;
use caisson_model::rendering::Problem;
use caisson_model::rendering::chart::SetArgument;
use serde_json::Number;

use super::Loaded;
use crate::formats::yaml_reader::{as_float, from_common, from_common_failure};
use crate::value::{Map, Value};

pub(crate) fn user_values(values: &Stored, sets: &[SetArgument]) -> Loaded<Map> {
    let mut values = match values.bare() {
        Stored::Null => common::Value::map(Vec::new()),
        Stored::Map(_) if !values.has_unknown() => to_common(values.bare()),
        _ => {
            return Err(Problem::error(
                "a chart's values must be a map, and all of it known",
            ));
        }
    };
    common::budget::refill();
    for (position, set) in sets.iter().enumerate() {
        let (flag, argument, typing) = match set {
            SetArgument::Typed(argument) => ("--set", argument, Typing::Guessed),
            SetArgument::Text(argument) => ("--set-string", argument, Typing::Text),
        };
        // The argument may hold a password, so it is named by its position.
        values = apply_flag(&values, argument, typing).map_err(|failure| {
            let context = format!("cannot apply `{flag}` ({} of {})", position + 1, sets.len());
            Problem::from(from_common_failure(&failure.within(&context)))
        })?;
    }
    let values = from_common(&values, Some(&values), by_origin);
    Ok(values.as_map().cloned().unwrap_or_else(Map::new))
}

/// Only `--set` makes integers.
fn by_origin(number: &Number) -> Value {
    number
        .as_i64()
        .map_or_else(|| as_float(number), Value::int64)
}

/// Each number becomes a float, even a whole one.
fn to_common(stored: &Stored) -> common::Value {
    match stored {
        Stored::Null | Stored::Unknown => common::Value::default(),
        Stored::Bool(truth) => (*truth).into(),
        Stored::Number(number) => {
            let float = number.as_f64().and_then(Number::from_f64);
            float.map(common::Value::from).unwrap_or_default()
        }
        Stored::String(text) => text.as_str().into(),
        Stored::List(items) => common::Value::list(items.iter().map(to_common).collect()),
        Stored::Map(map) => {
            let shape = if map.has_secret_keys() {
                Marks::DECODED_KEYS
            } else {
                Marks::default()
            };
            let entries = map.iter().map(|(key, item)| (key.into(), to_common(item)));
            common::Value::shaped_map(entries.collect(), shape)
        }
        Stored::Secret(leaf) => to_common(leaf).marked(&Marks::SECRET),
    }
}
