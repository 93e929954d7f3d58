//! The SHA-256 digest of some bytes.

use sha2::{Digest, Sha256};

/// Returns the digest in hexadecimal.
pub(crate) fn sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}
