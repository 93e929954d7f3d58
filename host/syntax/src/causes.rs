//! Names the likely cause when a file is not the YAML that its author meant.

use std::ops::Range;
use std::sync::Arc;

use caisson_model::limits::NESTING_DEPTH;
use caisson_model::{Diagnostic, SourceFile, Span};
use saphyr_parser::ScanError;

use crate::node::Node;

const NO_BREAK_SPACE: &str = "this is a no-break space, which YAML takes as text";
const COLON_IN_EXPRESSION: &str =
    "YAML takes the `: ` in this unquoted expression as the end of a key";
const QUOTE_IT: &str = "put the whole value in quotes";

const PARSER_STRAY_COLON: &str = "mapping values";
const ADVICE_BY_PARSER_WORDS: [(&str, &str); 9] = [
    (
        PARSER_STRAY_COLON,
        "check the indentation, or quote a value that holds `: `",
    ),
    (
        "unknown anchor",
        "an alias follows its `&anchor`; quote text that starts with `*`",
    ),
    (
        "Unicode",
        "write the character itself, or `\\U` and its eight digits",
    ),
    (
        "escape",
        "inside double quotes write a backslash as `\\\\`, or use single quotes",
    ),
    (
        "trailing content",
        "escape the inner quotes, or put the whole value in single quotes",
    ),
    ("quoted scalar", "look for a missing closing quote"),
    (
        "node content",
        "look for a missing value or closing bracket",
    ),
    (
        "flow",
        "look for a missing comma or bracket, and quote a value that holds `,[]{}`",
    ),
    ("unexpected character", QUOTE_IT),
];
const GENERAL_ADVICE: &str = "check the indentation, and that each key ends with `: `";

/// The parser takes a NUL for the end of the file, and would drop the rest without a word.
pub(crate) fn refuse_control_characters(file: &Arc<SourceFile>) -> Result<(), Diagnostic> {
    let is_control = |byte: u8| byte < b' ' && !b"\t\r\n".contains(&byte);
    let Some(offset) = file.text.bytes().position(is_control) else {
        return Ok(());
    };
    let code = file.text.as_bytes()[offset];
    let message = format!("the file holds the control character U+{code:04X}");
    let help = format!("remove it, or write it as `\\x{code:02x}` inside double quotes");
    Err(Diagnostic::error(message)
        .at(character_at(file, offset))
        .help(help))
}

/// Refuses an unquoted URL that ends at a comma in its password. The rest of the password would
/// pass for a key, and a message about that key would show it.
pub(crate) fn refuse_cut_url(scalar: &Node) -> Result<(), Diagnostic> {
    let after = &scalar.file.text[scalar.bytes().end..];
    if after.starts_with(',')
        && let Some(text) = scalar.bare_text()
        && let Some((_, login)) = text.split_once("://")
        && login.contains(':')
        && !login.contains('@')
        && let Some(rest) = after.split(|c: char| c.is_whitespace() || c == ':').next()
        && rest.contains('@')
    {
        let message = "inside `{...}` or `[...]`, YAML ends this unquoted URL at its comma";
        return Err(Diagnostic::error(message).at(scalar.span()).help(QUOTE_IT));
    }
    Ok(())
}

pub(crate) fn too_deep(span: Span) -> Diagnostic {
    let message = format!("lists and maps are nested past the limit of {NESTING_DEPTH} levels");
    Diagnostic::error(message)
        .at(span)
        .help("flatten the data, or pass it as a string")
}

pub(crate) fn key_is_not_text() -> Diagnostic {
    Diagnostic::error("a key must be text, not a list or a map")
        .help("quote text that starts with `{` or `[`; an expression is written `${...}`")
}

/// Reports a key that is valid YAML, but is hardly what was meant.
pub(crate) fn check_key(key: &Node) -> Option<Diagnostic> {
    let Some(text) = key.text() else {
        return Some(key_is_not_text().at(key.span()));
    };
    let is_bare = key.bare_text().is_some();
    let diagnostic = if is_bare && text.starts_with('\u{a0}') {
        Diagnostic::error(NO_BREAK_SPACE).help("indent with plain spaces")
    } else if !key.has_expression() || text.contains("$${") {
        return None;
    } else if is_bare && !text.contains('}') {
        Diagnostic::error(COLON_IN_EXPRESSION).help(QUOTE_IT)
    } else {
        Diagnostic::warning("`${...}` in a key is not expanded")
            .help("build the map in one expression, or tag the key `!raw` if this is meant")
    };
    Some(diagnostic.at(key.span()))
}

/// Explains why the parser gave up at `offset`.
pub(crate) fn explain(file: &Arc<SourceFile>, error: &ScanError, offset: u32) -> Diagnostic {
    let offset = offset as usize;
    let hints = hints_from_parser_words(error);
    if hints.is_too_deep {
        return too_deep(character_at(file, offset));
    }
    let line_start = start_of_last_line(&file.text[..offset]);
    let line = file.text[line_start..].lines().next().unwrap_or_default();
    let failure = ParserFailure {
        file,
        parser_words: error.info(),
        hints,
        offset,
        line: line_start..line_start + line.len(),
    };
    failure
        .merge_conflict()
        .or_else(|| failure.indenting_tab())
        .or_else(|| failure.unquoted_expression())
        .or_else(|| failure.pasted_text())
        .unwrap_or_else(|| failure.in_parser_words())
}

