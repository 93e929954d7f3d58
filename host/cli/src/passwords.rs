//! Keeps a password that was typed on the command line, as in a `postgres://` URL, out of errors
//! that repeat it.

use std::ffi::OsString;

use caisson_model::SECRET_TEXT;

/// The message with a stand-in wherever it repeats the password of one of this process's arguments.
pub(crate) fn hide_in(message: &str) -> String {
    let mut message = message.to_owned();
    for argument in std::env::args_os() {
        message = hide(&message, &argument.to_string_lossy());
    }
    message
}

/// This process's arguments, with a stand-in for each password.
pub(crate) fn arguments_without_passwords() -> impl Iterator<Item = OsString> {
    std::env::args_os().map(|argument| {
        let text = argument.to_string_lossy();
        let hidden = hide(&text, &text);
        if hidden == text {
            argument
        } else {
            hidden.into()
        }
    })
}

/// A password is replaced along with what stands beside it, so that a short one does not garble
/// other words.
fn hide(message: &str, argument: &str) -> String {
    let mut message = message.to_owned();
    for (before, password, after) in login_password(argument)
        .into_iter()
        .chain(parameter_passwords(argument))
    {
        if !password.is_empty() {
            message = message.replace(
                &format!("{before}{password}{after}"),
                &format!("{before}{SECRET_TEXT}{after}"),
            );
        }
    }
    message
}

/// A password, between the text before it and the text after it.
type Password<'a> = (&'a str, &'a str, &'a str);

/// The password of `USER:PASSWORD@`, with or without a scheme. It may hold any character, even `@`
/// or `/`.
fn login_password(argument: &str) -> Option<Password<'_>> {
    let after_scheme = argument
        .split_once("://")
        .map_or(argument, |(_, rest)| rest);
    // In `image:tag@sha256:...`, the `@` ends no login.
    let before_digest = after_scheme.split("@sha256:").next()?;
    let (login, _) = before_digest.rsplit_once('@')?;
    let (_, password) = login.split_once(':')?;
    Some((":", password, "@"))
}

/// Each value of `password=`, in a query, in libpq's list of keywords or in `--set`.
fn parameter_passwords(argument: &str) -> Vec<Password<'_>> {
    const NAME: &str = "password=";
    let mut passwords = Vec::new();
    for (at, _) in argument.to_ascii_lowercase().match_indices(NAME) {
        let (name, rest) = argument[at..].split_at(NAME.len());
        let end = match rest.strip_prefix('\'') {
            Some(quoted) => quoted.find("' ").map(|end| end + "''".len()),
            None if argument[..at].ends_with(['?', '&']) => rest.find('&'),
            None if argument[..at].ends_with(' ') => rest.find(' '),
            None => None,
        };
        passwords.push((name, &rest[..end.unwrap_or(rest.len())], ""));
    }
    passwords
}
