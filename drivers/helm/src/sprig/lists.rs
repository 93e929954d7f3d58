//! The functions on lists. Each takes a list of any type, and its `must` form is the same.

use super::bytes::size;
use super::conversions::{to_integer, to_string, to_strings};
use super::reflection::deep_equal;
use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::{List, ListType, Value};

const CHUNKS: ListType = ListType::Named("[][]interface {}");

pub(super) fn find(name: &str) -> Option<Function> {
    const ONE: &[P] = &[P::Any];
    const TWO: &[P] = &[P::Any, P::Any];
    let function = match name {
        "has" | "mustHas" => return Some(Function::new(TWO, has)),
        "list" | "tuple" => Function::variadic(ONE, |given| Ok(list_of(given))),
        "append" | "push" | "mustAppend" | "mustPush" => Function::new(TWO, |given| {
            Ok(List::new([items_of(&given[0])?, &given[1..]].concat()).into())
        }),
        "prepend" | "mustPrepend" => Function::new(TWO, |given| {
            Ok(List::new([&given[1..], items_of(&given[0])?].concat()).into())
        }),
        "first" | "mustFirst" => Function::new(ONE, |given| {
            Ok(items_of(&given[0])?.first().cloned().unwrap_or_default())
        }),
        "last" | "mustLast" => Function::new(ONE, |given| {
            Ok(items_of(&given[0])?.last().cloned().unwrap_or_default())
        }),
        "rest" | "mustRest" => Function::new(ONE, |given| {
            Ok(remainder(items_of(&given[0])?.split_first()))
        }),
        "initial" | "mustInitial" => Function::new(ONE, |given| {
            Ok(remainder(items_of(&given[0])?.split_last()))
        }),
        "reverse" | "mustReverse" => Function::new(ONE, reverse),
        "compact" | "mustCompact" => Function::new(ONE, compact),
        "uniq" | "mustUniq" => Function::new(ONE, uniq),
        "without" | "mustWithout" => Function::variadic(TWO, without),
        "slice" | "mustSlice" => Function::variadic(TWO, slice),
        "concat" => Function::variadic(ONE, concat),
        "chunk" | "mustChunk" => Function::new(&[P::Int, P::Any], chunk),
        "sortAlpha" => Function::new(ONE, sort_alpha),
        _ => return None,
    };
    Some(function.carrying_marks())
}

fn as_list(value: &Value) -> Outcome<&List> {
    match value.as_list() {
        Some(list) => Ok(list),
        None if value.is_nil() => {
            let failure = Failure::safe("expected a list, but the value is missing or null");
            Err(failure.help("set the value, or give it a fallback with `default list`"))
        }
        None => {
            let found = value.type_name();
            Err(Failure::safe(format!("expected a list, not {found}")))
        }
    }
}

fn items_of(value: &Value) -> Outcome<&[Value]> {
    Ok(as_list(value)?)
}

fn list_of(items: &[Value]) -> Value {
    List::new(items.to_vec()).into()
}

fn remainder(split: Option<(&Value, &[Value])>) -> Value {
    match split {
        Some((_, others)) => list_of(others),
        None => List::nil(ListType::Any).into(),
    }
}

fn reverse(given: &Arguments) -> Outcome<Value> {
    Ok(List::new(items_of(&given[0])?.iter().rev().cloned().collect()).into())
}

fn compact(given: &Arguments) -> Outcome<Value> {
    let items = items_of(&given[0])?;
    budget::spend_items(items.len())?;
    let kept = items.iter().filter(|item| item.is_true());
    Ok(List::new(kept.cloned().collect()).into())
}

fn holds(items: &[Value], wanted: &Value) -> Outcome<bool> {
    for item in items {
        if deep_equal(item, wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn has(given: &Arguments) -> Outcome<Value> {
    Ok((!given[1].is_nil() && holds(items_of(&given[1])?, &given[0])?).into())
}

fn uniq(given: &Arguments) -> Outcome<Value> {
    let mut kept = Vec::new();
    for item in items_of(&given[0])? {
        if !holds(&kept, item)? {
            kept.push(item.clone());
        }
    }
    Ok(List::new(kept).into())
}

fn without(given: &Arguments) -> Outcome<Value> {
    let mut kept = Vec::new();
    for item in items_of(&given[0])? {
        if !holds(&given[1..], item)? {
            kept.push(item.clone());
        }
    }
    Ok(List::new(kept).into())
}

/// This takes the place of Go's own `slice`, so a text cannot be sliced.
fn slice(given: &Arguments) -> Outcome<Value> {
    let list = as_list(&given[0])?;
    if list.is_empty() {
        return Ok(Value::NIL);
    }
    let length = list.len() as i64;
    let start = given.get(1).map_or(Ok(0), to_integer)?;
    let end = given.get(2).map_or(Ok(length), to_integer)?;
    if start < 0 || !(start..=length).contains(&end) {
        return Err(Failure::new(format!(
            "the range from {start} to {end} does not fit a list of {length} items"
        )));
    }
    let items = list[size(start)..size(end)].to_vec();
    Ok(List::typed(list.list_type(), items).into())
}

fn concat(given: &Arguments) -> Outcome<Value> {
    let mut all = Vec::new();
    for list in given.iter() {
        let items = items_of(list)?;
        budget::spend_items(items.len())?;
        all.extend_from_slice(items);
    }
    if all.is_empty() {
        return Ok(List::nil(ListType::Any).into());
    }
    Ok(List::new(all).into())
}

fn chunk(given: &Arguments) -> Outcome<Value> {
    let (length, items) = (given.int(0), items_of(&given[1])?);
    budget::spend_items(items.len() * 4)?;
    let chunks = match (length, items.len() as i64) {
        (1.., _) => items.chunks(size(length)).map(list_of).collect(),
        // Sprig's arithmetic happens to let a negative size pass for a short list.
        (..=-2, 1) => vec![list_of(items)],
        (..=-1, count @ 2..) if length <= 1 - count => Vec::new(),
        _ => return Err(Failure::safe("the size of a chunk must be at least 1")),
    };
    Ok(List::typed(CHUNKS, chunks).into())
}

fn sort_alpha(given: &Arguments) -> Outcome<Value> {
    let mut texts = match given[0].as_list() {
        Some(list) if list.is_empty() && list.list_type() == ListType::Strings => {
            return Ok(given[0].clone());
        }
        Some(_) => to_strings(&given[0])?,
        None => vec![to_string(&given[0])?],
    };
    let rounds = texts.len().max(1).ilog2() as usize;
    for text in &texts {
        budget::spend(rounds * (1 + text.len() / 64))?;
    }
    texts.sort();
    Ok(List::of_strings(texts).into())
}
