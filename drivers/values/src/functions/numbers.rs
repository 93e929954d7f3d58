//! Functions on numbers.

use serde_json::Number;

use crate::data::{Failure, Outcome, Value, budget, fail, number};

fn numbers(values: impl Iterator<Item = Value>) -> Outcome<Vec<Number>> {
    values.map(|value| value.to_number()).collect()
}

fn rounded(value: &Value, round: fn(f64) -> f64) -> Outcome<Value> {
    let given = value.to_number()?;
    Ok(if given.is_f64() {
        number::finite(round(number::to_float(&given)))?
    } else {
        given
    }
    .into())
}

pub(super) fn ceil(arguments: &[Value]) -> Outcome<Value> {
    rounded(&arguments[0], f64::ceil)
}

pub(super) fn floor(arguments: &[Value]) -> Outcome<Value> {
    rounded(&arguments[0], f64::floor)
}

pub(super) fn abs(arguments: &[Value]) -> Outcome<Value> {
    let given = arguments[0].to_number()?;
    Ok(if number::to_float(&given) < 0.0 {
        number::subtract(&0.into(), &given)?
    } else {
        given
    }
    .into())
}

pub(super) fn max(arguments: &[Value]) -> Outcome<Value> {
    Ok(numbers(arguments.iter().cloned())?
        .into_iter()
        .max_by(number::compare)
        .map(Value::from)
        .unwrap_or_default())
}

pub(super) fn min(arguments: &[Value]) -> Outcome<Value> {
    Ok(numbers(arguments.iter().cloned())?
        .into_iter()
        .min_by(number::compare)
        .map(Value::from)
        .unwrap_or_default())
}

pub(super) fn sum(arguments: &[Value]) -> Outcome<Value> {
    let terms = numbers(arguments[0].items()?)?;
    if terms.is_empty() {
        return fail("the list is empty");
    }
    terms
        .iter()
        .try_fold(Number::from(0), |total, term| number::add(&total, term))
        .map(Value::from)
}

pub(super) fn range(arguments: &[Value]) -> Outcome<Value> {
    let mut given = numbers(arguments.iter().cloned())?;
    if given.len() == 1 {
        given.insert(0, 0.into());
    }
    let (mut next, end) = (given[0].clone(), &given[1]);
    let step = given.get(2).cloned().unwrap_or_else(|| {
        if number::compare(&next, end).is_gt() {
            -1
        } else {
            1
        }
        .into()
    });
    if number::to_float(&step) == 0.0 {
        return fail("the step must not be zero");
    }
    let count = number::to_float(&number::divide(&number::subtract(end, &next)?, &step)?);
    if count < 0.0 {
        return fail("the step leads away from the end");
    }
    let count = count.ceil() as usize;
    budget::spend(count)?;
    let mut items = Vec::with_capacity(count);
    for _ in 0..count {
        items.push(next.clone().into());
        next = number::add(&next, &step)?;
    }
    Ok(Value::list(items))
}

pub(super) fn signum(arguments: &[Value]) -> Outcome<Value> {
    Ok(Number::from(arguments[0].to_integer()?.signum()).into())
}

fn float(value: &Value) -> Outcome<f64> {
    Ok(number::to_float(&value.to_number()?))
}

fn real(result: f64) -> Outcome<Value> {
    match number::from_float(result) {
        Some(number) => Ok(number.into()),
        None => fail("the result is infinite, or is not a real number"),
    }
}

pub(super) fn log(arguments: &[Value]) -> Outcome<Value> {
    real(libm::log(float(&arguments[0])?) / libm::log(float(&arguments[1])?))
}

/// The whole part of the exponent is applied by squaring, so that the last digit is rounded as it
/// is in OpenTofu.
pub(super) fn pow(arguments: &[Value]) -> Outcome<Value> {
    let (base, exponent) = (float(&arguments[0])?, float(&arguments[1])?);
    let (mut whole, mut fraction) = (exponent.abs().trunc(), exponent.abs().fract());
    let mut result = 1.0;
    if exponent.abs() == 0.5 || (base == 0.0 && fraction != 0.0) {
        result = base.sqrt();
    } else if fraction != 0.0 {
        if fraction > 0.5 {
            whole += 1.0;
            fraction -= 1.0;
        }
        result = libm::exp(fraction * libm::log(base));
    }
    let mut square = base;
    while whole > 0.0 {
        let half = (whole / 2.0).floor();
        if half * 2.0 != whole {
            result *= square;
        }
        square *= square;
        whole = half;
    }
    real(if exponent < 0.0 { 1.0 / result } else { result })
}

/// Up to base 36 a letter may have either case. Above that, the capitals come after the others.
pub(super) fn parseint(arguments: &[Value]) -> Outcome<Value> {
    let Some(text) = arguments[0].as_str() else {
        return Err(arguments[0].mismatch("a string"));
    };
    let base @ 2..=62 = i128::from(arguments[1].to_integer()?) else {
        return fail("the base must be from 2 to 62");
    };
    let malformed = || {
        let (text, base) = (arguments[0].quoted(), arguments[1].quoted());
        Failure::new(format!("{text} is not a whole number in base {base}"))
    };
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if digits.is_empty() {
        return Err(malformed());
    }
    let mut size: i128 = 0;
    for character in digits.chars() {
        let mut digit = i128::from(character.to_digit(36).ok_or_else(malformed)?);
        if base > 36 && character.is_ascii_uppercase() {
            digit += 26;
        }
        if digit >= base {
            return Err(malformed());
        }
        size = size.saturating_mul(base).saturating_add(digit);
    }
    match Number::from_i128(if text.starts_with('-') { -size } else { size }) {
        Some(number) => Ok(number.into()),
        // A float would drop the last digits, which are the ones that a `%` after this needs.
        None => Err(Failure::fatal("the number does not fit 64 bits")
            .help("take fewer digits, as in `parseint(substr(sha1(x), 0, 15), 16)`")),
    }
}
