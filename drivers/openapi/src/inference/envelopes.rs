//! Finds the object in a body or a reply that wraps it, and the list in a listing.

use serde_json::Value;

use super::names::{self, is_among};
use super::schemas::{self, has_properties, properties};

const ENVELOPES: [&str; 5] = ["data", "result", "item", "payload", "response"];

/// An envelope may have these beside the object, even if the object has fields of the same names.
const ENVELOPE_FIELDS: [&str; 8] = [
    "code", "kind", "links", "message", "meta", "metadata", "status", "type",
];

/// These are in the order in which they are preferred.
const LIST_NAMES: [&str; 12] = [
    "data", "items", "results", "result", "value", "values", "content", "records", "entries",
    "elements", "list", "keys",
];

fn is_envelope_name(name: &str, noun: &str) -> bool {
    is_among(name, &ENVELOPES) || names::fold(name) == names::fold(noun)
}

fn has_own_id(schema: &Value) -> bool {
    properties(schema).any(|(name, _)| is_among(name, &["id", "uuid", "uid", "name"]))
}

/// Returns the one field of a body that holds all the others. `read` is the whole reply to a read.
pub(super) fn in_body(body: &Value, read: &Value, noun: &str) -> Option<String> {
    let [name] = schemas::property_names(body)[..] else {
        return None;
    };
    let is_read_as_field = !read["properties"][name].is_null() && has_own_id(read);
    let wraps = has_properties(&body["properties"][name]) && is_envelope_name(name, noun);
    (wraps && !is_read_as_field).then(|| name.to_owned())
}

/// Returns where a parent's body has the elements that its read has at `place`. The read may have
/// an envelope that the body lacks.
pub(super) fn list_in_body(body: &Value, mut place: &str) -> Option<String> {
    while !place.is_empty() {
        if schemas::takes(schemas::at(body, place), "array") {
            return Some(format!("{place}[]"));
        }
        place = place.split_once('.')?.1;
    }
    None
}

/// Returns the field of a reply that holds the object. `written` names the object's own fields.
pub(super) fn in_reply(reply: &Value, written: &[String], noun: &str) -> Option<String> {
    let is_written = |name: &String| written.contains(name);
    let has_own_field =
        properties(reply).any(|(name, _)| is_written(name) && !is_among(name, &ENVELOPE_FIELDS));
    if has_own_id(reply) || has_own_field {
        return None;
    }
    for (name, inner) in properties(reply) {
        let is_object = has_properties(inner) || schemas::is_free_form(inner);
        let looks_like_it = has_own_id(inner) && properties(inner).any(|(it, _)| is_written(it));
        if is_object && !is_written(name) && (is_envelope_name(name, noun) || looks_like_it) {
            return Some(name.clone());
        }
    }
    None
}

/// Returns where a listing has its elements, and `None` if the schema does not say.
pub(super) fn in_listing(reply: &Value, noun: &str) -> Option<String> {
    if schemas::takes(reply, "array") {
        return Some(String::new());
    }
    if let Some(name) = list_among_fields(reply, noun) {
        return Some(name.to_owned());
    }
    for (outer, inner) in properties(reply) {
        if is_among(outer, &ENVELOPES) || outer == "_embedded" {
            if let Some(name) = list_among_fields(inner, noun) {
                return Some(format!("{outer}.{name}"));
            }
            if has_properties(&inner["additionalProperties"]) {
                return Some(outer.clone());
            }
        }
    }
    None
}

fn list_among_fields<'a>(reply: &'a Value, noun: &str) -> Option<&'a str> {
    let mut lists = Vec::new();
    for (name, field) in properties(reply) {
        let is_about_request = is_among(name, &["errors", "messages", "warnings", "links"]);
        if schemas::takes(field, "array") {
            if names::singular(&names::fold(name)) == names::fold(noun) {
                return Some(name);
            }
            if !is_about_request {
                lists.push(name.as_str());
            }
        }
    }
    for wanted in LIST_NAMES {
        if let Some(name) = lists.iter().find(|it| names::fold(it) == wanted) {
            return Some(name);
        }
    }
    match lists[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// Returns the schema at the place that an overlay gives for a reply.
///
/// A document may describe only what is inside the envelope. Then the first name of the place is
/// missing from the schema, or is one of the `body_fields` that happens to share it.
pub(super) fn at_given_place<'a>(
    reply: &'a Value,
    place: &str,
    body_fields: &[String],
) -> &'a Value {
    let (first, rest) = place.split_once('.').unwrap_or((place, ""));
    let outer = &reply["properties"][first.trim_end_matches("[]")];
    let is_own_field = schemas::is_free_form(outer) && body_fields.iter().any(|it| it == first);
    if !first.ends_with("[]") && (outer.is_null() || is_own_field) {
        schemas::at(reply, rest)
    } else {
        schemas::at(reply, place)
    }
}
