//! Waits in the host for ever.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(_: &str) -> Outcome {
        loop {
            std::thread::sleep(std::time::Duration::from_secs(86_400));
        }
    }
}
