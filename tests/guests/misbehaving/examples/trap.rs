//! Panics with its input, or with no input counts the calls that this instance has served.

use std::sync::atomic::{AtomicU32, Ordering};

use misbehaving_guests::{Outcome, misbehave};

static CALLS: AtomicU32 = AtomicU32::new(0);

misbehave! {
    fn act(input: &str) -> Outcome {
        assert!(input.is_empty(), "gave up on {input}");
        Ok((CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string())
    }
}
