//! Values, their marks, and the cells that compute them on demand.

pub mod budget;
pub mod calendar;
pub mod case;
mod cell;
mod deep;
mod equality;
mod failure;
pub mod json;
mod marks;
pub mod number;
mod path;
mod value;

pub use cell::{Cell, attempt, nested, settle};
pub use equality::equals;
pub use failure::{Failure, Origin, Outcome, distinct, fail};
pub use marks::{Marks, Need, Note};
pub use value::{Data, List, Map, Summary, Text, Value};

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
