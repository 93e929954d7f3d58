//! Conversions between types. What cannot be converted to a number gives zero, and never an error.

use std::num::IntErrorKind;

use super::bytes::spend_characters;
use super::time::NamedInteger;
use crate::budget;
use crate::failure::Outcome;
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::{Data, List, ListType, Text, TextBuilder, Value};

pub(super) fn find(name: &str) -> Option<Function> {
    const ONE: &[P] = &[P::Any];
    Some(match name {
        "int" => Function::new(ONE, |given| to_integer(&given[0]).map(Value::int)),
        "int64" => Function::new(ONE, |given| to_integer(&given[0]).map(Value::int64)),
        "float64" => Function::new(ONE, |given| to_float(&given[0]).map(Value::from)),
        "atoi" => Function::new(&[P::Text], |given| decimal(given.str(0)).map(Value::int)),
        "toDecimal" => Function::new(ONE, from_octal),
        "toString" => {
            Function::new(ONE, |given| to_string(&given[0]).map(Value::from)).carrying_marks()
        }
        "toStrings" => Function::new(ONE, to_string_list).carrying_marks(),
        _ => return None,
    })
}

/// This is `%v`, except that bytes become the text that they spell.
pub(super) fn to_string(value: &Value) -> Outcome<Text> {
    if let Some(bytes) = value.as_list().and_then(List::as_bytes) {
        return Ok(bytes.clone());
    }
    match value.as_list() {
        Some(list) if list.list_type() == ListType::Bytes => {
            budget::spend_items(list.len())?;
            let mut output = TextBuilder::new();
            for byte in list.iter() {
                output.push_marked([to_integer(byte)? as u8], byte.own_secrecy());
            }
            Ok(output.finish())
        }
        _ => value.to_text(),
    }
}

/// Converts each item of a list, or else the one value. Nil is left out.
pub(super) fn to_strings(value: &Value) -> Outcome<Vec<Text>> {
    let items = match value.as_list() {
        Some(list) => list,
        None => std::slice::from_ref(value),
    };
    budget::spend_items(items.len())?;
    let present = items.iter().filter(|item| !item.is_nil());
    present.map(to_string).collect()
}

fn to_string_list(given: &Arguments) -> Outcome<Value> {
    match given[0].as_list() {
        Some(list) if list.list_type() == ListType::Strings => Ok(given[0].clone()),
        _ => Ok(List::of_strings(to_strings(&given[0])?).into()),
    }
}

pub(super) fn to_integer(value: &Value) -> Outcome<i64> {
    const LIMIT: f64 = -(i64::MIN as f64);
    Ok(match &value.data {
        Data::Int(number, _) => *number,
        Data::Bool(truth) => i64::from(*truth),
        Data::Float(number) if (-LIMIT..LIMIT).contains(number) => *number as i64,
        // Go leaves this to the processor. This is what x86 gives.
        Data::Float(_) => i64::MIN,
        Data::Text(text) => {
            spend_characters(text.len())?;
            parse_integer(without_zero_fraction(text.as_str())).unwrap_or(0)
        }
        _ => match value.as_object::<NamedInteger>() {
            Some(NamedInteger::Duration(_)) | None => 0,
            Some(named) => named.number(),
        },
    })
}

pub(super) fn to_float(value: &Value) -> Outcome<f64> {
    Ok(match &value.data {
        Data::Float(number) => *number,
        Data::Int(bits, int_type) if int_type.is_unsigned() => bits.cast_unsigned() as f64,
        Data::Text(text) => {
            spend_characters(text.len())?;
            parse_float(text.as_str()).unwrap_or(0.0)
        }
        _ => to_integer(value)? as f64,
    })
}

/// Reads a decimal integer. One that is too large gives the nearest that fits.
pub(super) fn decimal(text: &str) -> Outcome<i64> {
    spend_characters(text.len())?;
    Ok(match text.parse::<i64>() {
        Ok(number) => number,
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => i64::MAX,
        Err(error) if *error.kind() == IntErrorKind::NegOverflow => i64::MIN,
        Err(_) => 0,
    })
}

fn from_octal(given: &Arguments) -> Outcome<Value> {
    let text = given[0].to_text()?;
    spend_characters(text.len())?;
    let number = i64::from_str_radix(text.as_str(), 8);
    Ok(Value::int64(number.unwrap_or(0)))
}

fn without_zero_fraction(text: &str) -> &str {
    let trimmed = text.trim_end_matches('0');
    match trimmed.strip_suffix('.') {
        Some(whole) if trimmed.len() < text.len() => whole,
        _ => text,
    }
}

/// Returns whether the number is negative, and the rest of it in lower case.
fn split_sign(text: &str) -> (bool, String) {
    let rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    (text.starts_with('-'), rest.to_ascii_lowercase())
}

/// An underscore may stand only between two digits, or between a prefix and a digit.
fn without_underscores(digits: &str, radix: u32, has_prefix: bool) -> Option<String> {
    let is_digit = |character: char| character.is_digit(radix);
    for (place, _) in digits.match_indices('_') {
        let follows_digit = digits[..place].ends_with(is_digit) || (place == 0 && has_prefix);
        if !follows_digit || !digits[place + 1..].starts_with(is_digit) {
            return None;
        }
    }
    Some(digits.replace('_', ""))
}

/// Reads an integer as Go's source code writes it, so a leading zero means octal.
fn parse_integer(text: &str) -> Option<i64> {
    let (is_negative, text) = split_sign(text);
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'o', ..] => (8, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        [b'0', _, ..] => (8, &text[1..]),
        _ => (10, &text[..]),
    };
    let digits = without_underscores(digits, radix, radix != 10)?;
    let sign = if is_negative { '-' } else { '+' };
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok()
}

fn parse_float(text: &str) -> Option<f64> {
    if text.eq_ignore_ascii_case("nan") {
        return Some(f64::NAN);
    }
    let (is_negative, text) = split_sign(text);
    let magnitude = if text == "inf" || text == "infinity" {
        f64::INFINITY
    } else {
        let number = match text.strip_prefix("0x") {
            Some(digits) => parse_hexadecimal_float(&without_underscores(digits, 16, true)?)?,
            None if text.starts_with(['+', '-']) => return None,
            None => without_underscores(&text, 10, false)?.parse().ok()?,
        };
        number.is_finite().then_some(number)?
    };
    Some(if is_negative { -magnitude } else { magnitude })
}

fn parse_hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("+{whole}{fraction}"), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?;
    let scale = f64::from(exponent) - 4.0 * fraction.len() as f64;
    Some(mantissa as f64 * scale.exp2())
}
