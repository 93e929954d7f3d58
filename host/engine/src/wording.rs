//! Small pieces of the messages that the engine writes.

use std::fmt::Display;

use caisson_model::{Address, Diagnostic};

/// Writes a few items and counts the rest, as in "`a`, `b` and 3 more".
pub(crate) fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST_SHOWN: usize = 5;
    let mut items = items.into_iter();
    let shown: Vec<_> = items
        .by_ref()
        .take(MOST_SHOWN)
        .map(|item| format!("`{item}`"))
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Quotes an address, or a list of them, so that a shell passes it on as one unchanged word.
pub(crate) fn shell_word(text: &str) -> String {
    // The `shlex` crate would also quote the comma of a list, and prefers double quotes, which
    // makes an address with a key hard to read.
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || "_-/,.".contains(character);
    if text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub(crate) fn forget_command(address: &Address) -> String {
    format!("caisson state forget {}", shell_word(address.as_str()))
}

/// Writes a wait in whole seconds, rounded up so that a short one does not show as zero.
pub(crate) fn seconds(ms: u64) -> String {
    format!("{} s", ms.div_ceil(1000))
}

/// Says why a driver could not be opened. The sandbox's errors name the driver too, and the
/// message names it only once.
pub(crate) fn unusable_driver(name: &Address, error: impl Display) -> Diagnostic {
    let prefix = format!("driver `{name}`: ");
    let error = error.to_string();
    let cause = error.strip_prefix(&prefix).unwrap_or(&error);
    Diagnostic::error(format!("cannot use {prefix}{cause}"))
}

/// Says that an error comes from a driver's own replace, unless the driver has said so itself, as
/// in `vpc replace "a": x`. Only the wording hangs on this.
pub(crate) fn failed_replace(error: String) -> String {
    let mut names_replace = error.starts_with("replace:");
    if let Some((subject, _)) = error.split_once(" replace ") {
        names_replace |= !subject.is_empty() && !subject.contains([' ', ':']);
    }
    if names_replace {
        error
    } else {
        format!("replace: driver: {error}")
    }
}

/// Returns the text of the first error, for a place that has room for only one.
pub(crate) fn first_error_text(errors: &[Diagnostic]) -> String {
    match errors.first() {
        Some(error) => error.to_string(),
        None => "it has a mistake".to_owned(),
    }
}
