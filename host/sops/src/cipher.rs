//! One encrypted value, which is spelt `ENC[AES256_GCM,data:...,iv:...,tag:...,type:...]`.

use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, Payload};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, KeyInit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caisson_model::values::Decryption;

/// SOPS uses a nonce of 32 bytes, where most programs use 12.
pub(crate) struct Cipher(AesGcm<Aes256, U32>);

pub(crate) struct Plaintext<'a> {
    pub bytes: Vec<u8>,
    /// This is a name such as `str`, `int` or `comment`. Nothing vouches for it.
    pub type_name: &'a str,
}

impl Cipher {
    pub(crate) fn new(data_key: &[u8]) -> Option<Self> {
        AesGcm::new_from_slice(data_key).ok().map(Self)
    }

    /// Returns `None` unless the text was encrypted with this key and for this context, which for
    /// a value is the keys that lead to it.
    pub(crate) fn decrypt<'a>(&self, text: &'a str, context: &str) -> Option<Plaintext<'a>> {
        let (fields, _) = text
            .strip_prefix(Decryption::CIPHERTEXT_START)?
            .split_once(']')?;
        let mut fields = fields.split(',');
        let mut next_field = |name| fields.next()?.strip_prefix(name);
        let mut sealed = STANDARD.decode(next_field("data:")?).ok()?;
        let nonce: [u8; 32] = STANDARD.decode(next_field("iv:")?).ok()?.try_into().ok()?;
        sealed.extend(STANDARD.decode(next_field("tag:")?).ok()?);
        let type_name = next_field("type:")?;

        let payload = Payload {
            msg: &sealed,
            aad: context.as_bytes(),
        };
        let bytes = self.0.decrypt(&nonce.into(), payload).ok()?;
        Some(Plaintext { bytes, type_name })
    }
}
