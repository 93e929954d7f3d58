//! Finds the place in a file that a field path stands for, so that a mistake can point at it.

use std::ops::Range;

use caisson_model::{FieldPath, Segment};

use crate::node::{Content, Node};

/// The last node on a path that exists.
struct Reached<'a> {
    /// The node's key, if its parent is a map.
    key: Option<&'a Node>,
    node: &'a Node,
    is_end_of_path: bool,
}

impl Node {
    /// Returns the place of the value at the path, or of the nearest part of it that was written.
    /// `within` narrows that to some bytes of a string, if they can be found in the source.
    pub fn locate(&self, path: &FieldPath, within: Option<Range<u32>>) -> Range<u32> {
        let reached = self.descend(path);
        if reached.is_end_of_path
            && let Some(within) = within
            && let Some(narrowed) = reached.node.narrow(within)
        {
            return narrowed;
        }
        reached.node.range.clone()
    }

    /// Returns the place of the key at the path, or of the nearest part of it that was written.
    pub fn locate_key(&self, path: &FieldPath) -> Range<u32> {
        let reached = self.descend(path);
        reached.key.unwrap_or(reached.node).range.clone()
    }

    fn descend(&self, path: &FieldPath) -> Reached<'_> {
        let mut reached = Reached {
            key: None,
            node: self,
            is_end_of_path: true,
        };
        for segment in &path.0 {
            let Some((key, node)) = reached.node.child(segment) else {
                reached.is_end_of_path = false;
                break;
            };
            reached.key = key;
            reached.node = node;
        }
        reached
    }

    fn child(&self, segment: &Segment) -> Option<(Option<&Node>, &Node)> {
        match segment {
            Segment::Key(name) => {
                let entry = self.entry(name)?;
                Some((Some(&entry.key), &entry.value))
            }
            Segment::Index(index) => Some((None, self.items()?.get(*index as usize)?)),
            Segment::Keyed(field, text) => {
                let has_key = |item: &&Node| item.get(field).and_then(Self::text) == Some(text);
                Some((None, self.items()?.iter().find(has_key)?))
            }
        }
    }

    /// Turns a range of a string's text into a range of the file.
    fn narrow(&self, within: Range<u32>) -> Option<Range<u32>> {
        let text = self.text()?;
        let part = text.get(within.start as usize..within.end as usize)?;
        if let Content::InPlace { is_quoted } = self.content {
            let start = self.range.start + u32::from(is_quoted);
            return Some(start + within.start..start + within.end);
        }

        // Escapes and indentation have shifted the bytes. If the part occurs as often in the source
        // as in the text, then its nth occurrence in one is its nth in the other.
        let part = part.lines().next()?;
        let source = self.file.text.get(self.bytes())?;
        if part.is_empty() || source.matches(part).count() != text.matches(part).count() {
            return None;
        }
        let occurrence = text
            .match_indices(part)
            .position(|(offset, _)| offset == within.start as usize)?;
        let (offset, _) = source.match_indices(part).nth(occurrence)?;
        let start = self.range.start + offset as u32;
        Some(start..start + part.len() as u32)
    }
}
