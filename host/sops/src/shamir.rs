//! Puts a data key together from the shares that a file's key groups hold.
//!
//! Each byte of the key is the value at zero of a polynomial over the field that AES uses. A share
//! has the value of each polynomial at one point, and ends with that point.

use crate::age::SecretBytes;

/// Returns `None` if the shares do not belong together. Too few of them give a wrong key.
pub(crate) fn combine(shares: &[SecretBytes]) -> Option<SecretBytes> {
    let key_length = shares.first()?.len().checked_sub(1)?;
    if shares.iter().any(|share| share.len() != key_length + 1) {
        return None;
    }
    let points: Vec<u8> = shares.iter().map(|share| share[key_length]).collect();
    let mut key = SecretBytes::new(vec![0; key_length]);
    for (position, share) in shares.iter().enumerate() {
        let weight = lagrange_weight(&points, position)?;
        for (byte, value) in key.iter_mut().zip(share.iter()) {
            *byte ^= multiply(*value, weight);
        }
    }
    Some(key)
}

/// Returns how much the value at one of the points counts towards the value at zero.
fn lagrange_weight(points: &[u8], own_position: usize) -> Option<u8> {
    let mut weight = 1;
    for (position, point) in points.iter().enumerate() {
        if position != own_position {
            let factor = multiply(*point, inverse(point ^ points[own_position])?);
            weight = multiply(weight, factor);
        }
    }
    Some(weight)
}

/// The points are public, so a search will do. Zero, from two equal points, has no inverse.
fn inverse(element: u8) -> Option<u8> {
    (1..=u8::MAX).find(|candidate| multiply(element, *candidate) == 1)
}

/// This does not branch on its arguments, one of which may be secret.
fn multiply(mut left: u8, right: u8) -> u8 {
    const REDUCTION: u8 = 0x1b;
    let mut product = 0;
    for bit in 0..8 {
        product ^= left * ((right >> bit) & 1);
        left = (left << 1) ^ (REDUCTION * (left >> 7));
    }
    product
}
