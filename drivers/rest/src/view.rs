//! Turns what a server answers into the `body` that a user would have written for it, and the other
//! way.

use caisson_sdk::Path;
use serde_json::{Map, Value};

use crate::config::text;

/// What an earlier read saw, and what it reported for that.
#[derive(Clone, Copy)]
pub(crate) struct EarlierRead<'a> {
    pub response: &'a Value,
    pub body: &'a Value,
}

/// Returns the parts of `live` that `wanted` speaks of.
///
/// Servers respell values: `#00AABB` comes back as `00aabb`. With nothing `earlier`, as just after
/// a write, such a value is reported in the wanted spelling. Later that holds only while the
/// server's value stays as it was, so that an edit of case or punctuation still counts as drift.
pub(crate) fn project(live: &Value, wanted: &Value, earlier: Option<EarlierRead>) -> Value {
    match (live, wanted) {
        (Value::Object(_) | Value::Null, Value::Object(fields)) => {
            let project_field = |(name, wanted): (&String, _)| {
                let earlier = earlier.map(|seen| EarlierRead {
                    response: &seen.response[name],
                    body: &seen.body[name],
                });
                (name.clone(), project(&live[name], wanted, earlier))
            };
            fields
                .iter()
                .map(project_field)
                .collect::<Map<_, _>>()
                .into()
        }
        (Value::Array(elements), Value::Array(_)) => {
            let project_element = |(index, element): (usize, &Value)| match wanted.get(index) {
                Some(wanted) => {
                    let earlier = earlier.map(|seen| EarlierRead {
                        response: &seen.response[index],
                        body: &seen.body[index],
                    });
                    project(element, wanted, earlier)
                }
                None => element.clone(),
            };
            elements.iter().enumerate().map(project_element).collect()
        }
        _ if is_blank(live) && is_blank(wanted) && (live.is_null() || wanted.is_null()) => {
            wanted.clone()
        }
        _ if is_respelling(live, wanted)
            && earlier.is_none_or(|seen| seen.response == live && seen.body == wanted) =>
        {
            wanted.clone()
        }
        _ => live.clone(),
    }
}

/// Returns the first field that an update set anew or removed, and that the server shows just as it
/// did before.
///
/// A field that the server never shows proves nothing, nor does a list that it keeps in its own
/// order, nor a removed field that is empty.
pub(crate) fn unchanged_field(
    applied: &Value,
    wanted: &Value,
    before: &Value,
    after: &Value,
    path: Path,
) -> Option<Path> {
    if applied == wanted {
        return None;
    }
    if wanted.is_object() || (wanted.is_null() && applied.is_object()) {
        let mut names = [wanted, applied]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(Map::keys);
        return names.find_map(|it| {
            unchanged_field(
                &applied[it],
                &wanted[it],
                &before[it],
                &after[it],
                path.key(it),
            )
        });
    }
    let seen = project(after, wanted, None);
    let is_as_wanted = match (&seen, wanted, after) {
        (Value::Array(seen), Value::Array(wanted), Value::Array(elements)) => {
            let is_somewhere = |wanted| {
                elements
                    .iter()
                    .any(|element| project(element, wanted, None) == *wanted)
            };
            seen.len() == wanted.len() && wanted.iter().all(is_somewhere)
        }
        _ => seen == *wanted,
    };
    (!is_as_wanted && !after.is_null() && after == before).then_some(path)
}

/// Returns whether the value is one that many servers leave out.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(elements) => elements.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

fn is_respelling(live: &Value, wanted: &Value) -> bool {
    text(live)
        .zip(text(wanted))
        .is_some_and(|(live, wanted)| plainest(&live) == plainest(&wanted))
}

/// Returns the text without what servers are known to strip or fold.
pub(crate) fn plainest(text: &str) -> String {
    text.trim()
        .trim_start_matches('#')
        .trim_end_matches('/')
        .to_lowercase()
}

/// Lays `over` on `base`, map by map.
pub(crate) fn merge(base: &mut Map<String, Value>, over: &Map<String, Value>) {
    for (name, value) in over {
        match (base.get_mut(name), value) {
            (Some(Value::Object(base)), Value::Object(over)) => merge(base, over),
            _ => drop(base.insert(name.clone(), value.clone())),
        }
    }
}

/// Sets each field that only `old` has to null, which is how a PATCH removes one (RFC 7396).
pub(crate) fn null_removed(new: &mut Map<String, Value>, old: &Map<String, Value>) {
    for (name, old) in old {
        if let (Value::Object(new), Value::Object(old)) =
            (new.entry(name).or_insert(Value::Null), old)
        {
            null_removed(new, old);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_that_the_server_adds_are_left_out() {
        let live = json!({
            "id": 1,
            "name": "a",
            "owner": {"id": 2, "login": "b"},
            "rules": [{"id": 3, "on": true}],
        });
        let wanted = json!({"name": "x", "owner": {"login": "b"}, "rules": [{"on": true}]});
        assert_eq!(
            project(&live, &wanted, None),
            json!({"name": "a", "owner": {"login": "b"}, "rules": [{"on": true}]})
        );
    }

    #[test]
    fn extra_list_elements_and_missing_fields_show() {
        let wanted = json!({"topics": ["a"], "typo": "x", "empty": "", "off": false});
        let seen = project(&json!({"topics": ["a", "b"]}), &wanted, None);
        assert_eq!(
            seen,
            json!({"topics": ["a", "b"], "typo": null, "empty": "", "off": false})
        );
    }

    #[test]
    fn a_respelling_holds_only_while_the_server_keeps_it() {
        let (wanted, stored) = (json!({"color": "#00AABB"}), json!({"color": "00aabb"}));
        assert_eq!(project(&stored, &wanted, None), wanted);
        let earlier = Some(EarlierRead {
            response: &stored,
            body: &wanted,
        });
        assert_eq!(project(&stored, &wanted, earlier), wanted);
        let edited = json!({"color": "00AABB"});
        assert_eq!(project(&edited, &wanted, earlier), edited);
    }

    #[test]
    fn only_a_field_that_is_shown_as_it_was_counts_as_unchanged() {
        let before = json!({
            "size": 1,
            "owner": {"login": "a"},
            "units": ["x", "y"],
            "color": "00aabb",
            "off": false,
        });
        let unchanged = |applied, wanted| {
            unchanged_field(&applied, &wanted, &before, &before, Path::root())
                .map(|path| path.to_string())
        };
        assert_eq!(
            unchanged(json!({}), json!({"size": 1, "owner": {"login": "b"}})).as_deref(),
            Some("owner.login")
        );
        assert_eq!(
            unchanged(json!({}), json!({"units": ["x"]})).as_deref(),
            Some("units")
        );
        assert_eq!(
            unchanged(json!({"owner": {"login": "a"}}), json!({})).as_deref(),
            Some("owner.login")
        );
        assert_eq!(
            unchanged(
                json!({}),
                json!({"units": ["y", "x"], "color": "#00AABB", "hidden": "z"})
            ),
            None
        );
        assert_eq!(
            unchanged(json!({"size": "1h", "off": false}), json!({"size": "1h"})),
            None
        );
    }

    #[test]
    fn a_patch_nulls_what_was_removed() {
        let (Value::Object(mut new), Value::Object(old)) =
            (json!({"a": {"b": 1}}), json!({"a": {"c": 2}, "d": 3}))
        else {
            unreachable!()
        };
        null_removed(&mut new, &old);
        assert_eq!(
            Value::from(new),
            json!({"a": {"b": 1, "c": null}, "d": null})
        );
    }
}
