//! `fromToml`.

use toml::de::{DeTable, DeValue};

use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::value::{List, ListType, Map, Text, Value};

/// The message of a failure may quote the text.
pub(crate) fn read(text: &Text) -> Outcome<Value> {
    budget::spend(text.len().saturating_mul(8))?;
    if !text.is_utf8() {
        return Err(Failure::safe("toml: the text is not UTF-8"));
    }
    let table = DeTable::parse(text.as_str()).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = crate::problems::line_number(text, offset.min(text.len()));
        Failure::new(format!("toml: line {line}: {}", error.message()))
    })?;
    convert_table(table.get_ref(), text)
}

fn convert_table(table: &DeTable, text: &Text) -> Outcome<Value> {
    let _level = budget::descend(table.len())?;
    let map = Map::new();
    for (key, item) in table {
        let name = Text::from(&**key.get_ref()).marked(text.secrecy_of(key.span()));
        map.insert(name, convert(item, text)?);
    }
    Ok(map.into())
}

fn convert(item: &toml::Spanned<DeValue>, text: &Text) -> Outcome<Value> {
    let out_of_range = || Failure::safe("toml: a number is out of range");
    let leaf = match item.get_ref() {
        DeValue::String(string) => Value::from(&**string),
        DeValue::Boolean(truth) => Value::from(*truth),
        DeValue::Integer(integer) => {
            let number = i64::from_str_radix(integer.as_str(), integer.radix());
            Value::int64(number.map_err(|_| out_of_range())?)
        }
        DeValue::Float(float) => float
            .as_str()
            .parse::<f64>()
            .map_err(|_| out_of_range())?
            .into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Table(table) => return convert_table(table, text),
        DeValue::Array(items) => {
            let _level = budget::descend(items.len())?;
            let has_headers = items.first().is_some_and(|first| {
                first.get_ref().is_table() && text.as_str()[first.span()].starts_with("[[")
            });
            let list_type = if has_headers {
                ListType::Named("[]map[string]interface {}")
            } else {
                ListType::Any
            };
            let items = items.iter().map(|item| convert(item, text));
            return Ok(List::typed(list_type, items.collect::<Outcome<_>>()?).into());
        }
    };
    Ok(leaf.marked_leaf(text.secrecy_of(item.span())))
}
