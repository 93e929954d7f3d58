//! Which strings the Go tools quote, and how they escape them.

use std::fmt::Write;

use super::timestamp::Timestamp;
use super::{Dialect, Style};

pub(super) fn is_printable(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

pub(super) fn escape(c: char) -> String {
    const NAMED: &str = "\0\u{7}\u{8}\t\n\u{b}\u{c}\r\u{1b}\"\\\u{85}\u{2028}\u{2029}";
    let mut escaped = String::from("\\");
    let written = match (
        NAMED
            .chars()
            .zip("0abtnvfre\"\\NLP".chars())
            .find(|(named, _)| *named == c),
        u32::from(c),
    ) {
        (Some((_, letter)), _) => escaped.write_char(letter),
        (None, code @ ..=0xff) => write!(escaped, "x{code:02X}"),
        (None, code @ ..=0xffff) => write!(escaped, "u{code:04X}"),
        (None, code) => write!(escaped, "U{code:08X}"),
    };
    written.expect("a string can grow");
    escaped
}

pub(super) fn fits_block(text: &str, style: Style) -> bool {
    let allows_tabs = style == Style::HelmPretty;
    text.chars()
        .all(|c| c == '\n' || is_printable(c) || (c == '\t' && allows_tabs))
        && !text.ends_with(' ')
        && !text.contains(" \n")
}

/// Returns whether some reader would take the bare text for something other than this string.
pub(super) fn reads_as_other(text: &str, style: Style) -> bool {
    let is_ambiguous = if style.is_of_helm() {
        is_sexagesimal(text)
    } else {
        text == "<<"
            || (text.contains(':') && text.split(':').all(|part| part.parse::<i64>().is_ok()))
    };
    is_ambiguous
        || !Dialect::Kubernetes
            .plain(text)
            .is_ok_and(|read| read.as_str().is_some())
        || Timestamp::parse(text).is_some()
}

/// YAML 1.1 has numbers in base 60, such as `190:20:30.15`.
fn is_sexagesimal(text: &str) -> bool {
    let is_digits = |part: &str| {
        part.bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'_')
    };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let Some((first, others)) = whole.split_once(':') else {
        return false;
    };
    let is_below_sixty =
        |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    is_digits(first) && is_digits(fraction) && others.split(':').all(is_below_sixty)
}

pub(super) fn fits_plain(text: &str) -> bool {
    let starts_as_syntax = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."]
            .iter()
            .any(|start| text.starts_with(start))
        || matches!(text, "-" | "?");
    !starts_as_syntax && !text.ends_with([' ', ':']) && !text.contains(": ") && !text.contains(" #")
}
