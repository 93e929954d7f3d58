//! Cutting what a template prints at each `---`.

use std::ops::Range;

use crate::failure::Outcome;
use crate::{budget, search};

/// Returns the parts that are more than space.
///
/// Helm cuts at any line that starts with three dashes, whatever follows them, and drops the space
/// around the cut. Charts rely on that when `-}}` joins the dashes to the next line.
pub(super) fn parts(text: &[u8]) -> Outcome<Vec<Range<usize>>> {
    let after_space = |at: usize| text.len() - text[at..].trim_ascii_start().len();
    let mut parts = Vec::new();
    let mut start = after_space(0);
    if text[start..].starts_with(b"---") {
        start = after_space(start + 3);
    }
    while let Some(length) = search::find(&text[start..], b"\n---") {
        budget::spend(10)?;
        let cut = start + length;
        parts.push(start..start + text[start..cut].trim_ascii_end().len());
        start = after_space(cut + 4);
    }
    parts.push(start..text.len());
    parts.retain(|part| !part.is_empty());
    Ok(parts)
}
