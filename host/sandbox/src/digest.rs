//! The SHA-256 digests by which components are pinned and cached.

use sha2::{Digest, Sha256};

/// Returns the digest by which components are pinned and cached, in lower-case hex.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Returns whether the text has the form that [`sha256`] gives.
pub fn is_digest(text: &str) -> bool {
    text.len() == 64
        && text
            .bytes()
            .all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}
