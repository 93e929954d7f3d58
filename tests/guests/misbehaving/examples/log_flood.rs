//! Logs for ever, to `stdout` or else through the host.

use misbehaving_guests::host::log;
use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(input: &str) -> Outcome {
        loop {
            if input == "stdout" {
                println!("{}", "flood ".repeat(100));
            } else {
                log::write(log::Level::Debug, "");
            }
        }
    }
}
