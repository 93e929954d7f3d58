//! Writing YAML with the layout, quoting and folding of the Go tools.
//!
//! Flux substitutes into this text and `yamlencode` returns it, so each choice shows in results.

use std::ops::Range;

use super::Outline;
use super::quoting::{escape, fits_block, fits_plain, is_printable, reads_as_other};
use crate::data::{Data, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Strings are quoted only where they must be, and long lines are folded.
    Kubernetes,
    /// Strings are quoted only where they must be, and no line is folded.
    Readable,
    /// Every string is quoted.
    Terraform,
    /// This is Helm's `toYaml`, which differs from the first style only in a few odd strings.
    Helm,
    /// This is Helm's `toYamlPretty`, which indents lists and folds no line.
    HelmPretty,
}

impl Style {
    pub(super) fn is_of_helm(self) -> bool {
        matches!(self, Self::Helm | Self::HelmPretty)
    }

    fn folds(self) -> bool {
        !matches!(self, Self::Readable | Self::HelmPretty)
    }
}

pub struct Written<Label> {
    pub text: String,
    /// These are the bytes of each labelled part. Labelled parts must not be inside each other.
    pub labels: Vec<(Range<usize>, Label)>,
}

const FOLD_COLUMN: usize = 80;
const LONGEST_SIMPLE_KEY: usize = 128;

/// The value must have no lazy part.
pub fn write(value: &Value, style: Style) -> String {
    let mut text = write_outline(&Outline::of(value), style).text;
    if style == Style::Terraform
        && matches!(value.data, Data::Null | Data::Bool(_) | Data::Number(_))
    {
        text.push_str("...\n");
    }
    text
}

pub fn write_outline<Label: Copy>(outline: &Outline<Label>, style: Style) -> Written<Label> {
    let mut writer = Writer {
        out: String::new(),
        column: 0,
        style,
        labels: Vec::new(),
    };
    writer.inline(outline, 0);
    writer.end_line();
    Written {
        text: writer.out,
        labels: writer.labels,
    }
}

struct Writer<Label> {
    out: String,
    column: usize,
    style: Style,
    labels: Vec<(Range<usize>, Label)>,
}

impl<Label: Copy> Writer<Label> {
    fn put(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
    }

    fn end_line(&mut self) {
        if self.column > 0 {
            self.out.push('\n');
            self.column = 0;
        }
    }

    fn start_line(&mut self, indent: usize) {
        self.end_line();
        self.out.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }

    /// Writes a value that starts where the line stands, and whose later lines have this indent.
    fn inline(&mut self, value: &Outline<Label>, indent: usize) {
        match value {
            Outline::List(items) if !items.is_empty() => {
                for (position, item) in items.iter().enumerate() {
                    if position > 0 {
                        self.start_line(indent);
                    }
                    self.put("- ");
                    self.inline(item, indent + 2);
                }
            }
            Outline::Map(entries) if !entries.is_empty() => {
                for (position, (key, item)) in entries.iter().enumerate() {
                    if position > 0 {
                        self.start_line(indent);
                    }
                    self.entry(key, item, indent);
                }
            }
            Outline::List(_) => self.put("[]"),
            Outline::Map(_) => self.put("{}"),
            Outline::Text(text) if text.contains('\n') && fits_block(text, self.style) => {
                self.block(text, indent.max(2))
            }
            Outline::Text(text) => self.flow(text, self.style.folds().then_some(indent.max(2))),
            Outline::Word(word) => self.put(word),
            Outline::Labelled(label, inner) => {
                let start = self.out.len();
                self.inline(inner, indent);
                self.label_since(start, *label);
            }
        }
    }

    /// The line break that ends a block belongs to the layout, and not to the value.
    fn label_since(&mut self, start: usize, label: Label) {
        let end = self.out.strip_suffix('\n').unwrap_or(&self.out).len();
        self.labels.push((start..end, label));
    }

    fn entry(&mut self, key: &Outline<Label>, value: &Outline<Label>, indent: usize) {
        let name = key.text();
        if name.len() > LONGEST_SIMPLE_KEY || name.contains('\n') {
            self.put("? ");
            self.inline(key, indent + 2);
            self.start_line(indent);
            self.put(": ");
            return self.inline(value, indent + 2);
        }
        let start = self.out.len();
        self.flow(name, None);
        if let Outline::Labelled(label, _) = key {
            self.label_since(start, *label);
        }
        self.put(":");
        let mut inner = indent + 2;
        match value {
            Outline::List(items) if !items.is_empty() => {
                if self.style != Style::HelmPretty {
                    inner = indent;
                }
                self.start_line(inner);
            }
            Outline::Map(entries) if !entries.is_empty() => self.start_line(inner),
            _ => self.put(" "),
        }
        self.inline(value, inner);
    }

    fn block(&mut self, text: &str, indent: usize) {
        self.put(if text.starts_with([' ', '\n']) {
            "|2"
        } else {
            "|"
        });
        let body = text.strip_suffix('\n');
        self.put(body.map_or("-", |body| {
            if body.is_empty() || body.ends_with('\n') {
                "+"
            } else {
                ""
            }
        }));
        self.end_line();
        for line in body.unwrap_or(text).split('\n') {
            if line.is_empty() {
                self.out.push('\n');
            } else {
                self.start_line(indent);
                self.put(line);
                self.end_line();
            }
        }
    }

    /// `fold` is the indent of continuation lines, where folding is allowed.
    fn flow(&mut self, text: &str, fold: Option<usize>) {
        let quote = match text {
            _ if self.style == Style::Terraform
                || !text.chars().all(is_printable)
                || reads_as_other(text, self.style) =>
            {
                "\""
            }
            _ if fits_plain(text) => "",
            _ => "'",
        };
        if quote.is_empty() && (fold.is_none() || !text.contains(' ')) {
            return self.put(text);
        }
        self.put(quote);
        for (at, c) in text.char_indices() {
            let is_inner_space =
                c == ' ' && at > 0 && at + 1 < text.len() && !text[..at].ends_with(' ');
            let is_doubled = is_inner_space && text[at + 1..].starts_with(' ');
            let may_fold =
                is_inner_space && self.column > FOLD_COLUMN && (quote == "\"" || !is_doubled);
            if may_fold && let Some(indent) = fold {
                self.start_line(indent);
                self.put(if is_doubled { "\\" } else { "" });
            } else if quote == "'" && c == '\'' {
                self.put("''");
            } else if quote == "\"" && (c == '"' || c == '\\' || !is_printable(c)) {
                self.put(&escape(c));
            } else {
                self.out.push(c);
                self.column += 1;
            }
        }
        self.put(quote);
    }
}
