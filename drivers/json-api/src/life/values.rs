//! Small questions about JSON values, and ways to combine them.

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// The parameters of an object's URLs and the fields of its bodies, side by side.
pub type Settings = Map<String, Value>;

/// An object that stands for a reference has the id or name that was written in one of these.
const REFERENCE_FIELDS: [&str; 9] = [
    "id", "name", "login", "username", "slug", "value", "key", "uuid", "code",
];

const MASK_WORDS: [&str; 7] = [
    "redacted",
    "hidden",
    "masked",
    "secret",
    "sensitive",
    "filtered",
    "encrypted",
];

/// Returns whether the value is one that many servers leave out.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(elements) => elements.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

/// Returns whether the value looks like what a server shows in the place of a secret, such as
/// `ab****` or `<redacted>`.
pub fn is_masked(value: &Value) -> bool {
    let Some(text) = value.as_str() else {
        return false;
    };
    // Prose may have a row of stars too, but it also has spaces.
    if text.contains(char::is_whitespace) {
        return false;
    }
    if text.contains("***") || text.contains("•••") || text == "REDACTED" {
        return true;
    }
    let word = text.trim_matches(['<', '>', '[', ']', '(', ')', '$', '_', '*']);
    word.len() + 2 <= text.len() && MASK_WORDS.contains(&word.to_lowercase().as_str())
}

pub(super) fn holds_mask(value: &Value) -> bool {
    match value {
        Value::Array(elements) => elements.iter().any(holds_mask),
        Value::Object(fields) => fields.values().any(holds_mask),
        _ => is_masked(value),
    }
}

/// Takes out each entry that is a mask, which would take the secret's place if it were sent back.
pub(super) fn drop_masks(fields: &mut Settings) {
    fields.retain(|_, value| !is_masked(value));
    for value in fields.values_mut() {
        drop_masks_within(value);
    }
}

fn drop_masks_within(value: &mut Value) {
    match value {
        Value::Object(fields) => drop_masks(fields),
        Value::Array(elements) => elements.iter_mut().for_each(drop_masks_within),
        _ => {}
    }
}

/// Returns the id or the name in an object that a read shows in the place of a reference.
pub fn reference_in(object: &Settings, fits: impl Fn(&Value) -> bool) -> Option<&Value> {
    let mut candidates = REFERENCE_FIELDS.iter().filter_map(|name| object.get(*name));
    candidates.find(|value| fits(value))
}

pub(super) fn is_named_as_id(name: &str) -> bool {
    ["_id", "Id", "ID"].iter().any(|end| name.ends_with(end))
}

/// Returns the id that a number stands for. Another field may have the same number by chance.
pub(super) fn id_for_number<'a>(object: &'a Settings, wanted: &Value) -> Option<&'a Value> {
    object
        .get("id")
        .filter(|id| id.is_number() && wanted.is_number())
}

/// Lays `over` on `base`, map by map.
pub fn merge(base: &mut Settings, over: &Settings) {
    for (name, value) in over {
        match (base.get_mut(name), value) {
            (Some(Value::Object(base)), Value::Object(over)) => merge(base, over),
            _ => drop(base.insert(name.clone(), value.clone())),
        }
    }
}

/// Does what [`merge`] does, but a null takes its field out (RFC 7396).
pub(super) fn patch(base: &mut Settings, over: &Settings) {
    for (name, value) in over {
        match value {
            Value::Null => drop(base.remove(name)),
            Value::Object(over) => {
                let inner = base.entry(name).or_insert(Value::Null);
                if !inner.is_object() {
                    *inner = Settings::new().into();
                }
                if let Value::Object(inner) = inner {
                    patch(inner, over);
                }
            }
            _ => drop(base.insert(name.clone(), value.clone())),
        }
    }
}

/// Returns a setting, or null if it is not there.
pub(super) fn value_of<'a>(settings: &'a Settings, name: &str) -> &'a Value {
    settings.get(name).unwrap_or(&Value::Null)
}

/// Returns a short stand-in for a value, which tells later whether that has changed.
pub(super) fn digest(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    hex::encode(&Sha256::digest(sorted.to_string())[..8])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_are_told_from_ordinary_text() {
        for mask in ["***", "ab****yz", "<redacted>", "[HIDDEN]", "$encrypted$"] {
            assert!(is_masked(&mask.into()), "{mask}");
        }
        for text in [
            "",
            "*",
            "**/*.rs",
            "hidden",
            "secret",
            "a *** b",
            "* * * * *",
        ] {
            assert!(!is_masked(&text.into()), "{text}");
        }
    }
}
