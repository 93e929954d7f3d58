//! Functions on lists and maps.

use std::collections::BTreeMap;

use caisson_model::limits::NESTING_DEPTH;
use unicode_segmentation::UnicodeSegmentation;

use super::sets::{compare, unified_together};
use super::{force_each, shapes};
use crate::data::{Data, Marks, Outcome, Text, Value, budget, fail, nested};
use crate::expr::keyed_by;
use crate::sops;

/// Returns the items of a list that is not a set.
pub(super) fn ordered(list: &Value) -> Outcome<&[Value]> {
    list.as_list()
        .filter(|list| !list.is_set)
        .map(|list| &list.items[..])
        .ok_or_else(|| list.mismatch("a list"))
}

fn truths(list: &Value) -> Outcome<Vec<bool>> {
    list.items()?
        .map(|item| {
            if item.is_null() {
                Ok(false)
            } else {
                item.to_bool()
            }
        })
        .collect()
}

pub(super) fn alltrue(arguments: &[Value]) -> Outcome<Value> {
    Ok((!truths(&arguments[0])?.contains(&false)).into())
}

pub(super) fn anytrue(arguments: &[Value]) -> Outcome<Value> {
    Ok(truths(&arguments[0])?.contains(&true).into())
}

fn sought(value: &Value) -> Outcome<&Value> {
    if value.is_null() {
        fail("cannot look for null")
    } else {
        Ok(value)
    }
}

pub(super) fn contains(arguments: &[Value]) -> Outcome<Value> {
    let sought = sought(&arguments[1])?;
    Ok(arguments[0]
        .items()?
        .any(|item| compare(&item, sought).is_eq())
        .into())
}

pub(super) fn index(arguments: &[Value]) -> Outcome<Value> {
    let sought = sought(&arguments[1])?;
    let position = ordered(&arguments[0])?
        .iter()
        .position(|item| compare(item, sought).is_eq());
    position.map_or_else(
        || fail(format!("the list does not hold {}", sought.quoted())),
        |at| Ok(at.into()),
    )
}

pub(super) fn compact(arguments: &[Value]) -> Outcome<Value> {
    let items = force_each(arguments[0].items()?)?;
    budget::spend(items.len())?;
    let shape = shapes(&items).and(&arguments[0].shape());
    if items.iter().any(Value::is_unknown) {
        return Ok(Value::unknown(shape));
    }
    let kept = items
        .iter()
        .filter(|item| !item.is_null() && item.as_str() != Some(""));
    let kept = kept.map(|item| Ok(Value::from(item.to_text()?).marked(&item.marks)));
    Ok(Value::shaped_list(kept.collect::<Outcome<_>>()?, shape))
}

pub(super) fn concat(lists: &[Value]) -> Outcome<Value> {
    let mut items = Vec::new();
    for list in lists {
        budget::spend(ordered(list)?.len())?;
        items.extend(list.items()?);
    }
    Ok(Value::shaped_list(items, shapes(lists)))
}

pub(super) fn element(arguments: &[Value]) -> Outcome<Value> {
    let (list, position) = (&arguments[0], &arguments[1]);
    let count = ordered(list)?.len();
    if count == 0 {
        return fail("the list is empty");
    }
    let wrapped = position.to_integer()?.rem_euclid(count as i64) as usize;
    crate::expr::index(list, &Value::from(wrapped).marked(&position.marks))
}

pub(super) fn flatten(arguments: &[Value]) -> Outcome<Value> {
    let (mut items, mut shape) = (Vec::new(), Marks::default());
    flatten_into(&arguments[0], &mut items, &mut shape, 0)?;
    // An unknown may turn out to be a list.
    if items.iter().any(Value::is_unknown) {
        return Value::unknown_among(shape, items);
    }
    Ok(Value::shaped_list(items, shape))
}

fn flatten_into(
    list: &Value,
    flat: &mut Vec<Value>,
    shape: &mut Marks,
    depth: usize,
) -> Outcome<()> {
    if depth > NESTING_DEPTH {
        return Err(budget::too_deep());
    }
    if list.summary().nodes > caisson_model::limits::NODES {
        return Err(budget::too_many_nodes());
    }
    shape.join(&list.shape());
    budget::spend(list.items()?.len())?;
    for item in list.items()? {
        let item = item.force()?;
        match item.data {
            Data::List(_) => nested(|| flatten_into(&item, flat, shape, depth + 1))?,
            _ => {
                if item.is_unknown() {
                    shape.join(&item.marks);
                }
                flat.push(item);
            }
        }
    }
    Ok(())
}

