//! Looks for the primes of an RSA key, a few seconds at a time.
//!
//! How long that takes is a matter of luck, and has no upper bound. The library's own generator
//! cannot be interrupted, so on a busy machine it would now and then pass a call's deadline.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use caisson_sdk::Result;
use crypto_primes::hazmat::SmallFactorsSieve;
use crypto_primes::{Flavor, is_prime};
use rsa::BoxedUint;

use super::fill_randomly;
use crate::errors::bug;

const PUBLIC_EXPONENT: u32 = 65_537;

pub(crate) struct RsaSearch {
    /// One call gives up after this long.
    pub(crate) patience: Duration,
    /// A first prime waits here for a second, under the size of their key. It is taken out when it
    /// is used, so no two keys share one.
    unpaired_primes: BTreeMap<u32, BoxedUint>,
}

impl RsaSearch {
    pub(crate) fn new() -> Self {
        Self {
            patience: Duration::from_secs(5),
            unpaired_primes: BTreeMap::new(),
        }
    }

    /// Returns `None` if its patience ran out. A later call then goes on with the search.
    pub(super) fn find_key(&mut self, key_bits: u32) -> Result<Option<rsa::PrivateKey>> {
        let deadline = Instant::now() + self.patience;
        while let Some(prime) = find_prime(key_bits / 2, deadline)? {
            let Some(first) = self.unpaired_primes.remove(&key_bits) else {
                self.unpaired_primes.insert(key_bits, prime);
                continue;
            };
            // This fails for the rare prime that does not suit the exponent.
            if let Ok(key) = rsa::PrivateKey::from_p_q(first, prime, PUBLIC_EXPONENT.into()) {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }
}

/// Tries at least one candidate, however early the deadline is.
fn find_prime(bits: u32, deadline: Instant) -> Result<Option<BoxedUint>> {
    let mut bytes = vec![0; bits as usize / 8];
    fill_randomly(&mut bytes)?;
    // With the two highest bits set, the product of two primes has the full length.
    bytes[0] |= 0b1100_0000;
    let start = BoxedUint::from_be_slice(&bytes, bits).map_err(bug)?;
    let most_bits = NonZeroU32::try_from(bits).map_err(bug)?;
    for candidate in SmallFactorsSieve::new(start, most_bits, false).map_err(bug)? {
        if is_prime(Flavor::Any, &candidate) {
            return Ok(Some(candidate));
        }
        if Instant::now() >= deadline {
            break;
        }
    }
    Ok(None)
}
