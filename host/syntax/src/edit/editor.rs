//! Sets, adds and removes the entries of a stack file.

use std::collections::HashSet;
use std::sync::Arc;

use caisson_model::{Diagnostic, SourceFile};

use super::layout::Layout;
use super::splices::{self, Splice};
use crate::node::{Content, Entry, Node};
use crate::parse::parse;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A stack file that is being edited.
///
/// An edit changes only the text of the entry that it names. It never drops a comment: those inside
/// a value that goes away stay where the value was. Each result is read back, and is kept only if
/// it means exactly what was asked, so a failed edit leaves the file as it was.
///
/// An edit takes a pass over the whole file. Add many entries with one call of [`Editor::insert`].
pub struct Editor {
    /// This is empty, or holds the mark that the file starts with.
    byte_order_mark: String,
    layout: Layout,
    root: Node,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    #[error("`{0}` is not a map")]
    NotAMap(String),
    #[error("`{0}` is not a list")]
    NotAList(String),
    #[error("`{0}` is already there")]
    Exists(String),
    #[error("there is no `{0}`")]
    Missing(String),
    /// The entry is shared through an anchor or a merge key, or its layout is a very unusual one.
    #[error("`{0}` cannot be edited without changing something else in the file")]
    Entangled(String),
}

/// The last entry on a path that is written out in the file, and not reached through an alias or a
/// merge key.
struct WrittenEntry<'a> {
    map: &'a Node,
    position: usize,
    entry: &'a Entry,
    /// The number of keys that lead to it.
    depth: usize,
}

impl Editor {
    /// Fails with the file's mistakes, if it has any. `name` is what they call the file.
    pub fn new(name: &str, text: &str) -> Result<Self, Vec<Diagnostic>> {
        let content = text.trim_start_matches(BYTE_ORDER_MARK);
        let (layout, root) = read(name, content.to_owned())?;
        Ok(Self {
            byte_order_mark: text[..text.len() - content.len()].to_owned(),
            layout,
            root,
        })
    }

