//! The functions that shorten and wrap prose. Like Sprig's, they count bytes and not characters.

use super::bytes::{size, spend_characters};
use crate::budget;
use crate::failure::Outcome;
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::{Text, Value};

const ELLIPSIS: &[u8] = b"...";

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "abbrev" => Function::new(&[P::Int, P::Text], |given| {
            Ok(abbreviate(given.text(1), 0, given.int(0)))
        }),
        "abbrevboth" => Function::new(&[P::Int, P::Int, P::Text], |given| {
            Ok(abbreviate(given.text(2), given.int(0), given.int(1)))
        }),
        "wrap" => Function::new(&[P::Int, P::Text], |given| {
            wrap(given.text(1).as_bytes(), given.int(0), b"", false)
        }),
        "wrapWith" => Function::new(&[P::Int, P::Text, P::Text], |given| {
            let (line_break, text) = (given.text(1).as_bytes(), given.text(2).as_bytes());
            wrap(text, given.int(0), line_break, true)
        }),
        "initials" => Function::new(&[P::Text], initials),
        "nospace" => Function::new(&[P::Text], no_space),
        _ => return None,
    })
}

/// Keeps `width` bytes, which include the byte at `offset` and the ellipses.
fn abbreviate(text: &Text, offset: i64, width: i64) -> Value {
    let (bytes, width) = (text.as_bytes(), size(width));
    if width < 4 || (offset > 0 && width < 7) || bytes.len() <= width {
        return text.clone().into();
    }
    let room = width - ELLIPSIS.len();
    let tail_start = bytes.len() - room;
    let start = size(offset).min(tail_start);
    let shortened = if start <= 4 {
        [&bytes[..room], ELLIPSIS].concat()
    } else if start < tail_start {
        let middle = &bytes[start..start + room - ELLIPSIS.len()];
        [ELLIPSIS, middle, ELLIPSIS].concat()
    } else {
        [ELLIPSIS, &bytes[tail_start..]].concat()
    };
    Text::from_bytes(shortened).into()
}

fn wrap(mut rest: &[u8], width: i64, line_break: &[u8], cuts_words: bool) -> Outcome<Value> {
    spend_characters(rest.len())?;
    let width = size(width).max(1);
    let line_break: &[u8] = if line_break.is_empty() {
        b"\n"
    } else {
        line_break
    };
    let mut output = Vec::new();
    while rest.len() > width {
        let (end, skipped) = match memchr::memrchr(b' ', &rest[..=width]) {
            _ if rest[0] == b' ' => (0, 1),
            Some(space) => (space, 1),
            None if cuts_words => (width, 0),
            None => match memchr::memchr(b' ', rest) {
                Some(space) => (space, 1),
                None => break,
            },
        };
        budget::spend_bytes(width)?;
        if end > 0 {
            output.extend_from_slice(&rest[..end]);
            output.extend_from_slice(line_break);
            budget::check_text(output.len())?;
        }
        rest = &rest[end + skipped..];
    }
    output.extend_from_slice(rest);
    Ok(Text::from_bytes(output).into())
}

/// Sprig takes each byte for a character here, which garbles whatever is not ASCII.
fn bytes_as_characters(text: &Text) -> Outcome<String> {
    spend_characters(text.len())?;
    Ok(text.as_bytes().iter().copied().map(char::from).collect())
}

fn initials(given: &Arguments) -> Outcome<Value> {
    let text = bytes_as_characters(given.text(0))?;
    let words = text.split_whitespace();
    let initials: String = words.filter_map(|word| word.chars().next()).collect();
    Ok(initials.into())
}

fn no_space(given: &Arguments) -> Outcome<Value> {
    let text = bytes_as_characters(given.text(0))?;
    if !text.contains(char::is_whitespace) {
        return Ok(given[0].clone());
    }
    Ok(text.replace(char::is_whitespace, "").into())
}
