//! Sets, and the conversions that give all elements one type.

use std::cmp::Ordering;

use caisson_model::limits::NESTING_DEPTH;

use super::{force_each, shapes};
use crate::data::{Data, Marks, Outcome, Value, budget, fail, nested, number};

/// Orders two known values that have no lazy part. The order is total.
pub(super) fn compare(a: &Value, b: &Value) -> Ordering {
    match (&a.data, &b.data) {
        (Data::Bool(a), Data::Bool(b)) => a.cmp(b),
        (Data::Number(a), Data::Number(b)) => number::compare(a, b),
        (Data::Text(a), Data::Text(b)) => a.cmp(b),
        (Data::List(a), Data::List(b)) if a.is_set == b.is_set => {
            let mut orders = a.items.iter().zip(&b.items).map(|(a, b)| compare(a, b));
            orders
                .find(|order| order.is_ne())
                .unwrap_or(a.items.len().cmp(&b.items.len()))
        }
        (Data::Map(a), Data::Map(b)) => {
            let mut orders = a
                .entries
                .iter()
                .zip(&b.entries)
                .map(|(a, b)| a.0.cmp(&b.0).then_with(|| compare(&a.1, &b.1)));
            orders
                .find(|order| order.is_ne())
                .unwrap_or(a.entries.len().cmp(&b.entries.len()))
        }
        _ => a.kind().cmp(b.kind()),
    }
}

/// Turns numbers and booleans into strings where a string is among them, as Terraform does.
pub(super) fn unify(items: impl Iterator<Item = Value>) -> Outcome<Vec<Value>> {
    let mut items = force_each(items)?;
    budget::spend(items.len())?;
    let any = |test: fn(&Data) -> bool| items.iter().any(|item| test(&item.data));
    let (lists, maps) = (
        any(|data| matches!(data, Data::List(_))),
        any(|data| matches!(data, Data::Map(_))),
    );
    let (numbers, flags) = (
        any(|data| matches!(data, Data::Number(_))),
        any(|data| matches!(data, Data::Bool(_))),
    );
    let texts = any(|data| matches!(data, Data::Text(_)));
    let unknowns = any(|data| matches!(data, Data::Unknown));
    let kinds = [lists, maps, numbers || flags || texts]
        .into_iter()
        .filter(|present| *present)
        .count();
    if kinds > 1 || (numbers && flags && !texts && !unknowns) {
        return fail("the elements must all be of one type");
    }
    let siblings = shapes(&items).without_secrecy();
    for item in items
        .iter_mut()
        .filter(|item| matches!(item.data, Data::Number(_) | Data::Bool(_)))
    {
        item.marks.join(&siblings);
        if texts {
            item.data = Data::Text(item.to_text()?);
        } else if unknowns {
            item.data = Data::Unknown;
        }
    }
    Ok(items)
}

/// Does what [`unify`] does, and then the same inside the lists and maps among the items.
///
/// `above` has the marks of the enclosing shapes, which decide whether a number or a boolean
/// becomes a string.
fn unify_deep(items: Vec<Value>, above: &Marks, depth: usize) -> Outcome<Vec<Value>> {
    if depth > NESTING_DEPTH {
        return Err(budget::too_deep());
    }
    let decided = |item: Value| {
        if matches!(item.data, Data::Number(_) | Data::Bool(_)) {
            item.marked(above)
        } else {
            item
        }
    };
    let mut items = unify(force_each(items.into_iter())?.into_iter().map(decided))?;
    let above = shapes(&items).and(above);
    let unknowns: Vec<_> = items
        .iter()
        .filter(|item| item.is_unknown())
        .cloned()
        .collect();
    let is_open =
        |item: &&mut Value| item.is_container() && !item.as_list().is_some_and(|list| list.is_set);
    let containers: Vec<_> = items.iter_mut().filter(is_open).collect();
    if containers.is_empty() || containers.len() + unknowns.len() == 1 {
        return Ok(items);
    }
    // Containers of one shape get a type for each field, and others one type for all fields.
    let is_uniform = containers
        .iter()
        .all(|container| have_one_shape(container, containers[0]));
    let width = if is_uniform {
        children(containers[0]).len()
    } else {
        1
    };
    let cells: Vec<_> = containers
        .iter()
        .flat_map(|container| children(container))
        .collect();
    let mut columns = Vec::new();
    for position in 0..width {
        let column = cells
            .iter()
            .skip(position)
            .step_by(width)
            .chain(&unknowns)
            .cloned()
            .collect();
        columns.push(nested(|| unify_deep(column, &above, depth + 1))?);
    }
    let mut unified =
        (0..cells.len()).map(|at| std::mem::take(&mut columns[at % width][at / width]));
    for container in containers {
        *container =
            container.map_children(&mut |_| Outcome::Ok(unified.next().unwrap_or_default()))?;
    }
    Ok(items)
}

fn have_one_shape(a: &Value, b: &Value) -> bool {
    match (&a.data, &b.data) {
        (Data::List(a), Data::List(b)) => a.items.len() == b.items.len(),
        (Data::Map(a), Data::Map(b)) => a.keys().eq(b.keys()),
        _ => false,
    }
}

