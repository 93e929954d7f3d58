//! What `.Name` finds in a value: a method, a key or a field.

use super::calls::{apply, within_call};
use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::function::Function;
use crate::functions;
use crate::value::{Data, MapType, Value};

pub(super) fn field(receiver: &Value, name: &[u8]) -> Outcome<Value> {
    budget::spend(3 + name.len() / 8)?;
    if let Some(method) = method(receiver, name) {
        let result = apply(&method, &mut [receiver.clone()], 0, 1);
        return result.map_err(|failure| within_call(failure, name));
    }
    let found = match &receiver.data {
        Data::Map(map) => Some(map.index(name)),
        Data::NoValue => Some(Value::NO_VALUE),
        Data::Object(object) => match object.field(&String::from_utf8_lossy(name)) {
            Some(field) => {
                budget::spend(20)?;
                Some(field.marked(receiver.own_secrecy())?)
            }
            None => None,
        },
        _ => None,
    };
    let found = found.ok_or_else(|| no_such_field(receiver, name))?;
    found.note_use();
    Ok(found)
}

pub(super) fn method(receiver: &Value, name: &[u8]) -> Option<Function> {
    match &receiver.data {
        Data::Map(map) if map.map_type() == MapType::Values => functions::method_of_values(name),
        Data::Map(map) if map.map_type() == MapType::Files => functions::method_of_files(name),
        Data::List(list) => functions::method_of_list(list.list_type(), name),
        Data::Object(object) => object.method(str::from_utf8(name).ok()?),
        _ => None,
    }
}

/// Returns what a name gives that has arguments, but is no method.
pub(super) fn with_arguments(receiver: &Value, name: &[u8]) -> Outcome<Value> {
    if let Data::NoValue = receiver.data {
        return Ok(Value::NO_VALUE);
    }
    field(receiver, name)?;
    let name = String::from_utf8_lossy(name);
    Err(
        Failure::safe(format!("`.{name}` is given arguments, but is no method"))
            .help("a function's name comes first, and a call inside another needs parentheses"),
    )
}

#[cold]
fn no_such_field(receiver: &Value, name: &[u8]) -> Failure {
    let name = String::from_utf8_lossy(name);
    if receiver.is_nil() {
        let message = format!("cannot read `.{name}`, since what is before it is missing or null");
        return Failure::safe(message)
            .help("set that value, or put it in parentheses if it is optional: `(.Values.a).b`");
    }
    let type_name = receiver.type_name();
    Failure::safe(format!(
        "a value of type {type_name} has no field `.{name}`"
    ))
}

/// An action prints an object by its `String` method, even where `%v` cannot reach that.
pub(super) fn printed(object: Value) -> Value {
    field(&object, b"String").unwrap_or(object)
}
