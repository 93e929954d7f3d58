//! Digests of strings and of files.

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use crate::data::{Failure, Outcome, Value};

/// This makes the text of a digest. Each serves one function on strings, and one on files.
pub(super) type Hash = fn(&[u8]) -> String;

pub(super) fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes).as_slice())
}

pub(super) fn sha1(bytes: &[u8]) -> String {
    hex::encode(Sha1::digest(bytes).as_slice())
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes).as_slice())
}

pub(super) fn sha512(bytes: &[u8]) -> String {
    hex::encode(Sha512::digest(bytes).as_slice())
}

pub(super) fn base64sha256(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Sha256::digest(bytes).as_slice())
}

pub(super) fn base64sha512(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Sha512::digest(bytes).as_slice())
}

pub(super) fn of_text(hash: Hash, text: &Value) -> Outcome<Value> {
    Ok(hash(text.to_text()?.as_bytes()).into())
}

/// Makes the name-based UUID of RFC 9562.
pub(super) fn uuidv5(arguments: &[Value]) -> Outcome<Value> {
    let Some(mut input) = namespace(&arguments[0].to_text()?) else {
        let failure = Failure::new(format!("{} is not a namespace", arguments[0].quoted()));
        return Err(failure.help("give `dns`, `url`, `oid`, `x500` or a UUID"));
    };
    input.extend(arguments[1].to_text()?.as_bytes());
    let mut bytes = Sha1::digest(input.as_slice());
    // These bits give the version and the variant.
    bytes[6] = bytes[6] & 0x0f | 0x50;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let mut text = hex::encode(&bytes[..16]);
    for at in DASHES {
        text.insert(at, '-');
    }
    Ok(text.into())
}

/// The text of a UUID has its dashes at these offsets.
const DASHES: [usize; 4] = [8, 13, 18, 23];

fn namespace(written: &str) -> Option<Vec<u8>> {
    let written = match written {
        "dns" => "6ba7b810-9dad-11d1-80b4-00c04fd430c8",
        "url" => "6ba7b811-9dad-11d1-80b4-00c04fd430c8",
        "oid" => "6ba7b812-9dad-11d1-80b4-00c04fd430c8",
        "x500" => "6ba7b814-9dad-11d1-80b4-00c04fd430c8",
        _ => written,
    }
    .to_ascii_lowercase();
    let in_braces = written
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'));
    let uuid = in_braces
        .or(written.strip_prefix("urn:uuid:"))
        .unwrap_or(&written);
    let dashes = uuid.match_indices('-').map(|(at, _)| at);
    if uuid.contains('-') && !dashes.eq(DASHES) {
        return None;
    }
    let bytes = hex::decode(uuid.replace('-', "")).ok()?;
    (bytes.len() == 16).then_some(bytes)
}
