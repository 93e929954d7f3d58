//! Sets, and the conversions that give all elements one type.

use std::cmp::Ordering;

use super::{force_each, shapes};
use crate::data::{Data, Marks, Outcome, Value, budget, fail, number};

/// A total order on known values with no lazy part.
pub(super) fn compare(a: &Value, b: &Value) -> Ordering {
    match (&a.data, &b.data) {
        (Data::Bool(a), Data::Bool(b)) => a.cmp(b),
        (Data::Number(a), Data::Number(b)) => number::compare(a, b),
        (Data::Text(a), Data::Text(b)) => a.cmp(b),
        (Data::List(a), Data::List(b)) if a.is_set == b.is_set => {
            let mut orders = a.items.iter().zip(&b.items).map(|(a, b)| compare(a, b));
            orders.find(|order| order.is_ne()).unwrap_or(a.items.len().cmp(&b.items.len()))
        }
        (Data::Map(a), Data::Map(b)) => {
            let mut orders =
                a.entries.iter().zip(&b.entries).map(|(a, b)| a.0.cmp(&b.0).then_with(|| compare(&a.1, &b.1)));
            orders.find(|order| order.is_ne()).unwrap_or(a.entries.len().cmp(&b.entries.len()))
        }
        _ => a.kind().cmp(b.kind()),
    }
}

/// Turns numbers and booleans into strings where a string is among them, as Terraform does.
pub(super) fn unify(items: impl Iterator<Item = Value>) -> Outcome<Vec<Value>> {
    let mut items = force_each(items)?;
    budget::spend(items.len())?;
    let any = |test: fn(&Data) -> bool| items.iter().any(|item| test(&item.data));
    let (lists, maps) = (any(|data| matches!(data, Data::List(_))), any(|data| matches!(data, Data::Map(_))));
    let (numbers, flags) = (any(|data| matches!(data, Data::Number(_))), any(|data| matches!(data, Data::Bool(_))));
    let texts = any(|data| matches!(data, Data::Text(_)));
    let unknowns: Vec<_> = items.iter().filter(|item| item.is_unknown()).cloned().collect();
    let kinds = [lists, maps, numbers || flags || texts].into_iter().filter(|present| *present).count();
    if kinds > 1 || (numbers && flags && !texts && unknowns.is_empty()) {
        return fail("the elements must all be of one type");
    }
    let undecided = shapes(&unknowns).without_secrecy();
    for item in items.iter_mut().filter(|item| matches!(item.data, Data::Number(_) | Data::Bool(_))) {
        if texts {
            item.data = Data::Text(item.to_text()?);
        } else if !unknowns.is_empty() {
            *item = Value::unknown(item.marks.clone().and(&undecided));
        }
    }
    Ok(items)
}

/// The positions of the first of each run of equal items, in the items' sorted order.
fn unique(items: &[Value]) -> Vec<usize> {
    let mut positions: Vec<_> = (0..items.len()).collect();
    positions.sort_by(|a, b| compare(&items[*a], &items[*b]));
    positions.dedup_by(|a, b| compare(&items[*a], &items[*b]).is_eq());
    positions
}

fn set_of(items: &[Value]) -> Value {
    Value::sequence(unique(items).into_iter().map(|at| items[at].clone()).collect(), Marks::default(), true)
}

pub(super) fn distinct(arguments: &[Value]) -> Outcome<Value> {
    let items = unify(arguments[0].items()?)?;
    let mut kept = vec![false; items.len()];
    unique(&items).into_iter().for_each(|at| kept[at] = true);
    Ok(Value::list(items.into_iter().zip(kept).filter_map(|(item, kept)| kept.then_some(item)).collect()))
}

pub(super) fn tolist(arguments: &[Value]) -> Outcome<Value> {
    match &arguments[0] {
        null if null.is_null() => Ok(null.clone()),
        list => Ok(Value::shaped_list(unify(list.items()?)?, list.shape())),
    }
}

pub(super) fn tomap(arguments: &[Value]) -> Outcome<Value> {
    match &arguments[0] {
        null if null.is_null() => Ok(null.clone()),
        map => {
            let items = unify(map.entries()?.map(|(_, item)| item))?;
            Ok(Value::shaped_map(map.entries()?.map(|(key, _)| key).zip(items).collect(), map.shape()))
        }
    }
}

pub(super) fn toset(arguments: &[Value]) -> Outcome<Value> {
    if arguments[0].is_null() { Ok(Value::default()) } else { setunion(arguments) }
}

fn unified_together(lists: &[Value]) -> Outcome<Vec<Value>> {
    unify(lists.iter().map(Value::items).collect::<Outcome<Vec<_>>>()?.into_iter().flatten())
}

pub(super) fn setunion(lists: &[Value]) -> Outcome<Value> {
    Ok(set_of(&unified_together(lists)?))
}

pub(super) fn setsubtract(lists: &[Value]) -> Outcome<Value> {
    let mut items = unified_together(lists)?;
    let removed = items.split_off(lists[0].items()?.len());
    let sorted = unique(&removed);
    items.retain(|item| sorted.binary_search_by(|at| compare(&removed[*at], item)).is_err());
    Ok(set_of(&items))
}

pub(super) fn setproduct(lists: &[Value]) -> Outcome<Value> {
    let count = lists.iter().try_fold(1usize, |count, list| Ok(count.saturating_mul(list.items()?.len())))?;
    budget::spend(count.saturating_mul(lists.len() + 1))?;
    let columns = lists.iter().map(|list| unify(list.items()?)).collect::<Outcome<Vec<_>>>()?;
    let row = |number: usize| {
        let mut stride = count;
        let pick = |column: &Vec<Value>| {
            stride /= column.len();
            column[number / stride % column.len()].clone()
        };
        Value::list(columns.iter().map(pick).collect())
    };
    Ok(Value::shaped_list((0..count).map(row).collect(), shapes(lists)))
}
