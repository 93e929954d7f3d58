//! Whether a rendering has used a field of `.Release` that changes with the revision.
//!
//! Those values carry a flag wherever they are copied. To pass `.Release` around is no use of them,
//! but to pick one out or to print one is.

use std::cell::Cell;

use super::Value;

thread_local! {
    static IS_USED: Cell<bool> = const { Cell::new(false) };
}

/// Returns whether one was used since the last call.
pub(crate) fn take_use() -> bool {
    IS_USED.take()
}

impl Value {
    pub(crate) fn of_revision(self) -> Self {
        Self {
            is_of_revision: true,
            ..self
        }
    }

    pub(crate) fn note_use(&self) {
        if self.is_of_revision {
            IS_USED.set(true);
        }
    }
}
