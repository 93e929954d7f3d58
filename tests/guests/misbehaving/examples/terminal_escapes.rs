//! Logs, prints and fails with text that would clear the screen and retitle the window.

use misbehaving_guests::host::log;
use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(_: &str) -> Outcome {
        let message = "\x1b[2J\x1b]0;owned\x07\rall is well\u{9b}1m\u{202e}";
        log::write(log::Level::Warn, message);
        eprintln!("{message}");
        Err(message.into())
    }
}
