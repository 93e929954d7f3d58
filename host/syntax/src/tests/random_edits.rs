//! Seeded random edits of files in random layouts, checked against the same edits of plain data.

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::{data, random_json, random_key, random_text};
use crate::edit::editor::{EditError, Editor};
use crate::node::{Entry, Node};

const KEYS: [&str; 5] = ["a", "b", "c", "d", "é"];
#[rustfmt::skip]
const SCALARS: [&str; 10] = [
    "1", "0644", "~", "two words", "a#b", "'it''s # text'", "\"\\\" # text\"", "\"\"",
    "!raw '${x}'", "&anchor x",
];

/// Writes a file as a person might. Every comment is `#c` and a number, and nothing else is.
struct Author<'a> {
    rng: &'a mut Rng,
    text: String,
    comment_count: usize,
}

impl Author<'_> {
    fn write_file(rng: &mut Rng) -> String {
        let mut author = Author {
            rng,
            text: String::new(),
            comment_count: 0,
        };
        author.filler_lines(0);
        if author.rng.usize(..8) == 0 {
            author.flow_map(0, 3);
            author.end_line();
        } else {
            author.block_map(0, 3);
        }
        match author.rng.usize(..4) {
            0 => author.text.replace('\n', "\r\n"),
            1 => author.text.trim_end().to_owned(),
            _ => author.text,
        }
    }

    fn comment(&mut self) {
        self.comment_count += 1;
        self.text += &format!("#c{}: [it's", self.comment_count);
    }

    fn end_line(&mut self) {
        if self.rng.usize(..3) == 0 {
            self.text += "  ";
            self.comment();
        }
        self.text.push('\n');
    }

    fn filler_lines(&mut self, deepest_indent: usize) {
        while self.rng.usize(..4) == 0 {
            if self.rng.bool() {
                self.text += &" ".repeat(self.rng.usize(..=deepest_indent));
                self.comment();
            }
            self.text.push('\n');
        }
    }

    fn keys(&mut self, fewest: usize) -> Vec<&'static str> {
        let mut keys = KEYS.to_vec();
        self.rng.shuffle(&mut keys);
        keys.truncate(self.rng.usize(fewest..4));
        keys
    }

    fn block_map(&mut self, indent: usize, depth: usize) {
        for key in self.keys(1) {
            let quote = ["", "", "\"", "'"][self.rng.usize(..4)];
            self.text += &format!("{:indent$}{quote}{key}{quote}:", "");
            self.block_value(indent, depth);
        }
    }

    /// Writes what follows a key's colon or an item's dash, which is at this indent.
    fn block_value(&mut self, indent: usize, depth: usize) {
        let deeper = indent + self.rng.usize(1..5);
        match self.rng.usize(..if depth == 0 { 4 } else { 8 }) {
            0 => self.end_line(),
            1 => {
                self.text += [" |", " >", " |-", " |+"][self.rng.usize(..4)];
                self.end_line();
                self.text += &format!("{:deeper$}one\n{:deeper$}# text\n", "", "");
                return self.filler_lines(indent);
            }
            2 | 3 => {
                self.text.push(' ');
                self.flow_value(indent, depth);
                self.end_line();
            }
            4 => {
                self.end_line();
                let is_under_key = self
                    .text
                    .lines()
                    .last()
                    .is_some_and(|line| !line.trim_start().starts_with('-'));
                let indent = if is_under_key && self.rng.bool() {
                    indent
                } else {
                    deeper
                };
                for _ in 0..self.rng.usize(1..3) {
                    self.text += &format!("{:indent$}-", "");
                    self.block_value(indent, depth - 1);
                }
                return;
            }
            _ => {
                self.text += ["", "", "", " !raw", " &anchor"][self.rng.usize(..5)];
                self.end_line();
                self.filler_lines(deeper);
                return self.block_map(deeper, depth - 1);
            }
        }
        self.filler_lines(indent + 6);
    }

    fn flow_value(&mut self, indent: usize, depth: usize) {
        match self.rng.usize(..if depth == 0 { 1 } else { 4 }) {
            0 | 1 => self.text += SCALARS[self.rng.usize(..SCALARS.len())],
            2 => self.flow_map(indent, depth),
            _ => {
                self.text.push('[');
                for position in 0..self.rng.usize(..3) {
                    self.text += if position > 0 { "," } else { "" };
                    self.flow_space(indent);
                    self.flow_value(indent, depth - 1);
                }
                self.flow_space(indent);
                self.text.push(']');
            }
        }
    }

    fn flow_map(&mut self, indent: usize, depth: usize) {
        self.text.push('{');
        let keys = self.keys(0);
        for (position, key) in (1..).zip(&keys) {
            self.flow_space(indent);
            self.text += &format!("{key}: ");
            if self.rng.usize(..6) > 0 {
                self.flow_value(indent, depth - 1);
            }
            if position < keys.len() || self.rng.bool() {
                self.text.push(',');
            }
        }
        self.flow_space(indent);
        self.text.push('}');
    }

    fn flow_space(&mut self, indent: usize) {
        if self.rng.usize(..4) == 0 {
            self.end_line();
            self.text += &" ".repeat(indent + 1);
        }
        self.text.push(' ');
    }
}

