//! YAML with places.

use std::ops::Range;
use std::sync::Arc;

use caisson_model::values::Template;
use caisson_model::{FieldPath, Segment, SourceFile, Span, Value};

use super::scalar;

/// Cheap to clone: an alias shares its anchor's children.
#[derive(Clone)]
pub(crate) struct Node {
    pub range: Range<u32>,
    pub(super) file: Arc<SourceFile>,
    /// Tagged `!raw`, or written inside a node that is.
    pub(super) raw: bool,
    pub(super) kind: Kind,
}

#[derive(Clone)]
pub(super) enum Kind {
    /// A scalar whose text is the node's own bytes in the file, less any quotes. Most are, and cost
    /// no allocation.
    InPlace {
        quoted: bool,
    },
    /// Any other scalar. One that is `bare` takes its type from its spelling.
    Text {
        text: Arc<str>,
        bare: bool,
    },
    List(Arc<[Node]>),
    /// Keys are unique, and merge keys are resolved.
    Map(Arc<[Entry]>),
}

#[derive(Clone)]
pub(crate) struct Entry {
    /// Always a scalar.
    pub key: Node,
    pub value: Node,
}

impl Entry {
    /// The key as it was spelt, so `1.10` and `true` are names like any other.
    pub(crate) fn name(&self) -> &str {
        self.key.text().unwrap_or_default()
    }
}

impl Node {
    pub(crate) fn span(&self) -> Span {
        Span {
            file: self.file.clone(),
            range: self.range.clone(),
        }
    }

    /// The text of any scalar.
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::InPlace { quoted } => {
                let quote = usize::from(*quoted);
                self.file
                    .text
                    .get(self.range.start as usize + quote..self.range.end as usize - quote)
            }
            Kind::Text { text, .. } => Some(text),
            Kind::List(_) | Kind::Map(_) => None,
        }
    }

    /// The spelling of a scalar that has neither quotes nor a string tag.
    pub(crate) fn bare_text(&self) -> Option<&str> {
        self.text().filter(|_| {
            matches!(
                self.kind,
                Kind::InPlace { quoted: false } | Kind::Text { bare: true, .. }
            )
        })
    }

    pub(crate) fn is_null(&self) -> bool {
        self.bare_text().is_some_and(scalar::is_null)
    }

    pub(crate) fn items(&self) -> Option<&[Node]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    pub(crate) fn entries(&self) -> Option<&[Entry]> {
        match &self.kind {
            Kind::Map(entries) => Some(entries),
            _ => None,
        }
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries()?.iter().find(|entry| entry.name() == key)
    }

    /// The value under a key of a map.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// Another node in the same place.
    pub(super) fn with_kind(&self, kind: Kind) -> Node {
        Node {
            range: self.range.clone(),
            file: self.file.clone(),
            raw: self.raw,
            kind,
        }
    }

    /// The node as data, by YAML 1.2's rules, and its `!raw` parts.
    pub(crate) fn to_template(&self) -> Template {
        let mut raw = Vec::new();
        if self.any(&|node| node.raw) {
            self.find_raw(&mut Vec::new(), &mut raw);
        }
        Template {
            tree: self.to_value(),
            raw,
        }
    }

    fn to_value(&self) -> Value {
        match &self.kind {
            Kind::List(items) => Value::List(items.iter().map(Self::to_value).collect()),
            Kind::Map(entries) => Value::Map(
                entries
                    .iter()
                    .map(|each| (each.name(), each.value.to_value()))
                    .collect(),
            ),
            _ => self
                .bare_text()
                .map_or_else(|| self.text().unwrap_or_default().into(), scalar::resolve),
        }
    }

    fn find_raw(&self, path: &mut Vec<Segment>, found: &mut Vec<FieldPath>) {
        if self.raw {
            found.push(FieldPath(path.clone()));
            return;
        }
        let items = (0..)
            .map(Segment::Index)
            .zip(self.items().unwrap_or_default());
        let entries = self.entries().unwrap_or_default().iter();
        for (segment, child) in
            items.chain(entries.map(|each| (Segment::Key(each.name().to_owned()), &each.value)))
        {
            path.push(segment);
            child.find_raw(path, found);
            path.pop();
        }
    }

    fn children(&self) -> impl Iterator<Item = &Node> {
        let values = self
            .entries()
            .unwrap_or_default()
            .iter()
            .map(|entry| &entry.value);
        self.items().unwrap_or_default().iter().chain(values)
    }

    fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// Whether any string outside `!raw` holds `${`.
    pub(crate) fn has_expression(&self) -> bool {
        !self.raw
            && (self.text().is_some_and(|text| text.contains("${"))
                || self.children().any(Self::has_expression))
    }

    /// Whether any string may be SOPS ciphertext or hold a placeholder for it. The values component
    /// decides that.
    pub(crate) fn may_hold_encrypted(&self) -> bool {
        const SIGNS: [&str; 2] = ["ENC[AES256_GCM,", "..PLACEHOLDER_"];
        self.any(&|node| {
            node.text()
                .is_some_and(|text| SIGNS.iter().any(|sign| text.contains(sign)))
        })
    }

    /// The place of the value at the path, or of the nearest part that was written. `within`
    /// narrows it to some bytes of a string, where they can be found in the source.
    pub(crate) fn locate(&self, path: &FieldPath, within: Option<Range<u32>>) -> Range<u32> {
        let (_, node, reached) = self.descend(path);
        within
            .filter(|_| reached)
            .and_then(|within| node.narrow(within))
            .unwrap_or_else(|| node.range.clone())
    }

    /// The place of the key at the path, or of the nearest part that was written.
    pub(crate) fn locate_key(&self, path: &FieldPath) -> Range<u32> {
        let (key, node, _) = self.descend(path);
        key.unwrap_or(node).range.clone()
    }

    /// The last key and node on the path that exist, and whether they are its end.
    fn descend(&self, path: &FieldPath) -> (Option<&Node>, &Node, bool) {
        let (mut key, mut node) = (None, self);
        for segment in &path.0 {
            let items = node.items().unwrap_or_default();
            let next = match segment {
                Segment::Key(name) => node
                    .entry(name)
                    .map(|entry| (Some(&entry.key), &entry.value)),
                Segment::Index(index) => items.get(*index as usize).map(|item| (None, item)),
                Segment::Keyed(field, text) => items
                    .iter()
                    .find(|item| item.get(field).and_then(Self::text) == Some(text))
                    .map(|item| (None, item)),
            };
            let Some(next) = next else {
                return (key, node, false);
            };
            (key, node) = next;
        }
        (key, node, true)
    }

    /// Escapes and indentation shift a string's bytes, so the part is looked for in the source:
    /// its nth occurrence in the text is its nth there.
    fn narrow(&self, within: Range<u32>) -> Option<Range<u32>> {
        let text = self.text()?;
        let part = text.get(within.start as usize..within.end as usize)?;
        if let Kind::InPlace { quoted } = self.kind {
            let start = self.range.start + u32::from(quoted);
            return Some(start + within.start..start + within.end);
        }
        let part = part.lines().next().filter(|line| !line.is_empty())?;
        let source = self
            .file
            .text
            .get(self.range.start as usize..self.range.end as usize)?;
        if source.matches(part).count() != text.matches(part).count() {
            return None;
        }
        let mut pairs = text.match_indices(part).zip(source.match_indices(part));
        let (_, (at, _)) = pairs.find(|((at, _), _)| *at == within.start as usize)?;
        let start = self.range.start + at as u32;
        Some(start..start + part.len() as u32)
    }
}
