//! The verbs of `printf` for integers.

use super::Style;
use crate::failure::Outcome;
use crate::sprig::quoting::quoted;
use crate::unicode::is_printable;

/// Returns the text and whether zeros may still pad it, or `None` if the verb is not for integers.
pub(super) fn format(
    bits: i64,
    is_unsigned: bool,
    mut style: Style,
) -> Outcome<Option<(String, bool)>> {
    let character = u32::try_from(bits).ok().and_then(char::from_u32);
    let shown = character.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
    if style.verb == 'v' && style.is_go_syntax && is_unsigned {
        (style.verb, style.is_alternate) = ('x', true);
    }
    Ok(Some(match style.verb {
        'c' => (shown, true),
        'q' => {
            let quoted = quoted(&shown.into(), '\'', style.has_plus)?;
            (quoted.as_str().to_owned(), true)
        }
        'U' => {
            let digits = with_zeros(format!("{bits:X}"), style.precision.unwrap_or(0).max(4));
            if style.is_alternate && character.is_some_and(is_printable) {
                (format!("U+{digits} '{shown}'"), false)
            } else {
                (format!("U+{digits}"), false)
            }
        }
        'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X' if is_unsigned => {
            (in_digits(bits.cast_unsigned(), false, style), false)
        }
        'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X' => {
            (in_digits(bits.unsigned_abs(), bits < 0, style), false)
        }
        _ => return Ok(None),
    }))
}

fn with_zeros(digits: String, length: usize) -> String {
    "0".repeat(length.saturating_sub(digits.len())) + &digits
}

fn in_digits(magnitude: u64, is_negative: bool, style: Style) -> String {
    let sign = style.sign(is_negative);
    let length = match (style.precision, style.width) {
        (Some(0), _) if magnitude == 0 => return String::new(),
        (Some(precision), _) => precision,
        (None, Some(width)) if style.pads_with_zeros => width.saturating_sub(sign.len()),
        _ => 0,
    };
    let (digits, prefix) = match style.verb {
        'b' => (format!("{magnitude:b}"), "0b"),
        'o' | 'O' => (format!("{magnitude:o}"), "0"),
        'x' => (format!("{magnitude:x}"), "0x"),
        'X' => (format!("{magnitude:X}"), "0X"),
        _ => (magnitude.to_string(), ""),
    };
    let digits = with_zeros(digits, length);
    let has_prefix = style.is_alternate && !(prefix == "0" && digits.starts_with('0'));
    let prefix = if has_prefix { prefix } else { "" };
    let octal_prefix = if style.verb == 'O' { "0o" } else { "" };
    format!("{sign}{octal_prefix}{prefix}{digits}")
}
