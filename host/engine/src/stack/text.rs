//! Text from bytes, and paths from the names in a file.

use serde::de::IgnoredAny;

const SAVE_AS_UTF8: &str = "save the file as UTF-8";

/// Text from bytes as editors save them: UTF-8 or UTF-16, with or without a BOM. The error gives the place and a fix.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    let mut text = match bytes[..] {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => return Err(format!("the text is UTF-32; {SAVE_AS_UTF8}")),
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            invalid("UTF-8", &String::from_utf8_lossy(good))
        })?,
    };
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| invalid("UTF-16", &text))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(invalid("UTF-16", &text)) }
}

fn invalid(encoding: &str, before: &str) -> String {
    let line = before.matches('\n').count() + 1;
    let column = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}').chars().count() + 1;
    format!("the text is not valid {encoding} at line {line}, column {column}; {SAVE_AS_UTF8}")
}

/// JSON spells a character past U+FFFF as two `\u` escapes, which YAML does not take. Writes each as itself.
pub(super) fn join_surrogates(text: &str) -> Option<String> {
    const PAIR: usize = r"\ud83d\ude00".len();
    if !(text.contains(r"\ud") || text.contains(r"\uD")) || serde_json::from_str::<IgnoredAny>(text).is_err() {
        return None;
    }
    let (mut joined, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find('\\') {
        let pair = rest.get(at..at + PAIR).and_then(|pair| serde_json::from_str::<char>(&format!("\"{pair}\"")).ok());
        // Valid JSON has an ASCII character after each backslash.
        let (kept, taken) = if pair.is_some() { (at, at + PAIR) } else { (at + 2, at + 2) };
        joined.push_str(&rest[..kept]);
        joined.extend(pair);
        rest = &rest[taken..];
    }
    Some(joined + rest)
}

/// `path` as seen from `folder`, in its shortest spelling.
pub(crate) fn join_path(folder: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "/" } else { folder };
    let absolute = start.starts_with('/');
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if absolute || parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        joined if absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}

/// Whether one result of [`join_path`] is another, or below it.
pub(super) fn is_inside(path: &str, folder: &str) -> bool {
    let below = |rest: &str| rest.starts_with('/') && !rest.split('/').any(|part| part == "..");
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || below(rest))
}
