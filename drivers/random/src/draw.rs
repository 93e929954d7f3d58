//! Uniform draws from the host's secure generator.

use caisson_sdk::{Error, Result};

pub(crate) fn hex(count: usize) -> Result<String> {
    let mut bytes = vec![0; count];
    fill(&mut bytes)?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Draws one character of an alphabet, which must not be empty.
pub(crate) fn character(alphabet: &[char]) -> Result<char> {
    Ok(alphabet[up_to(alphabet.len() as u64 - 1)? as usize])
}

/// Puts the characters in an order of which each is as likely as any other.
pub(crate) fn shuffle(characters: &mut [char]) -> Result<()> {
    for last in (1..characters.len()).rev() {
        characters.swap(last, up_to(last as u64)? as usize);
    }
    Ok(())
}

pub(crate) fn uuid() -> Result<String> {
    let mut bytes = [0; 16];
    fill(&mut bytes)?;
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    Ok([
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..],
    ]
    .join("-"))
}

/// Draws a number from 0 to `most`. Larger draws are thrown away, since a remainder would favour
/// low numbers.
pub(crate) fn up_to(most: u64) -> Result<u64> {
    let mask = u64::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
    loop {
        let mut bytes = [0; 8];
        fill(&mut bytes)?;
        let number = u64::from_le_bytes(bytes) & mask;
        if number <= most {
            return Ok(number);
        }
    }
}

fn fill(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes)
        .map_err(|error| Error::other(format!("the host gave no randomness: {error}")))
}