/// What the parser's own message suggests about the cause.
struct Hints {
    is_too_deep: bool,
    blames_tab: bool,
    blames_colon: bool,
    advice: &'static str,
}

/// The parser's errors have no kind, so its words are all that tells them apart. They choose only
/// the wording and the advice: the file is refused whatever they say.
fn hints_from_parser_words(error: &ScanError) -> Hints {
    let words = error.info();
    let known = ADVICE_BY_PARSER_WORDS
        .iter()
        .find(|(part, _)| words.contains(part));
    Hints {
        is_too_deep: words.contains("recursion limit"),
        blames_tab: words.contains("tab"),
        blames_colon: words.contains(PARSER_STRAY_COLON),
        advice: known.map_or(GENERAL_ADVICE, |(_, advice)| advice),
    }
}

/// Where and why the parser gave up. Each method looks for one cause.
struct ParserFailure<'a> {
    file: &'a Arc<SourceFile>,
    parser_words: &'a str,
    hints: Hints,
    offset: usize,
    /// The line that holds `offset`.
    line: Range<usize>,
}

impl ParserFailure<'_> {
    fn merge_conflict(&self) -> Option<Diagnostic> {
        let marker = self.file.text.find("\n<<<<<<< ")? + 1;
        let message = "the file holds an unresolved merge conflict";
        Some(self.error(marker, message, "resolve it and remove the markers"))
    }

    fn indenting_tab(&self) -> Option<Diagnostic> {
        let text = &self.file.text;
        // JSON may be indented with tabs, so there they are not the cause.
        if text.trim_start().starts_with('{') {
            return None;
        }
        // When the parser blames a tab, it may point a little before it.
        let lines_to_search = if self.hints.blames_tab { 3 } else { 1 };
        let mut line_start = self.line.start;
        for line in text[line_start..]
            .split_inclusive('\n')
            .take(lines_to_search)
        {
            let indentation = line.len() - line.trim_start_matches([' ', '\t']).len();
            if let Some(tab) = line[..indentation].find('\t') {
                let message = "this line is indented with a tab, which YAML does not allow";
                return Some(self.error(line_start + tab, message, "indent with spaces"));
            }
            line_start += line.len();
        }
        None
    }

    fn unquoted_expression(&self) -> Option<Diagnostic> {
        let (before, after) = self.file.text.split_at(self.offset);
        let before = &before[self.line.start..];
        if before.ends_with('$') && after.starts_with('{') {
            let message = "inside `{...}` or `[...]`, YAML takes the brace of an unquoted `${` as \
                           the start of a map";
            let help = "put the whole value in quotes, as in \"${...}\"";
            return Some(self.error(self.offset - 1, message, help));
        }
        if self.hints.blames_colon && before.contains("${") {
            return Some(self.error(self.offset, COLON_IN_EXPRESSION, QUOTE_IT));
        }
        None
    }

    /// Looks for what comes along when YAML is copied from a web page or another language.
    fn pasted_text(&self) -> Option<Diagnostic> {
        let text = &self.file.text;
        // Each of these makes its line a piece of text, which the parser may notice only on the
        // next line, so the line before is searched too.
        let start = start_of_last_line(text[..self.line.start].trim_end());
        let lines = &text[start..self.line.end];
        if let Some(space) = lines.find('\u{a0}') {
            return Some(self.error(start + space, NO_BREAK_SPACE, "type a plain space"));
        }
        if text[self.line.clone()].starts_with("```") {
            let message = "this is a Markdown code fence, not YAML";
            return Some(self.error(self.line.start, message, "remove both fence lines"));
        }
        let slashes = if text.starts_with("//") {
            0
        } else {
            start + slashes_at_start_of_line(lines)?
        };
        Some(self.error(slashes, "`//` does not start a comment here", "use `#`"))
    }

    fn in_parser_words(&self) -> Diagnostic {
        let message = format!("invalid YAML: {}", self.parser_words);
        self.error(self.offset, &message, self.hints.advice)
    }

    fn error(&self, offset: usize, message: &str, help: &str) -> Diagnostic {
        Diagnostic::error(message)
            .at(character_at(self.file, offset))
            .help(help)
    }
}

fn slashes_at_start_of_line(lines: &str) -> Option<usize> {
    for (offset, _) in lines.match_indices("//") {
        let before = lines[..offset].trim_end_matches(' ');
        if before.is_empty() || before.ends_with('\n') {
            return Some(offset);
        }
    }
    None
}

fn start_of_last_line(text: &str) -> usize {
    text.rfind('\n').map_or(0, |newline| newline + 1)
}

fn character_at(file: &Arc<SourceFile>, offset: usize) -> Span {
    Span {
        file: file.clone(),
        range: offset as u32..file.text.ceil_char_boundary(offset + 1) as u32,
    }
}
