//! Searching and walking Go's strings, which need not be UTF-8.

use std::ops::Range;

use crate::budget;
use crate::failure::Outcome;
use crate::value::Text;

/// Spends for a pass that decodes and looks at each character, which is slower than a copy.
pub(super) fn spend_characters(bytes: usize) -> Outcome<()> {
    budget::spend(bytes)
}

/// Converts a count. One that is too large stays too large for the budget, also in 32 bits.
pub(super) fn size(count: i64) -> usize {
    usize::try_from(count.max(0)).unwrap_or(usize::MAX)
}

/// Returns each character with its place. An invalid byte counts as U+FFFD.
pub(super) fn characters(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        let window = &bytes[start..bytes.len().min(start + 4)];
        let (length, character) = match *window.first()? {
            byte if byte.is_ascii() => (1, char::from(byte)),
            _ => match window.utf8_chunks().next()?.valid().chars().next() {
                Some(character) => (character.len_utf8(), character),
                None => (1, char::REPLACEMENT_CHARACTER),
            },
        };
        end += length;
        Some((start..end, character))
    })
}

/// Returns the places at which the needle appears, without overlap. An empty needle appears
/// before each character and at the end.
pub(super) fn occurrences(text: &Text, needle: &Text) -> Outcome<Vec<usize>> {
    let mut places = Vec::new();
    if needle.is_empty() {
        budget::spend_items(text.len())?;
        places.extend(characters(text.as_bytes()).map(|(place, _)| place.start));
        places.push(text.len());
        return Ok(places);
    }
    for place in memchr::memmem::find_iter(text.as_bytes(), needle.as_bytes()) {
        budget::spend_items(1)?;
        places.push(place);
    }
    Ok(places)
}

/// Returns what is left once the characters that pass the test are taken off both ends.
pub(super) fn trimmed(text: &Text, is_cut: impl Fn(char) -> bool) -> Outcome<Text> {
    if text.is_utf8() {
        let rest = text.as_str().trim_start_matches(&is_cut);
        let (start, length) = (text.len() - rest.len(), rest.trim_end_matches(is_cut).len());
        spend_characters(text.len() - length)?;
        return Ok(text.slice(start..start + length));
    }
    spend_characters(text.len())?;
    let mut kept = characters(text.as_bytes()).filter(|(_, character)| !is_cut(*character));
    let Some((first, _)) = kept.next() else {
        return Ok(Text::default());
    };
    let end = kept.last().map_or(first.end, |(last, _)| last.end);
    Ok(text.slice(first.start..end))
}
