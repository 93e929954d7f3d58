//! The literal text of a template, after `~` has stripped it and `<<-` has moved it to the margin.
//!
//! `hcl-edit` dedents first and leaves stripping to us, while Terraform strips first.

use hcl_edit::Span;
use hcl_edit::template::{Directive, Element, Strip, Template};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Quoted,
    /// In a heredoc or a file, `~` reaches no further than the end of a line.
    Lines,
    /// A `<<-` heredoc.
    Indented,
}

enum Piece {
    Text(String),
    /// A `${...}` or a `%{...}`.
    Code(Strip),
}

/// Returns one text for each literal element, those inside directives too, in written order.
pub(super) fn literals(template: &Template, form: Form, source: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    flatten(
        template,
        (form == Form::Indented).then_some(source),
        &mut pieces,
    );
    let strip = |at: Option<usize>| match pieces.get(at?)? {
        Piece::Code(strip) => Some(*strip),
        Piece::Text(_) => None,
    };
    let text_at = |(at, piece): (usize, &Piece)| {
        let Piece::Text(text) = piece else {
            return None;
        };
        let (before, after) = (strip(at.checked_sub(1)), strip(Some(at + 1)));
        Some(
            stripped(
                text,
                before.is_some_and(Strip::strip_end),
                after.is_some_and(Strip::strip_start),
                form,
            )
            .to_owned(),
        )
    };
    let texts: Vec<_> = pieces.iter().enumerate().map(text_at).collect();
    if form == Form::Indented {
        dedented(&texts)
    } else {
        texts.into_iter().flatten().collect()
    }
}

/// If the source is given, the texts are taken from it, with their indentation.
fn flatten(template: &Template, source: Option<&str>, pieces: &mut Vec<Piece>) {
    for element in template {
        let (sections, end) = match element {
            Element::Literal(text) => {
                let written = source
                    .zip(text.span())
                    .and_then(|(source, span)| source.get(span));
                let unescaped =
                    written.map(|written| written.replace("$${", "${").replace("%%{", "%{"));
                pieces.push(Piece::Text(unescaped.unwrap_or_else(|| text.to_string())));
                continue;
            }
            Element::Interpolation(it) => ([None, None], it.strip),
            Element::Directive(directive) => match &**directive {
                Directive::For(it) => (
                    [Some((it.for_expr.strip, &it.for_expr.template)), None],
                    it.endfor_expr.strip,
                ),
                Directive::If(it) => {
                    let otherwise = it
                        .else_expr
                        .as_ref()
                        .map(|otherwise| (otherwise.strip, &otherwise.template));
                    (
                        [Some((it.if_expr.strip, &it.if_expr.template)), otherwise],
                        it.endif_expr.strip,
                    )
                }
            },
        };
        for (strip, body) in sections.into_iter().flatten() {
            pieces.push(Piece::Code(strip));
            flatten(body, source, pieces);
        }
        pieces.push(Piece::Code(end));
    }
}

fn stripped(mut text: &str, start: bool, end: bool, form: Form) -> &str {
    if start {
        let reach = match text.find('\n') {
            Some(at) if form != Form::Quoted => at + 1,
            _ => text.len(),
        };
        text = &text[reach - text[..reach].trim_start().len()..];
    }
    if end {
        let last_break = text.strip_suffix('\n').unwrap_or(text).rfind('\n');
        let reach = match last_break {
            Some(at) if form != Form::Quoted => at + 1,
            _ => 0,
        };
        text = &text[..reach + text[reach..].trim_end().len()];
    }
    text
}

/// `None` stands for a piece of code. A line whose break was stripped runs on, so the next line
/// keeps its indentation.
fn dedented(texts: &[Option<String>]) -> Vec<String> {
    let (mut at_margin, mut least) = (true, usize::MAX);
    let mut all = Vec::new();
    for text in texts {
        let Some(text) = text else {
            least = if std::mem::take(&mut at_margin) {
                0
            } else {
                least
            };
            continue;
        };
        let mut lines = Vec::new();
        for line in text.split_inclusive('\n') {
            let moves = at_margin && !(line.ends_with('\n') && line.trim().is_empty());
            if moves {
                least = least.min(line.chars().take_while(|c| c.is_whitespace()).count());
            }
            at_margin = line.ends_with('\n');
            lines.push((line, moves));
        }
        all.push(lines);
    }
    let moved = |lines: Vec<(&str, bool)>| {
        lines
            .into_iter()
            .flat_map(|(line, moves)| line.chars().skip(if moves { least } else { 0 }))
            .collect()
    };
    all.into_iter().map(moved).collect()
}
