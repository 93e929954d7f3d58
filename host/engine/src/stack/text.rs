//! Escapes that YAML lacks, and paths from the names in a file.

use serde::de::IgnoredAny;

/// JSON spells a character past U+FFFF as two `\u` escapes, which YAML does not take. Writes each
/// as itself.
pub(super) fn join_surrogates(text: &str) -> Option<String> {
    const PAIR: usize = r"\ud83d\ude00".len();
    if !(text.contains(r"\ud") || text.contains(r"\uD"))
        || serde_json::from_str::<IgnoredAny>(text).is_err()
    {
        return None;
    }
    let (mut joined, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find('\\') {
        let pair = rest
            .get(at..at + PAIR)
            .and_then(|pair| serde_json::from_str::<char>(&format!("\"{pair}\"")).ok());
        // Valid JSON has an ASCII character after each backslash.
        let (kept, taken) = if pair.is_some() {
            (at, at + PAIR)
        } else {
            (at + 2, at + 2)
        };
        joined.push_str(&rest[..kept]);
        joined.extend(pair);
        rest = &rest[taken..];
    }
    Some(joined + rest)
}

/// `path` as seen from `folder`, in its shortest spelling.
pub(crate) fn join_path(folder: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "/" } else { folder };
    let absolute = start.starts_with('/');
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if absolute || parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        joined if absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}

/// Whether one result of [`join_path`] is another, or below it.
pub(super) fn is_inside(path: &str, folder: &str) -> bool {
    let below = |rest: &str| rest.starts_with('/') && !rest.split('/').any(|part| part == "..");
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.is_empty() || below(rest))
}
