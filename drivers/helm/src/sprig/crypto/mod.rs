//! Keys, certificates, password hashes and ciphers.

mod certificates;
mod cipher;
mod dsa;
mod keys;
mod passwords;

use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::function::Function;

pub(super) fn find(name: &str) -> Option<Function> {
    certificates::find(name)
        .or_else(|| keys::find(name))
        .or_else(|| passwords::find(name))
        .or_else(|| cipher::find(name))
}

/// Spends for a slow computation, given as its share of what one rendering may do.
fn spend_share(one_in: usize) -> Outcome<()> {
    budget::spend(budget::STEPS / one_in).map_err(|limit| {
        limit.help("each key and derived password takes many steps, so make fewer")
    })
}

/// Reports that a library failed on input which had already been checked.
fn bug(error: impl std::fmt::Display) -> Failure {
    Failure::safe(format!("{error}; this is a bug in Caisson"))
}
