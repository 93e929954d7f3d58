//! The parts of a certificate, and the envelope that it shares with a request.

use der::asn1::{Any, BitString, OctetString};
use der::oid::AssociatedOid;
use der::{Decode, Encode, Sequence};
use rand_core::TryCryptoRng;
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::serial_number::SerialNumber;
use x509_cert::time::Validity;
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo, Version};

use crate::Result;
use crate::key::Key;

#[derive(Sequence)]
pub struct Signed {
    /// This stays undecoded, since the signature is over these very bytes.
    pub content: Any,
    pub algorithm: AlgorithmIdentifier,
    pub signature: BitString,
}

/// This is `TBSCertificate`. The library's own type can be read, but has no constructor.
#[derive(Sequence)]
pub struct ToBeSigned {
    #[asn1(context_specific = "0")]
    pub version: Version,
    pub serial_number: SerialNumber,
    pub signature: AlgorithmIdentifier,
    pub issuer: Name,
    pub validity: Validity,
    pub subject: Name,
    pub public_key: SubjectPublicKeyInfo,
    #[asn1(context_specific = "3")]
    pub extensions: Vec<Extension>,
}

pub fn sign(content: &impl Encode, key: &Key, blinding: &mut impl TryCryptoRng) -> Result<Vec<u8>> {
    let content = content.to_der()?;
    let signed = Signed {
        content: Any::from_der(&content)?,
        algorithm: key.signature_algorithm(),
        signature: BitString::from_bytes(&key.sign(&content, blinding)?)?,
    };
    Ok(signed.to_der()?)
}

pub fn serial_number(mut random: [u8; 16]) -> Result<SerialNumber> {
    // This keeps the number positive, and always of the same length.
    random[0] = random[0] & 0x3f | 0x40;
    Ok(SerialNumber::new(&random)?)
}

pub fn extension<T: AssociatedOid + Encode>(value: &T, critical: bool) -> Result<Extension> {
    Ok(Extension {
        extn_id: T::OID,
        critical,
        extn_value: OctetString::new(value.to_der()?)?,
    })
}
