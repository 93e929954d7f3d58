//! Tries a request again, with growing pauses, while it fails in a way that may pass.

use std::time::{Duration, Instant};

use super::bucket::{Bucket, Fault, FaultKind};
use crate::seal;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const BRIEF_TRIES: u32 = 7;
/// This ends the tries sooner if each of them takes its whole time.
const BRIEF_TIME: Duration = Duration::from_secs(30);

/// How long to go on trying.
#[derive(Clone, Copy)]
pub(super) enum Patience {
    /// A few seconds. This is for a command that has done nothing yet, or nothing that it needs.
    Brief,
    /// No try starts after this time. This is for a run that would fail halfway otherwise.
    Until(Instant),
}

pub(super) fn retry<T>(
    bucket: &dyn Bucket,
    patience: Patience,
    mut request: impl FnMut() -> Result<T, Fault>,
) -> Result<T, Fault> {
    let (most_tries, end) = match patience {
        Patience::Brief => (BRIEF_TRIES, Instant::now() + BRIEF_TIME),
        Patience::Until(end) => (u32::MAX, end),
    };
    let mut longest_pause = FIRST_PAUSE;
    let mut tries = 0;
    loop {
        let fault = match request() {
            Err(fault) if fault.kind == FaultKind::Transient => fault,
            other => return other,
        };
        tries += 1;
        let pause = with_jitter(longest_pause);
        if tries == most_tries || Instant::now() + pause >= end {
            return Err(fault);
        }
        bucket.pause(pause);
        longest_pause = LONGEST_PAUSE.min(longest_pause * 2);
    }
}

/// Returns between half of the time and all of it, so that clients that failed together spread out.
fn with_jitter(time: Duration) -> Duration {
    let [share] = seal::random::<1>();
    time / 2 + time / 2 * u32::from(share) / u32::from(u8::MAX)
}
