//! Measures how near a live value is to a declared one.

use caisson_sdk::pair_up;
use serde_json::Value;

use super::spelling::{
    as_written, is_plain_respelling, is_respelling, is_same, is_same_set, is_short_for_several,
};
use super::spot::Spot;
use super::values::{Settings, id_for_number, is_blank, is_masked, merge, reference_in, value_of};

/// From the nearest to the farthest. A list or a map is as far as its farthest part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Same,
    Respelled,
    /// The read shows a mask in the value's place.
    Masked,
    /// A list whose order may matter has the declared elements in another order.
    Reordered,
    /// The read does not have the field at all.
    Unshown,
    /// A list has all the declared elements, and more.
    Extended,
    Different,
}

/// `live` is `None` if the read leaves the field out. Whatever `wanted` does not speak of is
/// ignored.
pub(super) fn likeness(spot: &Spot, live: Option<&Value>, wanted: &Value) -> Likeness {
    if spot.rules.write_only {
        return Likeness::Same;
    }
    let shown = live.unwrap_or(&Value::Null);
    match (shown, wanted) {
        _ if is_lost_entry(spot, shown, wanted) => Likeness::Different,
        (Value::Object(_) | Value::Null, Value::Object(fields)) => {
            if !extra_keys(spot, shown, fields).is_empty() {
                return Likeness::Different;
            }
            let of_field = |(name, wanted): (&String, _)| {
                likeness(&spot.key(name), field_of(live, name), wanted)
            };
            fields.iter().map(of_field).max().unwrap_or(Likeness::Same)
        }
        (Value::Array(live), Value::Array(wanted)) => of_lists(spot, live, wanted),
        _ if is_blank(shown) && is_blank(wanted) && (shown.is_null() || wanted.is_null()) => {
            Likeness::Same
        }
        _ if live.is_none() && is_same(spot.spelled_by, &0.into(), wanted) => Likeness::Same,
        _ if live.is_none() => Likeness::Unshown,
        _ => of_scalars(spot, referenced(spot, shown, wanted), wanted),
    }
}

/// Returns whether a live value may stand for the declared one, though no write has shown that it
/// does. The order of a list is worth an update, but a guess about it is not worth a replace.
pub(super) fn needs_no_write(spot: &Spot, likeness: Likeness, is_fixed: bool) -> bool {
    likeness <= Likeness::Respelled
        || (likeness == Likeness::Reordered && is_fixed && !spot.is_strict)
}

/// An exact map shows even its empty entries, so one that it lacks is not there.
pub(super) fn is_lost_entry(spot: &Spot, live: &Value, wanted: &Value) -> bool {
    spot.is_exact_entry && live.is_null() && !wanted.is_null()
}

/// Returns a field of a live map. A map that is null has all its fields, and they are null too.
pub(super) fn field_of<'a>(live: Option<&'a Value>, name: &str) -> Option<&'a Value> {
    match live? {
        Value::Null => live,
        map => map.get(name),
    }
}

/// Returns the keys that an exact map has beyond the declared ones.
pub(super) fn extra_keys<'a>(spot: &Spot, live: &'a Value, wanted: &Settings) -> Vec<&'a String> {
    let mut keys = Vec::new();
    if spot.rules.exact {
        for (key, value) in live.as_object().into_iter().flatten() {
            if !wanted.contains_key(key) && !value.is_null() {
                keys.push(key);
            }
        }
    }
    keys
}

fn of_scalars(spot: &Spot, live: &Value, wanted: &Value) -> Likeness {
    if is_same(spot.spelled_by, live, wanted) {
        Likeness::Same
    } else if is_plain_respelling(live, wanted) {
        Likeness::Respelled
    } else if spot.is_strict {
        Likeness::Different
    } else if is_respelling(live, wanted) {
        Likeness::Respelled
    } else if !is_blank(wanted) && (is_masked(live) || (spot.is_secret && is_erased(live))) {
        Likeness::Masked
    } else {
        Likeness::Different
    }
}

fn is_erased(value: &Value) -> bool {
    value.is_null() || value == ""
}

