//! Values, their marks, and the cells that compute them on demand.

pub(crate) mod budget;
pub(crate) mod calendar;
pub(crate) mod case;
mod cell;
mod deep;
mod failure;
pub(crate) mod json;
mod marks;
pub(crate) mod number;
mod path;
mod value;

pub(crate) use cell::{Cell, attempt, nested, settle};
pub(crate) use failure::{Failure, Origin, Outcome, distinct, fail};
pub(crate) use marks::{Marks, Need, Note};
pub(crate) use value::{Data, Map, Text, Value};

use std::any::Any;
use std::cell::RefCell;

/// Drops what may head a very long chain, without recursing along it.
fn drop_flat<T: 'static>(chain: T) {
    thread_local! {
        static QUEUE: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
    }
    if QUEUE.with_borrow(Option::is_some) {
        return QUEUE.with_borrow_mut(|queue| queue.get_or_insert_default().push(Box::new(chain)));
    }
    QUEUE.set(Some(Vec::new()));
    drop(chain);
    while let Some(next) = QUEUE.with_borrow_mut(|queue| queue.as_mut()?.pop()) {
        drop(next);
    }
    QUEUE.set(None);
}
