//! The order in which Go's YAML libraries write keys, where `a2` comes before `a10`.

use super::outline::{Encoder, Outline};
use crate::budget;
use crate::failure::Outcome;

/// The order is not transitive for a few odd keys, on which the standard sort may panic. The keys
/// come sorted by their bytes, which is nearly right, so each is inserted where it belongs.
pub(super) fn sort(entries: &mut [(Outline, Outline)], encoder: Encoder) -> Outcome<()> {
    for next in 1..entries.len() {
        let key = entries[next].0.text();
        if !comes_before(key, entries[next - 1].0.text(), encoder) {
            continue;
        }
        let place =
            entries[..next].partition_point(|(held, _)| !comes_before(key, held.text(), encoder));
        budget::spend(key.len() + (next - place) / 4)?;
        entries[place..=next].rotate_right(1);
    }
    Ok(())
}

fn comes_before(left: &str, right: &str, encoder: Encoder) -> bool {
    let mut pairs = left.char_indices().zip(right.chars());
    let Some(((at, first), second)) = pairs.find(|((_, first), second)| first != second) else {
        return left.len() < right.len();
    };
    let shared = &left[..at];
    let shared_digits = &shared[shared.trim_end_matches(is_digit).len()..];
    match (first.is_alphabetic(), second.is_alphabetic()) {
        (true, true) => first < second,
        (false, false) => {
            // Zeros count for something once the number has begun with another digit.
            let has_begun = (first == '0' || second == '0') && shared_digits.contains(|c| c != '0');
            let rank = |rest: &str, character| (number_at(rest, has_begun), character);
            rank(&left[at..], first) < rank(&right[at..], second)
        }
        // Letters come last, but the newer library puts them first when they follow a digit.
        (is_letter, _) => is_letter == (encoder == Encoder::Yaml && !shared_digits.is_empty()),
    }
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

/// Returns the number that the text starts with, and how many digits that has.
fn number_at(text: &str, has_begun: bool) -> (i64, usize) {
    let (mut number, mut length) = (i64::from(has_begun), 0);
    for digit in text.bytes().take_while(u8::is_ascii_digit) {
        number = number.wrapping_mul(10).wrapping_add((digit - b'0').into());
        length += 1;
    }
    (number, length)
}
