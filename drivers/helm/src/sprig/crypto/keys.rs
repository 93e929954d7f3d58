//! Makes and reads private keys.

use std::convert::Infallible;

use caisson_pki::key::Key;
use caisson_pki::primes;
use rand_core::{TryCryptoRng, TryRng};
use rsa::BoxedUint;
use rsa::traits::PublicKeyParts;

use super::{bug, dsa, spend_share};
use crate::budget;
use crate::draws::{Generator, draw};
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::slow_values::{Quality, Quota};
use crate::sprig::encodings::decode_base64;
use crate::value::Value;

/// A longer key would take seconds to read and to sign with.
const MOST_RSA_BYTES: usize = 1024;
const MOST_KEY_BYTES: usize = 5 * MOST_RSA_BYTES;
const LARGE_KEYS: Quota = Quota {
    what: "RSA or DSA keys",
    most: 8,
};

pub(super) fn find(name: &str) -> Option<Function> {
    (name == "genPrivateKey").then_some(Function::new(&[P::Text], generate_private_key))
}

fn generate_private_key(given: &Arguments) -> Outcome<Value> {
    let kind = given.str(0);
    if !matches!(kind, "" | "rsa" | "dsa" | "ecdsa" | "ed25519") {
        return Ok(format!("Unknown type {kind}").into());
    }
    draw("genPrivateKey", given, |generator| {
        let key = match kind {
            "ecdsa" => generate_p256(generator)?,
            "ed25519" => {
                spend_share(1000)?;
                generate_ed25519(generator)
            }
            _ => match LARGE_KEYS.take_one()? {
                Quality::StandIn => generate_ed25519(generator),
                Quality::Real if kind == "dsa" => return dsa::generate(generator).map(Value::from),
                Quality::Real => generate_rsa(4096, generator)?,
            },
        };
        key.traditional_pem().map(Value::from).map_err(bug)
    })
}

pub(super) fn random_array<const COUNT: usize>(generator: &mut Generator) -> [u8; COUNT] {
    let mut bytes = [0; COUNT];
    generator.fill(&mut bytes);
    bytes
}

/// No other kind of key is as quick to make, so this is also the stand-in for the slow kinds.
pub(super) fn generate_ed25519(generator: &mut Generator) -> Key {
    Key::Ed25519(random_array::<32>(generator).into())
}

fn generate_p256(generator: &mut Generator) -> Outcome<Key> {
    spend_share(500)?;
    loop {
        if let Ok(key) = p256::SecretKey::from_slice(&random_array::<32>(generator)) {
            return Ok(Key::P256(key));
        }
    }
}

/// The caller spends for this.
pub(super) fn generate_rsa(bits: usize, generator: &mut Generator) -> Outcome<Key> {
    loop {
        let first = find_prime(bits / 2, generator)?;
        if let Some(key) = primes::rsa_key(first, find_prime(bits / 2, generator)?) {
            return Ok(Key::Rsa(key));
        }
    }
}

pub(super) fn find_prime(bits: usize, generator: &mut Generator) -> Outcome<BoxedUint> {
    loop {
        let mut start = vec![0; bits / 8];
        generator.fill(&mut start);
        if let Some(prime) = primes::candidates(start)
            .map_err(bug)?
            .find(primes::is_prime)
        {
            return Ok(prime);
        }
    }
}

/// Returns the label and the bytes of the first block, which is the only one that Sprig reads.
pub(super) fn first_pem_block(text: &str) -> Option<(&str, Vec<u8>)> {
    let (_, rest) = text.split_once("-----BEGIN ")?;
    let (label, rest) = rest.split_once("-----")?;
    let (body, _) = rest.split_once(&format!("-----END {label}-----"))?;
    let der = decode_base64(body.replace([' ', '\t'], "").as_bytes()).ok()?;
    Some((label, der))
}

pub(super) fn read_key(text: &str) -> Outcome<Key> {
    budget::spend(text.len())?;
    let block = first_pem_block(text).filter(|(label, _)| label.ends_with("PRIVATE KEY"));
    let Some((_, der)) = block else {
        return Err(Failure::safe("the key is not a private key in PEM"));
    };
    let key = if der.len() <= MOST_KEY_BYTES {
        budget::spend(der.len().pow(2) / 20 + 50_000)?;
        Key::from_der(&der)
    } else {
        None
    };
    key.ok_or_else(|| {
        Failure::safe("the private key is damaged, encrypted, or of a kind that is not supported")
            .help("use RSA of up to 8192 bits, ECDSA on P-256 or P-384, or Ed25519")
    })
}

/// The work of signing with RSA grows with the cube of the key's length.
pub(super) fn spend_for_signature(key: &Key) -> Outcome<()> {
    budget::spend(match key {
        Key::Rsa(key) => (key.size().min(MOST_RSA_BYTES) / 4).pow(3),
        Key::P384(_) => 800_000,
        _ => 200_000,
    })
}

/// Lends a generator to the libraries.
pub(super) struct Randomness<'a>(pub(super) &'a mut Generator);

impl TryRng for Randomness<'_> {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(u32::from_le_bytes(random_array(self.0)))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes(random_array(self.0)))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.fill(bytes);
        Ok(())
    }
}

impl TryCryptoRng for Randomness<'_> {}
