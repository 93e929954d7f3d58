//! Reads the errors of the file system, and words them for the user.

use std::io;

use caisson_sdk::Error;

/// Returns whether the error says that nothing is at the path.
pub(crate) fn is_absent(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound || is_below_a_file(error)
}

/// Returns whether the error says that a part of the path which should be a folder is not one.
pub(crate) fn is_below_a_file(error: &io::Error) -> bool {
    // On WASI, the standard library gives no kind to some error numbers.
    const WASI_NOT_A_DIRECTORY: i32 = 54;
    error.kind() == io::ErrorKind::NotADirectory
        || cfg!(target_family = "wasm") && error.raw_os_error() == Some(WASI_NOT_A_DIRECTORY)
}

pub(crate) fn cannot(verb: &str, location: &str, error: impl Into<Error>) -> Error {
    error
        .into()
        .context(format_args!("cannot {verb} `{location}`"))
}
