//! Text that YAML 1.2 forbids, but that the Go tools read and people therefore have in their files.
//!
//! The parser stops at such a spot. The spot is then rewritten with as many characters as it had,
//! so that every position stays true, and the text is parsed again. Only the `|` of a block is
//! moved, and nothing else of use is on its line.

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
    /// The `|` or `>` of a block is on a line of its own, and no deeper than its key.
    BlockHeader,
    /// Lines inside of brackets are indented with tabs, as JSON often is.
    TabsInBrackets,
}

impl Repair {
    pub(super) fn for_error(kind: &ErrorKind) -> Option<Self> {
        match kind {
            ErrorKind::CommentNotSeparated => Some(Self::Comment),
            ErrorKind::PlainScalarStartsWithDashFlowIndicator => Some(Self::Dash),
            ErrorKind::UnknownQuotedScalarEscape => Some(Self::EscapedApostrophe),
            ErrorKind::SimpleKeyExpected => Some(Self::BlockHeader),
            ErrorKind::TabInBlockIndentation => Some(Self::TabsInBrackets),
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
            Self::BlockHeader => return indent_block_header(text, position),
            Self::TabsInBrackets => return replace_tabs_in_brackets(text, position),
            Self::Comment | Self::Dash => return false,
        };
        text.replace_range(start + range.start..start + range.end, &replacement);
        true
    }
}

fn indent_block_header(text: &mut String, position: Position) -> bool {
    let start = position.offset(text);
    let is_header = text[start..].starts_with(['|', '>'])
        && text[..start].trim_end_matches(' ').ends_with('\n');
    if is_header {
        text.insert(start, ' ');
    }
    is_header
}

/// Rewrites each line from here on for as long as the punctuation shows that brackets are open.
fn replace_tabs_in_brackets(text: &mut String, position: Position) -> bool {
    let start = Position {
        column: 0,
        ..position
    }
    .offset(text);
    let mut previous = text[..start].trim_end().lines().last().unwrap_or_default();
    let mut rewritten = String::new();
    for line in text[start..].split_inclusive('\n') {
        let content = line.trim_start_matches([' ', '\t']);
        let is_open = previous.trim_end().ends_with(['{', '[', ',']) && !previous.contains(" #");
        if !is_open && !content.starts_with(['}', ']']) {
            break;
        }
        rewritten += &" ".repeat(line.len() - content.len());
        rewritten += content;
        previous = line;
        if !line[..line.len() - content.len()].contains('\t') {
            break;
        }
    }
    let range = start..start + rewritten.len();
    let is_changed = text[range.clone()] != rewritten;
    text.replace_range(range, &rewritten);
    is_changed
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
