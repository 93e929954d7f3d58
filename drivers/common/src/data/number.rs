//! Numbers: 64-bit integers where they fit, else 64-bit floats.
//!
//! Arithmetic is done on the decimal digits where it can be, so that `0.1 + 0.2` is `0.3`, as in
//! Terraform.

use std::cmp::Ordering;

use serde_json::Number;

use super::{Failure, Outcome, budget, fail};

pub fn from_float(float: f64) -> Option<Number> {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    if float.fract() == 0.0 && float.abs() <= EXACT {
        Some((float as i64).into())
    } else {
        Number::from_f64(float)
    }
}

pub fn finite(float: f64) -> Outcome<Number> {
    from_float(float).ok_or_else(|| Failure::new("the result is too large for a 64-bit float"))
}

pub fn to_float(number: &Number) -> f64 {
    number.as_f64().unwrap_or_default()
}

pub fn parse(text: &str) -> Option<Number> {
    text.parse()
        .ok()
        .and_then(Number::from_i128)
        .or_else(|| from_float(text.parse().ok()?))
}

/// Writes the number without an exponent.
pub fn to_text(number: &Number) -> String {
    if number.is_f64() {
        to_float(number).to_string()
    } else {
        number.to_string()
    }
}

pub fn compare(a: &Number, b: &Number) -> Ordering {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => to_float(a).total_cmp(&to_float(b)),
    }
}

pub fn add(a: &Number, b: &Number) -> Outcome<Number> {
    pay_for(a, b)?;
    let exact = || aligned(a, b).and_then(|(a, b, places)| from_decimal(a.checked_add(b)?, places));
    let result = exact().map_or_else(|| finite(to_float(a) + to_float(b)), Ok)?;
    Ok(without_rounding_error(result, a, b))
}

pub fn subtract(a: &Number, b: &Number) -> Outcome<Number> {
    pay_for(a, b)?;
    let exact = || aligned(a, b).and_then(|(a, b, places)| from_decimal(a.checked_sub(b)?, places));
    let result = exact().map_or_else(|| finite(to_float(a) - to_float(b)), Ok)?;
    Ok(without_rounding_error(result, a, b))
}

pub fn multiply(a: &Number, b: &Number) -> Outcome<Number> {
    pay_for(a, b)?;
    let exact = || {
        decimal(a)
            .zip(decimal(b))
            .and_then(|(a, b)| from_decimal(a.0.checked_mul(b.0)?, a.1 + b.1))
    };
    let result = exact().map_or_else(|| finite(to_float(a) * to_float(b)), Ok)?;
    Ok(without_rounding_error(result, a, b))
}

pub fn divide(a: &Number, b: &Number) -> Outcome<Number> {
    pay_for(a, b)?;
    let result = match aligned(a, b) {
        _ if to_float(b) == 0.0 => fail("cannot divide by zero"),
        Some((a, b, _)) if a % b == 0 => {
            from_decimal(a / b, 0).map_or_else(|| finite((a / b) as f64), Ok)
        }
        Some((a, b, _)) => finite(a as f64 / b as f64),
        None => finite(to_float(a) / to_float(b)),
    };
    Ok(without_rounding_error(result?, a, b))
}

/// An operand that fills a float's digits has been rounded, as `1 / 3` is. If the result misses a
/// whole number by no more than that rounding, it is that number, so that `floor(1 / 3 * 3)` is 1.
fn without_rounding_error(result: Number, a: &Number, b: &Number) -> Number {
    const MANY_DIGITS: u128 = 10u128.pow(13);
    // Above this, a true fraction could be as close to a whole number.
    const LARGEST: f64 = 1e9;
    if !result.is_f64() {
        return result;
    }
    let was_rounded = |operand: &Number| {
        operand.is_f64()
            && decimal(operand).is_some_and(|(digits, _)| digits.unsigned_abs() >= MANY_DIGITS)
    };
    let whole = to_float(&result).round();
    let is_near = (to_float(&result) - whole).abs() <= whole.abs() * 2.0 * f64::EPSILON;
    if is_near && whole.abs() < LARGEST && (was_rounded(a) || was_rounded(b)) {
        return (whole as i64).into();
    }
    result
}

/// Returns the remainder, which has the sign of `a`. As in Terraform, `a % 0` is `a`.
pub fn remainder(a: &Number, b: &Number) -> Outcome<Number> {
    pay_for(a, b)?;
    if to_float(b) == 0.0 {
        return Ok(a.clone());
    }
    let exact = aligned(a, b).and_then(|(a, b, places)| from_decimal(a % b, places));
    exact.map_or_else(|| finite(to_float(a) % to_float(b)), Ok)
}

/// Fractions pass through text, which is slow enough to count against the budget.
fn pay_for(a: &Number, b: &Number) -> Outcome<()> {
    if a.is_f64() || b.is_f64() {
        budget::spend(budget::DECIMAL_ARITHMETIC)
    } else {
        Ok(())
    }
}

/// Returns the digits, and how many of them follow the point.
pub fn decimal(number: &Number) -> Option<(i128, u32)> {
    if let Some(integer) = number.as_i128() {
        return Some((integer, 0));
    }
    let text = to_text(number);
    let places = text
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len());
    Some((text.replace('.', "").parse().ok()?, places as u32))
}

fn aligned(a: &Number, b: &Number) -> Option<(i128, i128, u32)> {
    let (a, b) = (decimal(a)?, decimal(b)?);
    let places = a.1.max(b.1);
    let scale = |(digits, own): (i128, u32)| match places - own {
        0 => Some(digits),
        shift => digits.checked_mul(10i128.checked_pow(shift)?),
    };
    Some((scale(a)?, scale(b)?, places))
}

fn from_decimal(digits: i128, places: u32) -> Option<Number> {
    if places == 0 {
        Number::from_i128(digits)
    } else {
        parse(&format!("{digits}e-{places}"))
    }
}
