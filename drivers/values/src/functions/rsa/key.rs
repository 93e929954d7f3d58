//! Reads an RSA private key in the forms of PKCS #1, PKCS #8 and OpenSSH.

use crate::data::{Failure, Outcome};
use crate::go_base64::decode_base64;

/// Both numbers are big-endian, and have no leading zero.
pub(super) struct PrivateKey {
    pub(super) modulus: Vec<u8>,
    pub(super) exponent: Vec<u8>,
}

// These are tags in DER.
const INTEGER: u8 = 0x02;
const OCTET_STRING: u8 = 0x04;
const OBJECT_IDENTIFIER: u8 = 0x06;
const SEQUENCE: u8 = 0x30;
/// This is the identifier 1.2.840.113549.1.1.1.
const RSA_ENCRYPTION: [u8; 9] = [0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 1, 1, 1];

impl PrivateKey {
    pub(super) fn from_pem(text: &str) -> Outcome<Self> {
        Self::parse(text).ok_or_else(|| {
            Failure::new("the key is not an RSA private key in PEM or OpenSSH form")
                .help("give the whole text of the key's file, which must have no passphrase")
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let (_, block) = text.split_once("-----BEGIN ")?;
        let (label, block) = block.split_once("-----")?;
        let (body, _) = block.split_once("-----END ")?;
        let bytes = decode_base64(&body.replace([' ', '\t'], "")).ok()?;
        match label {
            "RSA PRIVATE KEY" => Self::from_pkcs1(&bytes),
            "PRIVATE KEY" => Self::from_pkcs8(&bytes),
            "OPENSSH PRIVATE KEY" => Self::from_openssh(&bytes),
            _ => None,
        }
    }

    fn new(modulus: &[u8], exponent: &[u8]) -> Self {
        let trimmed = |bytes: &[u8]| {
            bytes
                .iter()
                .copied()
                .skip_while(|byte| *byte == 0)
                .collect()
        };
        Self {
            modulus: trimmed(modulus),
            exponent: trimmed(exponent),
        }
    }

    fn from_pkcs1(bytes: &[u8]) -> Option<Self> {
        let mut fields = Reader(Reader(bytes).der(SEQUENCE)?);
        let _version = fields.der(INTEGER)?;
        let modulus = fields.der(INTEGER)?;
        let _public_exponent = fields.der(INTEGER)?;
        Some(Self::new(modulus, fields.der(INTEGER)?))
    }

    fn from_pkcs8(bytes: &[u8]) -> Option<Self> {
        let mut fields = Reader(Reader(bytes).der(SEQUENCE)?);
        let _version = fields.der(INTEGER)?;
        if Reader(fields.der(SEQUENCE)?).der(OBJECT_IDENTIFIER)? != RSA_ENCRYPTION {
            return None;
        }
        Self::from_pkcs1(fields.der(OCTET_STRING)?)
    }

    fn from_openssh(bytes: &[u8]) -> Option<Self> {
        let mut fields = Reader(bytes.strip_prefix(b"openssh-key-v1\0")?);
        let cipher = fields.ssh_string()?;
        let _derivation = (fields.ssh_string()?, fields.ssh_string()?);
        let _key_count = fields.take(4)?;
        let _public_key = fields.ssh_string()?;
        let mut private = Reader(fields.ssh_string()?);
        let _check_numbers = private.take(8)?;
        if cipher != b"none" || private.ssh_string()? != b"ssh-rsa" {
            return None;
        }
        let modulus = private.ssh_string()?;
        let _public_exponent = private.ssh_string()?;
        Some(Self::new(modulus, private.ssh_string()?))
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// Reads a big-endian length of this many bytes, and then the content of that length.
    fn counted(&mut self, length_bytes: usize) -> Option<&'a [u8]> {
        let mut length: usize = 0;
        for byte in self.take(length_bytes)? {
            length = length.checked_mul(256)? + usize::from(*byte);
        }
        self.take(length)
    }

    fn ssh_string(&mut self) -> Option<&'a [u8]> {
        self.counted(4)
    }

    /// Returns the content of the next element, which must have this tag.
    fn der(&mut self, tag: u8) -> Option<&'a [u8]> {
        match *self.take(2)? {
            [found, length @ ..0x80] if found == tag => self.take(length.into()),
            [found, long_form] if found == tag => self.counted(usize::from(long_form - 0x80)),
            _ => None,
        }
    }
}
