//! Keys and password hashes, each of which takes as long to make as millions of steps.
//!
//! Only so many may be made anew. They are counted, and not timed, so that whether a chart renders
//! never depends on the seed. Making all that are allowed takes many seconds, which is too long to
//! wait for a loop that runs away. So a chart is first *rehearsed* with stand-ins that cost nothing.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::budget;
use crate::failure::Outcome;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Quality {
    /// The value only has to work as an argument of other functions. It never leaves the component.
    StandIn,
    #[default]
    Real,
}

/// How many values of one kind a rendering may make.
pub(crate) struct Quota {
    pub(crate) what: &'static str,
    pub(crate) most: usize,
}

#[derive(Default)]
struct Tally {
    quality: Quality,
    made: BTreeMap<&'static str, usize>,
}

thread_local! {
    static TALLY: RefCell<Tally> = RefCell::default();
}

pub(crate) fn start(quality: Quality) {
    TALLY.set(Tally {
        quality,
        made: BTreeMap::new(),
    });
}

pub(crate) fn were_any_made() -> bool {
    TALLY.with_borrow(|tally| !tally.made.is_empty())
}

impl Quota {
    /// Call this inside a [draw](crate::draws::draw), and then make a value of the returned quality.
    pub(crate) fn take_one(&self) -> Outcome<Quality> {
        TALLY.with_borrow_mut(|tally| {
            let made = tally.made.entry(self.what).or_default();
            *made += 1;
            if *made <= self.most {
                return Ok(tally.quality);
            }
            let message = format!("this passes the limit of {} new {}", self.most, self.what);
            Err(budget::limit(message).help("give the chart some of them as values"))
        })
    }
}
