//! Tidies single values: for a report, for the journal, or to compare them exactly.

use serde_json::{Map, Value};

use super::spelling;
use super::spot::{Spot, element_name};
use crate::cloud_control::schema::Place;

/// AWS reserves this prefix for tags of its own, which nobody can set or remove.
pub(super) fn is_reserved_tag(key: &str) -> bool {
    key.get(..4)
        .is_some_and(|it| it.eq_ignore_ascii_case("aws:"))
}

/// Returns whether the value says no more than leaving the field out would.
pub(super) fn is_blank(spot: &Spot, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(elements) => elements.is_empty(),
        Value::Object(fields) if spot.has_users_keys() && !fields.is_empty() => false,
        // Deeper down, an empty object is often a choice, as in `Action: { Block: {} }`.
        Value::Object(fields) => {
            let is_map_of_values = spot.place.is_map() && spot.place.field("").is_declared();
            (spot.is_top_level() || spot.is_tags() || is_map_of_values)
                && fields
                    .iter()
                    .all(|(key, inner)| is_blank(&spot.field(key), inner))
        }
        Value::Bool(_) | Value::Number(_) => false,
    }
}

pub(super) fn is_default(spot: &Spot, value: &Value) -> bool {
    let default = spot.place.default();
    default.is_some_and(|default| spelling::are_same_scalars(&spot.place, default, value))
}

/// Returns a live value without what a config cannot hold: read-only fields and reserved tags.
pub(super) fn writable(spot: &Spot, live: &Value) -> Value {
    without(spot, live, &is_unwritable)
}

/// Returns a live value with only what a user would have to write.
pub(super) fn without_implied(spot: &Spot, live: &Value) -> Value {
    let mut config = writable(spot, live);
    drop_implied(spot, &mut config);
    config
}

pub(super) fn without_write_only(spot: &Spot, config: &Value) -> Value {
    without(spot, config, &|spot, _| spot.place.is_write_only())
}

fn is_unwritable(spot: &Spot, value: &Value) -> bool {
    let tag_key = element_name(value).unwrap_or(&spot.name);
    spot.place.is_read_only() || (spot.is_in_tags && is_reserved_tag(tag_key))
}

fn without(spot: &Spot, value: &Value, should_drop: &dyn Fn(&Spot, &Value) -> bool) -> Value {
    match value {
        Value::Object(fields) => {
            let mut kept = Map::new();
            for (key, inner) in fields {
                let spot = spot.field(key);
                if should_drop(&spot, inner) {
                    continue;
                }
                let rest = without(&spot, inner, should_drop);
                // An object that has lost all its fields must not pass for an empty one.
                if rest == *inner || rest.as_object().is_none_or(|rest| !rest.is_empty()) {
                    kept.insert(key.clone(), rest);
                }
            }
            Value::Object(kept)
        }
        Value::Array(elements) => {
            let mut kept = Vec::new();
            for element in elements {
                let spot = spot.element(element);
                if !should_drop(&spot, element) {
                    kept.push(without(&spot, element, should_drop));
                }
            }
            Value::Array(kept)
        }
        _ => value.clone(),
    }
}

fn drop_implied(spot: &Spot, value: &mut Value) {
    match value {
        Value::Object(fields) if !spot.has_users_keys() => fields.retain(|key, inner| {
            let field = spot.field(key);
            // A newer AWS may return a property that our schema, and so the config, cannot have.
            if !field.place.is_declared() || field.place.is_write_only() {
                return false;
            }
            let is_implied = is_blank(&field, inner) || is_default(&field, inner);
            drop_implied(&field, inner);
            !is_implied || spot.place.required().contains(key)
        }),
        Value::Array(elements) => {
            for element in elements {
                drop_implied(&spot.element(element), element);
            }
        }
        _ => {}
    }
}

/// Returns whether `part` is `whole`, or is anywhere inside it.
pub(super) fn contains(whole: &Value, part: &Value) -> bool {
    match whole {
        _ if whole == part => true,
        Value::Object(fields) => fields.values().any(|inner| contains(inner, part)),
        Value::Array(elements) => elements.iter().any(|inner| contains(inner, part)),
        _ => false,
    }
}

/// Returns whether two configs differ at most in null fields and in the order of unordered lists.
pub(super) fn are_identical(place: &Place, left: &Value, right: &Value) -> bool {
    left == right || normal_form(place, left) == normal_form(place, right)
}

pub(super) fn normal_form(place: &Place, value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let mut normal = Map::new();
            for (key, inner) in fields {
                if !inner.is_null() {
                    normal.insert(key.clone(), normal_form(&place.field(key), inner));
                }
            }
            Value::Object(normal)
        }
        Value::Array(elements) => {
            let items = place.items();
            let mut normal: Vec<_> = elements.iter().map(|it| normal_form(&items, it)).collect();
            if place.is_unordered() {
                normal.sort_by_cached_key(Value::to_string);
            }
            Value::Array(normal)
        }
        _ => value.clone(),
    }
}
