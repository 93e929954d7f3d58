//! Writes a tree as YAML that means the same in a stack file.
//!
//! Maps are written as blocks, and everything else on one line unless it asks for more. A bare
//! number keeps its spelling, so that `0644` and `1.10` survive in a field that wants text.

use std::fmt;

use caisson_model::Value;

use crate::node::{Entry, Node};
use crate::scalar;

/// A nested map is indented this much deeper than its key.
pub(crate) const INDENT_STEP: usize = 2;
/// YAML wants `?` before a key of more than 1,024 characters.
const LONGEST_SIMPLE_KEY: usize = 1000;

impl Node {
    /// Returns the node as YAML on one line.
    pub fn inline(&self) -> String {
        let mut writer = Writer::default();
        writer.inline(self);
        writer.text
    }
}

impl fmt::Display for Node {
    /// Writes the node as a whole document, which ends with a line break.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !is_written_as_block(self) {
            return writeln!(formatter, "{}", self.inline());
        }
        if self.is_raw {
            writeln!(formatter, "!raw")?;
        }
        formatter.write_str(&block_entries(self, 0))
    }
}

impl fmt::Debug for Node {
    /// Shows only the place, since the content may hold a secret.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Node({})", self.span())
    }
}

pub(crate) fn is_written_as_block(node: &Node) -> bool {
    node.entries().is_some_and(|entries| !entries.is_empty())
}

/// Returns a line or more for each entry of a map. The map's own tag is left to the caller.
pub(crate) fn block_entries(map: &Node, indent: usize) -> String {
    let mut writer = Writer::default();
    writer.block_entries(map, indent);
    writer.text
}

/// Returns the entries of a map as they stand between its braces.
pub(crate) fn inline_entries(map: &Node) -> String {
    let mut writer = Writer::default();
    writer.inline_entries(map.entries().unwrap_or_default());
    writer.text
}

/// Returns the text in double quotes, in a spelling that is both YAML and JSON.
pub(crate) fn quoted(text: &str) -> String {
    const NOT_PRINTABLE: [char; 5] = ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'];
    let mut quoted = String::new();
    for character in serde_json::Value::from(text).to_string().chars() {
        // JSON lets some characters through that YAML does not.
        if character.is_control() || NOT_PRINTABLE.contains(&character) {
            quoted += &format!("\\u{:04x}", u32::from(character));
        } else {
            quoted.push(character);
        }
    }
    quoted
}

#[derive(Default)]
struct Writer {
    text: String,
    /// A node around the present one has `!raw`, so the tag need not be written again.
    is_inside_raw: bool,
}

impl Writer {
    fn block_entries(&mut self, map: &Node, indent: usize) {
        let was_inside_raw = self.is_inside_raw;
        self.is_inside_raw |= map.is_raw;
        let margin = " ".repeat(indent);
        for Entry { key, value } in map.entries().unwrap_or_default() {
            let key = self.spell_key(key);
            if key.len() > LONGEST_SIMPLE_KEY {
                self.text += &format!("{margin}? {key}\n{margin}:");
            } else {
                self.text += &format!("{margin}{key}:");
            }
            if is_written_as_block(value) {
                self.text += if self.needs_tag(value) {
                    " !raw\n"
                } else {
                    "\n"
                };
                self.block_entries(value, indent + INDENT_STEP);
            } else if value.has_item_per_line && !self.needs_tag(value) {
                self.text.push('\n');
                self.block_items(value, indent + INDENT_STEP);
            } else {
                self.text.push(' ');
                self.inline(value);
                self.text.push('\n');
            }
        }
        self.is_inside_raw = was_inside_raw;
    }

    fn block_items(&mut self, list: &Node, indent: usize) {
        for item in list.items().unwrap_or_default() {
            self.text += &format!("{}- ", " ".repeat(indent));
            self.inline(item);
            self.text.push('\n');
        }
    }

    fn inline(&mut self, node: &Node) {
        if self.needs_tag(node) {
            self.text += "!raw ";
        }
        let was_inside_raw = self.is_inside_raw;
        self.is_inside_raw |= node.is_raw;
        match (node.items(), node.entries()) {
            (Some(items), _) => self.inline_list(items),
            (_, Some([])) => self.text += "{}",
            (_, Some(entries)) => {
                self.text += "{ ";
                self.inline_entries(entries);
                self.text += " }";
            }
            (None, None) if node.bare_text() == Some("") => self.text += "null",
            (None, None) => self.text += &spell_scalar(node),
        }
        self.is_inside_raw = was_inside_raw;
    }

    fn inline_list(&mut self, items: &[Node]) {
        self.text.push('[');
        for (position, item) in items.iter().enumerate() {
            if position > 0 {
                self.text += ", ";
            }
            self.inline(item);
        }
        self.text.push(']');
    }

    fn inline_entries(&mut self, entries: &[Entry]) {
        for (position, Entry { key, value }) in entries.iter().enumerate() {
            if position > 0 {
                self.text += ", ";
            }
            let key = self.spell_key(key);
            if key.len() > LONGEST_SIMPLE_KEY {
                self.text += "? ";
            }
            self.text += &format!("{key}: ");
            self.inline(value);
        }
    }

    fn spell_key(&self, key: &Node) -> String {
        let tag = if self.needs_tag(key) { "!raw " } else { "" };
        format!("{tag}{}", spell_scalar(key))
    }

    fn needs_tag(&self, node: &Node) -> bool {
        node.is_raw && !self.is_inside_raw
    }
}

/// Leaves the quotes off only where that is safe in every position, and keeps the scalar's type.
fn spell_scalar(node: &Node) -> String {
    let text = node.text().unwrap_or_default();
    let is_safe =
        |character: char| character.is_ascii_alphanumeric() || "_-+./~".contains(character);
    let is_word = text.chars().all(is_safe) && !matches!(text, "" | "-" | "---" | "...");
    if is_word && (node.bare_text().is_some() || reads_as_string(text)) {
        text.to_owned()
    } else {
        quoted(text)
    }
}

fn reads_as_string(word: &str) -> bool {
    matches!(scalar::resolve(word), Value::String(_)) && scalar::boolean_word(word).is_none()
}
