//! Functions on numbers.

use serde_json::Number;

use crate::data::{Outcome, Value, budget, fail, number};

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
