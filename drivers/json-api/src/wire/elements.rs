//! Finds the elements in one page of a list.

use caisson_sdk::{Error, Result};
use serde_json::Value;

use super::api::RecipeSource;
use super::field;
use crate::life::is_blank;

/// Servers wrap their replies in these fields, and some documents do not say so.
const ENVELOPES: [&str; 2] = ["data", "result"];

/// One entry of a list.
#[derive(Debug, Clone, PartialEq)]
pub struct Element {
    /// This is the text of a scalar, or the key of a map's entry. An object in a list has none.
    pub id: Option<String>,
    pub value: Value,
}

/// Returns the elements at a place in a reply. A wrong place must not look like an empty list, since
/// a search that finds nothing leads to a create.
pub(super) fn in_reply(body: &Value, place: &str, source: RecipeSource) -> Result<Vec<Element>> {
    let list = match source {
        RecipeSource::Document => documented_list(body, place),
        RecipeSource::Stack => field::get(body, place).filter(|list| !list.is_object()),
    };
    let mut elements = Vec::new();
    match list {
        Some(Value::Null) => {}
        Some(Value::Array(values)) => {
            for value in values {
                let id = field::text(&value);
                elements.push(Element { id, value });
            }
        }
        Some(Value::Object(entries)) if entries.values().all(Value::is_object) => {
            for (id, value) in entries {
                let id = Some(id);
                elements.push(Element { id, value });
            }
        }
        _ => return Err(no_list(source)),
    }
    Ok(elements)
}

fn no_list(source: RecipeSource) -> Error {
    match source {
        RecipeSource::Document => Error::invalid(
            "the reply holds no list: say where it is with `list: { reply: FIELD }` in an overlay",
        ),
        RecipeSource::Stack => {
            Error::invalid("the reply holds no list: check `listPath` and `listField`")
                .at("listField")
        }
    }
}

/// Returns the list, also where the document has left out the envelope around it.
fn documented_list(body: &Value, place: &str) -> Option<Value> {
    let mut wrapped = ENVELOPES.iter().filter_map(|name| body.get(name));
    if place.is_empty() {
        let is_map_of_objects = |value: &Value| {
            let entries = value.as_object();
            entries.is_some_and(|entries| entries.values().all(Value::is_object))
        };
        let list = match wrapped.next() {
            Some(inner) if inner.is_array() || is_map_of_objects(inner) => Some(inner),
            Some(inner) => only_list_in(inner).or_else(|| only_list_in(body)),
            None => only_list_in(body).or(Some(body)),
        };
        return list.cloned();
    }
    let list = field::get(body, place).or_else(|| wrapped.find_map(|it| field::get(it, place)));
    // Some servers leave an empty list out, and some report a failure with a 200.
    let is_failure = body.is_string() || !is_blank(&body["error"]) || body["success"] == false;
    list.or_else(|| (!holds_elements(body) && !is_failure).then_some(Value::Null))
}

/// Returns the one field of a map that is a list.
fn only_list_in(value: &Value) -> Option<&Value> {
    let mut lists = value.as_object()?.values().filter(|it| it.is_array());
    lists.next().filter(|_| lists.next().is_none())
}

/// Returns whether there is a list with something in it anywhere in the value.
fn holds_elements(value: &Value) -> bool {
    match value {
        Value::Array(elements) => !elements.is_empty(),
        Value::Object(fields) => fields.values().any(holds_elements),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ids(body: &Value, place: &str, source: RecipeSource) -> Option<String> {
        let elements = in_reply(body, place, source).ok()?;
        Some(elements.into_iter().filter_map(|it| it.id).collect())
    }

    #[test]
    fn only_a_documented_list_may_be_a_map_or_lie_in_an_envelope() {
        for (body, place) in [
            (json!({"a": {}, "7": {"on": true}}), ""),
            (json!({"data": {"a": {}, "7": {}}, "took": 1}), ""),
            (json!({"items": [7, "a"], "total": 2}), ""),
            (json!({"data": {"keys": [7, "a"]}, "warnings": []}), ""),
            (json!({"result": {"keys": [7, "a"]}}), "keys"),
        ] {
            let listed = ids(&body, place, RecipeSource::Document);
            assert_eq!(listed.as_deref(), Some("7a"), "{body}");
            assert_eq!(ids(&body, place, RecipeSource::Stack), None, "{body}");
        }
    }

    #[test]
    fn a_wrong_place_is_not_an_empty_list() {
        let source = RecipeSource::Document;
        assert_eq!(ids(&json!({"items": ["a"]}), "misspelled", source), None);
        assert_eq!(ids(&json!({"a": [1], "b": []}), "", source), None);
        assert_eq!(ids(&json!({"error": "busy"}), "items", source), None);
        assert_eq!(ids(&json!({"total": 0}), "items", source).unwrap(), "");
    }
}
