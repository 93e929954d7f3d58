//! The envelope that a certificate and a request share.

use caisson_sdk::Result;
use der::asn1::{Any, BitString, OctetString};
use der::oid::AssociatedOid;
use der::{Decode, Encode, Sequence};
use x509_cert::ext::Extension;
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo};

use crate::errors::bug;
use crate::keys::{Key, signatures};

#[derive(Sequence)]
struct Signed {
    /// This stays undecoded, since the signature is over these very bytes.
    content: Any,
    algorithm: AlgorithmIdentifier,
    signature: BitString,
}

pub(super) fn sign(content: &impl Encode, key: &Key) -> Result<Vec<u8>> {
    let content = content.to_der().map_err(bug)?;
    let signed = Signed {
        content: Any::from_der(&content).map_err(bug)?,
        algorithm: signatures::algorithm_of(key),
        signature: BitString::from_bytes(&signatures::sign(key, &content)?).map_err(bug)?,
    };
    signed.to_der().map_err(bug)
}

/// Returns `None` if the driver cannot check a signature of this kind.
pub(super) fn is_signed_by(der: &[u8], public_key: &SubjectPublicKeyInfo) -> Option<bool> {
    let signed = Signed::from_der(der).ok()?;
    let (content, signature) = (signed.content.to_der().ok()?, signed.signature.raw_bytes());
    signatures::verify(public_key, signed.algorithm.oid, &content, signature)
}

pub(super) fn extension<T: AssociatedOid + Encode>(value: &T, critical: bool) -> Result<Extension> {
    Ok(Extension {
        extn_id: T::OID,
        critical,
        extn_value: OctetString::new(value.to_der().map_err(bug)?).map_err(bug)?,
    })
}
