//! The Unicode classes of a regular expression, such as `\p{L}`.
//!
//! The library has no tables for them. So a class is spelt out as those of its members that could
//! matter, which are the ones in ASCII and the ones in the text that is searched.

use std::collections::BTreeSet;

use unicode_segmentation::UnicodeSegmentation;

use crate::data::{Failure, Outcome, budget};

/// Takes a token such as `\pL` or `\P{Lu}`, and returns what stands for it between brackets.
pub(super) fn members(token: &str, text: &str) -> Outcome<String> {
    let name = token[2..].trim_start_matches('{').trim_end_matches('}');
    let is_negated = token.starts_with(r"\P") != name.starts_with('^');
    let is_in_class: fn(char) -> bool = match name.trim_start_matches('^') {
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
    let mut codes = BTreeSet::new();
    budget::spend(128 + text.len() / 8)?;
    for character in ('\0'..='\x7f').chain(text.chars().filter(|held| !held.is_ascii())) {
        if is_in_class(character) != is_negated {
            codes.insert(u32::from(character));
        }
    }
    let mut members = String::new();
    for code in codes {
        // As a range, it cannot become the start of another one through a `-` after it.
        members += &format!(r"\x{{{code:x}}}-\x{{{code:x}}}");
    }
    Ok(members)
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
