//! The types of bare scalars.

use caisson_model::Value;
use serde_json::Number;

/// Follows the core schema of YAML 1.2. A number that JSON cannot hold stays text, so that no digit
/// is lost.
pub(crate) fn resolve(text: &str) -> Value {
    match text {
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ if is_null(text) => Value::Null,
        _ => match number(text) {
            Some(number) => Value::Number(number),
            None => text.into(),
        },
    }
}

#[inline]
pub(crate) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// Reads one of the words that pass where a boolean is wanted, such as `yes` and `off`.
pub fn boolean_word(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_among(["true", "yes", "on"]) {
        Some(true)
    } else if is_among(["false", "no", "off"]) {
        Some(false)
    } else {
        None
    }
}

fn number(text: &str) -> Option<Number> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        // Rust would take a sign after the prefix, and YAML does not.
        if let Some(digits) = text.strip_prefix(prefix)
            && !digits.starts_with('+')
        {
            return u64::from_str_radix(digits, radix).ok().map(Number::from);
        }
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
        return match text.parse::<i64>() {
            Ok(integer) => Some(integer.into()),
            Err(_) => text.parse::<u64>().ok().map(Number::from),
        };
    }
    // Rust spells floats as YAML does, except for `inf` and `nan`, which `from_f64` turns down.
    Number::from_f64(text.parse().ok()?)
}
