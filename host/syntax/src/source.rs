//! Small questions about the text of a YAML file, which the parser does not answer.

use saphyr_parser::{Marker, ScalarStyle};
use serde::de::IgnoredAny;

/// The characters that YAML takes as white space or as the end of a line.
pub(crate) const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];
pub(crate) const LINE_BREAKS: [char; 2] = ['\r', '\n'];

/// Turns the parser's character counts into byte offsets. It moves on from the last one that was
/// asked for, so a whole file takes one pass.
pub(crate) struct ByteOffsets<'a> {
    text: &'a str,
    is_ascii: bool,
    characters: usize,
    bytes: usize,
}

impl<'a> ByteOffsets<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self {
            text,
            is_ascii: text.is_ascii(),
            characters: 0,
            bytes: 0,
        }
    }

    pub(crate) fn of(&mut self, marker: Marker) -> u32 {
        if self.is_ascii {
            return marker.index().min(self.text.len()) as u32;
        }
        while self.characters < marker.index() && self.bytes < self.text.len() {
            self.bytes = self.text.ceil_char_boundary(self.bytes + 1);
            self.characters += 1;
        }
        while self.characters > marker.index() {
            self.bytes = self.text.floor_char_boundary(self.bytes - 1);
            self.characters -= 1;
        }
        self.bytes as u32
    }
}

/// Returns the offset at which the line that holds `offset` starts.
pub(crate) fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind(LINE_BREAKS).map_or(0, |at| at + 1)
}

/// Returns the offset of the line break that ends the line, or the end of the text.
pub(crate) fn line_end(text: &str, offset: usize) -> usize {
    let length = text[offset..].find(LINE_BREAKS);
    length.map_or(text.len(), |length| offset + length)
}

/// Returns how many bytes of anchors, tags, comments and blanks the text starts with.
pub(crate) fn length_of_properties(text: &str) -> usize {
    let mut rest = text.trim_start_matches(BLANKS);
    while rest.starts_with(['&', '!', '#']) {
        let length = if rest.starts_with('#') {
            line_end(rest, 0)
        } else {
            rest.find(BLANKS).unwrap_or(rest.len())
        };
        rest = rest[length..].trim_start_matches(BLANKS);
    }
    text.len() - rest.len()
}

/// Cuts off the blanks and the comment that the parser's range for a scalar can run on over.
pub(crate) fn trim_scalar(source: &str, style: ScalarStyle) -> &str {
    let quote = match style {
        ScalarStyle::DoubleQuoted => b'"',
        ScalarStyle::SingleQuoted => b'\'',
        _ => return source.trim_end_matches(BLANKS),
    };
    let bytes = source.as_bytes();
    let mut offset = length_of_properties(source) + 1;
    while offset < bytes.len() {
        match (quote, &bytes[offset..]) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => offset += 2,
            _ if bytes[offset] == quote => return &source[..=offset],
            _ => offset += 1,
        }
    }
    source
}

/// JSON spells a character past U+FFFF as two `\u` escapes, which YAML does not take. If the text
/// is JSON that may have such pairs, this returns it with each pair written as its character.
pub(crate) fn join_surrogates(text: &str) -> Option<String> {
    const PAIR_LENGTH: usize = r"\ud83d\ude00".len();
    let may_have_pairs = text.contains(r"\ud") || text.contains(r"\uD");
    if !may_have_pairs || serde_json::from_str::<IgnoredAny>(text).is_err() {
        return None;
    }
    let mut joined = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find('\\') {
        if let Some(pair) = rest.get(start..start + PAIR_LENGTH)
            && let Ok(character) = serde_json::from_str::<char>(&format!("\"{pair}\""))
        {
            joined.push_str(&rest[..start]);
            joined.push(character);
            rest = &rest[start + PAIR_LENGTH..];
        } else {
            // Valid JSON has an ASCII character after each backslash.
            joined.push_str(&rest[..start + 2]);
            rest = &rest[start + 2..];
        }
    }
    Some(joined + rest)
}
