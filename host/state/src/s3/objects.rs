//! The bytes of heads and segments.
//!
//! A head is a line with the format and a checksum, a line of JSON, and the tail's edits. A segment
//! is a line with the format, and its edits. Its checksum is in the head.

use std::fmt::Display;

use bytes::{Buf, Bytes};
use caisson_formats::v1::head as stored;
use sha2::{Digest, Sha256};

use super::log::Layer;
use crate::constants::FORMAT;
use crate::entry;
use crate::error::{Error, Result};

const HEAD_KIND: &str = "caisson-head";
const SEGMENT_KIND: &str = "caisson-segment";
/// This stands for the length of the body of an entry that is removed.
const REMOVED: u64 = u64::MAX;

/// `tail` comes from [`encode_edits`].
pub(super) fn encode_head(head: &stored::Head, tail: &[u8]) -> Bytes {
    let mut rest = serde_json::to_vec(head).expect("a head has only string keys");
    rest.push(b'\n');
    rest.extend_from_slice(tail);
    let first_line = format!("{HEAD_KIND} {FORMAT} {}\n", checksum(&rest));
    [first_line.as_bytes(), &rest].concat().into()
}

/// Returns the head, and the bytes of its tail. Errors call the store `place`.
pub(super) fn decode_head(body: &Bytes, key: &str, place: &str) -> Result<(stored::Head, Bytes)> {
    let damaged = |problem| damaged_object(place, key, problem);
    let (first_line, rest) = split_line(body).ok_or_else(|| damaged("is not a head"))?;
    let first_line = String::from_utf8_lossy(&first_line);
    let words: Vec<&str> = first_line.split(' ').collect();
    let [HEAD_KIND, format, more @ ..] = &words[..] else {
        return Err(damaged("is not a head"));
    };
    match format.parse::<u64>() {
        Ok(found) if found == u64::from(FORMAT) => {}
        Ok(found) if found > u64::from(FORMAT) => {
            let place = place.to_owned();
            return Err(Error::NewerFormat { place, found });
        }
        _ => return Err(damaged("has no format number")),
    }
    if more != [checksum(&rest)] {
        return Err(damaged("fails its checksum"));
    }
    let (json, tail) = split_line(&rest).ok_or_else(|| damaged("is not a head"))?;
    Ok((entry::parse(key, &json, place)?, tail))
}

pub(super) fn encode_segment(layer: &Layer) -> Bytes {
    let mut body = segment_start().into_bytes();
    append_edits(layer, &mut body);
    body.into()
}

/// Returns `None` if the bytes are not those that the head's checksum promises.
pub(super) fn decode_segment(body: &Bytes, sha256: &str) -> Option<Layer> {
    let start = segment_start();
    if checksum(body) != sha256 || !body.starts_with(start.as_bytes()) {
        return None;
    }
    decode_edits(body.slice(start.len()..))
}

pub(super) fn encode_edits(layer: &Layer) -> Bytes {
    let mut bytes = Vec::new();
    append_edits(layer, &mut bytes);
    bytes.into()
}

pub(super) fn decode_edits(mut bytes: Bytes) -> Option<Layer> {
    let mut layer = Layer::new();
    while !bytes.is_empty() {
        let name_length = bytes.try_get_u64().ok()?;
        let name = String::from_utf8(take(&mut bytes, name_length)?.to_vec()).ok()?;
        let body = match bytes.try_get_u64().ok()? {
            REMOVED => None,
            length => Some(take(&mut bytes, length)?),
        };
        layer.insert(name, body);
    }
    Some(layer)
}

pub(super) fn checksum(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(super) fn damaged_object(place: &str, key: &str, problem: impl Display) -> Error {
    Error::damaged(place, format!("the object {key:?} {problem}"))
}

fn segment_start() -> String {
    format!("{SEGMENT_KIND} {FORMAT}\n")
}

fn append_edits(layer: &Layer, bytes: &mut Vec<u8>) {
    for (name, body) in layer {
        bytes.extend_from_slice(&(name.len() as u64).to_be_bytes());
        bytes.extend_from_slice(name.as_bytes());
        match body {
            Some(body) => {
                bytes.extend_from_slice(&(body.len() as u64).to_be_bytes());
                bytes.extend_from_slice(body);
            }
            None => bytes.extend_from_slice(&REMOVED.to_be_bytes()),
        }
    }
}

fn take(bytes: &mut Bytes, length: u64) -> Option<Bytes> {
    let length = usize::try_from(length).ok()?;
    if length > bytes.len() {
        return None;
    }
    Some(bytes.split_to(length))
}

fn split_line(bytes: &Bytes) -> Option<(Bytes, Bytes)> {
    let end = bytes.iter().position(|byte| *byte == b'\n')?;
    Some((bytes.slice(..end), bytes.slice(end + 1..)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layer() -> Layer {
        Layer::from([
            ("gone".to_owned(), None),
            ("kept\n".to_owned(), Some(Bytes::from_static(b"\x01\n"))),
        ])
    }

    #[test]
    fn a_head_that_is_cut_or_altered_anywhere_is_refused() {
        let whole = encode_head(&stored::Head::default(), &encode_edits(&layer()));
        let (_, tail) = decode_head(&whole, "head", "the test").unwrap();
        assert_eq!(decode_edits(tail), Some(layer()));
        for position in 0..whole.len() {
            let mut altered = whole.to_vec();
            altered[position] ^= 1;
            for bytes in [whole.slice(..position), altered.into()] {
                let error = decode_head(&bytes, "head", "the test").unwrap_err();
                assert!(matches!(error, Error::Damaged { .. }), "{error}");
            }
        }
    }

    #[test]
    fn a_segment_that_is_cut_anywhere_is_refused() {
        let whole = encode_segment(&layer());
        let sha256 = checksum(&whole);
        assert_eq!(decode_segment(&whole, &sha256), Some(layer()));
        for length in 0..whole.len() {
            assert_eq!(decode_segment(&whole.slice(..length), &sha256), None);
        }
    }

    #[test]
    fn a_field_of_a_later_release_is_refused() {
        let json = serde_json::to_string(&stored::Head::default()).unwrap();
        let rest = json.replacen('{', r#"{"later":1,"#, 1) + "\n";
        let head = format!("{HEAD_KIND} 1 {}\n{rest}", checksum(rest.as_bytes()));
        let error = decode_head(&head.into(), "head", "the test").unwrap_err();
        assert!(matches!(error, Error::UnknownField { .. }), "{error}");
    }
}
