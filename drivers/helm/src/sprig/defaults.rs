//! The functions that choose between values by whether they are empty.

use crate::failure::Outcome;
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::Value;

pub(super) fn find(name: &str) -> Option<Function> {
    const ANY: &[P] = &[P::Any];
    let function = match name {
        "default" => Function::variadic(&[P::Any, P::Any], default),
        "empty" => Function::new(ANY, |given| Ok((!given[0].is_true()).into())),
        "all" => Function::variadic(ANY, |given| Ok(given.iter().all(Value::is_true).into())),
        "any" => Function::variadic(ANY, |given| Ok(given.iter().any(Value::is_true).into())),
        "coalesce" => Function::variadic(ANY, coalesce),
        "ternary" => Function::new(&[P::Any, P::Any, P::Bool], |given| {
            Ok(given[usize::from(!given.bool(2))].clone())
        }),
        _ => return None,
    };
    Some(function.carrying_marks())
}

fn default(given: &Arguments) -> Outcome<Value> {
    let chosen = given.get(1).filter(|value| value.is_true());
    Ok(chosen.unwrap_or(&given[0]).clone())
}

fn coalesce(given: &Arguments) -> Outcome<Value> {
    let first = given.iter().find(|value| value.is_true());
    Ok(first.cloned().unwrap_or_default())
}
