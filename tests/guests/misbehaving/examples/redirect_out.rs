//! Asks the granted server in its first word to redirect it to its second.

use misbehaving_guests::{Outcome, misbehave, send};

misbehave! {
    fn act(input: &str) -> Outcome {
        let (granted, elsewhere) = input.split_once(' ').ok_or("expected two URLs")?;
        send("GET", &format!("{granted}/redirect/302/{elsewhere}"), &[], "")
    }
}
