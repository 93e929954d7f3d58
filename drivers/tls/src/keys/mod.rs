//! Private keys of every kind: how they are made and read.

pub(crate) mod openssh;
pub(crate) mod rsa_search;
pub(crate) mod signatures;

use caisson_pki::key::Key;
use caisson_sdk::{Error, Result};
use getrandom::SysRng;
use p256::elliptic_curve::Generate;
use rsa::traits::PublicKeyParts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::rsa_search::RsaSearch;
use crate::errors::invalid;
use crate::pem;

const FEWEST_RSA_BITS: usize = 2048;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum Algorithm {
    #[default]
    #[serde(rename = "ecdsa-p256")]
    P256,
    #[serde(rename = "ecdsa-p384")]
    P384,
    #[serde(rename = "ed25519")]
    Ed25519,
    #[serde(rename = "rsa-2048")]
    Rsa2048,
    #[serde(rename = "rsa-3072")]
    Rsa3072,
    #[serde(rename = "rsa-4096")]
    Rsa4096,
}

/// Returns `None` if the search for an RSA key needs more time.
pub(crate) fn generate_key(algorithm: Algorithm, search: &mut RsaSearch) -> Result<Option<Key>> {
    Ok(match algorithm {
        Algorithm::P256 => Some(Key::P256(generate_scalar()?)),
        Algorithm::P384 => Some(Key::P384(generate_scalar()?)),
        Algorithm::Ed25519 => Some(Key::Ed25519(random_bytes::<32>()?.into())),
        Algorithm::Rsa2048 => search.find_key(2048)?.map(Key::Rsa),
        Algorithm::Rsa3072 => search.find_key(3072)?.map(Key::Rsa),
        Algorithm::Rsa4096 => search.find_key(4096)?.map(Key::Rsa),
    })
}

/// Reads the one key in a PEM text, which may be in PKCS#8, PKCS#1 or SEC1 form.
pub(crate) fn read_key(field: &str, text: &str) -> Result<Key> {
    let mut blocks = pem::read(field, text)?;
    blocks.retain(|block| block.label.ends_with("PRIVATE KEY"));
    let block = match &blocks[..] {
        [block] => block,
        [] => return Err(invalid(field, "is PEM text, but holds no private key")),
        _ => return Err(invalid(field, "holds several private keys; give only one")),
    };
    if block.label.starts_with("OPENSSH") {
        let problem = "is in OpenSSH's own form; give the key in PKCS#8, PKCS#1 or SEC1 form";
        return Err(invalid(field, problem));
    }
    match Key::from_der(&block.der) {
        Some(Key::Rsa(key)) if key.size() * 8 < FEWEST_RSA_BITS => Err(invalid(
            field,
            "is an RSA key of under 2048 bits, which is too weak",
        )),
        Some(key) => Ok(key),
        None => Err(invalid(
            field,
            "is damaged, or is not one of these kinds of key: ECDSA on the named curve P-256 \
                 or P-384, Ed25519, or RSA of 2048 bits or more",
        )),
    }
}

/// Returns `None` for an RSA key of a size that the driver does not make.
pub(crate) fn algorithm_of(key: &Key) -> Option<Algorithm> {
    match key {
        Key::P256(_) => Some(Algorithm::P256),
        Key::P384(_) => Some(Algorithm::P384),
        Key::Ed25519(_) => Some(Algorithm::Ed25519),
        Key::Rsa(key) => match key.size() * 8 {
            2048 => Some(Algorithm::Rsa2048),
            3072 => Some(Algorithm::Rsa3072),
            4096 => Some(Algorithm::Rsa4096),
            _ => None,
        },
    }
}

/// Returns whether two texts hold the same key, in whatever form.
pub(crate) fn is_same_key(one: &str, other: &str) -> bool {
    let public_key = |text| read_key("", text).ok()?.public_key().ok();
    one == other || public_key(one).is_some_and(|key| public_key(other) == Some(key))
}

pub(crate) fn random_bytes<const COUNT: usize>() -> Result<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    fill_randomly(&mut bytes)?;
    Ok(bytes)
}

fn fill_randomly(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(no_randomness)
}

fn generate_scalar<T: Generate>() -> Result<T> {
    T::try_generate_from_rng(&mut SysRng).map_err(no_randomness)
}

fn no_randomness(error: getrandom::Error) -> Error {
    Error::other(format!("the host gave no randomness: {error}"))
}
