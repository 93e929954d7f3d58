//! Simulated time, which passes only when nothing else can happen.

use std::collections::BTreeMap;

use caisson_engine::RequestId;
use caisson_engine::protocol::{Event, Responder};

/// Every run starts at this moment, so that a scenario plays out the same way for everyone.
pub(crate) const START_MS: u64 = 1_767_225_600_000;
const LONGEST_RUN_MS: u64 = 24 * 60 * 60 * 1000;

#[derive(Default)]
pub(crate) struct Clock {
    elapsed_ms: u64,
    /// Each jump at least doubles the time that has passed.
    pub(crate) is_hurried: bool,
    timers: BTreeMap<RequestId, Timer>,
}

struct Timer {
    /// This counts from the start of the run.
    due_ms: u64,
    responder: Responder<()>,
}

impl Clock {
    /// Returns the Unix time.
    pub(crate) fn now_ms(&self) -> u64 {
        START_MS.saturating_add(self.elapsed_ms)
    }

    /// Returns whether the run has waited so long that it might never end by itself.
    pub(crate) fn is_past_limit(&self) -> bool {
        self.elapsed_ms > LONGEST_RUN_MS
    }

    pub(crate) fn start_timer(&mut self, ms: u64, responder: Responder<()>) {
        let due_ms = self.elapsed_ms.saturating_add(ms);
        self.timers
            .insert(responder.id(), Timer { due_ms, responder });
    }

    pub(crate) fn cancel_timer(&mut self, id: RequestId) {
        self.timers.remove(&id);
    }

    /// Jumps to the earliest timer, and returns the event that ends it.
    pub(crate) fn jump_to_next_timer(&mut self) -> Option<Event> {
        let (&id, _) = self.timers.iter().min_by_key(|(_, timer)| timer.due_ms)?;
        let timer = self.timers.remove(&id)?;
        if self.is_hurried {
            self.elapsed_ms = self.elapsed_ms.saturating_mul(2);
        }
        self.elapsed_ms = self.elapsed_ms.max(timer.due_ms);
        Some(timer.responder.respond(()))
    }
}
