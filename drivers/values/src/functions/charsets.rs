//! `textencodebase64` and `textdecodebase64`, for the encodings that need no large table.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::encoding::{encoded, text_to_decode};
use crate::data::{Failure, Outcome, Value};
use crate::go_base64::decode_base64;

#[derive(Clone, Copy, PartialEq)]
enum Charset {
    Utf8,
    /// The text starts with a byte order mark, and is big-endian unless that says otherwise.
    Utf16,
    Utf16Be,
    Utf16Le,
    Ascii,
    Latin1,
    Latin9,
    Windows1252,
}

/// Each has its common names in IANA's registry, with the usual one first.
const CHARSETS: [(Charset, &str); 8] = [
    (Charset::Utf8, "UTF-8 csUTF8"),
    (Charset::Utf16, "UTF-16 csUTF16"),
    (Charset::Utf16Be, "UTF-16BE csUTF16BE"),
    (Charset::Utf16Le, "UTF-16LE csUTF16LE"),
    (
        Charset::Ascii,
        "US-ASCII us ISO646-US ANSI_X3.4-1968 iso-ir-6 IBM367 cp367 csASCII",
    ),
    (
        Charset::Latin1,
        "ISO-8859-1 ISO_8859-1 ISO_8859-1:1987 iso-ir-100 latin1 l1 IBM819 CP819 csISOLatin1",
    ),
    (
        Charset::Latin9,
        "ISO-8859-15 ISO_8859-15 Latin-9 csISO885915",
    ),
    (Charset::Windows1252, "windows-1252 cswindows1252"),
];

/// These are the bytes from 0x80 to 0x9f in windows-1252, with a space for each that is undefined.
const WINDOWS_1252: &str = "€ ‚ƒ„…†‡ˆ‰Š‹Œ Ž  ‘’“”•–—˜™š›œ žŸ";
/// These are the bytes from 0xa4 to 0xbe in ISO-8859-15.
const LATIN_9: &str = "€¥Š§š©ª«¬\u{ad}®¯°±²³Žµ¶·ž¹º»ŒœŸ";

pub(super) fn textencodebase64(arguments: &[Value]) -> Outcome<Value> {
    let (text, charset) = (arguments[0].to_text()?, Charset::named(&arguments[1])?);
    let bytes = charset.encode(&text).ok_or_else(|| {
        let name = arguments[1].quoted();
        Failure::new(format!("the text has a character that {name} lacks"))
    })?;
    Ok(encoded(
        BASE64_STANDARD.encode(bytes.as_slice()),
        &arguments[0],
    ))
}

pub(super) fn textdecodebase64(arguments: &[Value]) -> Outcome<Value> {
    let charset = Charset::named(&arguments[1])?;
    match charset.decode(decode_base64(&text_to_decode(&arguments[0])?)?) {
        // As in OpenTofu, a replacement character counts as damage.
        Some(text) if !text.contains(char::REPLACEMENT_CHARACTER) => Ok(text.into()),
        _ => {
            let name = arguments[1].quoted();
            Err(Failure::new(format!(
                "the decoded bytes are not valid {name}"
            )))
        }
    }
}

impl Charset {
    fn named(name: &Value) -> Outcome<Self> {
        let written = name.to_text()?;
        let mut usual_names = Vec::new();
        for (charset, names) in CHARSETS {
            if names
                .split(' ')
                .any(|known| known.eq_ignore_ascii_case(written.trim()))
            {
                return Ok(charset);
            }
            usual_names.extend(names.split(' ').next());
        }
        // OpenTofu may know this one, so `try` must not pass on to another result in silence.
        let failure = Failure::fatal(format!("{} is not a supported encoding", name.quoted()));
        Err(failure.help(format!("use one of {}", usual_names.join(", "))))
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        match self {
            Self::Utf8 => bytes.extend(text.as_bytes()),
            Self::Utf16Le => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Utf16 | Self::Utf16Be => {
                if self == Self::Utf16 {
                    bytes.extend([0xfe, 0xff]);
                }
                bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
            }
            Self::Ascii | Self::Latin1 | Self::Latin9 | Self::Windows1252 => {
                let table: Vec<_> = (0..=u8::MAX).map(|byte| self.character(byte)).collect();
                for character in text.chars() {
                    bytes.push(table.iter().position(|held| *held == Some(character))? as u8);
                }
            }
        }
        Some(bytes)
    }

    fn decode(self, bytes: Vec<u8>) -> Option<String> {
        match (self, &bytes[..]) {
            (Self::Utf8, _) => String::from_utf8(bytes).ok(),
            (Self::Utf16, [0xff, 0xfe, rest @ ..]) | (Self::Utf16Le, rest) => {
                from_utf16(rest, u16::from_le_bytes)
            }
            (Self::Utf16, [0xfe, 0xff, rest @ ..]) | (Self::Utf16 | Self::Utf16Be, rest) => {
                from_utf16(rest, u16::from_be_bytes)
            }
            _ => bytes.iter().map(|byte| self.character(*byte)).collect(),
        }
    }

    /// Returns what a byte stands for in an encoding that has one byte for each character.
    fn character(self, byte: u8) -> Option<char> {
        let in_table = |table: &str, first: u8| table.chars().nth(usize::from(byte - first));
        match (self, byte) {
            (Self::Ascii, 0x80..) | (Self::Latin9, 0x80..=0x9f) => None,
            (Self::Windows1252, 0x80..=0x9f) => in_table(WINDOWS_1252, 0x80).filter(|c| *c != ' '),
            (Self::Latin9, 0xa4..=0xbe) => in_table(LATIN_9, 0xa4),
            _ => Some(char::from(byte)),
        }
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else {
        return None;
    };
    let units = pairs.iter().copied().map(unit);
    char::decode_utf16(units).map(Result::ok).collect()
}
