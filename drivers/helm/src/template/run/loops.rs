//! The passes of a `range`.

use super::Machine;
use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::value::{Data, IntType, List, Secrecy, Text, Value};

pub(super) enum Loop {
    List(List, usize),
    /// The entries are those that the map had at the start.
    Map(std::vec::IntoIter<(Text, Value)>),
    Count(std::ops::Range<i64>, IntType, Secrecy),
}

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
                Loop::Count(0..*count, *int_type, value.own_secrecy())
            }
            Data::List(list) if !list.is_empty() => Loop::List(list.clone(), 0),
            Data::Map(map) if !map.is_empty() => {
                budget::spend_items(map.len())?;
                Loop::Map(map.snapshot().into_iter())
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
        self.loops.push(started);
        Ok(())
    }

    pub(super) fn next_item(&mut self, end: u32) {
        match self.loops.last_mut().and_then(Loop::advance) {
            Some((key, item)) => {
                item.note_use();
                self.stack.push(key);
                self.stack.push(item);
            }
            None => self.next = end,
        }
    }
}

impl Loop {
    fn advance(&mut self) -> Option<(Value, Value)> {
        match self {
            Self::List(list, position) => {
                let item = list.get(*position)?.clone();
                *position += 1;
                Some((Value::int(*position as i64 - 1), item))
            }
            Self::Map(entries) => entries.next().map(|(key, item)| (key.into(), item)),
            Self::Count(numbers, int_type, secrecy) => {
                let number = Value::new(Data::Int(numbers.next()?, *int_type));
                Some((Value::NO_VALUE, number.marked_leaf(*secrecy)))
            }
        }
    }
}
