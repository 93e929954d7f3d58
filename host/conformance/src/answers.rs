//! Tells whether two answers of a driver say the same.
//!
//! Secret marks do not count, because the sandbox derives them from all that a call was shown.

use caisson_model::Value;
use caisson_model::contract::{Difference, FieldChange, Found, Object};

pub(crate) fn same_read(one: &Option<Found>, other: &Option<Found>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => {
            one.has_token == other.has_token && same_object(&one.object, &other.object)
        }
        (None, None) => true,
        _ => false,
    }
}

/// The driver's own data is left out, since it may hold such things as the time of the read.
pub(crate) fn same_object(one: &Object, other: &Object) -> bool {
    one.id == other.id
        && same_value(&one.config, &other.config)
        && same_value(&one.outputs, &other.outputs)
}

pub(crate) fn same_difference(one: &Difference, other: &Difference) -> bool {
    let is_in_other = |change| other.changes.iter().any(|twin| same_change(change, twin));
    one.id == other.id
        && one.identity == other.identity
        && one.owns_replace == other.owns_replace
        && one.secret_config == other.secret_config
        && same_value(&one.outputs, &other.outputs)
        && one.changes.len() == other.changes.len()
        && one.changes.iter().all(is_in_other)
}

fn same_change(one: &FieldChange, other: &FieldChange) -> bool {
    let same_side = |one: &Option<Value>, other: &Option<Value>| match (one, other) {
        (Some(one), Some(other)) => same_value(one, other),
        (None, None) => true,
        _ => false,
    };
    one.path == other.path
        && one.force_new == other.force_new
        && same_side(&one.old, &other.old)
        && same_side(&one.new, &other.new)
}

/// Unlike [`Value::same_data`], this takes two unknowns to be the same.
fn same_value(one: &Value, other: &Value) -> bool {
    one.unknown_paths() == other.unknown_paths()
        && one.to_revealed_json() == other.to_revealed_json()
}
