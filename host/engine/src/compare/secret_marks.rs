//! Carries secret marks from one version of a value to another, in which lists may have another
//! order.

use caisson_model::{Map, Value};

use crate::secrets::secret_leaves;

/// Marks each part of `onto` that is secret in `from`, wherever it has moved and whatever it has
/// become.
pub(crate) fn copy_secret_marks(from: &Value, onto: &mut Value) {
    if !from.has_secret() {
        return;
    }
    match (from, onto) {
        (Value::Map(from), Value::Map(onto)) => copy_in_map(from, onto),
        (Value::List(from), Value::List(onto)) => copy_in_list(from, onto),
        (Value::Map(_) | Value::List(_), Value::Null) => {}
        (_, onto) => onto.mark_secret(),
    }
}

fn copy_in_map(from: &Map, onto: &mut Map) {
    for (key, item) in from.iter() {
        if let Some(counterpart) = onto.get_mut(key) {
            copy_secret_marks(item, counterpart);
        }
    }
    if from.has_secret_keys() {
        // A key that only `onto` has may be an earlier version of a secret one.
        let others: Vec<_> = onto
            .keys()
            .filter(|key| from.get(key).is_none())
            .map(str::to_owned)
            .collect();
        let lacks_secret_key = from
            .keys()
            .any(|key| from.is_secret_key(key) && onto.get(key).is_none());
        if lacks_secret_key {
            others
                .iter()
                .for_each(|key| onto.get_mut(key).into_iter().for_each(Value::mark_secret));
        }
        onto.mark_keys_secret();
    }
}

fn copy_in_list(from: &[Value], onto: &mut [Value]) {
    let mut is_paired = vec![false; onto.len()];
    let mut changed = Vec::new();
    for (item, position) in from.iter().zip(pair_equal(from, onto, &mut is_paired)) {
        match position {
            Some(at) => copy_secret_marks(item, &mut onto[at]),
            None => changed.push(item),
        }
    }

    // An element that has changed, or has gained defaults, is known by its plain fields, such as a
    // name.
    let (secret, plain): (Vec<_>, Vec<_>) = changed.into_iter().partition(|item| item.has_secret());
    let mut candidates: Vec<_> = (0..onto.len()).filter(|at| !is_paired[*at]).collect();
    let mut lost = Vec::new();
    for item in &secret {
        let alike: Vec<_> = candidates
            .iter()
            .copied()
            .filter(|at| resembles(item, &onto[*at]))
            .collect();
        if alike.is_empty() {
            lost.push(item);
        }
        for at in alike {
            copy_secret_marks(item, &mut onto[at]);
        }
    }

    // A secret that cannot be recognised may be any element that no plain one accounts for.
    for item in plain {
        if let Some(found) = candidates.iter().position(|at| resembles(item, &onto[*at])) {
            candidates.remove(found);
        }
    }
    for item in lost {
        candidates
            .iter()
            .for_each(|at| copy_secret_marks(item, &mut onto[*at]));
    }

    let texts: Vec<_> = secret
        .into_iter()
        .flat_map(secret_leaves)
        .filter_map(Value::as_str)
        .collect();
    if !texts.is_empty() {
        onto.iter_mut().for_each(|item| mark_texts(item, &texts));
    }
}

/// For each element of `from`, the position of an equal one in `onto`. Its own position is
/// preferred.
fn pair_equal(from: &[Value], onto: &[Value], is_paired: &mut [bool]) -> Vec<Option<usize>> {
    let mut positions = vec![None; from.len()];
    for (at, (item, other)) in from.iter().zip(onto).enumerate() {
        // What was unknown has become known where it stood.
        if item.same_data(other) || (item.has_unknown() && from.len() == onto.len()) {
            positions[at] = Some(at);
            is_paired[at] = true;
        }
    }
    for (item, position) in from.iter().zip(&mut positions) {
        if position.is_none()
            && let Some(at) =
                (0..onto.len()).find(|at| !is_paired[*at] && item.same_data(&onto[*at]))
        {
            *position = Some(at);
            is_paired[at] = true;
        }
    }
    positions
}

