//! Finds where the parts of an expression end, without parsing it.

/// Returns where the first `${` is that is not escaped as `$${`.
pub(crate) fn start_of_interpolation(text: &str) -> Option<usize> {
    let mut starts = text.match_indices("${").map(|(offset, _)| offset);
    starts.find(|offset| !text[..*offset].ends_with('$'))
}

/// Returns where the bracket is that closes one which was opened just before `text`.
pub(crate) fn closing_bracket(text: &str) -> Option<usize> {
    end_of(Opened::Bracket, text)
}

/// Returns the length of the string that `text` starts with, with both its quotes.
pub(crate) fn length_of_string(text: &str) -> Option<usize> {
    Some(end_of(Opened::String, &text[1..])? + 2)
}

/// Returns the inside of the string that `text` starts with, if it has no escape or expression.
pub(crate) fn plain_string(text: &str) -> Option<&str> {
    let (inside, _) = text.strip_prefix('"')?.split_once('"')?;
    if inside.contains(['\\', '$']) {
        return None;
    }
    Some(inside)
}

#[derive(Clone, Copy)]
enum Opened {
    /// Any closing bracket ends it, since a mismatch would not have been evaluated.
    Bracket,
    String,
}

fn end_of(outermost: Opened, text: &str) -> Option<usize> {
    let mut open = vec![outermost];
    let mut offset = 0;
    while let Some(innermost) = open.last() {
        let mut length = 1;
        match (innermost, text.as_bytes().get(offset..)?) {
            (_, []) => return None,
            (Opened::String, [b'\\', ..] | [b'$', b'$', ..]) => length = 2,
            (Opened::String, [b'$', b'{', ..]) => {
                open.push(Opened::Bracket);
                length = 2;
            }
            (Opened::String, [b'"', ..]) | (Opened::Bracket, [b')' | b']' | b'}', ..]) => {
                open.pop();
            }
            (Opened::Bracket, [b'"', ..]) => open.push(Opened::String),
            (Opened::Bracket, [b'(' | b'[' | b'{', ..]) => open.push(Opened::Bracket),
            _ => {}
        }
        offset += length;
    }
    Some(offset - 1)
}
