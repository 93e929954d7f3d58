//! Looks for the primes of an RSA key, a few seconds at a time.
//!
//! How long that takes is a matter of luck, and has no upper bound. The library's own generator
//! cannot be interrupted, so on a busy machine it would now and then pass a call's deadline.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use caisson_pki::primes;
use caisson_sdk::Result;
use rsa::BoxedUint;

use super::fill_randomly;
use crate::errors::bug;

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
            if let Some(key) = primes::rsa_key(first, prime) {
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
    for candidate in primes::candidates(bytes).map_err(bug)? {
        if primes::is_prime(&candidate) {
            return Ok(Some(candidate));
        }
        if Instant::now() >= deadline {
            break;
        }
    }
    Ok(None)
}
