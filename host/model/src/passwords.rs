//! Keeps a password that is written in a file, as in the URL of `state`, out of diagnostics.
//!
//! The line at fault is often not valid YAML or a valid URL, so these go by how it looks.

use crate::Span;

/// Whether an excerpt of these lines could show a password.
pub(crate) fn shows_password(span: &Span) -> bool {
    let text = &span.file.text;
    let start = text[..text.floor_char_boundary(span.range.start as usize)]
        .rfind('\n')
        .unwrap_or(0);
    let end = text.ceil_char_boundary(span.range.end as usize);
    let end = text[end..]
        .find('\n')
        .map_or(text.len(), |length| end + length);
    text[start..end]
        .lines()
        .any(|line| has_login(line) || has_parameter(line))
}

/// `USER:PASSWORD@`, whatever the scheme, and whatever the password holds.
fn has_login(line: &str) -> bool {
    let Some((before, _)) = line.rsplit_once('@') else {
        return false;
    };
    before.split_whitespace().any(|word| {
        let login = word.split_once("://").map_or(word, |(_, login)| login);
        let password = login.split_once(':').map(|(_, password)| password);
        // A word that ends in its only colon is a key.
        password.is_some_and(|password| !password.is_empty() && !is_expression(password))
    })
}

/// `password=PASSWORD`, in a query or in libpq's list of keywords.
fn has_parameter(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let mut values = line
        .split("password")
        .skip(1)
        .filter_map(|rest| rest.trim_start().strip_prefix('='));
    values.any(|password| !is_expression(password))
}

fn is_expression(password: &str) -> bool {
    password.starts_with("${") && password.contains('}')
}
