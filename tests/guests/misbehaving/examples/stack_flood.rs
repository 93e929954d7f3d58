//! Recurses until it is stopped.

use misbehaving_guests::{Outcome, misbehave};

fn descend(depth: u64) -> u64 {
    if depth == u64::MAX {
        0
    } else {
        descend(depth + 1).rotate_left(1) ^ depth
    }
}

misbehave! {
    fn act(_: &str) -> Outcome {
        Ok(descend(0).to_string())
    }
}
