//! Arithmetic and ranges. Integers wrap round, as they do in Go.

use std::fmt::Write;

use super::bytes::size;
use super::conversions::{to_float, to_integer};
use super::decimal::{Decimal, Operation, calculate};
use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::{List, ListType, Value};

pub(super) fn find(name: &str) -> Option<Function> {
    const ONE: &[P] = &[P::Any];
    const TWO: &[P] = &[P::Any, P::Any];
    Some(match name {
        "add1" => Function::new(ONE, |given| fold(1, given, i64::wrapping_add)),
        "add" => Function::variadic(ONE, |given| fold(0, given, i64::wrapping_add)),
        "sub" => Function::new(TWO, |given| {
            fold(to_integer(&given[0])?, &given[1..], i64::wrapping_sub)
        }),
        "mul" => Function::variadic(TWO, |given| fold(1, given, i64::wrapping_mul)),
        "div" => Function::new(TWO, |given| divide(given, i64::wrapping_div)),
        "mod" => Function::new(TWO, |given| divide(given, i64::wrapping_rem)),
        "max" | "biggest" => Function::variadic(TWO, |given| fold(i64::MIN, given, i64::max)),
        "min" => Function::variadic(TWO, |given| fold(i64::MAX, given, i64::min)),
        "add1f" => Function::new(ONE, |given| fold_decimals(&1.0.into(), given, Decimal::add)),
        "addf" => Function::variadic(ONE, |given| fold_decimals(&0.0.into(), given, Decimal::add)),
        "subf" => Function::variadic(TWO, |given| reduce_decimals(given, Decimal::subtract)),
        "mulf" => Function::variadic(TWO, |given| reduce_decimals(given, Decimal::multiply)),
        "divf" => Function::variadic(TWO, |given| reduce_decimals(given, Decimal::divide)),
        "maxf" => Function::variadic(TWO, |given| extreme(given, 1.0)),
        "minf" => Function::variadic(TWO, |given| extreme(given, -1.0)),
        "ceil" => Function::new(ONE, |given| Ok(to_float(&given[0])?.ceil().into())),
        "floor" => Function::new(ONE, |given| Ok(to_float(&given[0])?.floor().into())),
        "round" => Function::variadic(&[P::Any, P::Int, P::Float], round),
        "until" => Function::new(&[P::Int], |given| {
            int_list(0, given.int(0), given.int(0).signum())
        }),
        "untilStep" => Function::new(&[P::Int, P::Int, P::Int], |given| {
            int_list(given.int(0), given.int(1), given.int(2))
        }),
        "seq" => Function::variadic(&[P::Int], seq),
        _ => return None,
    })
}

fn fold(start: i64, operands: &[Value], operation: fn(i64, i64) -> i64) -> Outcome<Value> {
    let mut result = start;
    for operand in operands {
        result = operation(result, to_integer(operand)?);
    }
    Ok(Value::int64(result))
}

fn divide(given: &Arguments, operation: fn(i64, i64) -> i64) -> Outcome<Value> {
    match to_integer(&given[1])? {
        0 => Err(Failure::new("this divides by zero")),
        divisor => Ok(Value::int64(operation(to_integer(&given[0])?, divisor))),
    }
}

fn fold_decimals(start: &Value, operands: &[Value], operation: Operation) -> Outcome<Value> {
    let operands: Vec<f64> = operands.iter().map(to_float).collect::<Outcome<_>>()?;
    calculate(to_float(start)?, &operands, operation).map(Value::from)
}

fn reduce_decimals(given: &Arguments, operation: Operation) -> Outcome<Value> {
    fold_decimals(&given[0], &given[1..], operation)
}

/// Gives the operand that lies furthest in this direction. An infinity there wins even over NaN.
fn extreme(given: &Arguments, direction: f64) -> Outcome<Value> {
    let mut furthest = f64::NEG_INFINITY;
    for operand in given.iter() {
        let number = to_float(operand)? * direction;
        if number == f64::INFINITY {
            return Ok((number * direction).into());
        }
        if !furthest.is_nan() && (number.is_nan() || number.total_cmp(&furthest).is_gt()) {
            furthest = number;
        }
    }
    Ok((furthest * direction).into())
}

/// A negative number is always rounded down, since its fraction is never above the threshold.
fn round(given: &Arguments) -> Outcome<Value> {
    let threshold = if given.len() > 2 { given.float(2) } else { 0.5 };
    let places = given.int(1).clamp(-400, 400) as i32;
    let scale = 10f64.powi(places);
    let scaled = to_float(&given[0])? * scale;
    let rounded = if scaled.fract() >= threshold {
        scaled.ceil()
    } else {
        scaled.floor()
    };
    Ok((rounded / scale).into())
}

/// The range stops short of `stop`, and is empty if the step leads away from that.
fn range(start: i64, stop: i64, step: i64, cost: usize) -> Outcome<impl Iterator<Item = i64>> {
    let mut count = 0;
    if step != 0 && (stop < start) == (step < 0) {
        count = stop.abs_diff(start).div_ceil(step.unsigned_abs());
    }
    let count = i64::try_from(count).unwrap_or(i64::MAX);
    budget::spend_items(size(count).saturating_mul(cost))?;
    Ok((0..count).map(move |index| start.wrapping_add(index.wrapping_mul(step))))
}

fn int_list(start: i64, stop: i64, step: i64) -> Outcome<Value> {
    let items = range(start, stop, step, 2)?.map(Value::int).collect();
    Ok(List::typed(ListType::Ints, items).into())
}

fn seq(given: &Arguments) -> Outcome<Value> {
    let (first, step, last) = match given.len() {
        1 => (1, None, given.int(0)),
        2 => (given.int(0), None, given.int(1)),
        3 => (given.int(0), Some(given.int(1)), given.int(2)),
        _ => return Ok("".into()),
    };
    let direction = if last < first { -1 } else { 1 };
    let stop = last.wrapping_add(direction);
    let mut text = String::new();
    for number in range(first, stop, step.unwrap_or(direction), 4)? {
        let separator = if text.is_empty() { "" } else { " " };
        write!(text, "{separator}{number}").expect("a string takes any text");
    }
    Ok(text.into())
}
