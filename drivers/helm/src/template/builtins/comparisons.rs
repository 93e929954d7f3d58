//! `eq`, `lt` and their kin. Go compares integers of any type, but never an integer with a float.

use crate::failure::{Failure, Outcome};
use crate::function::Arguments;
use crate::value::{Data, Serialized, Text, Value};

enum Operand {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Text),
    Other,
}

fn operand(value: &Value) -> Operand {
    match &value.data {
        Data::Bool(truth) => Operand::Bool(*truth),
        Data::Int(bits, int_type) if int_type.is_unsigned() => {
            Operand::Integer(bits.cast_unsigned().into())
        }
        Data::Int(number, _) => Operand::Integer((*number).into()),
        Data::Float(number) => Operand::Float(*number),
        Data::Text(text) => Operand::Text(text.clone()),
        // A month or a duration is an integer with methods.
        Data::Object(object) if object.kind_name().starts_with("int") => {
            match object.serialized() {
                Serialized::As(number) => operand(&number),
                Serialized::Fields(_) => Operand::Other,
            }
        }
        _ => Operand::Other,
    }
}

fn is_nil(value: &Value) -> bool {
    match &value.data {
        Data::List(list) => list.is_nil(),
        Data::Map(map) => map.is_nil(),
        _ => value.is_nil(),
    }
}

fn is_equal(left: &Value, right: &Value) -> Outcome<bool> {
    match (operand(left), operand(right)) {
        (Operand::Bool(left), Operand::Bool(right)) => Ok(left == right),
        (Operand::Integer(left), Operand::Integer(right)) => Ok(left == right),
        (Operand::Float(left), Operand::Float(right)) => Ok(left == right),
        (Operand::Text(left), Operand::Text(right)) => Ok(left == right),
        _ if left.is_nil() || right.is_nil() => Ok(is_nil(left) && is_nil(right)),
        _ if left.kind_name() != right.kind_name() => Err(incomparable(left, right)),
        _ if is_nil(left) || is_nil(right) => Ok(is_nil(left) && is_nil(right)),
        _ => match (&left.data, &right.data) {
            (Data::Object(first), Data::Object(second)) if left.kind_name() == "ptr" => {
                Ok(std::rc::Rc::ptr_eq(first, second))
            }
            (Data::Object(_), Data::Object(_)) => Ok(left.to_text()? == right.to_text()?),
            _ => Err(incomparable(left, right).help("use `deepEqual` for lists and maps")),
        },
    }
}

fn is_less(left: &Value, right: &Value) -> Outcome<bool> {
    match (operand(left), operand(right)) {
        (Operand::Integer(left), Operand::Integer(right)) => Ok(left < right),
        (Operand::Float(left), Operand::Float(right)) => Ok(left < right),
        (Operand::Text(left), Operand::Text(right)) => Ok(left < right),
        _ => Err(incomparable(left, right)),
    }
}

fn incomparable(left: &Value, right: &Value) -> Failure {
    let name = |value: &Value| match value.data {
        Data::Nil | Data::NoValue => "a missing value",
        _ => value.type_name(),
    };
    let failure = Failure::safe(format!(
        "cannot compare {} with {}",
        name(left),
        name(right)
    ));
    match (&left.data, &right.data) {
        (Data::Int(..), Data::Float(_)) | (Data::Float(_), Data::Int(..)) => {
            failure.help("each number in a values file is a float; convert it with `int`")
        }
        _ => failure,
    }
}

fn is_at_most(left: &Value, right: &Value) -> Outcome<bool> {
    Ok(is_less(left, right)? || is_equal(left, right)?)
}

pub(super) fn eq(arguments: &Arguments) -> Outcome<Value> {
    if arguments.len() == 1 {
        return Err(Failure::safe(
            "it takes at least 2 arguments, but is given 1",
        ));
    }
    for other in &arguments[1..] {
        if is_equal(&arguments[0], other)? {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

pub(super) fn ne(arguments: &Arguments) -> Outcome<Value> {
    Ok((!is_equal(&arguments[0], &arguments[1])?).into())
}

pub(super) fn lt(arguments: &Arguments) -> Outcome<Value> {
    Ok(is_less(&arguments[0], &arguments[1])?.into())
}

pub(super) fn le(arguments: &Arguments) -> Outcome<Value> {
    Ok(is_at_most(&arguments[0], &arguments[1])?.into())
}

pub(super) fn gt(arguments: &Arguments) -> Outcome<Value> {
    Ok((!is_at_most(&arguments[0], &arguments[1])?).into())
}

pub(super) fn ge(arguments: &Arguments) -> Outcome<Value> {
    Ok((!is_less(&arguments[0], &arguments[1])?).into())
}
