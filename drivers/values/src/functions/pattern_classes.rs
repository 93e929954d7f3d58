//! The Unicode classes of a regular expression, such as `\p{L}`.

use caisson_common::go_regex;
use unicode_segmentation::UnicodeSegmentation;

use crate::data::{Failure, Outcome, budget};

/// Takes a token such as `\pL` or `\P{Lu}`, and returns what stands for it between brackets.
pub(super) fn members(token: &str, text: &str) -> Outcome<String> {
    let (name, is_negated) = go_regex::unicode_class(token);
    let is_in_class: fn(char) -> bool = match name {
        "L" => is_letter,
        "Lu" => |character| is_letter(character) && character.is_uppercase(),
        "Ll" => is_lowercase_letter,
        "N" => char::is_numeric,
        "Z" => |character| character.is_whitespace() && !character.is_control(),
        "Cc" => char::is_control,
        // OpenTofu may know the class, so `can` must not report that the text does not match.
        _ => {
            let failure =
                Failure::fatal("bad pattern: it has a Unicode class that is not supported");
            return Err(failure.help("use L, Lu, Ll, N, Z or Cc, or write a range of characters"));
        }
    };
    budget::spend(128 + text.len() / 8)?;
    let is_member = |character| is_in_class(character) != is_negated;
    Ok(go_regex::spelt_out(is_member, text))
}

/// Rust's *alphabetic* also has numerals, letters in circles, and marks that join a letter.
fn is_letter(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphabetic();
    }
    // These are letters although they join the one before.
    if matches!(character, '\u{e33}' | '\u{eb3}' | '\u{ff9e}' | '\u{ff9f}') {
        return true;
    }
    character.is_alphabetic()
        && !character.is_numeric()
        && !matches!(character, 'Ⓐ'..='ⓩ' | '\u{1f130}'..='\u{1f189}')
        && format!("a{character}").graphemes(true).count() == 2
}

/// Rust's *lowercase* also has small raised letters, of which these are the common ones.
fn is_lowercase_letter(character: char) -> bool {
    is_letter(character) && character.is_lowercase() && !matches!(character, 'ª' | 'º' | 'ʰ'..='ˤ')
}
