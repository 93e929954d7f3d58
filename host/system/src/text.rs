//! Makes text from outside safe to show, and words sizes and causes.

/// Spells out whatever a terminal would act on, and cuts the text at `most` characters.
pub fn printable(text: &str, most: usize) -> String {
    let mut shown = String::new();
    for (count, c) in text.chars().enumerate() {
        let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if count == most {
            shown.push('…');
            break;
        } else if reorders_text || (c.is_control() && c != '\n' && c != '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Puts a name, path or URL in backquotes, on one line.
pub fn quoted(text: &str) -> String {
    format!("`{}`", printable(text, 300).replace('\n', "\\n"))
}

/// Words a size in the largest binary unit that divides it.
pub fn size(bytes: u64) -> String {
    for (shift, unit) in [(30, "GiB"), (20, "MiB"), (10, "KiB")] {
        if bytes.is_multiple_of(1 << shift) {
            return format!("{} {unit}", bytes >> shift);
        }
    }
    format!("{bytes} bytes")
}

/// Returns an error's deepest cause, which in network errors is the part that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}

/// Words the refusal of a file or a download that is over its limit.
pub fn larger_than(limit: usize) -> String {
    format!("it is larger than the limit of {}", size(limit as u64))
}
