//! Computes for ever.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(_: &str) -> Outcome {
        loop {
            std::hint::spin_loop();
        }
    }
}