fn of_lists(spot: &Spot, live: &[Value], wanted: &[Value]) -> Likeness {
    let of_pair = |wanted_index: usize, live_index: usize| {
        let element = spot.element(wanted_index);
        likeness(&element, Some(&live[live_index]), &wanted[wanted_index])
    };
    let pairs_up_as = |limit: Likeness| {
        let fits = |wanted_index, live_index| of_pair(wanted_index, live_index) <= limit;
        !pair_up(wanted.len(), live.len(), fits).contains(&None)
    };
    if is_same_set(spot.spelled_by, live, wanted) {
        return Likeness::Same;
    }
    if wanted
        .iter()
        .any(|it| is_short_for_several(spot.spelled_by, it))
    {
        return Likeness::Different;
    }
    if live.len() != wanted.len() {
        let is_extended = live.len() > wanted.len() && pairs_up_as(Likeness::Respelled);
        return if is_extended {
            Likeness::Extended
        } else {
            Likeness::Different
        };
    }
    let in_order = (0..wanted.len()).map(|index| of_pair(index, index)).max();
    let in_order = in_order.unwrap_or(Likeness::Same);
    for limit in [
        Likeness::Same,
        Likeness::Respelled,
        Likeness::Masked,
        Likeness::Reordered,
        Likeness::Unshown,
    ] {
        if in_order <= limit {
            return in_order;
        }
        if (spot.rules.unordered || limit >= Likeness::Reordered) && pairs_up_as(limit) {
            return limit;
        }
    }
    in_order
}

/// A field that is written as an id or a name may be read as the whole object that has it.
fn referenced<'a>(spot: &Spot, live: &'a Value, wanted: &Value) -> &'a Value {
    let (Value::Object(object), Value::String(_) | Value::Number(_)) = (live, wanted) else {
        return live;
    };
    if spot.is_strict {
        return live;
    }
    if let Some(id) = id_for_number(object, wanted) {
        return id;
    }
    let is_of_same_type = |it: &Value| std::mem::discriminant(it) == std::mem::discriminant(wanted);
    reference_in(object, |it| {
        of_scalars(spot, it, wanted) <= Likeness::Respelled
    })
    .or_else(|| reference_in(object, is_of_same_type))
    .unwrap_or(live)
}

/// Returns the parts of `live` that `wanted` speaks of, in the server's spelling.
pub(super) fn narrowed(spot: &Spot, live: &Value, wanted: &Value) -> Value {
    if spot.rules.write_only {
        return wanted.clone();
    }
    match (live, wanted) {
        (Value::Object(_), Value::Object(fields)) => {
            let mut parts = Settings::new();
            for (name, wanted) in fields {
                parts.insert(name.clone(), narrowed(&spot.key(name), &live[name], wanted));
            }
            for name in extra_keys(spot, live, fields) {
                parts.insert(name.clone(), live[name].clone());
            }
            parts.into()
        }
        (Value::Array(elements), Value::Array(declared)) => {
            let any_element = any_element(declared);
            let mut parts = Vec::new();
            for (index, element) in elements.iter().enumerate() {
                let like = match declared.get(index) {
                    Some(declared) if !spot.rules.unordered => declared,
                    None if spot.is_strict && !spot.rules.unordered => element,
                    _ => &any_element,
                };
                let part = narrowed(&spot.element(index), element, like);
                parts.extend(as_written(spot.spelled_by, &part, elements));
            }
            parts.into()
        }
        (Value::Null, _) if is_blank(wanted) && !spot.is_exact_entry => wanted.clone(),
        _ => referenced(spot, live, wanted).clone(),
    }
}

/// Returns an element that speaks of all that some element of the list does.
pub(super) fn any_element(elements: &[Value]) -> Value {
    let Some(Value::Object(first)) = elements.first() else {
        return elements.first().cloned().unwrap_or_default();
    };
    let mut all = first.clone();
    for fields in elements.iter().filter_map(Value::as_object) {
        merge(&mut all, fields);
    }
    all.into()
}

/// Returns whether two declared values mean the same. Here every part of either counts.
pub(super) fn is_equivalent(spot: &Spot, one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Object(one), Value::Object(other)) => one
            .keys()
            .chain(other.keys())
            .all(|name| is_equivalent(&spot.key(name), value_of(one, name), value_of(other, name))),
        (Value::Array(one), Value::Array(other)) => {
            let fits = |left: usize, right: usize| {
                is_equivalent(&spot.element(left), &one[left], &other[right])
            };
            if one.len() != other.len() {
                return false;
            }
            (0..one.len()).all(|index| fits(index, index))
                || (spot.rules.unordered && !pair_up(one.len(), other.len(), fits).contains(&None))
        }
        // Written down, such a word means more than another one that is read as the same word.
        _ if [one, other]
            .iter()
            .any(|it| is_short_for_several(spot.spelled_by, it)) =>
        {
            one == other
        }
        _ => is_same(spot.spelled_by, one, other) || is_same(spot.spelled_by, other, one),
    }
}
