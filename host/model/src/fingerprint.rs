//! Keyed fingerprints, which show that an input changed without helping anyone guess it.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

#[derive(Clone)]
pub struct Fingerprinter(Hmac<Sha256>);

impl Fingerprinter {
    pub fn new(key: &[u8]) -> Self {
        Self(Hmac::new_from_slice(key).expect("HMAC takes a key of any length"))
    }

    /// Returns the fingerprint of the bytes, as sixteen lower-case hex digits.
    pub fn of(&self, bytes: &[u8]) -> String {
        hex::encode(&self.0.clone().chain_update(bytes).finalize().into_bytes()[..8])
    }
}
