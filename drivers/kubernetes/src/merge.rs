//! Does by hand what an apply would do, for the dry runs that an apply cannot express.

use serde_json::{Map, Value};

use crate::fields::{self, Field};

/// Returns the live object with the manifest laid over it.
pub(crate) fn overlay(live: &Value, manifest: &Value) -> Value {
    overlay_at(live, &Field::default(), live, manifest)
}

fn overlay_at(object: &Value, field: &Field, live: &Value, wanted: &Value) -> Value {
    match (live, wanted) {
        (_, Value::Null) => live.clone(),
        (Value::Object(entries), Value::Object(wanted)) => {
            let mut merged = entries.clone();
            for (key, wanted) in wanted {
                merged.insert(
                    key.clone(),
                    overlay_at(object, &field.key(key), &live[key], wanted),
                );
            }
            merged.into()
        }
        (Value::Array(elements), Value::Array(wanted)) if fields::is_merged_list(object, field) => {
            let mut unmatched: Vec<_> = elements.iter().collect();
            let mut merged = Vec::new();
            for wanted in wanted {
                let Some(label) = fields::element_label(object, field, wanted) else {
                    merged.push(wanted.clone());
                    continue;
                };
                let position = unmatched
                    .iter()
                    .position(|element| fields::names_element(label, element));
                let twin = position.map_or(&Value::Null, |position| unmatched.remove(position));
                merged.push(overlay_at(object, &field.child(label), twin, wanted));
            }
            merged.extend(unmatched.into_iter().cloned());
            merged.into()
        }
        _ => wanted.clone(),
    }
}

/// Returns the JSON merge patch (RFC 7386) that gives the live object the settings of `target`.
pub(crate) fn patch(live: &Value, target: &Value) -> Value {
    let mut patch = difference(live, target);
    if let Some(metadata) = patch.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata
            .retain(|key, _| !matches!(&**key, "managedFields" | "resourceVersion" | "generation"));
    }
    patch
}

fn difference(old: &Value, new: &Value) -> Value {
    let (Value::Object(old_entries), Value::Object(new_entries)) = (old, new) else {
        return new.clone();
    };
    let mut changed = Map::new();
    for key in old_entries.keys().chain(new_entries.keys()) {
        if old[key] != new[key] && !changed.contains_key(key) {
            changed.insert(key.clone(), difference(&old[key], &new[key]));
        }
    }
    changed.into()
}
