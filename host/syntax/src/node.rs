//! The tree: scalars, lists and maps, each with its place in a file.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use caisson_model::{SourceFile, Span};
use serde_json::Value as Json;

use crate::scalar;
use crate::source::length_of_properties;

/// Stands for the file of every node that was made in code.
static NO_FILE: LazyLock<Arc<SourceFile>> = LazyLock::new(|| {
    Arc::new(SourceFile {
        name: String::new(),
        text: String::new(),
    })
});

/// A scalar, a list or a map. A clone is cheap, because it shares its children.
#[derive(Clone)]
pub struct Node {
    /// The node's bytes in its file, with any anchor or tag before it.
    pub range: Range<u32>,
    pub(crate) file: Arc<SourceFile>,
    /// The node is tagged `!raw`, or is written inside one that is.
    pub(crate) is_raw: bool,
    /// The node is a list or a map that is written between brackets.
    pub(crate) is_flow: bool,
    /// The node is a list that is to be written with each item on a line of its own.
    pub(crate) has_item_per_line: bool,
    pub(crate) content: Content,
}

#[derive(Clone)]
pub(crate) enum Content {
    /// A scalar whose text is the node's own bytes in the file, less any quotes. Most scalars are
    /// like this, and so cost no allocation.
    InPlace {
        is_quoted: bool,
    },
    /// Any other scalar. One that is bare takes its type from its spelling.
    Text {
        text: Arc<str>,
        is_bare: bool,
    },
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
    /// Only a tree that is parsed as written has these. Others hold a clone of the anchor's node.
    Alias(Arc<Node>),
}

/// A key of a map, with its value.
#[derive(Clone)]
#[non_exhaustive]
pub struct Entry {
    /// This is always a scalar.
    pub key: Node,
    pub value: Node,
}

impl Entry {
    pub fn new(key: Node, value: Node) -> Self {
        Self { key, value }
    }

    /// Returns the key as it was spelt, so that `1.10` and `true` are names like any other.
    #[inline]
    pub fn name(&self) -> &str {
        self.key.text().unwrap_or_default()
    }

    /// Returns whether the key is `<<`, which merges other maps into this one.
    #[inline]
    pub fn is_merge(&self) -> bool {
        self.key.bare_text() == Some("<<")
    }
}

/// These methods read a node.
impl Node {
    /// Returns the text of a scalar.
    #[inline]
    pub fn text(&self) -> Option<&str> {
        let node = self.behind_alias();
        match &node.content {
            Content::InPlace { is_quoted } => {
                let quote = usize::from(*is_quoted);
                let bytes = node.bytes();
                node.file.text.get(bytes.start + quote..bytes.end - quote)
            }
            Content::Text { text, .. } => Some(text),
            Content::List(_) | Content::Map(_) | Content::Alias(_) => None,
        }
    }

    /// Returns the spelling of a scalar that has neither quotes nor a string tag.
    #[inline]
    pub fn bare_text(&self) -> Option<&str> {
        match self.behind_alias().content {
            Content::InPlace { is_quoted: false } | Content::Text { is_bare: true, .. } => {
                self.text()
            }
            _ => None,
        }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.bare_text().is_some_and(scalar::is_null)
    }

    /// Returns whether `!raw` keeps the expressions in this node from being expanded.
    pub fn is_raw(&self) -> bool {
        self.is_raw
    }

    /// Returns the items of a list.
    #[inline]
    pub fn items(&self) -> Option<&[Node]> {
        match &self.behind_alias().content {
            Content::List(items) => Some(items),
            _ => None,
        }
    }

    /// Returns the entries of a map.
    #[inline]
    pub fn entries(&self) -> Option<&[Entry]> {
        match &self.behind_alias().content {
            Content::Map(entries) => Some(entries),
            _ => None,
        }
    }

    #[inline]
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries()?.iter().find(|entry| entry.name() == key)
    }

    /// Returns the value under a key of a map.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// Returns the value that these keys lead to, through one map after another.
    pub fn get_path(&self, keys: &[&str]) -> Option<&Node> {
        let mut node = self;
        for key in keys {
            node = node.get(key)?;
        }
        Some(node)
    }

    /// Returns the anchor's node if this one is an alias, and otherwise this one.
    #[inline]
    pub(crate) fn behind_alias(&self) -> &Node {
        match &self.content {
            Content::Alias(anchored) => anchored,
            _ => self,
        }
    }

    pub(crate) fn is_alias(&self) -> bool {
        matches!(self.content, Content::Alias(_))
    }
}

