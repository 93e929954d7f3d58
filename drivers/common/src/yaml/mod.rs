//! YAML as Helm, kustomize and Terraform read and write it.

mod outline;
mod quoting;
mod read;
mod repair;
mod scalar;
mod timestamp;
mod write;

use std::ops::Range;
use std::rc::Rc;

pub use outline::Outline;
pub use read::{Meter, Reader};
pub use scalar::Dialect;
pub use write::{Style, Written, write, write_outline};

use crate::data::{Failure, Origin, Text, Value};
use crate::types::Place;

/// A value, and where each part of it is written.
#[derive(Default)]
pub struct Node {
    pub value: Value,
    /// This is the span of a scalar, or of a container's start.
    pub span: Range<Position>,
    pub role: Role,
    /// Only [`Dialect::Kustomize`] fills this in.
    pub spelling: Spelling,
    /// Of two children with one key, the later counts. The children of a list have no key.
    children: Vec<Child>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Ordinary,
    /// The node is a `|` scalar, whose lines are those of the file.
    Block,
    /// The node is a bare `<<`.
    MergeKey,
}

/// How a scalar is written, which shows in what kustomize makes of it.
#[derive(Clone, Default)]
pub enum Spelling {
    #[default]
    Ordinary,
    /// It is in quotes, or is a `|` block.
    Quoted,
    /// It is a `>` block.
    Folded,
    /// It is bare and is not read as this text, like `1.10`, `~` or nothing at all.
    Bare(Text),
}

#[derive(Clone)]
pub struct Child {
    key: Option<Text>,
    /// This covers the key, and the value too if it is a scalar on the same line.
    pub span: Range<Position>,
    pub node: Rc<Node>,
}

impl Child {
    pub fn key(&self) -> Option<&Text> {
        self.key.as_ref()
    }
}

impl Node {
    pub fn children(&self) -> &[Child] {
        &self.children
    }

    pub fn field(&self, key: &str) -> Option<&Child> {
        self.children
            .iter()
            .rfind(|child| child.key.as_deref() == Some(key))
    }

    pub fn element(&self, position: usize) -> Option<&Child> {
        self.children
            .get(position)
            .filter(|child| child.key.is_none())
    }
}

/// A line and a column. Both count from 0, and the column counts characters.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub fn after(text: &str) -> Self {
        let column = text.rsplit('\n').next().unwrap_or_default().chars().count();
        Self {
            line: text.matches('\n').count(),
            column,
        }
    }

    pub fn offset(self, text: &str) -> usize {
        let start: usize = text
            .split_inclusive('\n')
            .take(self.line)
            .map(str::len)
            .sum();
        let line = text[start..].lines().next().unwrap_or_default();
        start
            + line
                .char_indices()
                .nth(self.column)
                .map_or(line.len(), |(at, _)| at)
    }
}

/// An input file.
pub struct Source {
    pub name: String,
    pub text: Text,
}

impl Source {
    pub fn new(file: crate::types::SourceFile) -> Rc<Self> {
        Rc::new(Self {
            name: file.name,
            text: file.text.into(),
        })
    }

    pub fn place(&self, span: &Range<Position>, secret: bool) -> Place {
        self.place_of_bytes(
            span.start.offset(&self.text)..span.end.offset(&self.text),
            secret,
        )
    }

    /// An excerpt shows whole lines, and in JSON a Secret may share its line with any other object.
    pub fn place_of_bytes(&self, range: Range<usize>, secret: bool) -> Place {
        let start = self.text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let end = self.text[range.end..]
            .find('\n')
            .map_or(self.text.len(), |at| range.end + at);
        let holds = |word| self.text[start..end].contains(word);
        let secret = secret
            || (holds("Secret") && (holds("stringData") || holds("\"data\"") || holds(" data:")));
        Origin::File {
            name: self.name.clone(),
            secret,
        }
        .place(Some(range))
    }
}

pub struct Error {
    failure: Failure,
    pub span: Range<Position>,
}

impl Error {
    /// The parser's words may quote the text, so those about a secret are dropped.
    pub fn failure(&self, secret: bool) -> Failure {
        if secret && self.failure.is_catchable() {
            Failure::new("bad YAML")
        } else {
            self.failure.clone()
        }
    }

    /// Describes the error in words, for a text that has no file to point into.
    pub fn in_words(&self, secret: bool) -> Failure {
        self.failure(secret)
            .within(&format!("line {}", self.span.start.line + 1))
    }
}
