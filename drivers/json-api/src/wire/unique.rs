//! Makes the value of a header that has to differ from request to request.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

/// Returns a version 4 UUID. It is no secret, so the standard library's random keys are enough.
pub(super) fn uuid() -> String {
    let half = || RandomState::new().hash_one(SystemTime::now());
    let digits = format!("{:016x}{:016x}", half(), half());
    format!(
        "{}-{}-4{}-8{}-{}",
        &digits[..8],
        &digits[8..12],
        &digits[13..16],
        &digits[17..20],
        &digits[20..]
    )
}
