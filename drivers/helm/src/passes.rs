//! The `range` loops that are running, and the element that each has reached.
//!
//! They are kept outside the evaluator so that a [draw](crate::draws) can ask whom it is for, at no
//! cost to a loop that draws nothing.

use std::cell::RefCell;

use crate::value::{Data, IntType, List, Secrecy, Text, Value};

/// The first of these that an element of a list has is taken for its name.
const NAME_FIELDS: [&str; 5] = ["name", "username", "user", "id", "key"];

thread_local! {
    /// The innermost is last.
    static LOOPS: RefCell<Vec<Loop>> = const { RefCell::new(Vec::new()) };
}

pub(crate) enum Elements {
    List(List),
    /// The entries are those that the map had at the start.
    Map(Vec<(Text, Value)>),
    Count(i64, IntType, Secrecy),
}

struct Loop {
    elements: Elements,
    /// The limit on steps keeps this small.
    passes_begun: usize,
}

pub(crate) fn start(elements: Elements) {
    LOOPS.with_borrow_mut(|loops| {
        loops.push(Loop {
            elements,
            passes_begun: 0,
        });
    });
}

/// Begins the next pass of the innermost loop, and returns its key and its element.
pub(crate) fn advance() -> Option<(Value, Value)> {
    LOOPS.with_borrow_mut(|loops| loops.last_mut()?.advance())
}

pub(crate) fn end() {
    LOOPS.with_borrow_mut(Vec::pop);
}

pub(crate) fn depth() -> usize {
    LOOPS.with_borrow(Vec::len)
}

/// Returns the identity of the current element of each loop from this depth inwards.
pub(crate) fn identities(depth: usize) -> Vec<(&'static str, Value)> {
    LOOPS.with_borrow(|loops| loops.iter().skip(depth).map(Loop::identity).collect())
}

impl Loop {
    fn advance(&mut self) -> Option<(Value, Value)> {
        let position = self.passes_begun;
        let pass = match &self.elements {
            Elements::List(list) => (Value::int(position as i64), list.get(position)?.clone()),
            Elements::Map(entries) => {
                let (key, item) = entries.get(position)?.clone();
                (key.into(), item)
            }
            Elements::Count(count, ..) if position as i64 >= *count => return None,
            Elements::Count(_, int_type, secrecy) => {
                let number = Value::new(Data::Int(position as i64, *int_type));
                (Value::NO_VALUE, number.marked_leaf(*secrecy))
            }
        };
        self.passes_begun += 1;
        Some(pass)
    }

    /// Returns what tells the current element from the others, and what sort of thing that is. Unless
    /// it is the position, it stays the same when other elements come, go or move.
    fn identity(&self) -> (&'static str, Value) {
        let position = self.passes_begun.saturating_sub(1);
        let name = match &self.elements {
            Elements::List(list) => list.get(position).and_then(name_of),
            Elements::Map(entries) => entries.get(position).map(|(key, _)| key.clone().into()),
            Elements::Count(..) => None,
        };
        match name {
            Some(name) => ("name", name),
            None => ("position", Value::int(position as i64)),
        }
    }
}

fn name_of(element: &Value) -> Option<Value> {
    let Some(map) = element.as_map() else {
        return is_scalar(element).then(|| element.clone());
    };
    for field in NAME_FIELDS {
        if let Some(name) = map.get(field).filter(is_scalar)
            && !name.as_text().is_some_and(Text::is_empty)
        {
            return Some(name);
        }
    }
    // Many charts take a list of whole manifests.
    map.get("metadata")?.as_map()?.get("name").filter(is_scalar)
}

fn is_scalar(value: &Value) -> bool {
    matches!(
        value.data,
        Data::Text(_) | Data::Int(..) | Data::Float(_) | Data::Bool(_)
    )
}
