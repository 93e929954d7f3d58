//! Go's classes of characters, where Rust has none like them.

/// Returns whether Go's `unicode.IsPrint` holds: a letter, mark, number, punctuation or symbol, or
/// the plain space.
pub(crate) fn is_printable(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // Rust's escaping has the same table. It also escapes a combining mark, but only a leading one.
    let after_letter = String::from_iter(['a', character]);
    after_letter.escape_debug().count() == 2
}
