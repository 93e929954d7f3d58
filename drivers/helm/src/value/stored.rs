//! Conversion from and to the values that the host sends and stores.

use caisson_model::Value as Stored;
use serde_json::Number;

use super::{Data, List, Map, Secrecy, Text, Value};
use crate::budget;
use crate::failure::Outcome;

/// What the host marked becomes as secret as `secrecy`, and `integer` makes each whole number.
pub(crate) fn from_stored(stored: &Stored, secrecy: Secrecy, integer: fn(i64) -> Value) -> Value {
    match stored {
        Stored::Null | Stored::Unknown => Value::NIL,
        Stored::Bool(truth) => Value::from(*truth),
        Stored::Number(number) => match number.as_i64() {
            Some(whole) => integer(whole),
            None => Value::from(number.as_f64().unwrap_or_default()),
        },
        Stored::String(text) => Value::from(text.as_str()),
        Stored::List(items) => {
            let items = items.iter().map(|item| from_stored(item, secrecy, integer));
            List::new(items.collect()).into()
        }
        Stored::Map(map) => {
            let entries = map.iter().map(|(key, item)| {
                let mut text = Text::from(key);
                if map.is_secret_key(key) {
                    text = text.marked(secrecy);
                }
                (text, from_stored(item, secrecy, integer))
            });
            entries.collect::<Map>().into()
        }
        Stored::Secret(leaf) => from_stored(leaf, secrecy, integer).marked_leaf(secrecy),
    }
}

/// Converts plain data, and drops its marks.
pub(crate) fn to_stored(value: &Value) -> Outcome<Stored> {
    Ok(match &value.data {
        Data::Nil | Data::NoValue => Stored::Null,
        Data::Bool(truth) => Stored::Bool(*truth),
        Data::Int(number, _) => Stored::Number((*number).into()),
        Data::Float(number) => Number::from_f64(*number).map_or(Stored::Null, Stored::Number),
        Data::Text(_) | Data::Object(_) => Stored::String(value.to_text()?.as_str().to_owned()),
        Data::List(list) => {
            let _level = budget::descend(list.len())?;
            Stored::List(list.iter().map(to_stored).collect::<Outcome<_>>()?)
        }
        Data::Map(map) => {
            let _level = budget::descend(map.len())?;
            let mut entries = Vec::new();
            for (key, item) in map.entries().iter() {
                entries.push((key.as_str().to_owned(), to_stored(item)?));
            }
            Stored::Map(entries.into_iter().collect())
        }
    })
}
