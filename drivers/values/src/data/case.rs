//! Letter case as Go changes it: one code point to one, so `ß` stays.

pub(crate) fn upper(letter: char) -> char {
    let mut changed = letter.to_uppercase();
    if changed.len() == 1 {
        changed.next().unwrap_or(letter)
    } else {
        letter
    }
}

pub(crate) fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}