/// These methods say where a node is in its file.
impl Node {
    pub fn file(&self) -> &Arc<SourceFile> {
        &self.file
    }

    pub fn span(&self) -> Span {
        Span {
            file: self.file.clone(),
            range: self.range.clone(),
        }
    }

    /// Returns the node's span, unless the node was made in code.
    pub fn origin(&self) -> Option<Span> {
        if Arc::ptr_eq(&self.file, &NO_FILE) {
            return None;
        }
        Some(self.span())
    }

    /// Returns the bytes that spell a scalar, with its quotes but without its anchor or tag. For an
    /// alias, they are at its anchor.
    pub fn scalar_range(&self) -> Range<usize> {
        let node = self.behind_alias();
        let bytes = node.bytes();
        bytes.start + length_of_properties(&node.file.text[bytes.clone()])..bytes.end
    }

    #[inline]
    pub(crate) fn bytes(&self) -> Range<usize> {
        self.range.start as usize..self.range.end as usize
    }
}

/// These methods make and change nodes. None of them changes the text of a file.
impl Node {
    pub(crate) fn new(file: Arc<SourceFile>, range: Range<u32>, content: Content) -> Self {
        Self {
            range,
            file,
            is_raw: false,
            is_flow: false,
            has_item_per_line: false,
            content,
        }
    }

    pub(crate) fn without_place(content: Content) -> Self {
        Self::new(NO_FILE.clone(), 0..0, content)
    }

    pub fn empty_map() -> Self {
        Self::without_place(Content::Map(Arc::new([])))
    }

    /// Returns a list that is written with each item on a line of its own, wherever it is the value
    /// of a key that begins a line.
    pub fn list_of_lines(items: impl IntoIterator<Item = Node>) -> Self {
        let items: Arc<[Node]> = items.into_iter().collect();
        Self {
            has_item_per_line: !items.is_empty(),
            ..Self::without_place(Content::List(items))
        }
    }

    /// Returns a string in this node's place.
    #[must_use]
    pub fn with_text(&self, text: &str) -> Node {
        self.with_content(Content::Text {
            text: text.into(),
            is_bare: false,
        })
    }

    /// Returns a map in this node's place. The keys must be unique.
    #[must_use]
    pub fn with_entries(&self, entries: impl IntoIterator<Item = Entry>) -> Node {
        self.with_content(Content::Map(entries.into_iter().collect()))
    }

    /// Returns this node with `!raw` put on or taken off.
    #[must_use]
    pub fn with_raw(self, is_raw: bool) -> Node {
        Node { is_raw, ..self }
    }

    pub(crate) fn with_content(&self, content: Content) -> Node {
        Node::new(self.file.clone(), self.range.clone(), content).with_raw(self.is_raw)
    }

    /// Sets the value that these keys lead to. A new key goes at the end of its map, and anything
    /// on the way that is not a map becomes one.
    pub fn set(&mut self, keys: &[&str], value: Node) {
        let Some((key, deeper_keys)) = keys.split_first() else {
            *self = value;
            return;
        };
        let mut entries = self.entries().unwrap_or_default().to_vec();
        if let Some(entry) = entries.iter_mut().find(|entry| entry.name() == *key) {
            entry.value.set(deeper_keys, value);
        } else {
            let mut child = Node::empty_map();
            child.set(deeper_keys, value);
            entries.push(Entry::new(Node::from(*key), child));
        }
        *self = self.with_entries(entries);
    }

    /// Removes a key, if this is a map that has it.
    pub fn remove(&mut self, key: &str) {
        if let Some(entries) = self.entries() {
            let kept = entries.iter().filter(|entry| entry.name() != key);
            *self = self.with_entries(kept.cloned());
        }
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Self::without_place(Content::Text {
            text: text.into(),
            is_bare: false,
        })
    }
}

impl From<Json> for Node {
    fn from(json: Json) -> Self {
        let content = match json {
            Json::String(text) => return Self::from(text.as_str()),
            Json::Array(items) => Content::List(items.into_iter().map(Self::from).collect()),
            Json::Object(fields) => {
                let entries = fields
                    .into_iter()
                    .map(|(key, value)| Entry::new(key.as_str().into(), value.into()));
                Content::Map(entries.collect())
            }
            Json::Null | Json::Bool(_) | Json::Number(_) => Content::Text {
                text: json.to_string().into(),
                is_bare: true,
            },
        };
        Self::without_place(content)
    }
}
