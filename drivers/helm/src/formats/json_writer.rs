//! JSON as Go writes it.

use super::outline::{Encoder, Outline, Outliner};
use crate::budget;
use crate::failure::Outcome;
use crate::value::{Secrecy, Text, TextBuilder, Value};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Layout {
    /// It is on one line, with `<`, `>` and `&` escaped.
    Compact,
    /// It is indented by two spaces, with the same escapes.
    Pretty,
    /// It is on one line, and those three are not escaped.
    Raw,
}

/// Each scalar that holds a secret is secret as a whole.
pub(crate) fn write(value: &Value, layout: Layout) -> Outcome<Text> {
    let mut writer = Writer {
        output: TextBuilder::new(),
        layout,
    };
    writer.value(
        &Outliner::outline(value, Encoder::Json)?,
        0,
        Secrecy::Public,
    );
    budget::check_text(writer.output.len())?;
    Ok(writer.output.finish())
}

struct Writer {
    output: TextBuilder,
    layout: Layout,
}

impl Writer {
    fn value(&mut self, value: &Outline, depth: usize, secrecy: Secrecy) {
        match value {
            Outline::Labelled(secrecy, inner) => self.value(inner, depth, *secrecy),
            Outline::Word(word) => self.scalar(word, secrecy),
            Outline::Text(text) => {
                let mut quoted = String::from('"');
                escape_into(&mut quoted, text);
                self.scalar(&(quoted + "\""), secrecy);
            }
            Outline::List(items) if items.is_empty() => self.scalar("[]", secrecy),
            Outline::Map(entries) if entries.is_empty() => self.scalar("{}", secrecy),
            Outline::List(items) => {
                for (position, item) in items.iter().enumerate() {
                    self.output.push(if position == 0 { "[" } else { "," });
                    self.new_line(depth + 1);
                    self.value(item, depth + 1, secrecy);
                }
                self.new_line(depth);
                self.output.push("]");
            }
            Outline::Map(entries) => {
                for (position, (key, item)) in entries.iter().enumerate() {
                    self.output.push(if position == 0 { "{" } else { "," });
                    self.new_line(depth + 1);
                    self.value(key, depth + 1, secrecy);
                    self.output.push(if self.layout == Layout::Pretty {
                        ": "
                    } else {
                        ":"
                    });
                    self.value(item, depth + 1, secrecy);
                }
                self.new_line(depth);
                self.output.push("}");
            }
        }
    }

    fn scalar(&mut self, text: &str, secrecy: Secrecy) {
        if self.layout == Layout::Raw || !text.contains(['<', '>', '&']) {
            return self.output.push_marked(text, secrecy);
        }
        let escaped = text.replace('<', "\\u003c").replace('>', "\\u003e");
        self.output
            .push_marked(escaped.replace('&', "\\u0026"), secrecy);
    }

    fn new_line(&mut self, depth: usize) {
        if self.layout == Layout::Pretty {
            self.output.push("\n");
            self.output.push("  ".repeat(depth));
        }
    }
}

pub(super) fn escape_into(output: &mut String, text: &str) {
    output.reserve(text.len() + 1);
    for character in text.chars() {
        match character {
            '"' => *output += "\\\"",
            '\\' => *output += "\\\\",
            '\u{8}' => *output += "\\b",
            '\u{c}' => *output += "\\f",
            '\n' => *output += "\\n",
            '\r' => *output += "\\r",
            '\t' => *output += "\\t",
            '\0'..' ' | '\u{2028}' | '\u{2029}' => {
                *output += "\\u";
                for shift in [12, 8, 4, 0] {
                    output.extend(char::from_digit((u32::from(character) >> shift) & 15, 16));
                }
            }
            _ => output.push(character),
        }
    }
}
