//! The functions that Go gives to every template.
//!
//! `and` and `or` are compiled to jumps. `printf` is among Sprig's, and so is `slice`, which Sprig
//! replaces.

mod comparisons;
mod printing;

use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::function::Parameter::Any;
use crate::function::{Arguments, Function};
use crate::value::{Data, IntType, Value};

pub(super) fn find(name: &str) -> Option<Function> {
    let function = match name {
        "eq" => Function::variadic(&[Any, Any], comparisons::eq),
        "ne" => Function::new(&[Any, Any], comparisons::ne),
        "lt" => Function::new(&[Any, Any], comparisons::lt),
        "le" => Function::new(&[Any, Any], comparisons::le),
        "gt" => Function::new(&[Any, Any], comparisons::gt),
        "ge" => Function::new(&[Any, Any], comparisons::ge),
        "not" => Function::new(&[Any], not).carrying_marks(),
        "len" => Function::new(&[Any], len).carrying_marks(),
        "index" => Function::variadic(&[Any, Any], index).carrying_marks(),
        "call" => Function::variadic(&[Any, Any], call),
        "print" => Function::variadic(&[Any], printing::print).carrying_marks(),
        "println" => Function::variadic(&[Any], printing::println).carrying_marks(),
        "html" => Function::variadic(&[Any], printing::html),
        "js" => Function::variadic(&[Any], printing::js),
        "urlquery" => Function::variadic(&[Any], printing::urlquery),
        _ => return None,
    };
    Some(function)
}

fn not(arguments: &Arguments) -> Outcome<Value> {
    let value = &arguments[0];
    Ok(Value::from(!value.is_true()).marked_leaf(value.own_secrecy()))
}

fn len(arguments: &Arguments) -> Outcome<Value> {
    let value = &arguments[0];
    let length = match &value.data {
        Data::Text(text) => text.len(),
        Data::List(list) => list.len(),
        Data::Map(map) => map.len(),
        _ => return Err(unfit(value, "has no length")),
    };
    Ok(Value::int(length as i64).marked_leaf(value.own_secrecy()))
}

fn call(arguments: &Arguments) -> Outcome<Value> {
    Err(unfit(&arguments[0], "is no function"))
}

fn unfit(value: &Value, lack: &str) -> Failure {
    if value.is_nil() {
        return Failure::safe("the value is missing or null");
    }
    Failure::safe(format!("a value of type {} {lack}", value.type_name()))
}

fn index(arguments: &Arguments) -> Outcome<Value> {
    let mut item = arguments[0].clone();
    if item.is_nil() {
        return Err(unfit(&item, "cannot be indexed"));
    }
    for key in &arguments[1..] {
        budget::spend(3)?;
        item = match (&item.data, &key.data) {
            (Data::Map(map), Data::Text(key)) => map.index(key.as_bytes()),
            (Data::Map(_), _) => return Err(unfit(key, "cannot be the key of a map")),
            (Data::List(list), _) => list[position(key, list.len())?].clone(),
            (Data::Text(text), _) => {
                let at = position(key, text.len())?;
                let byte = Value::new(Data::Int(text.as_bytes()[at].into(), IntType::Uint8));
                byte.marked_leaf(text.secrecy_of(at..at + 1))
            }
            _ => return Err(unfit(&item, "cannot be indexed")),
        }
        .marked_leaf(key.own_secrecy());
    }
    Ok(item)
}

fn position(key: &Value, length: usize) -> Outcome<usize> {
    let Data::Int(number, _) = key.data else {
        return Err(unfit(key, "cannot be a position").help("convert it with `int`"));
    };
    match usize::try_from(number) {
        Ok(position) if position < length => Ok(position),
        _ => Err(Failure::new(format!(
            "there is no position {number}, since the length is {length}"
        ))),
    }
}
