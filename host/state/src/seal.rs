//! Authenticated encryption. Sealed bytes are a version byte, the key id, a nonce and the
//! ciphertext.

use base64::prelude::{BASE64_STANDARD, Engine};
use caisson_model::Fingerprinter;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use hmac::{Hmac, Mac};
use sha2::Sha256;
use zeroize::Zeroizing;

/// No JSON text starts with this byte, which is how sealed bodies are told from plain ones.
const VERSION: u8 = 1;
const ID_BYTES: usize = 8;
const NONCE_BYTES: usize = 24;

#[derive(Clone)]
pub(crate) struct Key {
    secret: Zeroizing<[u8; 32]>,
    id: [u8; ID_BYTES],
    cipher: XChaCha20Poly1305,
}

impl Key {
    fn new(secret: Zeroizing<[u8; 32]>) -> Self {
        let id = *derive(&secret, "caisson key id")
            .first_chunk()
            .expect("a digest is longer than an id");
        let cipher = XChaCha20Poly1305::new((&*derive(&secret, "caisson seal")).into());
        Self { secret, id, cipher }
    }

    pub(crate) fn generate() -> Self {
        Self::new(Zeroizing::new(random()))
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let bytes = Zeroizing::new(BASE64_STANDARD.decode(text).ok()?);
        Some(Self::new(Zeroizing::new(bytes.as_slice().try_into().ok()?)))
    }

    pub(crate) fn to_line(&self) -> Zeroizing<String> {
        Zeroizing::new(BASE64_STANDARD.encode(self.secret.as_slice()) + "\n")
    }

    pub(crate) fn id(&self) -> String {
        hex::encode(self.id)
    }

    pub(crate) fn fingerprinter(&self) -> Fingerprinter {
        Fingerprinter::new(derive(&self.secret, "caisson fingerprint").as_slice())
    }

    /// The result opens only under the same `context`, so it cannot be passed off as something
    /// else.
    pub(crate) fn seal(&self, context: &str, plain: &[u8]) -> Vec<u8> {
        let nonce: [u8; NONCE_BYTES] = random();
        let payload = Payload {
            msg: plain,
            aad: &self.associated(context),
        };
        let cipher_text = self
            .cipher
            .encrypt((&nonce).into(), payload)
            .expect("the limit is 256 GiB");
        [&[VERSION][..], &self.id, &nonce, &cipher_text].concat()
    }

    pub(crate) fn open(&self, context: &str, sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let (nonce, cipher_text) = sealed
            .get(1 + ID_BYTES..)?
            .split_first_chunk::<NONCE_BYTES>()?;
        let payload = Payload {
            msg: cipher_text,
            aad: &self.associated(context),
        };
        self.cipher
            .decrypt(nonce.into(), payload)
            .ok()
            .map(Zeroizing::new)
    }

    fn associated(&self, context: &str) -> Vec<u8> {
        [&[VERSION][..], &self.id, context.as_bytes()].concat()
    }
}

/// Returns the id of the key that sealed these bytes, or `None` if they are not sealed.
pub(crate) fn sealed_by(bytes: &[u8]) -> Option<String> {
    bytes
        .strip_prefix(&[VERSION])?
        .get(..ID_BYTES)
        .map(hex::encode)
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system has a source of randomness");
    bytes
}

fn derive(secret: &[u8; 32], purpose: &str) -> Zeroizing<[u8; 32]> {
    let mac = Hmac::<Sha256>::new_from_slice(secret).expect("HMAC takes a key of any length");
    Zeroizing::new(mac.chain_update(purpose).finalize().into_bytes().into())
}
