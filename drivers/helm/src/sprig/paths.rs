//! The functions on paths. The `os` forms are the same as the others, as they are on Linux.

use super::bytes::spend_characters;
use crate::failure::Outcome;
use crate::function::{Arguments, Body, Function, Parameter as P};
use crate::value::{Text, Value};

pub(super) fn find(name: &str) -> Option<Function> {
    let body: Body = match name {
        "base" | "osBase" => |given| apply(given, base),
        "dir" | "osDir" => |given| apply(given, |path| clean(split_last(path).0)),
        "clean" | "osClean" => |given| apply(given, clean),
        "ext" | "osExt" => |given| apply(given, extension),
        "isAbs" | "osIsAbs" => |given| Ok(given.str(0).starts_with('/').into()),
        _ => return None,
    };
    Some(Function::new(&[P::Text], body))
}

fn apply(given: &Arguments, change: fn(&[u8]) -> Vec<u8>) -> Outcome<Value> {
    spend_characters(given.text(0).len())?;
    Ok(Text::from_bytes(change(given.text(0).as_bytes())).into())
}

/// Splits after the last slash.
fn split_last(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1))
}

fn base(path: &[u8]) -> Vec<u8> {
    let mut parts = path.rsplit(|byte| *byte == b'/');
    match parts.find(|part| !part.is_empty()) {
        Some(name) => name.to_vec(),
        None => clean(path),
    }
}

fn extension(path: &[u8]) -> Vec<u8> {
    let name = split_last(path).1;
    name[memchr::memrchr(b'.', name).unwrap_or(name.len())..].to_vec()
}

fn clean(path: &[u8]) -> Vec<u8> {
    let is_absolute = path.starts_with(b"/");
    let mut parts: Vec<&[u8]> = Vec::new();
    for part in path.split(|byte| *byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." if is_absolute || parts.last().is_some_and(|last| *last != b"..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    let mut cleaned = parts.join(&b'/');
    if is_absolute {
        cleaned.insert(0, b'/');
    } else if cleaned.is_empty() {
        cleaned.push(b'.');
    }
    cleaned
}
