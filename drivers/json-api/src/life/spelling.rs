//! Tells when two values are the same but for their spelling.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::recipe::{Field, Spelling};
use crate::wire::field::text;

/// Returns whether the server shows the scalar `other` as `one`, by what the recipe says of their
/// field. Several values may have the same synonym, and that does not make them the same.
pub(super) fn is_same(rules: &Field, one: &Value, other: &Value) -> bool {
    if let (Value::Number(one), Value::Number(other)) = (one, other)
        && (one.is_f64() || other.is_f64())
    {
        return one.as_f64() == other.as_f64();
    }
    if one == other {
        return true;
    }
    if rules.spelling == Some(Spelling::Json) {
        return parsed(one) == parsed(other);
    }
    if rules.spelling.is_none() && rules.synonyms.is_empty() {
        return false;
    }
    match (text(one), text(other)) {
        (Some(one), Some(other)) => {
            let shown = without_spelling(rules, &one);
            shown == without_spelling(rules, &other) || shown == canonical(rules, &other)
        }
        _ => false,
    }
}

/// Returns one text for all the spellings of a value that the recipe allows.
pub(super) fn canonical(rules: &Field, text: &str) -> String {
    without_spelling(rules, rules.synonyms.get(text).map_or(text, String::as_str))
}

/// Returns whether a list of words is shown as `live`, where one word may stand for several.
pub(super) fn is_same_set(rules: &Field, live: &[Value], wanted: &[Value]) -> bool {
    let (mut shown, mut meant) = (BTreeSet::new(), BTreeSet::new());
    shown.extend(live.iter().map(Value::as_str));
    for word in wanted.iter().map(Value::as_str) {
        match word.and_then(|word| rules.synonyms.get(word)) {
            Some(words) => meant.extend(words.split_whitespace().map(Some)),
            None => drop(meant.insert(word)),
        }
    }
    !rules.synonyms.is_empty() && !shown.contains(&None) && shown == meant
}

/// Returns whether this word of a list stands for several.
pub(super) fn is_short_for_several(rules: &Field, word: &Value) -> bool {
    let words = word.as_str().and_then(|word| rules.synonyms.get(word));
    words.is_some_and(|words| words.contains(' '))
}

/// Returns how a config would have to write a word of this live list. If the word would bring
/// others that the list lacks, that takes a synonym, and there may be none.
pub(super) fn as_written(rules: &Field, word: &Value, live: &[Value]) -> Option<Value> {
    let Some(meant) = word.as_str().and_then(|word| rules.synonyms.get(word)) else {
        return Some(word.clone());
    };
    let is_live = |part: &str| live.iter().any(|it| it == part);
    if !is_short_for_several(rules, word) || meant.split_whitespace().all(is_live) {
        return Some(word.clone());
    }
    let alone = rules.synonyms.iter().find(|(_, shown)| word == *shown);
    alone.map(|(written, _)| written.as_str().into())
}

fn without_spelling(rules: &Field, text: &str) -> String {
    match rules.spelling {
        None | Some(Spelling::Json) => text.to_owned(),
        Some(Spelling::AnyCase) => text.to_lowercase(),
        Some(Spelling::DnsName) => text.trim_end_matches('.').to_lowercase(),
        Some(Spelling::Path) => text.trim_end_matches('/').to_owned(),
        Some(Spelling::Duration) => match duration(text).or_else(|| text.parse().ok()) {
            Some(seconds) => seconds.to_string(),
            None => text.to_owned(),
        },
    }
}

/// Returns whether some server might store `wanted` as `live`. That is only a guess, so it counts
/// only for a value that was seen just after its write.
pub(super) fn is_respelling(live: &Value, wanted: &Value) -> bool {
    match (text(live), text(wanted)) {
        (Some(live), Some(wanted)) if is_text_respelled(&live, &wanted) => true,
        (Some(joined), None) if is_joined(&joined, wanted) => true,
        (None, Some(joined)) if is_joined(&joined, live) => true,
        _ => (live.is_string() || wanted.is_string()) && parsed(live) == parsed(wanted),
    }
}

/// Returns whether two scalars differ only in their type, and in what [`plainest`] takes away.
pub(super) fn is_plain_respelling(live: &Value, wanted: &Value) -> bool {
    match (text(live), text(wanted)) {
        (Some(live), Some(wanted)) => plainest(&live) == plainest(&wanted),
        _ => false,
    }
}

/// Returns the text without what servers are known to strip or fold.
pub(super) fn plainest(text: &str) -> String {
    text.trim()
        .trim_start_matches('#')
        .trim_end_matches('/')
        .to_lowercase()
}

fn is_text_respelled(live: &str, wanted: &str) -> bool {
    let folded = |text: &str| plainest(&text.replace("\r\n", "\n"));
    if folded(live).trim_end_matches('.') == folded(wanted).trim_end_matches('.') {
        return true;
    }
    if let (Ok(live), Ok(wanted)) = (live.parse::<f64>(), wanted.parse::<f64>()) {
        // A fraction may have been through a float of 32 bits. Whole numbers are often ids, which
        // a float could not tell apart.
        let is_small = wanted.abs() < 1e15;
        let is_close = wanted.fract() != 0.0 && (live - wanted).abs() <= wanted.abs() * 1e-7;
        return is_small && (live == wanted || is_close);
    }
    if instant(live).is_some() {
        return instant(live) == instant(wanted);
    }
    is_same_duration(live, wanted) || is_same_duration(wanted, live)
}

