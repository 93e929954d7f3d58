//! Checks the signatures of certificates and requests.

use der::asn1::ObjectIdentifier;
use der::oid::db::{rfc5912, rfc8410};
use der::referenced::OwnedToRef;
use p256::ecdsa::signature::hazmat::PrehashVerifier;
use rsa::Pkcs1v15Sign;
use sha2::{Digest, Sha256, Sha384, Sha512};
use x509_cert::SubjectPublicKeyInfo;

/// Returns whether the signature is right, or `None` if the driver cannot check one of its kind.
pub(crate) fn verify(
    public_key: &SubjectPublicKeyInfo,
    algorithm: ObjectIdentifier,
    message: &[u8],
    signature: &[u8],
) -> Option<bool> {
    let rsa = |scheme: Pkcs1v15Sign, digest: &[u8]| {
        let key = rsa::PublicKey::try_from(public_key.owned_to_ref()).ok()?;
        Some(key.verify(scheme, digest, signature).is_ok())
    };
    let ecdsa = |digest: &[u8]| verify_ecdsa(public_key, digest, signature);
    match algorithm {
        rfc5912::ECDSA_WITH_SHA_256 => ecdsa(&Sha256::digest(message)),
        rfc5912::ECDSA_WITH_SHA_384 => ecdsa(&Sha384::digest(message)),
        rfc5912::ECDSA_WITH_SHA_512 => ecdsa(&Sha512::digest(message)),
        rfc5912::SHA_256_WITH_RSA_ENCRYPTION => {
            rsa(Pkcs1v15Sign::new::<Sha256>(), &Sha256::digest(message))
        }
        rfc5912::SHA_384_WITH_RSA_ENCRYPTION => {
            rsa(Pkcs1v15Sign::new::<Sha384>(), &Sha384::digest(message))
        }
        rfc5912::SHA_512_WITH_RSA_ENCRYPTION => {
            rsa(Pkcs1v15Sign::new::<Sha512>(), &Sha512::digest(message))
        }
        rfc8410::ID_ED_25519 => {
            let key = ed25519_dalek::VerifyingKey::try_from(public_key.owned_to_ref()).ok()?;
            let signature = ed25519_dalek::Signature::from_slice(signature);
            Some(signature.is_ok_and(|signature| key.verify_strict(message, &signature).is_ok()))
        }
        _ => None,
    }
}

fn verify_ecdsa(public_key: &SubjectPublicKeyInfo, digest: &[u8], der: &[u8]) -> Option<bool> {
    if let Ok(key) = p256::ecdsa::VerifyingKey::try_from(public_key.owned_to_ref()) {
        let signature = p256::ecdsa::Signature::from_der(der);
        return Some(signature.is_ok_and(|it| key.verify_prehash(digest, &it).is_ok()));
    }
    let key = p384::ecdsa::VerifyingKey::try_from(public_key.owned_to_ref()).ok()?;
    let signature = p384::ecdsa::Signature::from_der(der);
    Some(signature.is_ok_and(|it| key.verify_prehash(digest, &it).is_ok()))
}
