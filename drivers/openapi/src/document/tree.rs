//! JSON text that is read in place. A `serde_json::Value` of a large document would not fit in the
//! instance's memory, and would lose the order of its keys.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use caisson_sdk::{Error, Result};
use serde_json::{Map, Value};

pub(super) use super::scan::Offset;
use super::scan::{self, Excess, Index, MAX_DEPTH, MAX_MEMBERS, skip_space};

/// YAML's merge key is written so in the JSON. No other key is, since `<` needs no escape.
pub(super) const MERGE_KEY: &str = r#""\u003c<""#;

/// A description is cut here, since each use of its schema repeats it.
const MAX_TEXT_BYTES: usize = 4000;
const MAX_QUOTED_CHARACTERS: usize = 200;
pub(super) const MAX_VALUE_DEPTH: usize = 16;

pub(super) struct Tree {
    json: String,
    index: Index,
    /// If the document was YAML, this says where in the JSON each of its lines starts.
    yaml_lines: Option<Vec<Offset>>,
    /// For each large map that has been searched, these are its keys in sorted order.
    sorted_keys: RefCell<HashMap<Offset, Vec<Offset>>>,
    anchors: OnceCell<HashMap<String, Offset>>,
}

/// A value in the tree. To ask it for what it does not have is no error, and gives nothing.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub tree: &'a Tree,
    pub offset: Offset,
}

impl Tree {
    /// The text must be well formed.
    pub(super) fn from_json(json: String) -> Result<Self> {
        Self::new(json, None)
    }

    pub(super) fn from_yaml(json: String, lines: Vec<Offset>) -> Result<Self> {
        Self::new(json, Some(lines))
    }

    fn new(json: String, yaml_lines: Option<Vec<Offset>>) -> Result<Self> {
        let mut tree = Self {
            json,
            index: Index::default(),
            yaml_lines,
            sorted_keys: RefCell::default(),
            anchors: OnceCell::new(),
        };
        let (offset, excess) = match scan::index(tree.json.as_bytes()) {
            Ok(index) => {
                tree.index = index;
                return Ok(tree);
            }
            Err(Excess::Depth(at)) => (at, format!("nests more than {MAX_DEPTH} levels deep")),
            Err(Excess::Members(at)) => (at, format!("has a map of over {MAX_MEMBERS} keys")),
        };
        let place = tree.line(offset).map(|line| format!(", at {line}"));
        let place = place.unwrap_or_default();
        Err(Error::invalid(format!("the document {excess}{place}")))
    }

    pub(super) fn root(&self) -> Node<'_> {
        self.at(skip_space(self.json.as_bytes(), 0) as Offset)
    }

    pub(super) fn at(&self, offset: Offset) -> Node<'_> {
        Node { tree: self, offset }
    }

    pub(super) fn first_outside_reference(&self) -> Option<Node<'_>> {
        Some(self.at(self.index.outside_reference?))
    }

    pub(super) fn anchored(&self, name: &str) -> Option<Node<'_>> {
        let anchors = self.anchors.get_or_init(|| {
            let named = |&offset| (self.at(offset).text_of("$anchor"), offset);
            self.index.anchored.iter().map(named).collect()
        });
        Some(self.at(*anchors.get(name)?))
    }

    pub(super) fn line(&self, offset: Offset) -> Option<String> {
        let Some(starts) = &self.yaml_lines else {
            let (line, column) = line_and_column(self.json.as_bytes(), offset as usize);
            return Some(format!("line {line}, column {column}"));
        };
        let line = starts.partition_point(|&start| start <= offset);
        (line < starts.len()).then(|| format!("line {line}"))
    }
}

impl<'a> Node<'a> {
    fn first_byte(self) -> Option<u8> {
        self.tree.json.as_bytes().get(self.offset as usize).copied()
    }

    fn end(self) -> usize {
        if (self.is_map() || self.is_list())
            && let Some(&end) = self.tree.index.ends.get(&self.offset)
        {
            return end as usize;
        }
        scan::value_end(self.tree.json.as_bytes(), self.offset as usize)
    }

