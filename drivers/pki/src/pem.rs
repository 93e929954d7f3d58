//! Writes PEM text in the strict form.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

pub fn write(label: &str, der: &[u8]) -> String {
    write_with_width(label, der, 64)
}

pub fn write_with_width(label: &str, bytes: &[u8], width: usize) -> String {
    let mut text = format!("-----BEGIN {label}-----\n");
    for line in BASE64_STANDARD.encode(bytes).as_bytes().chunks(width) {
        text += &String::from_utf8_lossy(line);
        text.push('\n');
    }
    text + &format!("-----END {label}-----\n")
}
