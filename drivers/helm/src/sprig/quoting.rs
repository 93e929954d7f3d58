//! Go's quoted form of a string or a character, which `quote` and `%q` give.

use super::bytes::{characters, spend_characters};
use crate::budget;
use crate::failure::Outcome;
use crate::unicode::is_printable;
use crate::value::{Text, TextBuilder};

/// An escape is as secret as the character that it stands for.
pub(super) fn quoted(text: &Text, quote: char, only_ascii: bool) -> Outcome<Text> {
    spend_characters(text.len())?;
    let mut output = TextBuilder::new();
    output.push([quote as u8]);
    let mut copied = 0;
    for (place, character) in characters(text.as_bytes()) {
        let escaped = if place.len() < character.len_utf8() {
            Some(format!("\\x{:02x}", text.as_bytes()[place.start]))
        } else {
            escape(character, quote, only_ascii)
        };
        if let Some(escaped) = escaped {
            budget::spend(6)?;
            output.push_slice(text, copied..place.start);
            copied = place.end;
            output.push_marked(escaped, text.secrecy_of(place));
        }
    }
    output.push_slice(text, copied..text.len());
    output.push([quote as u8]);
    Ok(output.finish())
}

fn escape(character: char, quote: char, only_ascii: bool) -> Option<String> {
    let code = u32::from(character);
    Some(match character {
        _ if character == quote || character == '\\' => format!("\\{character}"),
        _ if is_printable(character) && (character.is_ascii() || !only_ascii) => return None,
        '\x07'..='\r' => format!("\\{}", char::from(b"abtnvfr"[code as usize - 7])),
        '\0'..='\x7f' => format!("\\x{code:02x}"),
        '\u{80}'..='\u{ffff}' => format!("\\u{code:04x}"),
        _ => format!("\\U{code:08x}"),
    })
}

pub(super) fn fits_in_backquotes(text: &Text) -> bool {
    let is_refused =
        |held: char| held == '`' || held == '\u{feff}' || (held.is_ascii_control() && held != '\t');
    text.is_utf8() && !text.as_str().contains(is_refused)
}
