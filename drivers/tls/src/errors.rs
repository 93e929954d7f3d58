//! The driver's errors. None of them may quote a text that could hold a key.

use std::fmt::Display;

use caisson_sdk::{Error, Path};

/// Reports a mistake in a field such as `ca.privateKeyPem`. `problem` is the rest of a sentence
/// that starts with the field's name.
pub(crate) fn invalid(field: &str, problem: impl Display) -> Error {
    Error::invalid(format!("`{field}` {problem}")).at(path_of(field))
}

pub(crate) fn path_of(field: &str) -> Path {
    field
        .split('.')
        .fold(Path::root(), |path, key| path.key(key))
}

/// Reports that a library failed on input which had already been checked.
pub(crate) fn bug(error: impl Display) -> Error {
    Error::other(format!("the tls driver has met a bug of its own: {error}"))
}