/// Whether the item has plain fields outside any list, and the other has the same values in all of
/// them.
fn resembles(item: &Value, other: &Value) -> bool {
    compare_plain_fields(item, Some(other)) == Some(true)
}

/// Nothing if the item has no such field.
fn compare_plain_fields(item: &Value, other: Option<&Value>) -> Option<bool> {
    match item {
        Value::Map(map) => {
            let fields = map.iter().filter_map(|(key, field)| {
                compare_plain_fields(field, other.and_then(|other| other.field(key)))
            });
            fields.reduce(|all, is_same| all && is_same)
        }
        Value::List(_) | Value::Secret(_) | Value::Unknown | Value::Null => None,
        scalar => Some(other.is_some_and(|other| scalar.same_data(other))),
    }
}

fn mark_texts(value: &mut Value, texts: &[&str]) {
    match value {
        Value::List(items) => items.iter_mut().for_each(|item| mark_texts(item, texts)),
        Value::Map(map) => map.values_mut().for_each(|item| mark_texts(item, texts)),
        Value::String(text) if texts.contains(&text.as_str()) => value.mark_secret(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    const MASK: &str = "(secret)";

    fn secret(leaf: &str) -> Json {
        json!({ "$secret": leaf })
    }

    #[track_caller]
    fn check(from: Json, onto: Json, expected: Json) {
        let mut onto = Value::from(onto);
        copy_secret_marks(&serde_json::from_value(from).unwrap(), &mut onto);
        assert_eq!(onto.to_masked_json(), expected);
    }

    #[test]
    fn only_the_secret_element_is_marked_wherever_it_moves() {
        let from = json!(["a", secret("s"), "b"]);
        check(
            from.clone(),
            json!(["s", "b", "a", "new"]),
            json!([MASK, "b", "a", "new"]),
        );
        check(
            from.clone(),
            json!(["b", "a", "changed"]),
            json!(["b", "a", MASK]),
        );
        check(from.clone(), json!(["b", "a"]), json!(["b", "a"]));
        check(from, json!(["a", "a", "b"]), json!(["a", MASK, "b"]));
    }

    #[test]
    fn an_element_that_changed_is_known_by_its_plain_fields() {
        let from = json!([{ "name": "A", "value": "a" }, { "name": "B", "value": secret("s") }]);
        let pairs = |pairs: [(&str, &str); 2]| {
            json!(pairs.map(|(name, value)| json!({ "name": name, "value": value, "id": 1 })))
        };
        check(
            from.clone(),
            pairs([("B", "t"), ("A", "b")]),
            pairs([("B", MASK), ("A", "b")]),
        );
        check(
            from.clone(),
            pairs([("C", "t"), ("A", "a")]),
            pairs([("C", MASK), ("A", "a")]),
        );
        check(
            from,
            pairs([("A", "s"), ("B", "a")]),
            pairs([("A", MASK), ("B", MASK)]),
        );
    }

    #[test]
    fn lists_inside_lists_are_followed() {
        let from = json!([{ "name": "app", "args": ["-p", secret("s")] }, { "name": "side", "args": ["x"] }]);
        let onto = |word| json!([{ "name": "side", "args": ["y"] }, { "name": "app", "args": [word, "-p"] }]);
        check(from, onto("t"), onto(MASK));
    }

    #[test]
    fn a_secret_that_was_unknown_is_marked_where_it_stood() {
        let from = json!([{ "$secret": { "$unknown": true } }, { "$unknown": true }]);
        check(from, json!(["s", "a"]), json!([MASK, "a"]));
    }

    #[test]
    fn secret_keys_stay_secret_when_they_change() {
        let from = json!({ "$secret": { "name": "n", "token": secret("admin") } });
        check(
            from.clone(),
            json!({ "id": 1, "name": "n", "token": "x" }),
            json!({ "id": 1, "name": "n", MASK: MASK }),
        );
        check(
            from,
            json!({ "name": "n", "earlier": "x" }),
            json!({ "name": "n", MASK: MASK }),
        );
    }
}
