//! The types of bare scalars.

use caisson_model::Value;
use serde_json::Number;

/// YAML 1.2's core schema. A number that JSON cannot hold stays text, so no digit is lost.
pub(super) fn resolve(text: &str) -> Value {
    match text {
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ if is_null(text) => Value::Null,
        _ => number(text).map_or_else(|| text.into(), Value::Number),
    }
}

pub(super) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// The words that pass where a boolean is wanted.
pub(crate) fn boolean_word(text: &str) -> Option<bool> {
    let among = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if among(["true", "yes", "on"]) {
        Some(true)
    } else {
        among(["false", "no", "off"]).then_some(false)
    }
}

fn number(text: &str) -> Option<Number> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text
            .strip_prefix(prefix)
            .filter(|digits| !digits.starts_with('+'))
        {
            return u64::from_str_radix(digits, radix).ok().map(Number::from);
        }
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
        return text
            .parse::<i64>()
            .map(Number::from)
            .or_else(|_| text.parse::<u64>().map(Number::from))
            .ok();
    }
    // Rust's floats are YAML's, but for `inf` and `nan`, which `from_f64` turns down.
    Number::from_f64(text.parse().ok()?)
}