pub(super) fn keys(arguments: &[Value]) -> Outcome<Value> {
    let entries = arguments[0].entries()?;
    budget::spend(entries.len())?;
    Ok(Value::list(entries.map(|(key, _)| key.into()).collect()).marked(&arguments[0].shape()))
}

pub(super) fn values(arguments: &[Value]) -> Outcome<Value> {
    let entries = arguments[0].entries()?;
    budget::spend(entries.len())?;
    Ok(Value::shaped_list(
        entries.map(|(_, item)| item).collect(),
        arguments[0].shape(),
    ))
}

pub(super) fn length(arguments: &[Value]) -> Outcome<Value> {
    let length = match &arguments[0].data {
        Data::List(list) => list.items.len(),
        Data::Map(map) => map.entries.len(),
        Data::Text(text) => text.graphemes(true).count(),
        _ => return Err(arguments[0].mismatch("a string, a list or a map")),
    };
    Ok(Value::from(length).marked(&arguments[0].shape()))
}

pub(super) fn merge(maps: &[Value]) -> Outcome<Value> {
    let mut entries: Vec<(Text, Value)> = Vec::new();
    for map in maps.iter().filter(|map| !map.is_null()) {
        budget::spend(map.entries()?.len())?;
        // A map with encrypted keys may override any entry so far.
        let hidden_keys = sops::encrypted_among(&map.shape());
        if hidden_keys.is_encrypted() {
            entries
                .iter_mut()
                .for_each(|(_, earlier)| earlier.marks.join(&hidden_keys));
        }
        entries.extend(map.entries()?);
    }
    Ok(Value::shaped_map(entries, shapes(maps)))
}

pub(super) fn one(arguments: &[Value]) -> Outcome<Value> {
    let mut items = arguments[0].items()?;
    match items.len() {
        0 => Ok(Value::default().marked(&arguments[0].shape())),
        1 => Ok(items
            .next()
            .unwrap_or_default()
            .marked(&arguments[0].shape())),
        _ => fail("the list has more than one element"),
    }
}

pub(super) fn slice(arguments: &[Value]) -> Outcome<Value> {
    let bound = |at: usize| {
        arguments[at]
            .to_integer()
            .map(|bound| usize::try_from(bound).unwrap_or(usize::MAX))
    };
    let Some(items) = ordered(&arguments[0])?.get(bound(1)?..bound(2)?) else {
        return fail("the start and the end must be in order and within the list");
    };
    budget::spend(items.len())?;
    Ok(Value::list(items.to_vec()).marked(&shapes(arguments)))
}

pub(super) fn zipmap(arguments: &[Value]) -> Outcome<Value> {
    let (keys, values) = (arguments[0].items()?, arguments[1].items()?);
    if keys.len() != ordered(&arguments[1])?.len() {
        return fail("there must be as many values as keys");
    }
    budget::spend(keys.len())?;
    keyed_by(
        force_each(keys)?.into_iter().zip(values).collect(),
        shapes(arguments),
    )
}

/// A size of zero gives one chunk.
pub(super) fn chunklist(arguments: &[Value]) -> Outcome<Value> {
    let (list, size) = (&arguments[0], &arguments[1]);
    let length = match size.to_integer()? {
        ..0 => return fail("the size cannot be negative"),
        0 => usize::MAX,
        length => usize::try_from(length).unwrap_or(usize::MAX),
    };
    let items = unified_together(&arguments[..1])?;
    budget::spend(items.len().div_ceil(length))?;
    let chunks = items
        .chunks(length)
        .map(|chunk| Value::shaped_list(chunk.to_vec(), list.shape()));
    Ok(Value::shaped_list(chunks.collect(), list.shape()).marked(&size.marks))
}

pub(super) fn reverse(arguments: &[Value]) -> Outcome<Value> {
    let mut items: Vec<_> = arguments[0].items()?.collect();
    budget::spend(items.len())?;
    items.reverse();
    Ok(Value::shaped_list(items, arguments[0].shape()))
}

/// Turns a map of lists of strings inside out, so that those strings become the keys.
pub(super) fn transpose(arguments: &[Value]) -> Outcome<Value> {
    let mut groups: BTreeMap<Text, Vec<Value>> = BTreeMap::new();
    let mut shape = Marks::default();
    for (key, list) in arguments[0].entries()? {
        budget::spend(list.items()?.len() * budget::MAP_ENTRY)?;
        for item in list.items()? {
            if item.marks.is_secret() {
                shape = Marks::SECRET_KEYS;
            }
            groups
                .entry(item.to_text()?)
                .or_default()
                .push(key.clone().into());
        }
    }
    let entries = groups
        .into_iter()
        .map(|(key, group)| (key, Value::list(group)));
    Ok(Value::shaped_map(entries.collect(), shape))
}
