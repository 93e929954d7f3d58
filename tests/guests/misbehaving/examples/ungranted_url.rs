//! Gets its input, wherever that is.

use misbehaving_guests::{Outcome, misbehave, send};

misbehave! {
    fn act(input: &str) -> Outcome {
        send("GET", input, &[], "")
    }
}
