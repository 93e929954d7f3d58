//! Posts to its input.

use misbehaving_guests::{Outcome, misbehave, send};

misbehave! {
    fn act(input: &str) -> Outcome {
        send("POST", input, &[], "change")
    }
}
