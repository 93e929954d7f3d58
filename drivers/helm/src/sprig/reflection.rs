//! The functions that look at Go's types, and those that copy or compare whole values.

use std::rc::Rc;

use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::{Data, List, Map, Object, Value};

pub(super) fn find(name: &str) -> Option<Function> {
    const NAME_AND_VALUE: &[P] = &[P::Text, P::Any];
    let function = match name {
        "deepEqual" => {
            return Some(Function::new(&[P::Any, P::Any], |given| {
                deep_equal(&given[0], &given[1]).map(Value::from)
            }));
        }
        "typeOf" => Function::new(&[P::Any], |given| Ok(given[0].type_name().into())),
        "kindOf" => Function::new(&[P::Any], |given| Ok(given[0].kind_name().into())),
        "typeIs" => Function::new(NAME_AND_VALUE, |given| {
            Ok((given.str(0) == given[1].type_name()).into())
        }),
        "kindIs" => Function::new(NAME_AND_VALUE, |given| {
            Ok((given.str(0) == given[1].kind_name()).into())
        }),
        "typeIsLike" => Function::new(NAME_AND_VALUE, type_is_like),
        "deepCopy" | "mustDeepCopy" => Function::new(&[P::Any], copy_given),
        _ => return None,
    };
    Some(function.carrying_marks())
}

/// A pointer to the type counts too.
fn type_is_like(given: &Arguments) -> Outcome<Value> {
    let (wanted, name) = (given.str(0), given[1].type_name());
    Ok((name == wanted || name.strip_prefix('*') == Some(wanted)).into())
}

/// Values of different types are never equal, so the `int` 1 differs from the 1 of a values file.
pub(super) fn deep_equal(one: &Value, other: &Value) -> Outcome<bool> {
    budget::spend(1)?;
    one.note_use();
    other.note_use();
    Ok(match (&one.data, &other.data) {
        (Data::Text(one), Data::Text(other)) => {
            budget::spend_bytes(one.len().min(other.len()))?;
            one == other
        }
        _ if one.type_name() != other.type_name() => false,
        (Data::Bool(one), Data::Bool(other)) => one == other,
        (Data::Int(one, _), Data::Int(other, _)) => one == other,
        (Data::Float(one), Data::Float(other)) => one == other,
        (Data::List(one), Data::List(other)) => lists_equal(one, other)?,
        (Data::Map(one), Data::Map(other)) => maps_equal(one, other)?,
        (Data::Object(one), Data::Object(other)) => {
            Rc::ptr_eq(one, other) || lists_equal(&contents(&**one), &contents(&**other))?
        }
        _ => one.is_nil() && other.is_nil(),
    })
}

fn contents(object: &dyn Object) -> List {
    let fields = object.fields().into_iter().map(|(_, value)| value);
    List::new(fields.chain(object.to_text().map(Value::from)).collect())
}

fn lists_equal(one: &List, other: &List) -> Outcome<bool> {
    if one.len() != other.len() || one.is_nil() != other.is_nil() {
        return Ok(false);
    }
    let _level = budget::descend(0)?;
    for (one, other) in one.iter().zip(other.iter()) {
        if !deep_equal(one, other)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn maps_equal(one: &Map, other: &Map) -> Outcome<bool> {
    if one.is_same(other) {
        return Ok(true);
    }
    if one.len() != other.len() || one.is_nil() != other.is_nil() {
        return Ok(false);
    }
    let _level = budget::descend(0)?;
    for ((key, item), (other_key, other_item)) in one.entries().iter().zip(&*other.entries()) {
        budget::spend_bytes(key.len())?;
        if key != other_key || !deep_equal(item, other_item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn copy_given(given: &Arguments) -> Outcome<Value> {
    if given[0].is_nil() {
        let failure = Failure::safe("the value is missing or null");
        return Err(failure.help("set the value, or give it a fallback with `default`"));
    }
    deep_copy(&given[0])
}

fn deep_copy(value: &Value) -> Outcome<Value> {
    match &value.data {
        Data::List(list) if !list.is_empty() && list.as_bytes().is_none() => {
            let _level = budget::descend(list.len() + 4)?;
            let items = list.iter().map(deep_copy).collect::<Outcome<_>>()?;
            Ok(List::typed(list.list_type(), items).into())
        }
        Data::Map(map) if !map.is_nil() => {
            let _level = budget::descend(map.len() * 2 + 8)?;
            let mut entries = map.snapshot();
            for (key, item) in &mut entries {
                budget::spend_bytes(key.len())?;
                *item = deep_copy(item)?;
            }
            Ok(Map::from_iter(entries).with_type(map.map_type()).into())
        }
        _ => Ok(value.clone()),
    }
}
