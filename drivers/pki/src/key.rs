//! Private keys of every kind: how they are read and written, and how they sign.

use der::Decode;
use der::asn1::Any;
use der::oid::db::{rfc5912, rfc8410};
use ed25519_dalek::pkcs8::KeypairBytes;
use p256::ecdsa::signature::Signer;
use p256::pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey, PrivateKeyInfoRef};
use rand_core::TryCryptoRng;
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey};
use sha2::Sha256;
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo};

use crate::{Error, Result, pem};

pub enum Key {
    P256(p256::SecretKey),
    P384(p384::SecretKey),
    Ed25519(ed25519_dalek::SigningKey),
    Rsa(rsa::PrivateKey),
}

impl Key {
    /// The content decides the form, since tools do not always give it the right label.
    pub fn from_der(der: &[u8]) -> Option<Self> {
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

    pub fn public_key(&self) -> Result<SubjectPublicKeyInfo> {
        let document = match self {
            Self::P256(key) => key.public_key().to_public_key_der(),
            Self::P384(key) => key.public_key().to_public_key_der(),
            Self::Ed25519(key) => key.verifying_key().to_public_key_der(),
            Self::Rsa(key) => key.as_public_key().to_public_key_der(),
        };
        SubjectPublicKeyInfo::from_der(document.map_err(Error::new)?.as_bytes()).map_err(Error::new)
    }

    pub fn pkcs8_pem(&self) -> Result<String> {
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
        Ok(pem::write(
            "PRIVATE KEY",
            document.map_err(Error::new)?.as_bytes(),
        ))
    }

    /// Writes the form that is older than PKCS#8, if this kind of key has one.
    pub fn traditional_pem(&self) -> Result<String> {
        Ok(match self {
            Self::P256(key) => {
                pem::write("EC PRIVATE KEY", &key.to_sec1_der().map_err(Error::new)?)
            }
            Self::P384(key) => {
                pem::write("EC PRIVATE KEY", &key.to_sec1_der().map_err(Error::new)?)
            }
            Self::Ed25519(_) => self.pkcs8_pem()?,
            Self::Rsa(key) => {
                let document = key.to_pkcs1_der().map_err(Error::new)?;
                pem::write("RSA PRIVATE KEY", document.as_bytes())
            }
        })
    }

    pub fn signature_algorithm(&self) -> AlgorithmIdentifier {
        let (oid, parameters) = match self {
            Self::P256(_) => (rfc5912::ECDSA_WITH_SHA_256, None),
            Self::P384(_) => (rfc5912::ECDSA_WITH_SHA_384, None),
            Self::Ed25519(_) => (rfc8410::ID_ED_25519, None),
            Self::Rsa(_) => (rfc5912::SHA_256_WITH_RSA_ENCRYPTION, Some(Any::null())),
        };
        AlgorithmIdentifier { oid, parameters }
    }

    /// One key and one message always give the same signature.
    pub(crate) fn sign(&self, message: &[u8], blinding: &mut impl TryCryptoRng) -> Result<Vec<u8>> {
        Ok(match self {
            Self::P256(key) => {
                let signed = p256::ecdsa::SigningKey::from(key).try_sign(message);
                let signature: p256::ecdsa::Signature = signed.map_err(Error::new)?;
                signature.to_der().as_bytes().to_vec()
            }
            Self::P384(key) => {
                let signed = p384::ecdsa::SigningKey::from(key).try_sign(message);
                let signature: p384::ecdsa::Signature = signed.map_err(Error::new)?;
                signature.to_der().as_bytes().to_vec()
            }
            Self::Ed25519(key) => key.try_sign(message).map_err(Error::new)?.to_vec(),
            Self::Rsa(key) => key
                .pkcs1v15_sign_with_rng::<Sha256, _>(blinding, message)
                .map_err(Error::new)?,
        })
    }
}
