//! Finds AWS keys in the usual variables and profiles, and signs requests with them.

pub(super) mod entry;
mod profile;
pub(super) mod requests;
pub(super) mod signer;
#[cfg(test)]
mod tests;
