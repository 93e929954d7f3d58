//! Reads through a symbolic link that the host agrees is in a granted folder.

use misbehaving_guests::host::files;
use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(input: &str) -> Outcome {
        Ok(std::fs::read_to_string(files::resolve(input, files::Access::Read)?)?)
    }
}
