//! Lays one layer's keys over another's.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::parse::{CALL_LISTS, Keys, SINGLE_CALLS};
use super::request;

/// Returns every call in the keys.
pub(super) fn calls(keys: &Keys) -> Vec<&Map<String, Value>> {
    let mut calls = Vec::new();
    for key in SINGLE_CALLS.into_iter().chain(CALL_LISTS) {
        match keys.get(key) {
            Some(Value::Array(list)) => calls.extend(list.iter().filter_map(Value::as_object)),
            Some(Value::Object(call)) => calls.push(call),
            _ => {}
        }
    }
    calls
}

pub(super) fn calls_mut(keys: &mut Keys) -> Vec<(&str, &mut Map<String, Value>)> {
    let mut calls = Vec::new();
    for (key, value) in keys {
        match value {
            _ if !is_call(key) => {}
            Value::Array(list) => {
                let maps = list.iter_mut().filter_map(Value::as_object_mut);
                calls.extend(maps.map(|call| (key.as_str(), call)));
            }
            Value::Object(call) => calls.push((key.as_str(), call)),
            _ => {}
        }
    }
    calls
}

pub(super) fn requests(keys: &Keys) -> Vec<&str> {
    let calls = calls(keys).into_iter();
    calls
        .filter_map(|call| call.get("request")?.as_str())
        .collect()
}

fn is_call(key: &str) -> bool {
    SINGLE_CALLS.contains(&key) || CALL_LISTS.contains(&key)
}

/// Lays an entry over a type. Returns the keys of the calls that it corrects and the type lacks.
pub(super) fn lay_entry(lower: &mut Keys, entry: &Keys) -> Vec<String> {
    carry_renames(lower, entry);
    // What an entry gives a create is no longer always there, unless the entry says so again.
    if entry
        .get("create")
        .is_some_and(|create| create.get("request").is_some())
    {
        lower.remove("singleton");
    }
    let mut lacking = Vec::new();
    for (key, upper) in entry {
        if !is_call(key) {
            lay_key(lower, key, upper);
        } else if let Some(merged) = merged_calls(lower.get(key), upper) {
            lower.insert(key.clone(), merged);
        } else {
            lacking.push(key.clone());
        }
    }
    lacking
}

/// Gives the inherited calls the names that the entry has for their placeholders.
fn carry_renames(lower: &mut Keys, entry: &Keys) {
    let mut pairs = Vec::new();
    for old in requests(lower) {
        pairs.extend(requests(entry).into_iter().map(|new| (old, new)));
    }
    // A call that the entry restates says more than one that only starts alike.
    pairs.sort_by_key(|(old, new)| !request::have_same_path(old, new));
    let mut renames = BTreeMap::new();
    for (old, new) in pairs {
        request::note_renames(old, new, &mut renames);
    }
    for (_, call) in calls_mut(lower) {
        if let Some(Value::String(text)) = call.get_mut("request") {
            *text = request::renamed(text, &renames);
        }
    }
}

/// Returns `None` if `upper` corrects a call that is not there.
fn merged_calls(lower: Option<&Value>, upper: &Value) -> Option<Value> {
    match (lower, upper) {
        (_, Value::Array(calls)) => {
            let merged = calls
                .iter()
                .enumerate()
                .map(|(index, call)| merged_calls(lower.and_then(|lower| lower.get(index)), call));
            merged.collect()
        }
        (_, Value::Object(call)) if !call.contains_key("request") => match lower? {
            Value::Array(calls) if !calls.is_empty() => {
                let corrected = calls.iter().map(|one| merged_calls(Some(one), upper));
                corrected.collect()
            }
            Value::Object(lower) => Some(laid(lower, call).into()),
            _ => None,
        },
        _ => Some(upper.clone()),
    }
}

/// Returns a type's keys with `defaults` under them.
pub(super) fn with_defaults(defaults: &Keys, keys: &Keys) -> Keys {
    let mut merged = defaults.clone();
    merged.retain(|key, _| !is_call(key));
    for (key, upper) in keys {
        lay_key(&mut merged, key, upper);
    }
    for (key, call) in calls_mut(&mut merged) {
        if let Some(Value::Object(default)) = defaults.get(key) {
            *call = laid(default, call);
        }
    }
    merged
}

/// Lays one map over another. It suits `defaults`, a call, a field and an output alike.
pub(super) fn laid(lower: &Keys, upper: &Keys) -> Keys {
    let mut merged = lower.clone();
    for (key, value) in upper {
        match (merged.get_mut(key), value) {
            (Some(Value::Object(call)), Value::Object(upper)) if is_call(key) => {
                *call = laid(call, upper);
            }
            _ => lay_key(&mut merged, key, value),
        }
    }
    merged
}

fn lay_key(keys: &mut Keys, key: &str, upper: &Value) {
    match (key, keys.get_mut(key), upper) {
        ("absent", Some(Value::Array(lower)), Value::Array(upper)) => {
            lower.extend(upper.iter().cloned());
        }
        ("fields" | "outputs", Some(Value::Object(lower)), Value::Object(upper)) => {
            for (name, upper) in upper {
                let merged = match (lower.get(name), upper) {
                    (Some(Value::Object(lower)), Value::Object(upper)) => laid(lower, upper).into(),
                    _ => upper.clone(),
                };
                lower.insert(name.clone(), merged);
            }
        }
        (
            "goneWhen" | "headers" | "schema" | "sendAs" | "synonyms" | "with",
            Some(Value::Object(lower)),
            Value::Object(upper),
        ) => lower.extend(upper.clone()),
        _ => drop(keys.insert(key.to_owned(), upper.clone())),
    }
}
