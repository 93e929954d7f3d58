//! Text that YAML 1.2 forbids, but that the Go tools read and people therefore have in their files.
//!
//! The parser stops at such a spot. The spot is then rewritten with as many characters as it had,
//! so that every position stays true, and the text is parsed again.

use granit_parser::ErrorKind;

use super::Position;

// Unicode reserves these two for a program's own use. They stand in until a scalar has been read.
const DASH: char = '\u{fdd0}';
const NOTHING: char = '\u{fdd1}';

#[derive(Clone, Copy)]
pub(super) enum Repair {
    /// A comment has no space before it, as in `"text"# remark`.
    Comment,
    /// A lone dash is inside brackets, as in `[cat, -]`.
    Dash,
    /// A double-quoted string has `\'` in it.
    EscapedApostrophe,
}

impl Repair {
    pub(super) fn for_error(kind: &ErrorKind) -> Option<Self> {
        match kind {
            ErrorKind::CommentNotSeparated => Some(Self::Comment),
            ErrorKind::PlainScalarStartsWithDashFlowIndicator => Some(Self::Dash),
            ErrorKind::UnknownQuotedScalarEscape => Some(Self::EscapedApostrophe),
            _ => None,
        }
    }

    /// Rewrites the spot where the parser stopped, and returns whether it was what it seemed to be.
    pub(super) fn apply(self, text: &mut String, position: Position) -> bool {
        let start = position.offset(text);
        let rest = &text[start..];
        let (range, replacement) = match self {
            Self::Comment if rest.starts_with('#') => {
                let comment = rest.split(['\r', '\n']).next().unwrap_or_default();
                (0..comment.len(), " ".repeat(comment.chars().count()))
            }
            Self::Dash if rest.starts_with('-') => (0..1, DASH.into()),
            Self::EscapedApostrophe => match escaped_apostrophe(rest) {
                Some(at) => (at..at + 1, NOTHING.into()),
                None => return false,
            },
            Self::Comment | Self::Dash => return false,
        };
        text.replace_range(start + range.start..start + range.end, &replacement);
        true
    }
}

/// Returns the offset of the first `\'` in the double-quoted string that the text starts with.
fn escaped_apostrophe(text: &str) -> Option<usize> {
    let mut bytes = text.strip_prefix('"')?.bytes().zip(1..);
    loop {
        match bytes.next()? {
            (b'"', _) => return None,
            (b'\\', at) if bytes.next()?.0 == b'\'' => return Some(at),
            _ => {}
        }
    }
}

/// Such a text cannot be repaired, because its own characters would be taken for stand-ins.
pub(super) fn holds_stand_ins(text: &str) -> bool {
    let lower_case = text.to_ascii_lowercase();
    let may_escape_one = lower_case.contains(r"\ufdd") || lower_case.contains(r"\u0000fdd");
    may_escape_one || text.contains(DASH) || text.contains(NOTHING)
}

/// Returns what was written for a scalar of a repaired text.
pub(super) fn restore(scalar: &str) -> String {
    scalar.replace(DASH, "-").replace(NOTHING, "")
}