fn is_same_duration(with_units: &str, other: &str) -> bool {
    let Some(seconds) = duration(with_units) else {
        return false;
    };
    match other.parse::<f64>() {
        Ok(count) => [1.0, 1e3, 1e9].iter().any(|unit| seconds * unit == count),
        Err(_) => duration(other) == Some(seconds),
    }
}

/// Returns whether the text is the list's elements with commas between them.
fn is_joined(joined: &str, list: &Value) -> bool {
    let Some(elements) = list.as_array() else {
        return false;
    };
    let parts = joined.split(',').map(str::trim).filter(|it| !it.is_empty());
    parts
        .map(|part| Some(part.to_owned()))
        .eq(elements.iter().map(text))
}

/// Returns the map or the list that a text spells in JSON, or else the value itself.
fn parsed(value: &Value) -> Value {
    match value.as_str().map(serde_json::from_str) {
        Some(Ok(inner @ (Value::Object(_) | Value::Array(_)))) => inner,
        _ => value.clone(),
    }
}

/// Reads `1h30m`, `2d` or `PT90M` as seconds.
fn duration(text: &str) -> Option<f64> {
    let text = text.trim().to_lowercase();
    let iso = text.strip_prefix('p').map(|rest| rest.replace('t', ""));
    let mut rest = iso.as_deref().unwrap_or(&text);
    let is_digit = |character: char| character.is_ascii_digit() || character == '.';
    let mut seconds = None;
    while !rest.is_empty() {
        let (count, tail) = rest.split_at(rest.find(|it| !is_digit(it))?);
        let (unit, tail) = tail.split_at(tail.find(is_digit).unwrap_or(tail.len()));
        let unit = match unit.trim() {
            "ns" => 1e-9,
            "us" | "µs" => 1e-6,
            "ms" => 1e-3,
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            "d" => 86_400.0,
            "w" => 604_800.0,
            _ => return None,
        };
        *seconds.get_or_insert(0.0) += count.parse::<f64>().ok()? * unit;
        rest = tail;
    }
    seconds
}

/// Reads a date, or a time of RFC 3339, as whole seconds. With no zone, it is taken to be in UTC.
fn instant(text: &str) -> Option<i64> {
    let number =
        |start: usize, end: usize| text.get(start..end)?.parse::<u16>().ok().map(i64::from);
    if text.get(4..5)? != "-" || text.get(7..8)? != "-" {
        return None;
    }
    // Years that start in March have their leap day last.
    let (year, month) = match (number(0, 4)?, number(5, 7)?) {
        (year, month @ 3..) => (year, month - 3),
        (year, month) => (year - 1, month + 9),
    };
    let leap_days = year / 4 - year / 100 + year / 400;
    let days = year * 365 + leap_days + (153 * month + 2) / 5 + number(8, 10)?;
    if text.len() == 10 {
        return Some(days * 86_400);
    }
    let time = number(11, 13)? * 3600 + number(14, 16)? * 60 + number(17, 19)?;
    let zone = text
        .get(19..)?
        .trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
    let offset = match zone {
        "" | "Z" | "z" => 0,
        _ => {
            let hours_and_minutes: i16 = zone.replace(':', "").parse().ok()?;
            i64::from(hours_and_minutes / 100) * 3600 + i64::from(hours_and_minutes % 100) * 60
        }
    };
    Some(days * 86_400 + time - offset)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_servers_do_to_a_value_is_a_respelling() {
        for [live, wanted] in [
            [json!("00aabb"), json!("#00AABB")],
            [json!("a.test."), json!("A.test")],
            [json!(3600), json!("1h")],
            [json!("1h0m0s"), json!("60m")],
            [json!("PT1H"), json!(3600)],
            [json!(86_400_000), json!("1d")],
            [json!("1.50"), json!(1.5)],
            [json!(0.100_000_001_49), json!(0.1)],
            [json!("true"), json!(true)],
            [json!(["a", "b"]), json!("a, b")],
            [json!({"a": 1}), json!("{ \"a\": 1 }")],
            [
                json!("2030-03-01T00:30:00.000+01:00"),
                json!("2030-02-28T23:30:00Z"),
            ],
            [json!("2030-01-01T00:00:00Z"), json!("2030-01-01")],
        ] {
            assert!(is_respelling(&live, &wanted), "{live} {wanted}");
        }
    }

    #[test]
    fn another_value_is_no_respelling() {
        for [live, wanted] in [
            [json!(60), json!("1h")],
            [json!(3_600_000), json!(3600)],
            [
                json!(9_007_199_254_740_993_u64),
                json!(9_007_199_254_740_992_u64),
            ],
            [json!(""), json!("a")],
            [json!(null), json!("null")],
            [json!(["a"]), json!("a,b")],
            [json!("2030-01-01T00:00:00+01:00"), json!("2030-01-01")],
            [json!("2030-01-0é"), json!("2030-01-01")],
        ] {
            assert!(!is_respelling(&live, &wanted), "{live} {wanted}");
        }
    }
}
