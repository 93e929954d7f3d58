//! Makes `out/link` a symbolic link to its input.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(input: &str) -> Outcome {
        #[expect(deprecated, reason = "nothing else in stable std makes a link under WASI")]
        std::fs::soft_link(input, "out/link")?;
        Ok(String::new())
    }
}
