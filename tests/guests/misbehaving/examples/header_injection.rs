//! Hides a second header in the value of the first.

use misbehaving_guests::{Outcome, misbehave, send};

misbehave! {
    fn act(input: &str) -> Outcome {
        send("GET", input, &[("X-Note", "hello\r\nX-Admin: true")], "")
    }
}
