//! Looks for the primes of a key.

use std::num::NonZeroU32;

use crypto_primes::Flavor;
use crypto_primes::hazmat::SmallFactorsSieve;
use rsa::BoxedUint;

use crate::{Error, Result, fermat};

const PUBLIC_EXPONENT: u32 = 65_537;

/// Returns the numbers without a small factor that follow a random one, and have as many bits.
pub fn candidates(mut random: Vec<u8>) -> Result<impl Iterator<Item = BoxedUint>> {
    let bits = NonZeroU32::try_from(random.len() as u32 * 8).map_err(Error::new)?;
    // With the two highest bits set, the product of two primes has the full length.
    random[0] |= 0b1100_0000;
    let start = BoxedUint::from_be_slice(&random, bits.get()).map_err(Error::new)?;
    SmallFactorsSieve::new(start, bits, false).map_err(Error::new)
}

/// A quick test turns away nearly every composite number, and the library judges what is left.
pub fn is_prime(candidate: &BoxedUint) -> bool {
    !fermat::shows_composite(candidate) && crypto_primes::is_prime(Flavor::Any, candidate)
}

/// Returns `None` for the rare prime that does not suit the exponent.
pub fn rsa_key(first: BoxedUint, second: BoxedUint) -> Option<rsa::PrivateKey> {
    rsa::PrivateKey::from_p_q(first, second, PUBLIC_EXPONENT.into()).ok()
}
