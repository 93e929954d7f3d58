//! Names the likely cause when a file is not the YAML that its author meant.

use std::sync::Arc;

use caisson_model::limits::NESTING_DEPTH;
use caisson_model::{Diagnostic, SourceFile, Span};
use saphyr_parser::ScanError;

use super::Node;

const NO_BREAK_SPACE: &str = "this is a no-break space, which YAML takes as text";
const QUOTE_IT: &str = "put the whole value in quotes";

fn character_at(file: &Arc<SourceFile>, at: usize) -> Span {
    Span {
        file: file.clone(),
        range: at as u32..file.text.ceil_char_boundary(at + 1) as u32,
    }
}

/// The parser takes a NUL for the end of the file, and would drop the rest without a word.
pub(super) fn refuse_control_characters(file: &Arc<SourceFile>) -> Result<(), Diagnostic> {
    let Some(at) = file
        .text
        .bytes()
        .position(|byte| byte < b' ' && !b"\t\r\n".contains(&byte))
    else {
        return Ok(());
    };
    let code = file.text.as_bytes()[at];
    Err(
        Diagnostic::error(format!("the file holds the control character U+{code:04X}"))
            .at(character_at(file, at))
            .help(format!(
                "remove it, or write it as `\\x{code:02x}` inside double quotes"
            )),
    )
}

pub(super) fn refuse_cut_url(scalar: &Node) -> Result<(), Diagnostic> {
    let after = &scalar.file.text[scalar.range.end as usize..];
    if !scalar
        .bare_text()
        .is_some_and(|text| is_cut_at_comma(text, after))
    {
        return Ok(());
    }
    let error =
        Diagnostic::error("inside `{...}` or `[...]`, YAML ends this unquoted URL at its comma");
    Err(error.at(scalar.span()).help(QUOTE_IT))
}

pub(super) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(format!(
        "lists and maps are nested past the limit of {NESTING_DEPTH} levels"
    ))
    .at(span)
    .help("flatten the data, or pass it as a string")
}

pub(super) fn explain(file: &Arc<SourceFile>, error: &ScanError, at: u32) -> Diagnostic {
    let (text, at, info) = (&file.text, at as usize, error.info());
    let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let (before, line) = (
        &text[start..at],
        text[start..].lines().next().unwrap_or_default(),
    );
    let say = |at, message: &str, help: &str| {
        Diagnostic::error(message)
            .at(character_at(file, at))
            .help(help)
    };
    if info.contains("recursion limit") {
        return too_deep(character_at(file, at));
    }
    if let Some(marker) = text.find("\n<<<<<<< ") {
        return say(
            marker + 1,
            "the file holds an unresolved merge conflict",
            "resolve it and remove the markers",
        );
    }
    if let Some(tab) = indenting_tab(text, start, info) {
        return say(
            tab,
            "this line is indented with a tab, which YAML does not allow",
            "indent with spaces",
        );
    }
    if before.ends_with('$') && text[at..].starts_with('{') {
        let message = "inside `{...}` or `[...]`, YAML takes the brace of an unquoted `${` as the start of \
             a map";
        return say(
            at - 1,
            message,
            "put the whole value in quotes, as in \"${...}\"",
        );
    }
    if info.contains("mapping values") && before.contains("${") {
        return say(
            at,
            "YAML takes the `: ` in this unquoted expression as the end of a key",
            QUOTE_IT,
        );
    }
    // Each of these makes its line a piece of text, which the parser may notice only on the next.
    let nearby = text[..start]
        .trim_end()
        .rfind('\n')
        .map_or(0, |newline| newline + 1);
    let lines = &text[nearby..start + line.len()];
    if let Some(space) = lines.find('\u{a0}') {
        return say(nearby + space, NO_BREAK_SPACE, "type a plain space");
    }
    if line.starts_with("```") {
        return say(
            start,
            "this is a Markdown code fence, not YAML",
            "remove both fence lines",
        );
    }
    let is_comment = |(at, _): &(usize, _)| {
        lines[..*at]
            .trim_end_matches(' ')
            .bytes()
            .last()
            .is_none_or(|last| last == b'\n')
    };
    let comment = lines
        .match_indices("//")
        .find(is_comment)
        .map(|(at, _)| nearby + at);
    if let Some(at) = text.starts_with("//").then_some(0).or(comment) {
        return say(at, "`//` does not start a comment here", "use `#`");
    }
    let help = match info {
        _ if info.contains("mapping values") => {
            "check the indentation, or quote a value that holds `: `"
        }
        _ if info.contains("unknown anchor") => {
            "an alias follows its `&anchor`; quote text that starts with `*`"
        }
        _ if info.contains("Unicode") => {
            "write the character itself, or `\\U` and its eight digits"
        }
        _ if info.contains("escape") => {
            "inside double quotes write a backslash as `\\\\`, or use single quotes"
        }
        _ if info.contains("trailing content") => {
            "escape the inner quotes, or put the whole value in single quotes"
        }
        _ if info.contains("quoted scalar") => "look for a missing closing quote",
        _ if info.contains("node content") => "look for a missing value or closing bracket",
        _ if info.contains("flow") => {
            "look for a missing comma or bracket, and quote a value that holds `,[]{}`"
        }
        _ if info.contains("unexpected character") => QUOTE_IT,
        _ => "check the indentation, and that each key ends with `: `",
    };
    say(at, &format!("invalid YAML: {info}"), help)
}

/// A tab in the indentation of the line at `start`, or of the next when the parser blames a tab.
fn indenting_tab(text: &str, start: usize, info: &str) -> Option<usize> {
    let mut offset = start;
    for line in text[start..]
        .split_inclusive('\n')
        .take(if info.contains("tab") { 3 } else { 1 })
    {
        let indentation = line.len() - line.trim_start_matches([' ', '\t']).len();
        // JSON may be indented with tabs, so there they are not the cause.
        if let Some(tab) = line[..indentation]
            .find('\t')
            .filter(|_| !text.trim_start().starts_with('{'))
        {
            return Some(offset + tab);
        }
        offset += line.len();
    }
    None
}

/// Keys that are valid YAML, but hardly what was meant.
pub(super) fn check_key(key: &Node) -> Option<Diagnostic> {
    let diagnostic = match key.text() {
        None => Diagnostic::error("a key must be text, not a list or a map")
            .help("quote text that starts with `{` or `[`; an expression is written `${...}`"),
        Some(text) if key.bare_text().is_some() && text.starts_with('\u{a0}') => {
            Diagnostic::error(NO_BREAK_SPACE).help("indent with plain spaces")
        }
        Some(text) if !key.has_expression() || text.contains("$${") => return None,
        Some(text) if key.bare_text().is_some() && !text.contains('}') => {
            Diagnostic::error("YAML takes the `: ` in this unquoted expression as the end of a key")
                .help(QUOTE_IT)
        }
        Some(_) => Diagnostic::warning("`${...}` in a key is not expanded")
            .help("build the map in one expression, or tag the key `!raw` if this is meant"),
    };
    Some(diagnostic.at(key.span()))
}

/// Whether a comma in a password ended this unquoted scalar. The rest would pass for a key, and be
/// quoted as one.
fn is_cut_at_comma(scalar: &str, after: &str) -> bool {
    let is_login = |login: &str| login.contains(':') && !login.contains('@');
    if !after.starts_with(',')
        || !scalar
            .split_once("://")
            .is_some_and(|(_, login)| is_login(login))
    {
        return false;
    }
    let mut rest = after.split(|c: char| c.is_whitespace() || c == ':');
    rest.next().is_some_and(|word| word.contains('@'))
}
