//! The functions on maps. `set`, `unset` and the merges change the map that they are given.

use super::conversions::to_string;
use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::{List, Map, MapType, Text, Value};

pub(super) fn find(name: &str) -> Option<Function> {
    const MAP_AND_KEY: &[P] = &[P::Map, P::Text];
    const MAPS: &[P] = &[P::Map, P::Map];
    let function = match name {
        "dict" => Function::variadic(&[P::Any], dict),
        "get" => Function::new(MAP_AND_KEY, |given| {
            Ok(given.map(0).get(given.text(1)).unwrap_or_else(|| "".into()))
        }),
        "hasKey" => Function::new(MAP_AND_KEY, |given| {
            Ok(given.map(0).contains(given.text(1)).into())
        }),
        "set" => Function::new(&[P::Map, P::Text, P::Any], set),
        "unset" => Function::new(MAP_AND_KEY, unset),
        "pluck" => Function::variadic(&[P::Text, P::Map], pluck),
        "keys" => Function::variadic(&[P::Map], keys),
        "values" => Function::new(&[P::Map], |given| {
            Ok(List::new(given.map(0).entries().values().cloned().collect()).into())
        }),
        "pick" => Function::variadic(MAP_AND_KEY, pick),
        "omit" => Function::variadic(MAP_AND_KEY, omit),
        "dig" => Function::variadic(&[P::Any, P::Any, P::Any, P::Any], dig),
        "merge" | "mustMerge" => Function::variadic(MAPS, |given| merge(given, false)),
        "mergeOverwrite" | "mustMergeOverwrite" => {
            Function::variadic(MAPS, |given| merge(given, true))
        }
        _ => return None,
    };
    Some(function.carrying_marks())
}

/// Spends for finding the place of a key in a map.
fn spend_key(key: &Text) -> Outcome<()> {
    budget::spend(6 + key.len() / 16)
}

fn dict(given: &Arguments) -> Outcome<Value> {
    let map = Map::new();
    budget::spend(12)?;
    for pair in given.chunks(2) {
        let key = to_string(&pair[0])?;
        spend_key(&key)?;
        map.insert(key, pair.get(1).cloned().unwrap_or_else(|| "".into()));
    }
    Ok(map.into())
}

fn set(given: &Arguments) -> Outcome<Value> {
    if given.map(0).is_nil() {
        let failure = Failure::safe("the map is missing or null");
        return Err(failure.help("set the value, or give it a fallback with `default dict`"));
    }
    spend_key(given.text(1))?;
    given.map(0).insert(given.text(1).clone(), given[2].clone());
    Ok(given[0].clone())
}

fn unset(given: &Arguments) -> Outcome<Value> {
    given.map(0).remove(given.text(1));
    Ok(given[0].clone())
}

fn pluck(given: &Arguments) -> Outcome<Value> {
    let found = (1..given.len()).filter_map(|position| given.map(position).get(given.text(0)));
    Ok(List::new(found.collect()).into())
}

/// Helm's order is random. This one is sorted within each map.
fn keys(given: &Arguments) -> Outcome<Value> {
    let mut keys = Vec::new();
    for position in 0..given.len() {
        budget::spend_items(given.map(position).len())?;
        keys.extend(given.map(position).entries().keys().cloned());
    }
    Ok(List::of_strings(keys).into())
}

fn pick(given: &Arguments) -> Outcome<Value> {
    let picked = Map::new();
    for position in 1..given.len() {
        let entries = given.map(0).entries();
        if let Some((key, item)) = entries.get_key_value(given.text(position)) {
            spend_key(key)?;
            picked.insert(key.clone(), item.clone());
        }
    }
    Ok(picked.into())
}

fn omit(given: &Arguments) -> Outcome<Value> {
    let entries = given.map(0).snapshot();
    for (key, _) in &entries {
        spend_key(key)?;
    }
    let rest = Map::from_iter(entries);
    for position in 1..given.len() {
        rest.remove(given.text(position));
    }
    Ok(rest.into())
}

/// Unlike the other functions, this refuses `.Values` itself, whose type has a name of its own.
fn dig(given: &Arguments) -> Outcome<Value> {
    let (keys, rest) = given.split_at(given.len() - 2);
    let (fallback, mut current) = (&rest[0], rest[1].clone());
    if let Some(other) = keys.iter().find(|key| key.as_text().is_none()) {
        return Err(P::Text.mismatch(other));
    }
    for key in keys.iter().filter_map(Value::as_text) {
        let found = match current.as_map() {
            Some(map) if map.map_type() == MapType::Any => map.get(key),
            Some(map) if map.map_type() == MapType::Values => {
                return Err(P::Map.mismatch(&current).help("use `.Values.AsMap`"));
            }
            _ => return Err(P::Map.mismatch(&current)),
        };
        match found {
            Some(value) => current = value,
            None => return Ok(fallback.clone()),
        }
    }
    Ok(current)
}

fn merge(given: &Arguments, overwrites: bool) -> Outcome<Value> {
    let mut target = given.map(0).clone();
    for position in 1..given.len() {
        if target.is_nil() && !given.map(position).is_nil() {
            target = Map::new();
        }
        merge_into(&target, given.map(position), overwrites)?;
    }
    Ok(target.into())
}

/// Without `overwrites`, a value gives way only if it is empty, as `false` and 0 are, and a null is
/// never copied. A map that is taken over stays shared with its source.
fn merge_into(target: &Map, source: &Map, overwrites: bool) -> Outcome<()> {
    let _level = budget::descend(source.len())?;
    if target.is_nil() {
        return Ok(());
    }
    for (key, new) in source.snapshot() {
        spend_key(&key)?;
        let old = target.get(&key).unwrap_or_default();
        let is_replaced = match (old.as_map(), new.as_map()) {
            (Some(old), Some(new)) => {
                merge_into(old, new, overwrites)?;
                old.is_empty()
            }
            _ => overwrites || (!old.is_true() && !new.is_nil()),
        };
        if !is_replaced {
            continue;
        }
        let is_typed = matches!(target.map_type(), MapType::Strings | MapType::Files);
        if is_typed && source.map_type() != target.map_type() {
            let (from, into) = (source.map_type().name(), target.map_type().name());
            return Err(Failure::safe(format!(
                "cannot merge a {from} into a {into}"
            )));
        }
        target.insert(key, new);
    }
    Ok(())
}
