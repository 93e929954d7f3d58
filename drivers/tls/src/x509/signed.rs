//! The envelope that a certificate and a request share.

use caisson_pki::key::Key;
use caisson_pki::signed::{self, Signed};
use caisson_sdk::Result;
use der::oid::AssociatedOid;
use der::{Decode, Encode};
use getrandom::SysRng;
use x509_cert::SubjectPublicKeyInfo;
use x509_cert::ext::Extension;

use crate::errors::bug;
use crate::keys::signatures;

pub(super) fn sign(content: &impl Encode, key: &Key) -> Result<Vec<u8>> {
    signed::sign(content, key, &mut SysRng).map_err(bug)
}

/// Returns `None` if the driver cannot check a signature of this kind.
pub(super) fn is_signed_by(der: &[u8], public_key: &SubjectPublicKeyInfo) -> Option<bool> {
    let signed = Signed::from_der(der).ok()?;
    let (content, signature) = (signed.content.to_der().ok()?, signed.signature.raw_bytes());
    signatures::verify(public_key, signed.algorithm.oid, &content, signature)
}

pub(super) fn extension<T: AssociatedOid + Encode>(value: &T, critical: bool) -> Result<Extension> {
    signed::extension(value, critical).map_err(bug)
}
