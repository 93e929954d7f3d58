//! Problems as the host shows them, with their places.

use std::ops::Range;

use caisson_common::yaml::Position;
use caisson_model::rendering::{Place, Problem};

use crate::failure::Failure;
use crate::value::Text;

const LONGEST_EXCERPT: usize = 160;

pub(crate) fn from_failure(failure: Failure, place: Option<Place>) -> Problem {
    Problem {
        help: failure.0.help,
        place: place.map(Box::new),
        ..Problem::error(failure.0.message)
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        from_failure(failure, None)
    }
}

pub(crate) fn with_help(message: impl Into<String>, help: impl Into<String>) -> Problem {
    Failure::safe(message).help(help).into()
}

pub(crate) fn warning(message: String) -> Problem {
    Problem {
        is_warning: true,
        ..Problem::error(message)
    }
}

/// Returns the place of some bytes. Whatever is secret in the text is masked in the place.
pub(crate) fn place(file: &str, text: &Text, range: Range<usize>) -> Place {
    let end = range.end.min(text.len());
    let start = range.start.min(end);
    let before = text.slice(0..start).masked();
    let inside = text.slice(start..end).masked();
    let after = text.slice(end..text.len()).masked();
    Place {
        file: file.to_owned(),
        range: before.len() as u32..(before.len() + inside.len()) as u32,
        text: [before, inside, after].concat(),
        is_secret: false,
    }
}

/// Returns the line that holds this byte, counted from 1.
pub(crate) fn line_number(text: &Text, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}

/// Returns the line that holds this byte, in a form that a message may quote.
pub(crate) fn masked_line(text: &Text, offset: usize) -> String {
    let bytes = text.as_bytes();
    let start = memchr::memrchr(b'\n', &bytes[..offset]).map_or(0, |at| at + 1);
    let end = memchr::memchr(b'\n', &bytes[offset..]).map_or(bytes.len(), |at| offset + at);
    let line = text.slice(start..end).masked();
    line.trim().chars().take(LONGEST_EXCERPT).collect()
}

/// Returns the place of what the YAML reader has read.
pub(crate) fn place_of_span(file: &str, text: &Text, span: &Range<Position>) -> Place {
    place(
        file,
        text,
        span.start.offset(text.as_str())..span.end.offset(text.as_str()),
    )
}
