//! Writes keys in the forms of OpenSSH: RFC 4253, RFC 5656, RFC 8709 and its own `PROTOCOL.key`.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use caisson_pki::key::Key;
use caisson_pki::pem;
use caisson_sdk::Result;
use md5::Md5;
use rsa::traits::{PrivateKeyParts, PublicKeyParts};
use sha2::{Digest, Sha256};

use crate::errors::bug;

const BLOCK_BYTES: usize = 8;
const LINE_WIDTH: usize = 70;

pub(crate) struct OpensshKey {
    type_name: &'static str,
    public_blob: Vec<u8>,
    private_blob: Vec<u8>,
}

impl OpensshKey {
    pub(crate) fn of(key: &Key) -> Result<Self> {
        let public_key = key.public_key().map_err(bug)?;
        let point = public_key.subject_public_key.raw_bytes();
        let ecdsa = |type_name, curve: &str, scalar: &[u8]| {
            let public = [string(curve.as_bytes()), string(point)].concat();
            (
                type_name,
                public.clone(),
                [public, integer(scalar)].concat(),
            )
        };
        let (type_name, public, private) = match key {
            Key::P256(key) => ecdsa("ecdsa-sha2-nistp256", "nistp256", &key.to_bytes()),
            Key::P384(key) => ecdsa("ecdsa-sha2-nistp384", "nistp384", &key.to_bytes()),
            Key::Ed25519(key) => {
                let private = [string(point), string(&key.to_keypair_bytes())].concat();
                ("ssh-ed25519", string(point), private)
            }
            Key::Rsa(key) => {
                let public = [integer(&key.e_bytes()), integer(&key.n_bytes())].concat();
                ("ssh-rsa", public, private_rsa_fields(key)?)
            }
        };
        Ok(Self {
            type_name,
            public_blob: [string(type_name.as_bytes()), public].concat(),
            private_blob: [string(type_name.as_bytes()), private].concat(),
        })
    }

    /// Returns a line for `authorized_keys`.
    pub(crate) fn public_line(&self) -> String {
        let blob = BASE64_STANDARD.encode(&self.public_blob);
        format!("{} {blob}\n", self.type_name)
    }

    pub(crate) fn sha256_fingerprint(&self) -> String {
        let digest = Sha256::digest(&self.public_blob);
        format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(digest))
    }

    pub(crate) fn md5_fingerprint(&self) -> String {
        let digest = Md5::digest(&self.public_blob);
        let pairs: Vec<_> = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        pairs.join(":")
    }

    pub(crate) fn private_file(&self) -> String {
        // Two equal check numbers show that a passphrase was right. There is none here, so they
        // need not be random, and one key always gives the same text.
        let (check_numbers, comment) = (vec![0; 8], string(b""));
        let mut section = [check_numbers, self.private_blob.clone(), comment].concat();
        let padding_bytes = section.len().next_multiple_of(BLOCK_BYTES) - section.len();
        section.extend((1..).take(padding_bytes));

        let (cipher, key_derivation, its_options) = (string(b"none"), string(b"none"), string(b""));
        let key_count = 1u32.to_be_bytes().to_vec();
        let file = [
            b"openssh-key-v1\0".to_vec(),
            cipher,
            key_derivation,
            its_options,
            key_count,
            string(&self.public_blob),
            string(&section),
        ];
        pem::write_with_width("OPENSSH PRIVATE KEY", &file.concat(), LINE_WIDTH)
    }
}

fn private_rsa_fields(key: &rsa::PrivateKey) -> Result<Vec<u8>> {
    let (Some(coefficient), [p, q]) = (key.crt_coefficient(), key.primes()) else {
        return Err(bug("an RSA key does not have two primes"));
    };
    let numbers = [
        key.n_bytes(),
        key.e_bytes(),
        key.d().to_be_bytes(),
        coefficient.to_be_bytes(),
        p.to_be_bytes(),
        q.to_be_bytes(),
    ];
    Ok(numbers.map(|number| integer(&number)).concat())
}

fn string(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// Writes a positive number in as few bytes as leave its sign bit clear.
fn integer(mut big_endian: &[u8]) -> Vec<u8> {
    while let [0, rest @ ..] = big_endian {
        big_endian = rest;
    }
    if big_endian.first().is_some_and(|byte| byte & 0x80 != 0) {
        return string(&[&[0], big_endian].concat());
    }
    string(big_endian)
}
