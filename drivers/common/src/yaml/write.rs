//! Writing YAML with the layout, quoting and folding of the Go tools.
//!
//! Flux substitutes into this text and `yamlencode` returns it, so each choice shows in results.

use std::fmt::Write;

use super::Dialect;
use super::timestamp::Timestamp;
use crate::data::{Data, Value, number};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Strings are quoted only where they must be, and long lines are folded.
    Kubernetes,
    /// Strings are quoted only where they must be, and no line is folded.
    Readable,
    /// Every string is quoted.
    Terraform,
}

const FOLD_COLUMN: usize = 80;
const LONGEST_SIMPLE_KEY: usize = 128;

/// The value must have no lazy part.
pub fn write(value: &Value, style: Style) -> String {
    let mut writer = Writer {
        out: String::new(),
        column: 0,
        style,
    };
    writer.inline(value, 0);
    writer.end_line();
    if style == Style::Terraform
        && matches!(value.data, Data::Null | Data::Bool(_) | Data::Number(_))
    {
        writer.out.push_str("...\n");
    }
    writer.out
}

struct Writer {
    out: String,
    column: usize,
    style: Style,
}

impl Writer {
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
    fn inline(&mut self, value: &Value, indent: usize) {
        match &value.data {
            Data::List(list) if !list.items.is_empty() => {
                for (position, item) in list.items.iter().enumerate() {
                    if position > 0 {
                        self.start_line(indent);
                    }
                    self.put("- ");
                    self.inline(item, indent + 2);
                }
            }
            Data::Map(map) if !map.entries.is_empty() => {
                for (position, (key, item)) in map.entries.iter().enumerate() {
                    if position > 0 {
                        self.start_line(indent);
                    }
                    self.entry(key, item, indent);
                }
            }
            Data::List(_) => self.put("[]"),
            Data::Map(_) => self.put("{}"),
            Data::Text(text) if text.contains('\n') && fits_block(text) => {
                self.block(text, indent.max(2))
            }
            Data::Text(text) => self.flow(
                text,
                (self.style != Style::Readable).then_some(indent.max(2)),
            ),
            Data::Bool(flag) => self.put(if *flag { "true" } else { "false" }),
            Data::Number(held) => self.put(&number::to_text(held)),
            Data::Null | Data::Unknown | Data::Lazy(_) => self.put("null"),
        }
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) {
        if key.len() > LONGEST_SIMPLE_KEY || key.contains('\n') {
            self.put("? ");
            self.inline(&key.into(), indent + 2);
            self.start_line(indent);
            self.put(": ");
            return self.inline(value, indent + 2);
        }
        self.flow(key, None);
        self.put(":");
        let inner = if value.as_list().is_some_and(|list| !list.items.is_empty()) {
            indent
        } else {
            indent + 2
        };
        if value.summary().nodes > 1 {
            self.start_line(inner)
        } else {
            self.put(" ")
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
                || reads_as_other(text) =>
            {
                "\""
            }
            _ if fits_plain(text) => "",
            _ => "'",
        };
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

fn is_printable(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

fn escape(c: char) -> String {
    const NAMED: &str = "\0\u{7}\u{8}\t\n\u{b}\u{c}\r\u{1b}\"\\\u{85}\u{2028}\u{2029}";
    let mut escaped = String::from("\\");
    let written = match (
        NAMED
            .chars()
            .zip("0abtnvfre\"\\NLP".chars())
            .find(|(named, _)| *named == c),
        u32::from(c),
    ) {
        (Some((_, letter)), _) => escaped.write_char(letter),
        (None, code @ ..=0xff) => write!(escaped, "x{code:02X}"),
        (None, code @ ..=0xffff) => write!(escaped, "u{code:04X}"),
        (None, code) => write!(escaped, "U{code:08X}"),
    };
    written.expect("a string can grow");
    escaped
}

fn fits_block(text: &str) -> bool {
    text.chars().all(|c| c == '\n' || is_printable(c))
        && !text.ends_with(' ')
        && !text.contains(" \n")
}

/// Returns whether some reader would take the bare text for something other than this string.
fn reads_as_other(text: &str) -> bool {
    let is_sexagesimal =
        || text.contains(':') && text.split(':').all(|part| part.parse::<i64>().is_ok());
    text == "<<"
        || !Dialect::Kubernetes
            .plain(text)
            .is_ok_and(|read| read.as_str().is_some())
        || is_sexagesimal()
        || Timestamp::parse(text).is_some()
}

fn fits_plain(text: &str) -> bool {
    let starts_as_syntax = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."]
            .iter()
            .any(|start| text.starts_with(start))
        || matches!(text, "-" | "?");
    !starts_as_syntax && !text.ends_with([' ', ':']) && !text.contains(": ") && !text.contains(" #")
}
