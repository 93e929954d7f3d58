//! Laying a user's values over the defaults of a chart and of its subcharts.
//!
//! This is not the merge of values files: a null removes a default, and `global` flows down.

use std::collections::BTreeSet;

use caisson_model::rendering::Problem;

use super::{Chart, Loaded};
use crate::failure::Outcome;
use crate::value::{Data, List, Map, Text, Value};
use crate::{budget, problems};

const GLOBAL: &str = "global";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Nulls {
    /// A null removes the default under it, and a default that is null is dropped.
    Remove,
    /// They stay, for a later pass to act on.
    Keep,
}

/// Returns the values that the templates see, and a warning for each that has the wrong shape.
pub(crate) fn final_values(chart: &Chart, user: &Map) -> Loaded<(Map, Vec<Problem>)> {
    let mut coalescer = Coalescer::default();
    let values = deep_copy(user, Nulls::Keep)?;
    coalescer.chart(chart, &values, Nulls::Remove)?;
    let warnings = coalescer.conflicts.into_iter().map(problems::warning);
    Ok((values, warnings.collect()))
}

pub(super) fn with_defaults(chart: &Chart, given: &Map, nulls: Nulls) -> Loaded<Map> {
    let values = deep_copy(given, Nulls::Keep)?;
    Coalescer::default().chart(chart, &values, nulls)?;
    Ok(values)
}

/// Adds to the upper map whatever only the lower one has.
pub(super) fn fill_in(upper: &Map, lower: &Map) -> Outcome<()> {
    Coalescer::default().maps(upper, lower, Nulls::Keep)
}

/// Nulls inside of lists are always kept.
pub(super) fn deep_copy(map: &Map, nulls: Nulls) -> Outcome<Map> {
    let _level = budget::descend(2 * map.len())?;
    let mut entries = Vec::with_capacity(map.len());
    for (key, item) in map.entries().iter() {
        if nulls == Nulls::Keep || !item.is_nil() {
            entries.push((key.clone(), copy_value(item, nulls)?));
        }
    }
    Ok(entries.into_iter().collect())
}

fn copy_value(value: &Value, nulls: Nulls) -> Outcome<Value> {
    let copy: Value = match &value.data {
        Data::Map(map) => deep_copy(map, nulls)?.into(),
        Data::List(list) if !list.is_empty() => {
            let _level = budget::descend(list.len())?;
            let items = list.iter().map(|item| copy_value(item, Nulls::Keep));
            List::new(items.collect::<Outcome<_>>()?).into()
        }
        _ => return Ok(value.clone()),
    };
    Ok(copy.marked_leaf(value.own_secrecy()))
}

#[derive(Default)]
struct Coalescer {
    /// These keys lead to the maps that are being laid over each other.
    path: Vec<Text>,
    conflicts: BTreeSet<String>,
}

impl Coalescer {
    fn path_to(&self, key: &Text) -> String {
        let keys: Vec<_> = self.path.iter().chain([key]).map(Text::masked).collect();
        keys.join(".")
    }

    fn note_conflict(&mut self, key: &Text, is_map: bool) {
        let path = self.path_to(key);
        self.conflicts.insert(if is_map {
            format!("the value `{path}` is a map, but the chart's default is not")
        } else {
            format!("the value `{path}` is not a map, but the chart's default is")
        });
    }

    fn chart(&mut self, chart: &Chart, values: &Map, nulls: Nulls) -> Loaded<()> {
        self.defaults(chart, values, nulls)?;
        for subchart in &chart.subcharts {
            budget::spend(50)?;
            let name = Text::from(subchart.name());
            let own = values.get(&name).unwrap_or_else(|| Map::new().into());
            let Some(own) = own.as_map() else {
                return Err(problems::with_help(
                    format!(
                        "the value `{}` must be a map, since it is a subchart's",
                        self.path_to(&name)
                    ),
                    "to turn a subchart off, set the value that its `condition` names to false",
                ));
            };
            values.insert(name.clone(), own.clone());
            self.path.push(name);
            pass_globals(values, own)?;
            self.chart(subchart, own, nulls)?;
            self.path.pop();
        }
        Ok(())
    }

    fn defaults(&mut self, chart: &Chart, values: &Map, nulls: Nulls) -> Outcome<()> {
        for (key, default) in chart.values.snapshot() {
            budget::spend(4)?;
            let Some(given) = values.get(&key) else {
                if nulls == Nulls::Keep || !default.is_nil() {
                    values.insert(key, copy_value(&default, nulls)?);
                }
                continue;
            };
            match (&given.data, &default.data) {
                (Data::Nil, _) if nulls == Nulls::Remove => drop(values.remove(&key)),
                (Data::Map(given), Data::Map(default)) => {
                    // The nulls of a subchart's values are for that subchart's defaults.
                    let is_subchart = |subchart: &Chart| subchart.name() == key.as_str();
                    let nulls = if chart.subcharts.iter().any(is_subchart) {
                        Nulls::Keep
                    } else {
                        nulls
                    };
                    self.path.push(key);
                    self.maps(given, &deep_copy(default, nulls)?, nulls)?;
                    self.path.pop();
                }
                (Data::Map(_), _) if !default.is_nil() => self.note_conflict(&key, true),
                _ => {}
            }
        }
        Ok(())
    }

    /// As in Helm, the upper map comes to share the maps that it takes, and its nulls are written to
    /// the lower one too. That shows where the lower one is a part of `global`.
    fn maps(&mut self, upper: &Map, lower: &Map, nulls: Nulls) -> Outcome<()> {
        let _level = budget::descend(2 * (upper.len() + lower.len()))?;
        let defaults = lower.snapshot();
        for (key, given) in upper.snapshot() {
            if given.is_nil() {
                lower.insert(key, Value::NIL);
            }
        }
        for (key, default) in defaults {
            let Some(given) = upper.get(&key) else {
                upper.insert(key, default);
                continue;
            };
            match (&given.data, &default.data) {
                (_, Data::Nil) => {}
                (Data::Nil, _) if nulls == Nulls::Remove => drop(upper.remove(&key)),
                (Data::Nil, _) => {}
                (Data::Map(given), Data::Map(default)) => {
                    self.path.push(key);
                    self.maps(given, default, nulls)?;
                    self.path.pop();
                }
                (Data::Map(_), _) => self.note_conflict(&key, true),
                (_, Data::Map(_)) => self.note_conflict(&key, false),
                _ => {}
            }
        }
        Ok(())
    }
}

/// A parent's `global` wins over a subchart's, except where only one of the two values is a map.
fn pass_globals(parent: &Map, subchart: &Map) -> Outcome<()> {
    let globals_of = |values: &Map| match values.get(GLOBAL) {
        Some(globals) => globals.as_map().cloned(),
        None => Some(Map::new()),
    };
    let (Some(outer), Some(inner)) = (globals_of(parent), globals_of(subchart)) else {
        return Ok(());
    };
    for (key, value) in outer.snapshot() {
        budget::spend_items(4 + value.as_map().map_or(0, Map::len))?;
        let own = inner.get(&key);
        let own_map = own.as_ref().and_then(Value::as_map);
        match value.as_map() {
            Some(map) if own.is_none() || own_map.is_some() => {
                let copy = Map::from_iter(map.snapshot());
                if let Some(own_map) = own_map {
                    fill_in(&copy, own_map)?;
                }
                inner.insert(key, copy);
            }
            None if own_map.is_none() => inner.insert(key, value),
            _ => {}
        }
    }
    subchart.insert(GLOBAL, inner);
    Ok(())
}