fn children(container: &Value) -> Vec<Value> {
    match &container.data {
        Data::List(list) => list.items.clone(),
        Data::Map(map) => map.entries.iter().map(|(_, item)| item.clone()).collect(),
        _ => Vec::new(),
    }
}

/// Each call of `sort_by` adds kilobytes to the component, so all the functions share this one.
pub(super) fn sorted_positions(items: &[Value]) -> Vec<usize> {
    let mut positions: Vec<_> = (0..items.len()).collect();
    positions.sort_by(|a, b| compare(&items[*a], &items[*b]));
    positions
}

/// Returns the positions of the first of each run of equal items, in the items' sorted order.
fn unique(items: &[Value]) -> Vec<usize> {
    let mut positions = sorted_positions(items);
    positions.dedup_by(|a, b| compare(&items[*a], &items[*b]).is_eq());
    positions
}

pub(super) fn set_of(items: &[Value]) -> Value {
    Value::sequence(
        unique(items)
            .into_iter()
            .map(|at| items[at].clone())
            .collect(),
        Marks::default(),
        true,
    )
}

pub(super) fn distinct(arguments: &[Value]) -> Outcome<Value> {
    let items = unified_together(arguments)?;
    let mut kept = vec![false; items.len()];
    unique(&items).into_iter().for_each(|at| kept[at] = true);
    Ok(Value::list(
        items
            .into_iter()
            .zip(kept)
            .filter_map(|(item, kept)| kept.then_some(item))
            .collect(),
    ))
}

pub(super) fn tolist(arguments: &[Value]) -> Outcome<Value> {
    match &arguments[0] {
        null if null.is_null() => Ok(null.clone()),
        list => Ok(Value::shaped_list(
            unified_together(arguments)?,
            list.shape(),
        )),
    }
}

pub(super) fn tomap(arguments: &[Value]) -> Outcome<Value> {
    match &arguments[0] {
        null if null.is_null() => Ok(null.clone()),
        map => {
            let items = unify_deep(
                map.entries()?.map(|(_, item)| item).collect(),
                &Marks::default(),
                0,
            )?;
            Ok(Value::shaped_map(
                map.entries()?.map(|(key, _)| key).zip(items).collect(),
                map.shape(),
            ))
        }
    }
}

pub(super) fn toset(arguments: &[Value]) -> Outcome<Value> {
    if arguments[0].is_null() {
        Ok(Value::default())
    } else {
        setunion(arguments)
    }
}

pub(super) fn unified_together(lists: &[Value]) -> Outcome<Vec<Value>> {
    unify_deep(
        lists
            .iter()
            .map(Value::items)
            .collect::<Outcome<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect(),
        &Marks::default(),
        0,
    )
}

pub(super) fn setunion(lists: &[Value]) -> Outcome<Value> {
    Ok(set_of(&unified_together(lists)?))
}

pub(super) fn setsubtract(lists: &[Value]) -> Outcome<Value> {
    let mut items = unified_together(lists)?;
    let removed = items.split_off(lists[0].items()?.len());
    let is_removed = membership(&removed);
    items.retain(|item| !is_removed(item));
    Ok(set_of(&items))
}

pub(super) fn setintersection(lists: &[Value]) -> Outcome<Value> {
    let unified = unified_together(lists)?;
    let (first, mut rest) = unified.split_at(lists[0].items()?.len());
    let mut items = first.to_vec();
    for list in &lists[1..] {
        let others;
        (others, rest) = rest.split_at(list.items()?.len());
        budget::spend(items.len())?;
        items.retain(membership(others));
    }
    Ok(set_of(&items))
}

/// Returns the values whose keys, at the same positions, are among those sought.
pub(super) fn matchkeys(arguments: &[Value]) -> Outcome<Value> {
    let values = unified_together(&arguments[..1])?;
    let mut keys = unified_together(&arguments[1..])?;
    let sought = keys.split_off(arguments[1].items()?.len());
    if keys.len() != values.len() {
        return fail("there must be as many keys as values");
    }
    let is_sought = membership(&sought);
    let mut matching = Vec::new();
    for (key, value) in keys.iter().zip(values) {
        if is_sought(key) {
            matching.push(value);
        }
    }
    Ok(Value::list(matching))
}

/// Returns a quick test of whether a value is among the items.
fn membership(items: &[Value]) -> impl Fn(&Value) -> bool {
    let sorted = unique(items);
    move |sought| {
        sorted
            .binary_search_by(|at| compare(&items[*at], sought))
            .is_ok()
    }
}

pub(super) fn setproduct(lists: &[Value]) -> Outcome<Value> {
    let count = lists.iter().try_fold(1usize, |count, list| {
        Ok(count.saturating_mul(list.items()?.len()))
    })?;
    budget::spend(count.saturating_mul(lists.len() + 1))?;
    let columns = lists
        .iter()
        .map(|list| unify(list.items()?))
        .collect::<Outcome<Vec<_>>>()?;
    let row = |number: usize| {
        let mut stride = count;
        let pick = |column: &Vec<Value>| {
            stride /= column.len();
            column[number / stride % column.len()].clone()
        };
        Value::list(columns.iter().map(pick).collect())
    };
    Ok(Value::shaped_list(
        (0..count).map(row).collect(),
        shapes(lists),
    ))
}
