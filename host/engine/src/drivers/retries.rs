//! How long to wait between the tries of a call, and between reads of an object that may yet
//! change.

use caisson_model::contract::{DriverError, ErrorKind};

use crate::session::Session;

/// The tries of one call, the first included. Those that the server throttles are not counted.
const MOST_TRIES: u32 = 6;
const FIRST_BACKOFF_MS: u64 = 200;
const LONGEST_BACKOFF_MS: u64 = 30_000;
const LONGEST_RETRY_AFTER_MS: u64 = 300_000;
/// How long one call waits in all for a server that is throttling.
const THROTTLING_LIMIT_MS: u64 = 900_000;

const SHORTEST_POLL_DELAY_MS: u64 = 10;
const FIRST_REREAD_DELAY_MS: u64 = 100;
const LONGEST_REREAD_DELAY_MS: u64 = 5000;

/// Counts the failed tries of one call.
#[derive(Default)]
pub(crate) struct Retries {
    /// Only a driver that reaches a server can be throttled.
    is_remote: bool,
    failures: u32,
    throttled_failures: u32,
    throttled_ms: u64,
}

impl Retries {
    pub(crate) fn new(is_remote: bool) -> Self {
        Self {
            is_remote,
            ..Self::default()
        }
    }

    /// Returns how long to wait before trying again, or `None` if there is to be no further try.
    pub(crate) fn next_delay_ms(&mut self, session: &Session, error: &DriverError) -> Option<u64> {
        if !error.is_retryable() || error.left_behind.is_some() {
            return None;
        }
        let asked_ms = u64::from(error.retry_after_ms.unwrap_or(0));
        let least_ms = if asked_ms > 0 {
            asked_ms.min(LONGEST_RETRY_AFTER_MS)
        } else {
            LONGEST_BACKOFF_MS.min(FIRST_BACKOFF_MS << self.failures.min(16))
        };
        // Calls that failed together would otherwise all come back together.
        let delay_ms = least_ms + session.random_below(least_ms / 2 + 1);

        self.failures += 1;
        // A server that says when to come back, as with a 503, is overloaded and not broken.
        let was_operation_throttled = error.ends_operation && error.kind == ErrorKind::RateLimited;
        let is_overloaded = error.is_throttled() || was_operation_throttled || asked_ms > 0;
        let may_try_again = if self.is_remote && is_overloaded {
            self.throttled_failures += 1;
            self.throttled_ms += delay_ms;
            self.throttled_ms <= THROTTLING_LIMIT_MS
        } else {
            self.failures - self.throttled_failures < MOST_TRIES
        };
        may_try_again.then_some(delay_ms)
    }
}

/// Times repeated reads of one object, so that the last of them begins no earlier than a deadline.
pub(crate) struct Rereads {
    until_ms: u64,
    last_read_ms: u64,
    delay_ms: u64,
}

impl Rereads {
    /// Call this just before the first read.
    pub(crate) fn new(now_ms: u64, until_ms: u64) -> Self {
        Self {
            until_ms,
            last_read_ms: now_ms,
            delay_ms: FIRST_REREAD_DELAY_MS,
        }
    }

    /// Returns how long to wait before reading again, or `None` if the read just made was the last.
    pub(crate) fn next_delay_ms(&mut self, now_ms: u64) -> Option<u64> {
        if self.last_read_ms >= self.until_ms {
            return None;
        }
        let delay_ms = self.delay_ms.min(self.until_ms.saturating_sub(now_ms));
        self.last_read_ms = now_ms + delay_ms;
        self.delay_ms = LONGEST_REREAD_DELAY_MS.min(self.delay_ms * 2);
        Some(delay_ms)
    }
}

/// Bounds the delay that a driver asks for between polls, so that a run neither spins nor stalls.
pub(crate) fn poll_delay_ms(asked_ms: u32) -> u64 {
    u64::from(asked_ms).clamp(SHORTEST_POLL_DELAY_MS, LONGEST_RETRY_AFTER_MS)
}
