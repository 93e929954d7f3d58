//! Functions that choose among their arguments or change marks.

use std::convert::Infallible;

use super::collections::ordered;
use super::sets::unify;
use crate::data::{Data, Failure, Marks, Outcome, Value, attempt};
use crate::expr::{self, Env};

/// Returns the value if no part of it fails, and an unknown if a part still may. Its marks gain
/// whatever any part still needs.
fn trial(candidate: &Value) -> Outcome<Value> {
    attempt(|| {
        let value = candidate.force_deep()?;
        let inside = value.all_marks();
        Ok(match value {
            _ if inside.is_pending() => value.marked(&inside),
            _ if inside.may_fail() => Value::unknown(inside),
            _ => value,
        })
    })
}

/// Implements `try`.
pub(super) fn first_that_works(candidates: &[Value], _: &Env) -> Outcome<Value> {
    let (mut passed, mut last) = (Marks::default(), Failure::new("nothing to try"));
    for (position, candidate) in candidates.iter().enumerate() {
        match trial(candidate) {
            Ok(value) if value.is_unknown() => {
                return Value::unknown_among(
                    passed.and(&value.marks),
                    candidates[position + 1..].to_vec(),
                );
            }
            Ok(value) => return Ok(value.marked(&passed)),
            Err(failure) if !failure.is_catchable() => return Err(failure),
            Err(failure) if failure.marks().is_pending() => {
                return Ok(Value::unknown(passed.and(failure.marks())));
            }
            Err(failure) => {
                passed.join(failure.marks());
                last = failure;
            }
        }
    }
    Err(last
        .marked(&passed)
        .within("every argument of `try` failed; the last"))
}

pub(super) fn can(arguments: &[Value], _: &Env) -> Outcome<Value> {
    match trial(&arguments[0]) {
        Ok(value) if value.is_unknown() || value.marks.is_pending() => {
            Ok(Value::unknown(value.all_marks()))
        }
        Ok(value) => Ok(Value::from(true).marked(&value.all_marks())),
        Err(failure) if !failure.is_catchable() => Err(failure),
        Err(failure) if failure.marks().is_pending() => Ok(Value::unknown(failure.marks().clone())),
        Err(failure) => Ok(Value::from(false).marked(failure.marks())),
    }
}

/// Returns the first candidate that passes the test, or an unknown if one comes before it.
fn first_passing(candidates: &[Value], test: fn(&Value) -> Outcome<bool>) -> Outcome<Value> {
    let mut passed = Marks::default();
    for (position, candidate) in candidates.iter().enumerate() {
        let candidate = candidate.force()?;
        if candidate.is_unknown() {
            return Value::unknown_among(
                passed.and(&candidate.marks),
                candidates[position + 1..].to_vec(),
            );
        }
        if test(&candidate)? {
            return Ok(candidate.marked(&passed));
        }
        passed.join(&candidate.shape());
    }
    Err(Failure::new("every argument is null or empty").marked(&passed))
}

pub(super) fn coalesce(candidates: &[Value], _: &Env) -> Outcome<Value> {
    let chosen = first_passing(candidates, |candidate| {
        Ok(!candidate.is_null() && candidate.as_str() != Some(""))
    })?;
    if !matches!(chosen.data, Data::Number(_) | Data::Bool(_)) {
        unify(at_hand(candidates).cloned().chain([chosen.clone()]))?;
        return Ok(chosen);
    }
    // As in Terraform, a string among the arguments makes the result one.
    let all = [chosen].into_iter().chain(candidates.iter().cloned());
    Ok(unify(all)?.swap_remove(0))
}

pub(super) fn coalescelist(candidates: &[Value], _: &Env) -> Outcome<Value> {
    at_hand(candidates).try_for_each(|candidate| ordered(candidate).map(drop))?;
    first_passing(candidates, |candidate| Ok(!ordered(candidate)?.is_empty()))
}

/// Returns the candidates whose type can be checked without coming to depend on anything more.
fn at_hand(candidates: &[Value]) -> impl Iterator<Item = &Value> {
    candidates
        .iter()
        .filter(|candidate| !matches!(candidate.data, Data::Lazy(_) | Data::Unknown))
}

pub(super) fn lookup(arguments: &[Value], _: &Env) -> Outcome<Value> {
    let (map, key, default) = (
        arguments[0].force()?,
        arguments[1].force()?,
        arguments.get(2),
    );
    if map.is_unknown() || key.is_unknown() {
        return Value::unknown_among(map.marks.and(&key.marks), arguments.to_vec());
    }
    let present = map
        .as_map()
        .ok_or_else(|| map.mismatch("a map"))?
        .get(&key.to_text()?)
        .is_some();
    match default {
        Some(default) if !present => Ok(default.clone().marked(&map.shape()).marked(&key.marks)),
        _ => expr::index(&map, &key),
    }
}

pub(super) fn sensitive(arguments: &[Value], _: &Env) -> Outcome<Value> {
    Ok(arguments[0].clone().marked(&Marks::SECRET))
}

pub(super) fn nonsensitive(arguments: &[Value], env: &Env) -> Outcome<Value> {
    env.names().permit_nonsensitive()?;
    Ok(revealed(&arguments[0].force_deep()?))
}

fn revealed(value: &Value) -> Value {
    let Ok(inside) = value.map_children::<Infallible>(&mut |child| Ok(revealed(child)));
    let bare = match &inside.data {
        Data::List(list) => Value::sequence(
            list.items.clone(),
            list.shape.without_secrecy(),
            list.is_set,
        ),
        Data::Map(map) => Value::shaped_map(map.entries.clone(), map.shape.without_secrecy()),
        leaf => leaf.clone().into(),
    };
    bare.marked(&value.marks.without_secrecy())
}

/// Looks only at the value as a whole, so a list with one secret element is not secret itself.
pub(super) fn issensitive(arguments: &[Value], _: &Env) -> Outcome<Value> {
    let value = arguments[0].force()?;
    let marks = value.marks.without_secrecy();
    if value.is_unknown() {
        return Ok(Value::unknown(marks));
    }
    Ok(Value::from(value.marks.is_secret()).marked(&marks))
}

/// No value is ephemeral here, so there is nothing to replace.
pub(super) fn ephemeralasnull(arguments: &[Value], _: &Env) -> Outcome<Value> {
    Ok(arguments[0].clone())
}
