//! `encryptAES` and `decryptAES`: AES-256 in CBC mode, with the password itself as the key.

use aes::Aes256;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cbc::cipher::block_padding::{NoPadding, Pkcs7};
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};

use super::keys::random_array;
use crate::budget;
use crate::draws::draw;
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::sprig::encodings::decode_base64;
use crate::value::{Text, Value};

const BLOCK_BYTES: usize = 16;

pub(super) fn find(name: &str) -> Option<Function> {
    match name {
        "encryptAES" => Some(Function::new(&[P::Text, P::Text], encrypt)),
        "decryptAES" => Some(Function::new(&[P::Text, P::Text], decrypt)),
        _ => None,
    }
}

/// Spends for the text, and returns the password cut or padded with zeros to the length of a key.
fn prepare(given: &Arguments) -> Outcome<[u8; 32]> {
    budget::spend(200 + given.text(1).len() * 4)?;
    let mut key = [0; 32];
    for (slot, byte) in key.iter_mut().zip(given.text(0).as_bytes()) {
        *slot = *byte;
    }
    Ok(key)
}

fn encrypt(given: &Arguments) -> Outcome<Value> {
    let (key, plain) = (prepare(given)?, given.text(1).as_bytes());
    if plain.is_empty() {
        return Ok("".into());
    }
    draw("encryptAES", given, |generator| {
        let start = random_array::<BLOCK_BYTES>(generator);
        let cipher = cbc::Encryptor::<Aes256>::new(&key.into(), &start.into());
        let encrypted = cipher.encrypt_padded_vec::<Pkcs7>(plain);
        Ok(BASE64_STANDARD
            .encode([&start[..], &encrypted].concat())
            .into())
    })
}

fn decrypt(given: &Arguments) -> Outcome<Value> {
    let key = prepare(given)?;
    if given.text(1).is_empty() {
        return Ok("".into());
    }
    match decode_base64(given.text(1).as_bytes())
        .ok()
        .and_then(|bytes| open(key, &bytes))
    {
        Some(plain) => Ok(Text::from_bytes(plain).into()),
        None => Err(Failure::safe(
            "this is not what `encryptAES` gives with that password",
        )),
    }
}

/// Sprig trusts the last byte to give the length of the padding, and checks no more of it.
fn open(key: [u8; 32], bytes: &[u8]) -> Option<Vec<u8>> {
    let (start, encrypted) = bytes.split_first_chunk::<BLOCK_BYTES>()?;
    let cipher = cbc::Decryptor::<Aes256>::new(&key.into(), &(*start).into());
    let mut plain = cipher.decrypt_padded_vec::<NoPadding>(encrypted).ok()?;
    plain.truncate(plain.len().checked_sub(usize::from(*plain.last()?))?);
    Some(plain)
}
