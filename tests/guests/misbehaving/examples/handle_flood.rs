//! Opens one file again and again, and closes none.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(input: &str) -> Outcome {
        loop {
            std::mem::forget(std::fs::File::open(input)?);
        }
    }
}
