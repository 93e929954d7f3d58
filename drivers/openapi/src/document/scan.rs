//! The one pass over all of a document's JSON, which is already known to be well formed.

use std::collections::HashMap;

/// This is a position in the JSON text, where a value or a key starts.
pub(super) type Offset = u32;

pub(super) const MAX_DEPTH: usize = 256;
pub(super) const MAX_MEMBERS: usize = 250_000;

/// The end of a map or a list of this many bytes is noted. A smaller one is skipped by reading it.
const LARGE_BYTES: usize = 4096;

const MAX_ANCHORS: usize = 100_000;

#[derive(Default)]
pub(super) struct Index {
    /// This gives the end of each large map or list by its start.
    pub ends: HashMap<Offset, Offset>,
    /// These are the schemas that have an `$anchor`.
    pub anchored: Vec<Offset>,
    /// This is the value of the first `$ref` that does not start with `#`.
    pub outside_reference: Option<Offset>,
}

pub(super) enum Excess {
    Depth(Offset),
    Members(Offset),
}

/// Says what the keys of a map are.
#[derive(Clone, Copy, PartialEq)]
enum Keys {
    Keywords,
    /// The author chose them, so `example` may be a property and `default` a reply.
    Names,
    /// The map is in an example or the like, where `$ref` is a word like any other.
    Data,
}

struct Open {
    start: usize,
    keys: Keys,
    members: usize,
}

pub(super) fn index(json: &[u8]) -> Result<Index, Excess> {
    let mut index = Index::default();
    let mut open: Vec<Open> = Vec::new();
    let mut last_string: &[u8] = b"";
    let mut key: &[u8] = b"";
    let mut at = 0;
    while let Some(&byte) = json.get(at) {
        match byte {
            b'"' => {
                let end = string_end(json, at);
                last_string = &json[at + 1..end - 1];
                at = end - 1;
            }
            b':' => {
                key = last_string;
                if let Some(map) = open.last_mut() {
                    map.members += 1;
                    if map.members > MAX_MEMBERS {
                        return Err(Excess::Members(map.start as Offset));
                    }
                    if key.starts_with(b"$") && map.keys != Keys::Data {
                        index.note(json, map, key, skip_space(json, at + 1));
                    }
                }
            }
            b'{' | b'[' => {
                if open.len() == MAX_DEPTH {
                    return Err(Excess::Depth(at as Offset));
                }
                let around = open.last().map_or(Keys::Keywords, |outer| outer.keys);
                open.push(Open {
                    start: at,
                    keys: keys_under(around, std::mem::take(&mut key), byte),
                    members: 0,
                });
            }
            b'}' | b']' => {
                key = b"";
                if let Some(closed) = open.pop()
                    && at - closed.start >= LARGE_BYTES
                {
                    index.ends.insert(closed.start as Offset, at as Offset + 1);
                }
            }
            _ => {}
        }
        at += 1;
    }
    Ok(index)
}

impl Index {
    fn note(&mut self, json: &[u8], map: &Open, key: &[u8], value: usize) {
        let Some(text) = json[value..].strip_prefix(b"\"") else {
            return;
        };
        if key == b"$ref" && !text.starts_with(b"#") && !text.starts_with(br"\u0023") {
            self.outside_reference.get_or_insert(value as Offset);
        }
        if key == b"$anchor" && self.anchored.len() < MAX_ANCHORS {
            self.anchored.push(map.start as Offset);
        }
    }
}

fn keys_under(around: Keys, key: &[u8], bracket: u8) -> Keys {
    match (around, key) {
        (Keys::Data, _) => Keys::Data,
        (Keys::Names, _) => Keys::Keywords,
        (_, b"example" | b"examples" | b"default" | b"enum" | b"const" | [b'x', b'-', ..]) => {
            Keys::Data
        }
        (
            _,
            b"properties" | b"responses" | b"schemas" | b"definitions" | b"$defs" | b"headers"
            | b"parameters" | b"requestBodies",
        ) if bracket == b'{' => Keys::Names,
        _ => Keys::Keywords,
    }
}

pub(super) fn skip_space(json: &[u8], mut at: usize) -> usize {
    while json.get(at).is_some_and(u8::is_ascii_whitespace) {
        at += 1;
    }
    at
}

/// Returns the position after the closing quote of the string that starts here.
pub(super) fn string_end(json: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(&byte) = json.get(at) {
        match byte {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    json.len()
}

/// Returns the position after the value that starts here.
pub(super) fn value_end(json: &[u8], start: usize) -> usize {
    let mut depth = 0_usize;
    let mut at = start;
    while let Some(&byte) = json.get(at) {
        match byte {
            b'"' if depth == 0 => return string_end(json, at),
            b'"' => at = string_end(json, at) - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' | b',' | b' ' | b'\t' | b'\r' | b'\n' if depth == 0 => return at,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    json.len()
}
