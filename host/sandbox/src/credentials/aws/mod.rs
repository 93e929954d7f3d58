//! Reads `aws` entries, and signs a driver's requests with the logins of `caisson-aws-login`.

pub(super) mod entry;
pub(super) mod requests;
pub(super) mod signer;
#[cfg(test)]
mod tests;
