//! Base64, base32 and hashes. A text that cannot be decoded gives Go's error message as the result.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use crate::budget;
use crate::failure::Outcome;
use crate::function::{Arguments, Body, Function, Parameter as P};
use crate::value::{Text, Value};

const BASE32_DIGITS: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

pub(super) fn find(name: &str) -> Option<Function> {
    let body: Body = match name {
        "b64enc" => |given| Ok(BASE64_STANDARD.encode(given.text(0)).into()),
        "b64dec" => |given| Ok(decoded(decode_base64(input(given, 2)?), "base64")),
        "b32enc" => |given| Ok(encode_base32(input(given, 2)?).into()),
        "b32dec" => |given| Ok(decoded(decode_base32(input(given, 1)?), "base32")),
        "sha1sum" => hash::<Sha1>,
        "sha256sum" => hash::<Sha256>,
        "sha512sum" => hash::<Sha512>,
        "adler32sum" => |given| Ok(adler2::adler32_slice(input(given, 8)?).to_string().into()),
        _ => return None,
    };
    Some(Function::new(&[P::Text], body))
}

/// Returns the argument, and spends a step for each so many bytes of it.
fn input<'a>(given: &'a Arguments, bytes_per_step: usize) -> Outcome<&'a [u8]> {
    budget::spend(20 + given.text(0).len() / bytes_per_step)?;
    Ok(given.text(0).as_bytes())
}

fn hash<Hash: Digest>(given: &Arguments) -> Outcome<Value> {
    Ok(hex::encode(Hash::digest(input(given, 2)?)).into())
}

fn decoded(result: Result<Vec<u8>, usize>, encoding: &str) -> Value {
    match result {
        Ok(bytes) => Text::from_bytes(bytes).into(),
        Err(offset) => format!("illegal {encoding} data at input byte {offset}").into(),
    }
}

/// Packs digits of this many bits into bytes, and drops the bits that are left over.
fn pack(digits: &[u8], bits: u32) -> Vec<u8> {
    let (mut bytes, mut buffer, mut held) = (Vec::new(), 0u32, 0);
    for digit in digits {
        buffer = buffer << bits | u32::from(*digit);
        held += bits;
        if held >= 8 {
            held -= 8;
            bytes.push((buffer >> held) as u8);
        }
    }
    bytes
}

fn is_line_break(byte: u8) -> bool {
    byte == b'\r' || byte == b'\n'
}

/// The error is the offset that Go blames, which no library reports in the same way.
pub(super) fn decode_base64(text: &[u8]) -> Result<Vec<u8>, usize> {
    let places = text.iter().copied().enumerate();
    let mut rest = places.filter(|(_, byte)| !is_line_break(*byte));
    let mut digits = Vec::with_capacity(text.len());
    while let Some((offset, byte)) = rest.next() {
        digits.push(match byte {
            b'A'..=b'Z' => byte - b'A',
            b'a'..=b'z' => byte - b'a' + 26,
            b'0'..=b'9' => byte - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            b'=' if digits.len() % 4 >= 2 => {
                if digits.len() % 4 == 2 {
                    match rest.next() {
                        Some((_, b'=')) => {}
                        Some((other, _)) => return Err(other - 1),
                        None => return Err(text.len()),
                    }
                }
                return match rest.next() {
                    Some((offset, _)) => Err(offset),
                    None => Ok(pack(&digits, 6)),
                };
            }
            _ => return Err(offset),
        });
    }
    match digits.len() % 4 {
        0 => Ok(pack(&digits, 6)),
        left_over => Err(text.len() - left_over),
    }
}

fn encode_base32(bytes: &[u8]) -> String {
    let mut text = String::new();
    for group in bytes.chunks(5) {
        let mut buffer = [0; 8];
        buffer[..group.len()].copy_from_slice(group);
        let bits = u64::from_be_bytes(buffer);
        for index in 0..8 {
            if index * 5 < group.len() * 8 {
                text.push(BASE32_DIGITS[(bits >> (59 - index * 5)) as usize % 32].into());
            } else {
                text.push('=');
            }
        }
    }
    text
}

/// Here Go counts the offset without line breaks, and ignores a few bytes after the padding.
fn decode_base32(text: &[u8]) -> Result<Vec<u8>, usize> {
    let mut text = text.to_vec();
    text.retain(|byte| !is_line_break(*byte));
    let mut digits = Vec::new();
    for (offset, byte) in text.iter().enumerate() {
        let (in_group, after) = (offset % 8, &text[offset + 1..]);
        digits.push(match byte {
            b'A'..=b'Z' => byte - b'A',
            b'2'..=b'7' => byte - b'2' + 26,
            b'=' if in_group >= 2 && after.len() < 8 => {
                let padding = after.get(..7 - in_group).ok_or(text.len())?;
                return match padding.iter().position(|byte| *byte != b'=') {
                    Some(other) => Err(offset + other),
                    None if in_group == 3 || in_group == 6 => Err(offset),
                    None => Ok(pack(&digits, 5)),
                };
            }
            _ => return Err(offset),
        });
    }
    match text.len() % 8 {
        0 => Ok(pack(&digits, 5)),
        left_over => Err(text.len() - left_over),
    }
}
