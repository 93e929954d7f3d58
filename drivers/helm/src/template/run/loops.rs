//! The passes of a `range`.

use super::Machine;
use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::passes::{self, Elements};
use crate::value::Data;

impl Machine {
    pub(super) fn start_loop(&mut self, has_key: bool, otherwise: u32) -> Outcome<()> {
        let value = self.pop();
        let started = match &value.data {
            Data::Int(..) if has_key => {
                return Err(Failure::safe(
                    "a `range` over an integer takes only one variable",
                ));
            }
            Data::Int(count, int_type) if *count > 0 => {
                Elements::Count(*count, *int_type, value.own_secrecy())
            }
            Data::List(list) if !list.is_empty() => Elements::List(list.clone()),
            Data::Map(map) if !map.is_empty() => {
                budget::spend_items(map.len())?;
                Elements::Map(map.snapshot())
            }
            Data::Nil | Data::NoValue | Data::Int(..) | Data::List(_) | Data::Map(_) => {
                self.next = otherwise;
                return Ok(());
            }
            _ => {
                let type_name = value.type_name();
                return Err(Failure::safe(format!(
                    "`range` takes a list, a map or an integer, not {type_name}"
                )));
            }
        };
        passes::start(started);
        Ok(())
    }

    pub(super) fn next_item(&mut self, end: u32) {
        match passes::advance() {
            Some((key, item)) => {
                item.note_use();
                self.stack.push(key);
                self.stack.push(item);
            }
            None => self.next = end,
        }
    }
}
