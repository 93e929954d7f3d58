//! The limits on what one query may build.

use std::cell::Cell;

use caisson_model::limits::{INPUT_FILE_BYTES, NESTING_DEPTH, NODES};

use super::{Failure, Outcome};

/// One value may hold this much text. A string counts each time that it appears.
pub const VALUE_BYTES: usize = 4 * INPUT_FILE_BYTES;

// What counts as how many nodes. The weights follow the time taken, so that any runaway is stopped
// about as soon.
const BYTES_PER_NODE: usize = 64;
const NEW_TEXT: usize = 8;
pub const LAZY_ELEMENT: usize = 6;
pub const MAP_ENTRY: usize = 4;
pub const LOOP_PASS: usize = 2;
pub(super) const DECIMAL_ARITHMETIC: usize = 16;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(NODES) };
}

pub fn refill() {
    LEFT.set(NODES);
}

/// Call this before building the nodes, so that a refusal is quick.
pub fn spend(nodes: usize) -> Outcome<()> {
    LEFT.get()
        .checked_sub(nodes)
        .map(|left| LEFT.set(left))
        .ok_or_else(too_many_nodes)
}

pub fn spend_text(bytes: usize) -> Outcome<()> {
    check_text(bytes)?;
    spend(NEW_TEXT + bytes / BYTES_PER_NODE)
}

pub fn check_text(bytes: usize) -> Outcome<()> {
    if bytes > INPUT_FILE_BYTES {
        Err(too_much_text(INPUT_FILE_BYTES))
    } else {
        Ok(())
    }
}

pub fn too_many_nodes() -> Failure {
    Failure::fatal(format!(
        "this grows past the limit of {} million nodes",
        NODES / 1_000_000
    ))
}

pub fn too_much_text(limit: usize) -> Failure {
    Failure::fatal(format!(
        "this grows past the limit of {} MiB of text",
        limit >> 20
    ))
}

pub fn too_deep() -> Failure {
    Failure::fatal(format!(
        "this is nested deeper than the limit of {NESTING_DEPTH} levels"
    ))
}
