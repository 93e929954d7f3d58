//! Words a value as YAML, with stand-ins for its secret and unknown parts.

use caisson_model::Value;
use caisson_syntax::boolean_word;

use super::change::inline;
use crate::text::{visible, visible_as_json};

const STEP: usize = 2;

/// Returns the lines of a document that holds the value.
pub(super) fn document(value: &Value) -> String {
    let mut text = String::new();
    write_value(&mut text, value, 0);
    text
}

/// Returns the lines of a map that has these entries, in this order.
pub(super) fn entries<'a>(entries: impl IntoIterator<Item = (String, &'a Value)>) -> String {
    let mut text = String::new();
    write_entries(&mut text, entries, 0);
    text
}

/// Returns whether the value is written below its key, and not beside it.
pub(super) fn is_block(value: &Value) -> bool {
    match value {
        Value::Map(map) => !map.is_empty(),
        Value::List(items) => !items.is_empty(),
        _ => false,
    }
}

/// The text already reaches the place where the value starts. Its later lines get the indent.
fn write_value(text: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Map(map) if is_block(value) => write_entries(text, map.masked_entries(), indent),
        Value::List(items) if is_block(value) => {
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    *text += &" ".repeat(indent);
                }
                *text += "- ";
                write_value(text, item, indent + STEP);
            }
        }
        Value::String(string) if fits_a_literal_block(string) => {
            write_literal_block(text, string, indent);
        }
        Value::String(string) => *text += &format!("{}\n", spell(string)),
        leaf => *text += &format!("{}\n", inline(leaf)),
    }
}

fn write_entries<'a>(
    text: &mut String,
    entries: impl IntoIterator<Item = (String, &'a Value)>,
    indent: usize,
) {
    for (index, (key, value)) in entries.into_iter().enumerate() {
        if index > 0 {
            *text += &" ".repeat(indent);
        }
        *text += &format!("{}:", spell(&key));
        if is_block(value) {
            *text += &format!("\n{}", " ".repeat(indent + STEP));
        } else {
            *text += " ";
        }
        write_value(text, value, indent + STEP);
    }
}

/// A block cannot hold an escape, and takes its indent from its first line.
fn fits_a_literal_block(string: &str) -> bool {
    string.trim_end_matches('\n').contains('\n')
        && !string.starts_with(char::is_whitespace)
        && visible(string) == string
}

fn write_literal_block(text: &mut String, string: &str, indent: usize) {
    *text += match string.len() - string.trim_end_matches('\n').len() {
        0 => "|-\n",
        1 => "|\n",
        _ => "|+\n",
    };
    for line in string.split_terminator('\n') {
        if !line.is_empty() {
            *text += &" ".repeat(indent);
        }
        *text += &format!("{line}\n");
    }
}

/// Words text on one line. It has quotes wherever it could pass for a stand-in, another type or
/// YAML's own syntax.
fn spell(string: &str) -> String {
    if can_stand_bare(string) {
        return string.to_owned();
    }
    visible_as_json(&serde_json::Value::from(string).to_string()).into_owned()
}

fn can_stand_bare(string: &str) -> bool {
    let Some(first) = string.trim_start_matches('-').chars().next() else {
        return false;
    };
    // Numbers in any base, dates and times are made of these.
    let may_be_in_number = |c: char| c.is_ascii_hexdigit() || "+-_.: xXoOtTzZ".contains(c);
    let is_keyword = |word: &str| string.eq_ignore_ascii_case(word);
    let has_other_type = (first.is_ascii_digit() && string.chars().all(may_be_in_number))
        || boolean_word(string).is_some()
        || ["null", "y", "n"].into_iter().any(is_keyword);
    let has_syntax = string.contains(": ") || string.contains(" #") || string.ends_with([':', ' ']);
    let is_printable = string
        .chars()
        .all(|c| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric());
    (first.is_alphanumeric() || first == '/' || first == '_')
        && is_printable
        && !has_other_type
        && !has_syntax
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use serde_json::json;

    use super::*;

    #[test]
    fn every_shape_is_laid_out_as_in_a_manifest() {
        let mut value = Value::from(json!({
            "args": ["--port=80", "nginx:1.27", "500m", "a: b", "1.10", "0755", "on", "", "-"],
            "empty": {"list": [], "map": {}, "nothing": null},
            "lookalikes": ["(secret)", "(known after apply)", "2026-01-02", "\u{1b}[2J\u{202e}\na"],
            "nested": [[1, true], {"a": 1.5, "b": [{"c": "one\n\ntwo\n"}]}, "no\nend"],
            "password": "hunter2",
        }));
        value.mark_secret_at(&[caisson_model::Segment::Key("password".into())]);
        value.set(&[caisson_model::Segment::Key("uid".into())], Value::Unknown);
        expect![[r#"
            args:
              - --port=80
              - nginx:1.27
              - 500m
              - "a: b"
              - "1.10"
              - "0755"
              - "on"
              - ""
              - "-"
            empty:
              list: []
              map: {}
              nothing: null
            lookalikes:
              - "(secret)"
              - "(known after apply)"
              - "2026-01-02"
              - "\u001b[2J\u202e\na"
            nested:
              - - 1
                - true
              - a: 1.5
                b:
                  - c: |
                      one

                      two
              - |-
                no
                end
            password: (secret)
            uid: (known after apply)
        "#]]
        .assert_eq(&document(&value));
    }
}
