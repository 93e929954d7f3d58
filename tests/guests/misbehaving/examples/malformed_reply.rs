//! Gives its input as its outputs, JSON or not.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(input: &str) -> Outcome {
        Ok(input.into())
    }

    fn outputs(seen: &str) -> String {
        seen.into()
    }
}
