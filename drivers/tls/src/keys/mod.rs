//! Private keys of every kind: how they are made, read and written.

pub(crate) mod openssh;
pub(crate) mod rsa_search;
pub(crate) mod signatures;

use caisson_sdk::{Error, Result};
use der::Decode;
use der::oid::db::{rfc5912, rfc8410};
use ed25519_dalek::pkcs8::KeypairBytes;
use getrandom::SysRng;
use p256::elliptic_curve::Generate;
use p256::pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey, PrivateKeyInfoRef};
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey};
use rsa::traits::PublicKeyParts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use x509_cert::SubjectPublicKeyInfo;

use self::rsa_search::RsaSearch;
use crate::errors::{bug, invalid};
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

pub(crate) enum Key {
    P256(p256::SecretKey),
    P384(p384::SecretKey),
    Ed25519(ed25519_dalek::SigningKey),
    Rsa(rsa::PrivateKey),
}

impl Key {
    /// Returns `None` if the search for an RSA key needs more time.
    pub(crate) fn generate(algorithm: Algorithm, search: &mut RsaSearch) -> Result<Option<Self>> {
        Ok(match algorithm {
            Algorithm::P256 => Some(Self::P256(generate_scalar()?)),
            Algorithm::P384 => Some(Self::P384(generate_scalar()?)),
            Algorithm::Ed25519 => Some(Self::Ed25519(random_bytes::<32>()?.into())),
            Algorithm::Rsa2048 => search.find_key(2048)?.map(Self::Rsa),
            Algorithm::Rsa3072 => search.find_key(3072)?.map(Self::Rsa),
            Algorithm::Rsa4096 => search.find_key(4096)?.map(Self::Rsa),
        })
    }

    /// Reads the one key in a PEM text, which may be in PKCS#8, PKCS#1 or SEC1 form.
    pub(crate) fn read(field: &str, text: &str) -> Result<Self> {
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
        match Self::from_der(&block.der) {
            Some(Self::Rsa(key)) if key.size() * 8 < FEWEST_RSA_BITS => Err(invalid(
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

    /// The content decides the form, since tools do not always give it the right label.
    fn from_der(der: &[u8]) -> Option<Self> {
        if let Ok(info) = PrivateKeyInfoRef::from_der(der) {
            if info.algorithm.oid == rfc5912::RSA_ENCRYPTION {
                return rsa::PrivateKey::from_pkcs8_der(der).ok().map(Self::Rsa);
            }
            if info.algorithm.oid == rfc8410::ID_ED_25519 {
                return DecodePrivateKey::from_pkcs8_der(der)
                    .ok()
                    .map(Self::Ed25519);
            }
        }
        if let Ok(key) = p256::SecretKey::from_der(der) {
            return Some(Self::P256(key));
        }
        if let Ok(key) = p384::SecretKey::from_der(der) {
            return Some(Self::P384(key));
        }
        rsa::PrivateKey::from_pkcs1_der(der).ok().map(Self::Rsa)
    }

    /// Returns `None` for an RSA key of a size that the driver does not make.
    pub(crate) fn algorithm(&self) -> Option<Algorithm> {
        match self {
            Self::P256(_) => Some(Algorithm::P256),
            Self::P384(_) => Some(Algorithm::P384),
            Self::Ed25519(_) => Some(Algorithm::Ed25519),
            Self::Rsa(key) => match key.size() * 8 {
                2048 => Some(Algorithm::Rsa2048),
                3072 => Some(Algorithm::Rsa3072),
                4096 => Some(Algorithm::Rsa4096),
                _ => None,
            },
        }
    }

    pub(crate) fn public_key(&self) -> Result<SubjectPublicKeyInfo> {
        let document = match self {
            Self::P256(key) => key.public_key().to_public_key_der(),
            Self::P384(key) => key.public_key().to_public_key_der(),
            Self::Ed25519(key) => key.verifying_key().to_public_key_der(),
            Self::Rsa(key) => key.as_public_key().to_public_key_der(),
        };
        SubjectPublicKeyInfo::from_der(document.map_err(bug)?.as_bytes()).map_err(bug)
    }

    pub(crate) fn pkcs8_pem(&self) -> Result<String> {
        let document = match self {
            Self::P256(key) => key.to_pkcs8_der(),
            Self::P384(key) => key.to_pkcs8_der(),
            // With the public key in it, this would be version 2, which OpenSSL 3.0 cannot read.
            Self::Ed25519(key) => KeypairBytes {
                secret_key: key.to_bytes(),
                public_key: None,
            }
            .to_pkcs8_der(),
            Self::Rsa(key) => key.to_pkcs8_der(),
        };
        Ok(pem::write("PRIVATE KEY", document.map_err(bug)?.as_bytes()))
    }

    /// Writes the form that is older than PKCS#8, if this kind of key has one.
    pub(crate) fn traditional_pem(&self) -> Result<String> {
        Ok(match self {
            Self::P256(key) => pem::write("EC PRIVATE KEY", &key.to_sec1_der().map_err(bug)?),
            Self::P384(key) => pem::write("EC PRIVATE KEY", &key.to_sec1_der().map_err(bug)?),
            Self::Ed25519(_) => self.pkcs8_pem()?,
            Self::Rsa(key) => {
                let document = key.to_pkcs1_der().map_err(bug)?;
                pem::write("RSA PRIVATE KEY", document.as_bytes())
            }
        })
    }
}

/// Returns whether two texts hold the same key, in whatever form.
pub(crate) fn is_same_key(one: &str, other: &str) -> bool {
    let public_key = |text| Key::read("", text)?.public_key();
    one == other || public_key(one).is_ok_and(|key| public_key(other) == Ok(key))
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
