//! Gives outputs of 65 MiB.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(_: &str) -> Outcome {
        Ok(String::new())
    }

    fn outputs(_: &str) -> String {
        "1".repeat(65 << 20)
    }
}
