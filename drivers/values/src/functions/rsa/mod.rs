//! `rsadecrypt`, for the PKCS #1 v1.5 ciphertext in which EC2 hands out a Windows password.
//!
//! A library for RSA would be the largest part of this component, so the little that decrypting
//! needs is here. It does not run in constant time. That is safe only because whoever can call the
//! function can also read the key, so this code must not be used to answer anyone else.

mod key;
mod power;

use super::encoding::{text_to_decode, utf8_text};
use crate::data::{Failure, Outcome, Value, budget, fail};
use crate::go_base64::decode_base64;
use key::PrivateKey;

const MOST_KEY_BITS: usize = 8192;
const LEAST_PADDING_BYTES: usize = 8;

pub(super) fn rsadecrypt(arguments: &[Value]) -> Outcome<Value> {
    let ciphertext = decode_base64(&text_to_decode(&arguments[0])?)?;
    let PrivateKey { modulus, exponent } = PrivateKey::from_pem(&arguments[1].to_text()?)?;
    let length = modulus.len();
    if length.max(exponent.len()) * 8 > MOST_KEY_BITS {
        return fail(format!(
            "the key is longer than the limit of {MOST_KEY_BITS} bits"
        ));
    }
    budget::spend(length * length * exponent.len() / 256)?;
    let wrong_key = || Failure::new("the ciphertext was not made for this key with PKCS #1 v1.5");
    let padded = power::power(&ciphertext, &exponent, &modulus).ok_or_else(wrong_key)?;
    // The message follows the bytes 0 and 2, some padding that has no zero, and a zero.
    let rest = padded.strip_prefix(&[0, 2]).ok_or_else(wrong_key)?;
    match rest.iter().position(|byte| *byte == 0) {
        Some(end @ LEAST_PADDING_BYTES..) => utf8_text(rest[end + 1..].to_vec()),
        _ => Err(wrong_key()),
    }
}
