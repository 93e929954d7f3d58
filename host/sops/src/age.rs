//! Decrypts what SOPS encrypts with age: a few bytes, in ASCII armour, for an X25519 recipient.
//!
//! The format is specified at <https://c2sp.org/age>. The `age` crate also has its other kinds of
//! recipients and its translated messages, which take many times as long to build as this.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use bech32::primitives::decode::CheckedHrpstring;
use bech32::{Bech32, Hrp};
use chacha20poly1305::aead::Aead;
use chacha20poly1305::{ChaCha20Poly1305, KeyInit};
use ed25519_compact::x25519::{PublicKey, SecretKey};
use hkdf::Hkdf;
use hmac::{Hmac, Mac};
use sha2::Sha256;
use zeroize::Zeroizing;

const ARMOUR_START: &str = "-----BEGIN AGE ENCRYPTED FILE-----";
const ARMOUR_END: &str = "-----END AGE ENCRYPTED FILE-----";
const VERSION_LINE: &str = "age-encryption.org/v1";
/// The header's MAC covers everything up to the space in this.
const MAC_LINE_START: &[u8] = b"\n--- ";
const PAYLOAD_NONCE_BYTES: usize = 16;
/// The file key has 16 bytes, and its tag has 16 more.
const WRAPPED_KEY_BYTES: usize = 32;
const WRAPPING_NONCE: [u8; 12] = [0; 12];
/// A data key fits in one chunk of the payload, which is then both the first and the last.
const ONLY_CHUNK_NONCE: [u8; 12] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1];

pub(crate) type SecretBytes = Zeroizing<Vec<u8>>;

/// A private key, with the public one that belongs to it.
pub(crate) struct Identity {
    /// This wipes itself when it is dropped. It is boxed so that a move leaves no copy behind.
    secret: Box<SecretKey>,
    public: PublicKey,
}

impl Identity {
    /// Reads a key that is spelt `AGE-SECRET-KEY-1...`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let checked = CheckedHrpstring::new::<Bech32>(text).ok()?;
        if checked.hrp().to_lowercase() != "age-secret-key-" {
            return None;
        }
        let bytes = SecretBytes::new(checked.byte_iter().collect());
        let secret = Box::new(SecretKey::from_slice(&bytes).ok()?);
        let public = secret.recover_public_key().ok()?;
        Some(Self { secret, public })
    }

    /// Returns the public key, spelt `age1...`.
    pub(crate) fn recipient(&self) -> String {
        bech32::encode::<Bech32>(Hrp::parse_unchecked("age"), &*self.public)
            .expect("a key is shorter than the longest text in Bech32")
    }

    /// Returns `None` if the message is for someone else, or is damaged.
    pub(crate) fn decrypt(&self, armoured: &str) -> Option<SecretBytes> {
        let bytes = without_armour(armoured)?;
        let message = Message::parse(&bytes)?;
        let file_key = self.file_key(message.header)?;

        let header_key = derive_key(&file_key, &[], "header");
        let mut mac = Hmac::<Sha256>::new_from_slice(&*header_key).ok()?;
        mac.update(message.header.as_bytes());
        mac.verify_slice(&message.header_mac).ok()?;

        let (nonce, chunk) = message.payload.split_at_checked(PAYLOAD_NONCE_BYTES)?;
        let payload_key = derive_key(&file_key, nonce, "payload");
        open(&payload_key, ONLY_CHUNK_NONCE, chunk)
    }

    /// Tries each stanza of the header. The body of one for X25519 always fits on one line.
    fn file_key(&self, header: &str) -> Option<SecretBytes> {
        let lines: Vec<_> = header.split('\n').collect();
        if lines[0] != VERSION_LINE {
            return None;
        }
        for pair in lines.windows(2) {
            if let Some(share) = pair[0].strip_prefix("-> X25519 ")
                && let Some(file_key) = self.unwrap_stanza(share, pair[1])
            {
                return Some(file_key);
            }
        }
        None
    }

    fn unwrap_stanza(&self, share: &str, body: &str) -> Option<SecretBytes> {
        let share = PublicKey::from_slice(&STANDARD_NO_PAD.decode(share).ok()?).ok()?;
        let wrapped_key = STANDARD_NO_PAD.decode(body).ok()?;
        if wrapped_key.len() != WRAPPED_KEY_BYTES {
            return None;
        }
        // This fails if the shared secret is all zeros, as the specification demands.
        let shared_secret = share.dh(&self.secret).ok()?;
        let salt = [*share, *self.public].concat();
        let wrapping_key = derive_key(&*shared_secret, &salt, "age-encryption.org/v1/X25519");
        open(&wrapping_key, WRAPPING_NONCE, &wrapped_key)
    }
}

struct Message<'a> {
    /// The part of the header that its MAC covers.
    header: &'a str,
    header_mac: Vec<u8>,
    payload: &'a [u8],
}

impl<'a> Message<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut windows = bytes.windows(MAC_LINE_START.len());
        let mac_start = windows.position(|window| window == MAC_LINE_START)? + MAC_LINE_START.len();
        let mac_end = mac_start + bytes[mac_start..].iter().position(|byte| *byte == b'\n')?;
        Some(Self {
            header: str::from_utf8(&bytes[..mac_start - 1]).ok()?,
            header_mac: STANDARD_NO_PAD.decode(&bytes[mac_start..mac_end]).ok()?,
            payload: &bytes[mac_end + 1..],
        })
    }
}

fn without_armour(armoured: &str) -> Option<Vec<u8>> {
    let inside = armoured.trim().strip_prefix(ARMOUR_START)?;
    let inside = inside.strip_suffix(ARMOUR_END)?;
    let encoded: String = inside.split_whitespace().collect();
    STANDARD.decode(encoded).ok()
}

fn derive_key(secret: &[u8], salt: &[u8], purpose: &str) -> Zeroizing<[u8; 32]> {
    let mut key = Zeroizing::new([0; 32]);
    Hkdf::<Sha256>::new(Some(salt), secret)
        .expand(purpose.as_bytes(), &mut *key)
        .expect("HKDF can give 32 bytes");
    key
}

fn open(key: &[u8; 32], nonce: [u8; 12], sealed: &[u8]) -> Option<SecretBytes> {
    let opened = ChaCha20Poly1305::new(key.into()).decrypt(&nonce.into(), sealed);
    opened.ok().map(SecretBytes::new)
}
