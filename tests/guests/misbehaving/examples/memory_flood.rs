//! Allocates until it is stopped.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(_: &str) -> Outcome {
        loop {
            std::hint::black_box(Vec::<u8>::with_capacity(1 << 20).leak().as_ptr());
        }
    }
}
