//! Words times and untrusted text for a terminal.

use std::borrow::Cow;

/// Spells out control characters, as `\u{1b}`, so that a terminal cannot act on them. Line feeds
/// and tabs stay.
pub(crate) fn visible(text: &str) -> Cow<'_, str> {
    spell_hidden(text, |c| c.escape_default().to_string())
}

/// Spells out control characters as JSON does, `\u001b`, which an address also accepts.
pub(crate) fn visible_as_json(text: &str) -> Cow<'_, str> {
    spell_hidden(text, |c| format!("\\u{:04x}", u32::from(c)))
}

/// Formats Unix milliseconds as `2026-03-01T09:30:00Z`.
pub(crate) fn time(unix_ms: u64) -> String {
    let seconds = i64::try_from(unix_ms / 1000).unwrap_or(i64::MAX);
    jiff::Timestamp::from_second(seconds)
        .unwrap_or(jiff::Timestamp::MAX)
        .to_string()
}

fn spell_hidden(text: &str, spell: fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_hidden(c) {
            shown.push_str(&spell(c));
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

fn is_hidden(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        // These change the direction of text, and so can reorder what a reader sees.
        '\u{61c}' | '\u{200e}' | '\u{200f}' => true,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        // These break a line.
        '\u{2028}' | '\u{2029}' => true,
        _ => c.is_control(),
    }
}
