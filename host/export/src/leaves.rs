//! Lists the scalars of a YAML file with the paths that lead to them, which is how the rules for
//! secrets are stated.

use std::collections::HashMap;
use std::sync::Arc;

use caisson_model::SourceFile;
use caisson_model::limits::NODES;
use caisson_syntax::{Node, ScalarEdits, parse_as_written};
use serde_json::Value as Json;

/// A scalar, at one of the paths that lead to it. An alias gives it another.
pub(crate) struct Leaf {
    /// The position of its document in the file.
    document: usize,
    /// Keys, and list positions spelt as `[0]`.
    pub path: Vec<String>,
    pub scalar: Node,
    /// On this path the scalar is under `!raw`.
    pub is_raw: bool,
}

/// Every scalar that is written in a file, also those under a repeated or an overridden key.
#[derive(Default)]
pub(crate) struct Leaves {
    pub values: Vec<Leaf>,
    pub keys: Vec<Node>,
}

/// Finds the text of a leaf by its document and its path.
pub(crate) struct LeafIndex<'a>(HashMap<(usize, Vec<&'a str>), &'a str>);

impl Leaf {
    pub(crate) fn text(&self) -> &str {
        self.scalar.text().unwrap_or_default()
    }

    /// Returns the path in a form that slice patterns can match.
    pub(crate) fn steps(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }

    /// Gives the scalar a new value. One that would not change keeps its spelling.
    pub(crate) fn replace(&self, value: impl Into<Json>, edits: &mut ScalarEdits) {
        let value = value.into();
        if !value.is_null() && value != self.text() {
            edits.replace(&self.scalar, &value);
        }
    }
}

impl Leaves {
    /// Returns `None` if the text is not YAML, or is past the limits.
    pub(crate) fn of(text: &str) -> Option<Self> {
        let file = Arc::new(SourceFile {
            name: String::new(),
            text: text.to_owned(),
        });
        let mut walk = Walk {
            leaves: Self::default(),
            document: 0,
            path: Vec::new(),
            budget: NODES,
        };
        for root in parse_as_written(&file).ok()? {
            walk.visit(&root, false)?;
            walk.document += 1;
        }
        Some(walk.leaves)
    }

    pub(crate) fn index(&self) -> LeafIndex<'_> {
        let entries = self.values.iter();
        LeafIndex(
            entries
                .map(|leaf| ((leaf.document, leaf.steps()), leaf.text()))
                .collect(),
        )
    }
}

impl<'a> LeafIndex<'a> {
    /// Returns the text at a path in the document of `leaf`.
    pub(crate) fn text_near(&self, leaf: &Leaf, path: &[&'a str]) -> Option<&'a str> {
        self.0.get(&(leaf.document, path.to_vec())).copied()
    }

    /// Returns whether the leaf is among the entries of a Kubernetes Secret, or in its annotations,
    /// where kubectl leaves a copy of them. The Secret may lie at any depth.
    pub(crate) fn is_in_secret_object(&self, leaf: &'a Leaf) -> bool {
        let steps = leaf.steps();
        (0..steps.len()).any(|depth| {
            let (object, within) = steps.split_at(depth);
            matches!(
                within,
                ["data" | "stringData" | "binaryData", ..] | ["metadata", "annotations", ..]
            ) && self.text_near(leaf, &[object, &["kind"]].concat()) == Some("Secret")
        })
    }
}

struct Walk {
    leaves: Leaves,
    document: usize,
    path: Vec<String>,
    /// Each leaf holds its whole path, so a node is charged for its depth too.
    budget: usize,
}

impl Walk {
    fn visit(&mut self, node: &Node, is_inside_raw: bool) -> Option<()> {
        self.budget = self.budget.checked_sub(1 + self.path.len())?;
        let is_raw = is_inside_raw || node.is_raw();
        if node.text().is_some() {
            self.leaves.values.push(Leaf {
                document: self.document,
                path: self.path.clone(),
                scalar: node.clone(),
                is_raw,
            });
        }
        for (position, item) in node.items().unwrap_or_default().iter().enumerate() {
            self.visit_child(format!("[{position}]"), item, is_raw)?;
        }
        let entries = node.entries().unwrap_or_default();
        self.leaves
            .keys
            .extend(entries.iter().map(|entry| entry.key.clone()));
        for entry in entries {
            if !entry.is_merge() {
                self.visit_child(entry.name().to_owned(), &entry.value, is_raw)?;
                continue;
            }
            for merged in entry
                .value
                .items()
                .unwrap_or(std::slice::from_ref(&entry.value))
            {
                self.visit(merged, is_raw)?;
            }
        }
        Some(())
    }

    fn visit_child(&mut self, step: String, child: &Node, is_inside_raw: bool) -> Option<()> {
        self.path.push(step);
        self.visit(child, is_inside_raw)?;
        self.path.pop();
        Some(())
    }
}
