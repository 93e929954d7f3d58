//! Reads the variable that its input names.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(input: &str) -> Outcome {
        Ok(std::env::var(input)?)
    }
}