    /// Returns what the file says now.
    pub fn root(&self) -> &Node {
        &self.root
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.byte_order_mark, self.layout.text())
    }

    /// Sets `key` in the map at `path`, whether or not it is there. Missing maps are made.
    pub fn set(&mut self, path: &[&str], key: &str, value: &Node) -> Result<(), EditError> {
        self.map_at(path)?;
        self.refuse_alias(path)?;
        let path = [path, &[key]].concat();
        let expected = self.root_with(&path, value.clone());
        let splices = self.splices_to_set(&path, &expected);
        self.apply(splices, &expected, &path)
    }

    /// Adds entries to the end of the map at `path`, which must have none of their keys. Missing
    /// maps are made.
    pub fn insert(&mut self, path: &[&str], additions: Vec<Entry>) -> Result<(), EditError> {
        let map = self.map_at(path)?;
        self.refuse_alias(path)?;
        let present = map.entries().unwrap_or_default();
        let mut names: HashSet<&str> = present.iter().map(Entry::name).collect();
        for addition in &additions {
            if !names.insert(addition.name()) {
                return Err(EditError::Exists(dotted(
                    &[path, &[addition.name()]].concat(),
                )));
            }
        }
        if additions.is_empty() {
            return Ok(());
        }
        let expected = self.root_with(path, map.with_entries([present, &additions].concat()));
        let splices = match self.written_value(path) {
            // An empty `{}` under a key gives way to a block.
            Some(written) if path.is_empty() || !present.is_empty() => {
                let additions = Node::empty_map().with_entries(additions);
                splices::add_entries(&self.layout, written, &additions)
            }
            _ => self.splices_to_set(path, &expected),
        };
        self.apply(splices, &expected, path)
    }

    /// Appends an item to the list under `key` in the map at `path`. A missing list is made.
    pub fn append(&mut self, path: &[&str], key: &str, item: &Node) -> Result<(), EditError> {
        let map = self.map_at(path)?;
        let path = [path, &[key]].concat();
        self.refuse_alias(&path)?;
        let list = match map.get(key) {
            Some(list) if list.items().is_some() => list.clone(),
            Some(other) if !other.is_null() => return Err(EditError::NotAList(dotted(&path))),
            _ => Node::without_place(Content::List(Arc::new([]))),
        };
        let items = [list.items().unwrap_or_default(), std::slice::from_ref(item)].concat();
        let expected = self.root_with(&path, list.with_content(Content::List(items.into())));
        let splices = match self.last_written_entry(&path) {
            Some(WrittenEntry { entry, depth, .. })
                if depth == path.len() && matches!(entry.value.content, Content::List(_)) =>
            {
                splices::add_item(&self.layout, entry, item)
            }
            _ => self.splices_to_set(&path, &expected),
        };
        self.apply(splices, &expected, &path)
    }

    /// Removes `key` from the map at `path`. If it was the last one, the map is left as `{}`.
    pub fn remove(&mut self, path: &[&str], key: &str) -> Result<(), EditError> {
        let mut map = self.map_at(path)?;
        let entry_path = [path, &[key]].concat();
        if map.get(key).is_none() {
            return Err(EditError::Missing(dotted(&entry_path)));
        }
        map.remove(key);
        let expected = self.root_with(path, map);
        let splices = match self.last_written_entry(&entry_path) {
            Some(written) if written.depth == entry_path.len() => {
                let is_only_entry = written.map.entries().is_some_and(|all| all.len() == 1);
                if is_only_entry && !written.map.is_flow && !path.is_empty() {
                    self.splices_to_set(path, &expected)
                } else {
                    splices::remove_entry(&self.layout, written.map, written.position)
                }
            }
            _ => Vec::new(),
        };
        self.apply(splices, &expected, &entry_path)
    }

    /// Returns the map at the path. One that is missing or null counts as empty.
    fn map_at(&self, path: &[&str]) -> Result<Node, EditError> {
        let mut map = Node::empty_map();
        for depth in 0..=path.len() {
            map = match self.root.get_path(&path[..depth]) {
                Some(node) if node.entries().is_some() => node.clone(),
                Some(node) if !node.is_null() => {
                    return Err(EditError::NotAMap(dotted(&path[..depth])));
                }
                _ => Node::empty_map(),
            };
        }
        Ok(map)
    }

    /// Refuses to edit inside an alias. Its author meant it to follow its anchor, and an edited
    /// copy would stop doing so.
    fn refuse_alias(&self, path: &[&str]) -> Result<(), EditError> {
        match self.last_written_entry(path) {
            Some(written) if written.entry.value.is_alias() => {
                Err(EditError::Entangled(dotted(&path[..written.depth])))
            }
            _ => Ok(()),
        }
    }

    fn root_with(&self, path: &[&str], value: Node) -> Node {
        let mut root = self.root.clone();
        root.set(path, value);
        root
    }

    fn last_written_entry(&self, path: &[&str]) -> Option<WrittenEntry<'_>> {
        let mut map = self.layout.root.as_ref()?;
        let mut last = None;
        for (depth, key) in (1..).zip(path) {
            let Content::Map(entries) = &map.content else {
                break;
            };
            let has_key = |entry: &Entry| entry.name() == *key && !entry.is_merge();
            let Some(position) = entries.iter().position(has_key) else {
                break;
            };
            let entry = &entries[position];
            last = Some(WrittenEntry {
                map,
                position,
                entry,
                depth,
            });
            map = &entry.value;
        }
        last
    }

    /// Returns the value at the path, if it is written out there.
    fn written_value(&self, path: &[&str]) -> Option<&Node> {
        if path.is_empty() {
            return self.layout.root.as_ref();
        }
        let written = self.last_written_entry(path)?;
        if written.depth < path.len() {
            return None;
        }
        Some(&written.entry.value)
    }

    /// Proposes to write the part of `expected` at the path, with any maps above it that the file
    /// lacks.
    fn splices_to_set(&self, path: &[&str], expected: &Node) -> Vec<Splice> {
        let Some(root) = &self.layout.root else {
            return splices::add_document(&self.layout, expected);
        };
        let written = self.last_written_entry(path);
        let depth = written.as_ref().map_or(0, |written| written.depth);
        let Some(new) = expected.get_path(&path[..depth]) else {
            return Vec::new();
        };
        let mut parent = root;
        if let Some(WrittenEntry { map, entry, .. }) = written {
            parent = &entry.value;
            if depth == path.len() || parent.entries().is_none_or(<[Entry]>::is_empty) {
                return splices::replace_value(&self.layout, map, entry, new);
            }
        }
        let addition = path.get(depth).and_then(|key| new.entry(key));
        let additions = Node::empty_map().with_entries(addition.cloned());
        splices::add_entries(&self.layout, parent, &additions)
    }

    /// Makes the first of the splices that gives the file the expected meaning.
    fn apply(
        &mut self,
        splices: Vec<Splice>,
        expected: &Node,
        path: &[&str],
    ) -> Result<(), EditError> {
        for splice in splices {
            let mut text = self.layout.text().to_owned();
            let new_text = splice.text.replace('\n', self.layout.line_break());
            text.replace_range(splice.range, &new_text);
            if let Ok((layout, root)) = read(&self.root.file.name, text)
                && means_the_same(&root, expected)
                && layout.comment_texts().eq(self.layout.comment_texts())
            {
                self.layout = layout;
                self.root = root;
                return Ok(());
            }
        }
        Err(EditError::Entangled(dotted(path)))
    }
}

fn read(name: &str, text: String) -> Result<(Layout, Node), Vec<Diagnostic>> {
    let name = name.to_owned();
    let file = Arc::new(SourceFile { name, text });
    let root = parse(&file).into_result()?;
    let layout = Layout::of(file).map_err(|error| vec![error])?;
    Ok((layout, root))
}

/// Compares the data and its `!raw` parts. The order of keys does not count.
fn means_the_same(one: &Node, other: &Node) -> bool {
    let [mut one, mut other] = [one, other].map(Node::to_template);
    one.raw.sort();
    other.raw.sort();
    one.tree == other.tree && one.raw == other.raw
}

fn dotted(path: &[&str]) -> String {
    if path.is_empty() {
        return "(the whole file)".to_owned();
    }
    path.join(".")
}
