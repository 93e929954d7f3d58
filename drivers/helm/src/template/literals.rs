//! The numbers, characters and strings that are written in a template, by Go's rules.

use crate::value::Value;

/// Returns an `int` for a number that is written as an integer, and otherwise a float.
pub(super) fn number(written: &str) -> Option<Value> {
    let unsigned = written.strip_prefix(['+', '-']).unwrap_or(written);
    let is_negative = written.starts_with('-');
    let lower_case = unsigned.to_ascii_lowercase();
    let (radix, digits) = match lower_case.as_bytes() {
        [b'0', b'x', ..] => (16, &lower_case[2..]),
        [b'0', b'o', ..] => (8, &lower_case[2..]),
        [b'0', b'b', ..] => (2, &lower_case[2..]),
        _ => (10, &lower_case[..]),
    };
    if !has_sound_underscores(digits, radix) {
        return None;
    }
    let digits = digits.replace('_', "");
    let size = match radix {
        16 if digits.contains('p') => hexadecimal_float(&digits)?,
        10 if digits.contains(['.', 'e']) => digits.parse().ok()?,
        _ => {
            let is_octal = radix == 10 && digits.starts_with('0');
            let size = i128::from_str_radix(&digits, if is_octal { 8 } else { radix }).ok()?;
            let integer = if is_negative { -size } else { size };
            return i64::try_from(integer).ok().map(Value::int);
        }
    };
    let float: f64 = if is_negative { -size } else { size };
    float.is_finite().then(|| float.into())
}

/// An underscore must stand between two digits, or between a prefix such as `0x` and a digit.
fn has_sound_underscores(digits: &str, radix: u32) -> bool {
    let is_digit = |character: char| character.is_digit(radix);
    digits.match_indices('_').all(|(at, _)| {
        let follows_digit = digits[..at].ends_with(is_digit) || (at == 0 && radix != 10);
        follows_digit && digits[at + 1..].starts_with(is_digit)
    })
}

fn hexadecimal_float(digits: &str) -> Option<f64> {
    let (mantissa, exponent) = digits.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let shift = i32::try_from(fraction.len() * 4).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(shift)?;
    Some(mantissa as f64 * 2f64.powi(exponent))
}

/// Returns the code of the one character between the quotes.
pub(super) fn character(written: &[u8]) -> Option<Value> {
    let inside = &written[1..written.len() - 1];
    let code = if let Some(escape) = inside.strip_prefix(b"\\") {
        match unescape(escape, b'\'')? {
            (Escaped::Byte(byte), []) => u32::from(byte),
            (Escaped::Character(character), []) => u32::from(character),
            _ => return None,
        }
    } else {
        u32::from(str::from_utf8(inside).ok()?.parse::<char>().ok()?)
    };
    Some(Value::int(code.into()))
}

/// Returns the bytes of a string in double quotes or in backquotes.
pub(super) fn string(written: &[u8]) -> Option<Vec<u8>> {
    let mut rest = &written[1..written.len() - 1];
    if written[0] == b'`' {
        return Some(rest.iter().copied().filter(|byte| *byte != b'\r').collect());
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(at) = rest.iter().position(|byte| *byte == b'\\') {
        bytes.extend_from_slice(&rest[..at]);
        let (escaped, after) = unescape(&rest[at + 1..], b'"')?;
        match escaped {
            Escaped::Byte(byte) => bytes.push(byte),
            Escaped::Character(character) => {
                bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
        rest = after;
    }
    bytes.extend_from_slice(rest);
    Some(bytes)
}

enum Escaped {
    Byte(u8),
    Character(char),
}

/// Reads what follows a backslash, and also returns what is left.
fn unescape(text: &[u8], quote: u8) -> Option<(Escaped, &[u8])> {
    let (letter, rest) = text.split_first()?;
    let (digits, length, radix) = match letter {
        b'x' => (rest, 2, 16),
        b'u' => (rest, 4, 16),
        b'U' => (rest, 8, 16),
        b'0'..=b'7' => (text, 3, 8),
        _ if *letter == quote => return Some((Escaped::Byte(quote), rest)),
        _ => {
            let at = b"abfnrtv\\".iter().position(|known| known == letter)?;
            return Some((Escaped::Byte(b"\x07\x08\x0c\n\r\t\x0b\\"[at]), rest));
        }
    };
    let (digits, rest) = digits.split_at_checked(length)?;
    let mut code = 0u32;
    for digit in digits {
        code = code * radix + char::from(*digit).to_digit(radix)?;
    }
    let escaped = match letter {
        b'u' | b'U' => Escaped::Character(char::from_u32(code)?),
        _ => Escaped::Byte(u8::try_from(code).ok()?),
    };
    Some((escaped, rest))
}
