//! Keeps a password that was typed on the command line, as in a `postgres://` URL, out of errors
//! that repeat it.

use std::ffi::OsString;

use caisson_model::mask_passwords;

/// Returns the message with a stand-in wherever it repeats the password of one of this process's
/// arguments.
pub(crate) fn hide_in(message: &str) -> String {
    let mut message = message.to_owned();
    for argument in std::env::args_os() {
        message = mask_passwords(&message, &argument.to_string_lossy());
    }
    message
}

/// Returns this process's arguments, with a stand-in for each password.
pub(crate) fn arguments_without_passwords() -> impl Iterator<Item = OsString> {
    std::env::args_os().map(|argument| {
        let text = argument.to_string_lossy();
        let hidden = mask_passwords(&text, &text);
        if hidden == text {
            argument
        } else {
            hidden.into()
        }
    })
}
