//! The fields of a value node.
//!
//! Each field is a cell of its own, so when an apply makes an id known, what was
//! worked out from the other fields is kept. A node that nothing reads is never parsed.

use std::cell::{OnceCell, RefCell};

use crate::data::json::{self, Form};
use crate::data::{Cell, Data, Outcome, Text, Value};

pub(super) struct Fields {
    unread: RefCell<String>,
    read: OnceCell<Outcome<Value>>,
}

impl Fields {
    pub(super) fn new(json: String) -> Self {
        Self {
            unread: json.into(),
            read: OnceCell::new(),
        }
    }

    pub(super) fn value(&self) -> Outcome<Value> {
        let read = || {
            let value = json::read_marked(&self.unread.take())?;
            if value.as_map().is_none() {
                return Ok(value);
            }
            value.map_children(&mut |field| Ok(Cell::input(Ok(field.clone())).into()))
        };
        self.read.get_or_init(read).clone()
    }

    /// Sets the fields that differ. False if nothing was read yet, or if the keys are not the same.
    pub(super) fn update(&self, json: &str) -> bool {
        let Some(old) = self
            .read
            .get()
            .and_then(|read| read.as_ref().ok()?.as_map())
        else {
            return false;
        };
        let Ok(new) = json::read_marked(json) else {
            return false;
        };
        let Some(new) = new
            .as_map()
            .filter(|new| !new.entries.is_empty() && new.keys().eq(old.keys()))
        else {
            return false;
        };
        old.entries
            .iter()
            .zip(&new.entries)
            .for_each(|(old, new)| update_field(old, new));
        true
    }
}

fn update_field((_, old): &(Text, Value), (_, new): &(Text, Value)) {
    let Data::Lazy(cell) = &old.data else { return };
    if !cell
        .get()
        .is_ok_and(|old| json::write(&old, Form::Marked) == json::write(new, Form::Marked))
    {
        cell.set(Ok(new.clone()));
    }
}
