//! Writes the file that its input names.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(input: &str) -> Outcome {
        std::fs::write(input, "changed")?;
        Ok(String::new())
    }
}
