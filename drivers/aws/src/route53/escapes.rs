//! Route 53's backslash escapes, which names and text share. They are octal, where those of a zone
//! file are decimal.

use std::str::Bytes;

/// Reads what follows a backslash: three octal digits, or a character that stands for itself.
pub(super) fn read(bytes: &mut Bytes) -> Result<u8, String> {
    let mistake = || {
        "a backslash must be followed by three octal digits up to 377, as in `\\052`, or by the \
         character that it escapes"
            .to_owned()
    };
    let first = bytes.next().ok_or_else(mistake)?;
    if !first.is_ascii_digit() {
        return Ok(first);
    }
    let mut digits = String::from(char::from(first));
    for _ in 0..2 {
        digits.push(char::from(bytes.next().ok_or_else(mistake)?));
    }
    u8::from_str_radix(&digits, 8).map_err(|_| mistake())
}

pub(super) fn write(byte: u8) -> String {
    format!("\\{byte:03o}")
}