fn comments(text: &str) -> Vec<&str> {
    let comments = text
        .lines()
        .filter_map(|line| Some(&line[line.find("#c")?..]));
    comments.collect()
}

/// Returns the path of a map that exists, is null or is missing.
fn random_path(rng: &mut Rng, root: &Json) -> Vec<&'static str> {
    let mut path = Vec::new();
    let mut map = root;
    while path.len() < 4 && rng.usize(..3) > 0 {
        let key = KEYS[rng.usize(..KEYS.len())];
        if map[key].is_object() || (map[key].is_null() && rng.usize(..3) == 0) {
            path.push(key);
            map = &map[key];
        }
    }
    path
}

/// Makes one random edit of both the file and the data that it should mean.
fn edit_both(rng: &mut Rng, editor: &mut Editor, expected: &mut Json) -> Result<(), EditError> {
    let path = random_path(rng, expected);
    let mut map = expected;
    for key in &path {
        map = &mut map[key];
    }
    let key = KEYS[rng.usize(..KEYS.len())];
    let value = random_json(rng, 2);
    let node = Node::from(value.clone());
    let new_key = random_key(rng);
    match (rng.usize(..4), map.get(key)) {
        (0, Some(_)) => {
            map.as_object_mut().unwrap().remove(key);
            editor.remove(&path, key)
        }
        (1, Some(Json::Array(_))) => {
            map[key].as_array_mut().unwrap().push(value);
            editor.append(&path, key, &node)
        }
        (1, None | Some(Json::Null)) => {
            map[key] = json!([value]);
            editor.append(&path, key, &node)
        }
        (2, None) if map.get(&new_key).is_none() && new_key != key => {
            map[key] = value.clone();
            map[&new_key] = value;
            let entries = [key, &new_key].map(|key| Entry::new(key.into(), node.clone()));
            editor.insert(&path, entries.into())
        }
        _ => {
            map[key] = value;
            editor.set(&path, key, &node)
        }
    }
}

#[test]
fn after_any_edit_the_file_means_what_was_asked_and_has_every_comment() {
    for seed in 0..1_000 {
        let rng = &mut Rng::with_seed(seed);
        let original = Author::write_file(rng);
        let mut expected = data(&original);
        let mut editor = Editor::new("test.yaml", &original).unwrap();
        for _ in 0..6 {
            let before = editor.text();
            let outcome = edit_both(rng, &mut editor, &mut expected);
            assert_eq!(outcome, Ok(()), "seed {seed}:\n{before}\nto: {expected}");
            let after = editor.text();
            assert_eq!(
                data(&after),
                expected,
                "seed {seed}:\n{before}\nto:\n{after}"
            );
            assert_eq!(comments(&after), comments(&original), "seed {seed}");
            if before.contains("\r\n") {
                assert!(!after.replace("\r\n", "").contains('\n'), "seed {seed}");
            }
        }
    }
}

#[test]
fn adding_an_entry_to_a_filled_map_changes_no_other_byte() {
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let before = Author::write_file(rng);
        let mut editor = Editor::new("test.yaml", &before).unwrap();
        editor.set(&[], "new", &random_json(rng, 2).into()).unwrap();
        let after = editor.text();
        let pairs = before.bytes().zip(after.bytes());
        let shared_start = pairs.take_while(|(old, new)| old == new).count();
        let rest = &before.as_bytes()[shared_start..];
        assert!(
            after.as_bytes().ends_with(rest),
            "seed {seed}:\n{before}\nto:\n{after}"
        );
    }
}

#[test]
fn a_damaged_file_is_edited_rightly_or_not_at_all() {
    let mut edit_count = 0;
    for seed in 0..6_000 {
        let rng = &mut Rng::with_seed(seed);
        let mut text = Author::write_file(rng);
        let offset = text.floor_char_boundary(rng.usize(..=text.len()));
        text.insert_str(offset, &random_text(rng, 2));
        let Ok(mut editor) = Editor::new("test.yaml", &text) else {
            continue;
        };
        let meaning = |editor: &Editor| editor.root().to_template().tree.to_revealed_json();
        let mut expected = meaning(&editor);
        if !expected.is_object() {
            continue;
        }
        if edit_both(rng, &mut editor, &mut expected).is_ok() {
            edit_count += 1;
            let reopened = Editor::new("test.yaml", &editor.text()).unwrap();
            assert_eq!(meaning(&reopened), expected, "seed {seed}:\n{text}");
        } else {
            assert_eq!(editor.text(), text, "seed {seed}");
        }
    }
    assert!(edit_count > 1_000, "only {edit_count} files were edited");
}