    fn json(self) -> &'a str {
        &self.tree.json[self.offset as usize..self.end()]
    }

    pub(super) fn is_map(self) -> bool {
        self.first_byte() == Some(b'{')
    }

    pub(super) fn is_list(self) -> bool {
        self.first_byte() == Some(b'[')
    }

    pub(super) fn is_null(self) -> bool {
        self.first_byte() == Some(b'n')
    }

    /// Some generators write a boolean in quotes.
    pub(super) fn as_bool(self) -> Option<bool> {
        self.json().trim_matches('"').parse().ok()
    }

    pub(super) fn as_str(self) -> Option<Cow<'a, str>> {
        let json = self.json();
        let inner = json.strip_prefix('"')?.strip_suffix('"')?;
        if !inner.contains('\\') {
            return Some(inner.into());
        }
        // Only half of a surrogate pair can fail, and its escape will do in its place.
        Some(serde_json::from_str(json).map_or(inner.into(), Cow::Owned))
    }

    /// Returns any scalar as text, since YAML makes a number of `version: 1.0`.
    pub(super) fn text(self) -> String {
        if self.is_map() || self.is_list() || self.is_null() {
            return String::new();
        }
        let json = self.json();
        if json.len() <= MAX_TEXT_BYTES || !json.starts_with('"') {
            let text = self.as_str().unwrap_or(json.into());
            return text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
        }
        // Only the start is decoded, since the whole may be most of the document. The cut must not
        // fall inside an escape, of which the longest has 12 bytes.
        let start = |bytes| &json[..json.floor_char_boundary(bytes)];
        let decode = |bytes| serde_json::from_str(&format!("{}\"", start(bytes))).ok();
        let mut cuts = MAX_TEXT_BYTES - 12..MAX_TEXT_BYTES;
        cuts.find_map(decode).unwrap_or_default()
    }

    pub(super) fn text_of(self, key: &str) -> String {
        self.get(key).map(Self::text).unwrap_or_default()
    }

    pub(super) fn is_true(self, key: &str) -> bool {
        self.get(key).and_then(Self::as_bool) == Some(true)
    }

    /// Returns what follows this key or value, past the colon or the comma.
    fn next(self) -> Option<Self> {
        let json = self.tree.json.as_bytes();
        let separator = skip_space(json, self.end());
        matches!(json.get(separator), Some(b':' | b','))
            .then(|| self.tree.at(skip_space(json, separator + 1) as Offset))
    }

    fn first_child(self) -> Option<Self> {
        let start = skip_space(self.tree.json.as_bytes(), self.offset as usize + 1);
        let child = self.tree.at(start as Offset);
        (!matches!(child.first_byte(), Some(b'}' | b']'))).then_some(child)
    }

    pub(super) fn elements(self) -> impl Iterator<Item = Self> {
        let first = self.is_list().then(|| self.first_child()).flatten();
        std::iter::successors(first, |element| element.next())
    }

    pub(super) fn elements_of(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.get(key).into_iter().flat_map(Self::elements)
    }

    fn written_keys(self) -> impl Iterator<Item = Self> {
        let first = self.is_map().then(|| self.first_child()).flatten();
        std::iter::successors(first, |key| key.next()?.next())
    }

    /// Returns a map's keys, with those of the maps that it merges. Of equal keys the last counts.
    fn keys(self) -> Vec<Self> {
        let mut merged = Vec::new();
        let mut own = Vec::new();
        for key in self.written_keys() {
            if key.json() != MERGE_KEY {
                own.push(key);
            } else if let Some(value) = key.next() {
                let sources: Vec<_> = value.elements().take(MAX_MEMBERS).collect();
                for source in sources.into_iter().rev().chain([value]) {
                    merged.extend(source.keys());
                }
            }
        }
        merged.append(&mut own);
        merged
    }

    /// Returns a map's members in the document's order.
    pub(super) fn members(self) -> Vec<(Cow<'a, str>, Self)> {
        let mut members: Vec<(Cow<str>, Self)> = Vec::new();
        let mut positions = HashMap::new();
        for key in self.keys() {
            let (Some(name), Some(value)) = (key.as_str(), key.next()) else {
                continue;
            };
            match positions.entry(name.clone()) {
                Entry::Occupied(position) => members[*position.get()] = (name, value),
                Entry::Vacant(position) => {
                    position.insert(members.len());
                    members.push((name, value));
                }
            }
        }
        members
    }

    pub(super) fn members_of(self, key: &str) -> Vec<(Cow<'a, str>, Self)> {
        self.get(key).map(Self::members).unwrap_or_default()
    }

    pub(super) fn get(self, name: &str) -> Option<Self> {
        let tree = self.tree;
        if !tree.index.ends.contains_key(&self.offset) {
            let is_named = |key: &Self| key.as_str().as_deref() == Some(name);
            return self.keys().into_iter().rfind(is_named)?.next();
        }
        let name_at = |offset| tree.at(offset).as_str().unwrap_or_default();
        let mut sorted_keys = tree.sorted_keys.borrow_mut();
        let keys = sorted_keys.entry(self.offset).or_insert_with(|| {
            let mut keys: Vec<_> = self.keys().iter().map(|key| key.offset).collect();
            keys.sort_by_cached_key(|&key| name_at(key));
            keys
        });
        let after = keys.partition_point(|&key| *name_at(key) <= *name);
        let key = keys[after.checked_sub(1)?];
        (name_at(key) == name).then(|| tree.at(key).next())?
    }

    /// Returns a key, at any depth, that its map already has.
    pub(super) fn first_repeated_key(self) -> Option<Self> {
        let mut seen = HashSet::new();
        if let Some(key) = self.written_keys().find(|key| !seen.insert(key.json())) {
            return Some(key);
        }
        let values = self.written_keys().filter_map(Self::next);
        values
            .chain(self.elements())
            .find_map(Self::first_repeated_key)
    }

    /// Returns `None` if the value's text is longer than this, or the value nests too deep.
    pub(super) fn to_value(self, max_bytes: usize) -> Option<Value> {
        (self.json().len() <= max_bytes).then(|| self.value_within(MAX_VALUE_DEPTH))?
    }

    fn value_within(self, depth: usize) -> Option<Value> {
        if self.is_map() {
            let mut map = Map::new();
            for (key, value) in self.members() {
                map.insert(key.into(), value.value_within(depth.checked_sub(1)?)?);
            }
            Some(map.into())
        } else if self.is_list() {
            self.elements()
                .map(|element| element.value_within(depth.checked_sub(1)?))
                .collect()
        } else {
            serde_json::from_str(self.json()).ok()
        }
    }

    /// Works out the JSON pointer from the position, so that no walk has to carry one along.
    pub(super) fn pointer(self) -> String {
        let mut pointer = "#".to_owned();
        let mut outer = self.tree.root();
        let starts_before = |node: &Self| node.offset <= self.offset;
        while outer.offset != self.offset {
            let step = if outer.is_list() {
                let last = outer
                    .elements()
                    .take_while(starts_before)
                    .enumerate()
                    .last();
                last.map(|(position, element)| (position.to_string(), element))
            } else {
                let last = outer.written_keys().take_while(starts_before).last();
                last.and_then(|key| Some((key.text(), key.next()?)))
            };
            let Some((segment, inner)) = step else {
                break;
            };
            pointer += "/";
            pointer += &segment.replace('~', "~0").replace('/', "~1");
            outer = inner;
        }
        pointer
    }

    /// The error names the driver's `document`, so that `caisson validate` counts it as a mistake.
    pub(super) fn error(self, problem: impl Display) -> Error {
        let line = self.tree.line(self.offset).map(|line| format!(" ({line})"));
        Error::invalid(format!(
            "in the document at {}{}: {problem}",
            quoted(&self.pointer()),
            line.unwrap_or_default()
        ))
        .at("document")
    }
}

/// Both count from 1.
pub(super) fn line_and_column(text: &[u8], offset: usize) -> (usize, usize) {
    let mut lines = text[..offset].rsplit(|&byte| byte == b'\n');
    let last_line = lines.next().unwrap_or_default();
    let is_character_start = |byte: &&u8| !(0x80..0xc0).contains(*byte);
    let column = last_line.iter().filter(is_character_start).count();
    (lines.count() + 1, column + 1)
}

/// Makes some of the document's text fit for a message.
pub(super) fn quoted(text: &str) -> String {
    let mut shown = "`".to_owned();
    for (position, character) in text.chars().enumerate() {
        if position == MAX_QUOTED_CHARACTERS {
            shown += "...";
            break;
        } else if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown + "`"
}
