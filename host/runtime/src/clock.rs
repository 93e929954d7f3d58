//! Unix time that never jumps, so that setting the system's clock cannot end or stretch a timeout.

use std::time::{Duration, Instant, SystemTime};

pub(crate) struct Clock {
    unix_time_at_start: Duration,
    start: Instant,
}

impl Clock {
    pub(crate) fn start() -> Self {
        Self {
            unix_time_at_start: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            start: Instant::now(),
        }
    }

    pub(crate) fn now_ms(&self) -> u64 {
        let now = self.unix_time_at_start + self.start.elapsed();
        u64::try_from(now.as_millis()).unwrap_or(u64::MAX)
    }
}
