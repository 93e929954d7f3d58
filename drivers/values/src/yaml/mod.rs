//! YAML as Helm, kustomize and Terraform read and write it.

mod read;
mod repair;
mod scalar;
mod timestamp;
mod write;

use std::ops::Range;
use std::rc::Rc;

pub(crate) use read::Reader;
pub(crate) use scalar::Dialect;
pub(crate) use write::{Style, write};

use crate::data::{Failure, Origin, Text, Value};
use crate::types::Place;

/// A value, and where each part of it is written.
#[derive(Default)]
pub(crate) struct Node {
    pub(crate) value: Value,
    /// This is the span of a scalar, or of a container's start.
    pub(crate) span: Range<Position>,
    pub(crate) role: Role,
    /// Of two children with one key, the later counts. The children of a list have no key.
    children: Vec<Child>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Role {
    #[default]
    Ordinary,
    /// The node is a `|` scalar, whose lines are those of the file.
    Block,
    /// The node is a bare `<<`.
    MergeKey,
}

#[derive(Clone)]
pub(crate) struct Child {
    key: Option<Text>,
    /// This covers the key, and the value too if it is a scalar on the same line.
    pub(crate) span: Range<Position>,
    pub(crate) node: Rc<Node>,
}

impl Node {
    pub(crate) fn field(&self, key: &str) -> Option<&Child> {
        self.children
            .iter()
            .rfind(|child| child.key.as_deref() == Some(key))
    }

    pub(crate) fn element(&self, position: usize) -> Option<&Child> {
        self.children
            .get(position)
            .filter(|child| child.key.is_none())
    }
}

/// A line and a column. Both count from 0, and the column counts characters.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) line: usize,
    pub(crate) column: usize,
}

impl Position {
    pub(crate) fn after(text: &str) -> Self {
        let column = text.rsplit('\n').next().unwrap_or_default().chars().count();
        Self {
            line: text.matches('\n').count(),
            column,
        }
    }

    pub(crate) fn offset(self, text: &str) -> usize {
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
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: Text,
}

impl Source {
    pub(crate) fn new(file: crate::types::SourceFile) -> Rc<Self> {
        Rc::new(Self {
            name: file.name,
            text: file.text.into(),
        })
    }

    pub(crate) fn place(&self, span: &Range<Position>, secret: bool) -> Place {
        self.place_of_bytes(
            span.start.offset(&self.text)..span.end.offset(&self.text),
            secret,
        )
    }

    /// An excerpt shows whole lines, and in JSON a Secret may share its line with any other object.
    pub(crate) fn place_of_bytes(&self, range: Range<usize>, secret: bool) -> Place {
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

pub(crate) struct Error {
    failure: Failure,
    pub(crate) span: Range<Position>,
}

impl Error {
    /// The parser's words may quote the text, so those about a secret are dropped.
    pub(crate) fn failure(&self, secret: bool) -> Failure {
        if secret && self.failure.is_catchable() {
            Failure::new("bad YAML")
        } else {
            self.failure.clone()
        }
    }

    /// Describes the error in words, for a text that has no file to point into.
    pub(crate) fn in_words(&self, secret: bool) -> Failure {
        self.failure(secret)
            .within(&format!("line {}", self.span.start.line + 1))
    }
}
