//! Reads a text with its escapes undone.
//!
//! Encoders differ in which characters they escape and how, and they can be stacked. Undoing them
//! in the message covers every flavour at once, where a list of a secret's spellings never could.

use std::ops::Range;

/// This is enough for a URL inside JSON inside JSON inside a debug print.
const MOST_LAYERS: usize = 4;

/// A changed copy of a text, which remembers where each of its characters came from.
pub(super) struct Reading {
    pub(super) text: String,
    /// The offset in the original for each byte of `text`, and then the original's length.
    origins: Vec<usize>,
}

/// Returns the folded text as it stands, and again after each layer of escapes is undone.
pub(super) fn readings(original: &str) -> Vec<Reading> {
    let mut layer = Reading {
        text: original.to_owned(),
        origins: (0..=original.len()).collect(),
    };
    let mut readings = vec![layer.folded()];
    for _ in 0..MOST_LAYERS {
        let unescaped = layer.unescaped();
        if unescaped.text.len() == layer.text.len() {
            break;
        }
        layer = unescaped;
        readings.push(layer.folded());
    }
    readings
}

impl Reading {
    /// Returns the part of the original that these bytes came from.
    pub(super) fn origin_of(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start]..self.origins[range.end]
    }

    fn empty() -> Self {
        Self {
            text: String::new(),
            origins: Vec::new(),
        }
    }

    fn push(&mut self, character: char, origin: usize) {
        self.text.push(character);
        self.origins.resize(self.text.len(), origin);
    }

    fn unescaped(&self) -> Self {
        let mut unescaped = Self::empty();
        let mut rest = self.text.as_str();
        while let Some(first) = rest.chars().next() {
            let escape = match first {
                '%' => escaped_bytes(rest, "%"),
                '\\' => backslash_escape(rest),
                '&' => entity(rest),
                _ => None,
            };
            let (character, length) = escape.unwrap_or((first, first.len_utf8()));
            unescaped.push(character, self.origins[self.text.len() - rest.len()]);
            rest = &rest[length..];
        }
        unescaped.origins.push(self.origins[self.text.len()]);
        unescaped
    }

    /// Evens out what is changed without any escape: case, white space, a form's `+` and doubled
    /// quotes.
    fn folded(&self) -> Self {
        let mut folded = Self::empty();
        for (at, character) in self.text.char_indices() {
            let character = if character.is_whitespace() || character == '+' {
                ' '
            } else {
                character
            };
            if matches!(character, ' ' | '\'' | '"' | '\\') && folded.text.ends_with(character) {
                continue;
            }
            for lower in character.to_lowercase() {
                folded.push(lower, self.origins[at]);
            }
        }
        folded.origins.push(self.origins[self.text.len()]);
        folded
    }
}

/// A character, and how many bytes its escape takes.
type Escape = Option<(char, usize)>;

fn number(digits: &str, radix: u32) -> Option<u32> {
    if digits.starts_with('+') {
        None
    } else {
        u32::from_str_radix(digits, radix).ok()
    }
}

/// Reads one character whose UTF-8 bytes are each written as the prefix and two hex digits.
fn escaped_bytes(text: &str, prefix: &str) -> Escape {
    let mut bytes = Vec::new();
    let mut rest = text;
    while bytes.len() < char::MAX.len_utf8() {
        let (digits, after) = rest.strip_prefix(prefix)?.split_at_checked(2)?;
        bytes.push(number(digits, 16)? as u8);
        rest = after;
        if let Ok(character) = str::from_utf8(&bytes) {
            return Some((character.chars().next()?, text.len() - rest.len()));
        }
    }
    None
}

/// Reads an escape of JSON, or one that Rust, Go or Python prints.
fn backslash_escape(text: &str) -> Escape {
    let character = match text[1..].chars().next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'b' => '\u{8}',
        'f' => '\u{c}',
        '0' => '\0',
        'x' => return escaped_bytes(text, "\\x").or_else(|| code_point(text, 2)),
        'u' if text[2..].starts_with('{') => {
            let end = position_within(text, b'}', r"\u{10ffff}".len())?;
            return Some((char::from_u32(number(&text[3..end], 16)?)?, end + 1));
        }
        'u' => return code_point(text, 4).or_else(|| surrogate_pair(text)),
        'U' => return code_point(text, 8),
        quoted if quoted.is_ascii_punctuation() => quoted,
        _ => return None,
    };
    Some((character, 2))
}

/// Reads a backslash, a letter and the given number of hex digits.
fn code_point(text: &str, digits: usize) -> Escape {
    Some((
        char::from_u32(number(text.get(2..2 + digits)?, 16)?)?,
        2 + digits,
    ))
}

fn surrogate_pair(text: &str) -> Escape {
    let pair = text.get(..r"\ud83d\ude00".len())?;
    Some((
        serde_json::from_str(&format!("\"{pair}\"")).ok()?,
        pair.len(),
    ))
}

fn entity(text: &str) -> Escape {
    let end = position_within(text, b';', "&#x10ffff;".len())?;
    let character = match &text[1..end] {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        name => {
            let digits = name.strip_prefix('#')?;
            let code = match digits.strip_prefix(['x', 'X']) {
                Some(hex) => number(hex, 16),
                None => number(digits, 10),
            };
            char::from_u32(code?)?
        }
    };
    Some((character, end + 1))
}

fn position_within(text: &str, sought: u8, limit: usize) -> Option<usize> {
    text.bytes().take(limit).position(|byte| byte == sought)
}
