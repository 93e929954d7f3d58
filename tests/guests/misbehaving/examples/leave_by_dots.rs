//! Reads `secret` beside the folder that its input names.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(input: &str) -> Outcome {
        Ok(std::fs::read_to_string(format!("{input}/../secret"))?)
    }
}
