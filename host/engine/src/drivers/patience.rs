//! How long to wait between the tries of a call, and between looks at an object that may yet
//! change.

use caisson_model::driver::DriverError;

use super::Driver;

/// Tries of one call, the first included. Those that the server throttles are not counted.
const MOST_TRIES: u32 = 6;
const FIRST_BACKOFF_MS: u64 = 200;
const LONGEST_BACKOFF_MS: u64 = 30_000;
pub(super) const LONGEST_RETRY_AFTER_MS: u64 = 300_000;
/// How long one call waits in all for a server that is throttling.
const THROTTLING_LIMIT_MS: u64 = 900_000;

const FIRST_LOOK_DELAY_MS: u64 = 100;
const LONGEST_LOOK_DELAY_MS: u64 = 5000;

/// The failed tries of one call.
#[derive(Default)]
pub(crate) struct Retries {
    failures: u32,
    throttled_failures: u32,
    throttled_ms: u64,
}

impl Retries {
    /// How long to wait before trying again. Nothing if the error is for good, or patience has run
    /// out.
    pub(crate) fn next_delay_ms(&mut self, driver: &Driver, error: &DriverError) -> Option<u64> {
        if !error.is_retryable() {
            return None;
        }
        let backoff_ms = LONGEST_BACKOFF_MS.min(FIRST_BACKOFF_MS << self.failures.min(16));
        let asked_ms = error
            .retry_after_ms
            .filter(|ms| *ms > 0)
            .map(|ms| LONGEST_RETRY_AFTER_MS.min(ms.into()));
        let least_ms = asked_ms.unwrap_or(backoff_ms);
        // Calls that failed together would otherwise all come back together.
        let delay_ms = least_ms + driver.session.random_below(least_ms / 2 + 1);

        self.failures += 1;
        // A server that says when to come back, as with a 503, is overloaded and not broken.
        if (error.is_throttled() || asked_ms.is_some()) && driver.is_remote() {
            self.throttled_failures += 1;
            self.throttled_ms += delay_ms;
            return (self.throttled_ms <= THROTTLING_LIMIT_MS).then_some(delay_ms);
        }
        (self.failures - self.throttled_failures < MOST_TRIES).then_some(delay_ms)
    }
}

/// Repeated reads of one object, of which the last begins no earlier than a deadline.
pub(crate) struct Looks {
    until_ms: u64,
    last_look_ms: u64,
    delay_ms: u64,
}

impl Looks {
    /// Call this just before the first read.
    pub(crate) fn new(now_ms: u64, until_ms: u64) -> Self {
        Self {
            until_ms,
            last_look_ms: now_ms,
            delay_ms: FIRST_LOOK_DELAY_MS,
        }
    }

    /// How long to wait before reading again. Nothing if the read just made was the last.
    pub(crate) fn next_delay_ms(&mut self, now_ms: u64) -> Option<u64> {
        if self.last_look_ms >= self.until_ms {
            return None;
        }
        let delay_ms = self.delay_ms.min(self.until_ms.saturating_sub(now_ms));
        self.last_look_ms = now_ms + delay_ms;
        self.delay_ms = LONGEST_LOOK_DELAY_MS.min(self.delay_ms * 2);
        Some(delay_ms)
    }
}
