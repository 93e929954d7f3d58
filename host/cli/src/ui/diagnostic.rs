//! Diagnostics with their source excerpts.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use caisson_model::{Diagnostic, Severity, Span};

use super::printer::Printer;
use super::style;
use crate::text::visible;

/// A long span shows its beginning. What follows adds little and may be a whole file.
const MOST_LINES: usize = 4;
/// A generated file may be one line of many megabytes. Past this, only the place is given.
const MOST_EXCERPT_BYTES: usize = 16 << 10;

pub(super) fn render<'a>(printer: &mut Printer, diagnostics: impl Iterator<Item = &'a Diagnostic>) {
    let renderer = if printer.has_colour() {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    for diagnostic in diagnostics {
        match &diagnostic.span {
            Some(span) => printer
                .trusted(&renderer.render(&[group(diagnostic, span)]))
                .end()
                .end(),
            None => without_place(printer, diagnostic),
        };
    }
}

/// Prints a diagnostic that has no span. Its text is not reflowed, because some messages have lines
/// that are meant to be pasted.
fn without_place<'a>(printer: &'a mut Printer, diagnostic: &Diagnostic) -> &'a mut Printer {
    let (style, label) = match diagnostic.severity {
        Severity::Error => (style::BAD.bold(), "error"),
        Severity::Warning => (style::CAUTION.bold(), "warning"),
        Severity::Debug => (style::FAINT, "debug"),
    };
    printer
        .paint(style, label)
        .plain(": ")
        .line(diagnostic.message.trim_end());
    if let Some(help) = &diagnostic.help {
        printer
            .plain("  = ")
            .paint(style::STRONG, "help")
            .plain(": ")
            .hanging(10, style::PLAIN, help)
            .end();
    }
    printer
}

fn group<'a>(diagnostic: &'a Diagnostic, span: &'a Span) -> Group<'a> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Debug => Level::NOTE.with_name("debug"),
    };
    let title = level.primary_title(visible(&diagnostic.message));
    let (path, (line, column)) = (visible(&span.file.name), span.position());
    let (source, range) = excerpt(span);
    let group = if diagnostic.hides_excerpt() || source.len() > MOST_EXCERPT_BYTES {
        title.element(Origin::path(path).line(line).char_column(column))
    } else {
        title.element(
            Snippet::source(source)
                .path(path)
                .line_start(line)
                .annotation(AnnotationKind::Primary.span(range)),
        )
    };
    group.elements(
        diagnostic
            .help
            .iter()
            .map(|help| Level::HELP.message(visible(help))),
    )
}

/// Returns the whole lines that the span touches, made safe, and where it lies in them.
fn excerpt(span: &Span) -> (String, Range<usize>) {
    let text = &span.file.text;
    let start = text.floor_char_boundary(span.range.start as usize);
    let marked = &text[start..text.floor_char_boundary(span.range.end as usize).max(start)];
    let end = match marked.match_indices('\n').nth(MOST_LINES - 1) {
        Some((newline, _)) => newline,
        None => marked.len(),
    };
    let marked = marked[..end].trim_end();
    let before = text[..start].rsplit('\n').next().unwrap_or_default();
    let after = text[start + marked.len()..]
        .split('\n')
        .next()
        .unwrap_or_default()
        .trim_end();
    let (before, marked) = (
        visible(before),
        visible(&marked.replace("\r\n", "\n")).into_owned(),
    );
    (
        format!("{before}{marked}{}\n", visible(after)),
        before.len()..before.len() + marked.len(),
    )
}
