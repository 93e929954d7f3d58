//! The limits on one rendering. A component has no clock, so it counts its work.
//!
//! A *step* is about the work of evaluating one field, some 20 ns. The evaluator spends for each
//! call, for the bytes of its text arguments, and for the bytes or items at the top of its result.
//! A function spends for itself only if it does more than that, or if its result can be far larger
//! than its arguments (`repeat`, `until`, `replace`), and then *before* it builds the result.

use std::cell::Cell;

use crate::failure::{Cause, Failure, Outcome};

pub(crate) const STEPS: usize = 40_000_000;
/// The longest string, and the most that all templates together may print.
pub(crate) const TEXT_BYTES: usize = caisson_model::limits::RENDERED_BYTES;
/// How deep a function may walk into a value.
const VALUE_DEPTH: usize = 200;

const BYTES_PER_STEP: usize = 16;
const STEPS_PER_ITEM: usize = 2;

thread_local! {
    static STEPS_LEFT: Cell<usize> = const { Cell::new(STEPS) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static HAS_PASSED_A_LIMIT: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn refill() {
    STEPS_LEFT.set(STEPS);
    HAS_PASSED_A_LIMIT.set(false);
}

pub(crate) fn has_passed_a_limit() -> bool {
    HAS_PASSED_A_LIMIT.get()
}

#[inline]
pub(crate) fn spend(steps: usize) -> Outcome<()> {
    match STEPS_LEFT.get().checked_sub(steps) {
        Some(left) => {
            STEPS_LEFT.set(left);
            Ok(())
        }
        None => Err(too_many_steps()),
    }
}

/// Spends for copying or scanning a text, which must not be longer than the limit.
#[inline]
pub(crate) fn spend_bytes(bytes: usize) -> Outcome<()> {
    check_text(bytes)?;
    spend(bytes / BYTES_PER_STEP)
}

/// Spends for making or visiting the items of a list or the entries of a map.
pub(crate) fn spend_items(items: usize) -> Outcome<()> {
    spend(items.saturating_mul(STEPS_PER_ITEM))
}

#[inline]
pub(crate) fn check_text(bytes: usize) -> Outcome<()> {
    if bytes > TEXT_BYTES {
        return Err(too_much_text());
    }
    Ok(())
}

/// Enters a list or a map with this many items, and spends for them. Hold the result while inside:
/// `let _level = budget::descend(list.len())?;`
pub(crate) fn descend(items: usize) -> Outcome<Level> {
    spend_items(items.saturating_add(1))?;
    if DEPTH.get() >= VALUE_DEPTH {
        let message = format!("a value is nested deeper than the limit of {VALUE_DEPTH} levels");
        return Err(limit(message).help("look for a map that `set` or `merge` put inside itself"));
    }
    DEPTH.set(DEPTH.get() + 1);
    Ok(Level(()))
}

pub(crate) struct Level(());

impl Drop for Level {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

pub(crate) fn limit(message: String) -> Failure {
    HAS_PASSED_A_LIMIT.set(true);
    Failure::with_cause(Cause::Limit, message)
}

#[cold]
fn too_many_steps() -> Failure {
    STEPS_LEFT.set(0);
    let millions = STEPS / 1_000_000;
    limit(format!(
        "rendering takes more than the limit of {millions} million steps"
    ))
    .help("look for a loop or a recursion that runs away")
}

#[cold]
fn too_much_text() -> Failure {
    let mebibytes = TEXT_BYTES >> 20;
    limit(format!(
        "this grows past the limit of {mebibytes} MiB of text"
    ))
}
