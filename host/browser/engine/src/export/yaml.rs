//! The scalars of a YAML file with their places, so that some can be rewritten and the rest left as
//! written.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

use caisson_model::limits::{NESTING_DEPTH, NODES};
use saphyr_parser::{Event, Parser, ScalarStyle, Span, Tag};
use serde_json::Value as Json;

pub(super) struct Scalar {
    pub(super) text: String,
    pub(super) range: Range<usize>,
    style: ScalarStyle,
}

/// A scalar at one of the paths that lead to it: an alias gives it another.
pub(super) struct Leaf {
    /// Counts the file's documents.
    pub(super) document: usize,
    /// Keys, and positions as `[0]`.
    pub(super) path: Vec<String>,
    pub(super) scalar: Rc<Scalar>,
    /// Under `!raw`.
    pub(super) raw: bool,
}

#[derive(Default)]
pub(super) struct Outline {
    pub(super) leaves: Vec<Leaf>,
    pub(super) keys: Vec<Rc<Scalar>>,
}

#[derive(Clone)]
enum Node {
    Scalar(Rc<Scalar>),
    List(Rc<[Tagged]>),
    Map(Rc<[Tagged]>),
}

#[derive(Clone)]
struct Tagged {
    node: Node,
    raw: bool,
}

impl Scalar {
    /// What it is when written without quotes: a null, a boolean or a number.
    pub(super) fn typed(&self) -> Option<Json> {
        let plain = (self.style == ScalarStyle::Plain).then_some(self.text.as_str())?;
        serde_json::from_str(if matches!(plain, "" | "~") {
            "null"
        } else {
            plain
        })
        .ok()
    }
}

impl Leaf {
    pub(super) fn steps(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }
}

impl Outline {
    /// Nothing if the text is not YAML, or is past the limits.
    pub(super) fn of(text: &str) -> Option<Self> {
        let mut outline = Self::default();
        let mut budget = NODES;
        for (document, root) in parse(text)?.iter().enumerate() {
            outline.walk(root, (document, false), &mut Vec::new(), &mut budget)?;
        }
        Some(outline)
    }

    /// Finds a leaf's text by its document and path.
    pub(super) fn index(&self) -> HashMap<(usize, Vec<&str>), &str> {
        self.leaves
            .iter()
            .map(|leaf| ((leaf.document, leaf.steps()), leaf.scalar.text.as_str()))
            .collect()
    }

    fn walk(
        &mut self,
        at: &Tagged,
        within: (usize, bool),
        path: &mut Vec<String>,
        budget: &mut usize,
    ) -> Option<()> {
        *budget = budget
            .checked_sub(1 + path.len())
            .filter(|_| path.len() <= NESTING_DEPTH)?;
        let (document, raw) = (within.0, within.1 || at.raw);
        let children: Vec<(Option<String>, &Tagged)> = match &at.node {
            Node::Scalar(scalar) => {
                self.leaves.push(Leaf {
                    document,
                    path: path.clone(),
                    scalar: scalar.clone(),
                    raw,
                });
                Vec::new()
            }
            Node::List(items) => items
                .iter()
                .enumerate()
                .map(|(at, item)| (Some(format!("[{at}]")), item))
                .collect(),
            Node::Map(entries) => {
                let mut children = Vec::new();
                for [key, value] in entries.as_chunks().0 {
                    let Node::Scalar(key) = &key.node else {
                        return None;
                    };
                    self.keys.push(key.clone());
                    match (key.text.as_str(), &value.node) {
                        ("<<", Node::List(merged)) => {
                            children.extend(merged.iter().map(|map| (None, map)))
                        }
                        ("<<", _) => children.push((None, value)),
                        _ => children.push((Some(key.text.clone()), value)),
                    }
                }
                children
            }
        };
        for (step, child) in children {
            let depth = path.len();
            path.extend(step);
            self.walk(child, (document, raw), path, budget)?;
            path.truncate(depth);
        }
        Some(())
    }
}

fn parse(text: &str) -> Option<Vec<Tagged>> {
    // The parser counts characters.
    let offsets: Vec<_> = text.char_indices().map(|(at, _)| at).collect();
    let range = |span: Span| {
        let [start, end] = [span.start, span.end]
            .map(|mark| offsets.get(mark.index()).copied().unwrap_or(text.len()));
        let written = text[start..end.max(start)].trim_end();
        start + written.len() - without_properties(written).len()..start + written.len()
    };
    let is_raw = |tag: Option<&Tag>| tag.is_some_and(|tag| tag.suffix == "raw");
    let mut anchors = HashMap::new();
    let mut open = vec![(0, false, Vec::new())];
    for event in Parser::new_from_str(text) {
        let (event, span) = event.ok()?;
        let (anchor, node) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let scalar = Scalar {
                    text: text.into_owned(),
                    range: range(span),
                    style,
                };
                (
                    anchor,
                    Tagged {
                        node: Node::Scalar(scalar.into()),
                        raw: is_raw(tag.as_deref()),
                    },
                )
            }
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                open.push((anchor, is_raw(tag.as_deref()), Vec::new()));
                (open.len() <= NESTING_DEPTH).then_some(())?;
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (anchor, raw, items) = open.pop()?;
                let node = if event == Event::MappingEnd {
                    Node::Map(items.into())
                } else {
                    Node::List(items.into())
                };
                (anchor, Tagged { node, raw })
            }
            Event::Alias(anchor) => (0, anchors.get(&anchor).cloned()?),
            _ => continue,
        };
        anchors.insert(anchor, Tagged::clone(&node));
        open.last_mut()?.2.push(node);
    }
    open.pop().map(|(_, _, documents)| documents)
}

/// A scalar's span starts at its anchor or tag, which a rewrite must keep.
fn without_properties(mut written: &str) -> &str {
    while written.starts_with(['&', '!', '#']) {
        let end = if written.starts_with('#') {
            written.find('\n')
        } else {
            written.find(char::is_whitespace)
        };
        written = written[end.unwrap_or(written.len())..].trim_start();
    }
    written
}

/// New values for some scalars of one text. The first for a scalar holds.
#[derive(Default)]
pub(super) struct Edits(BTreeMap<usize, (usize, String)>);

impl Edits {
    pub(super) fn set(&mut self, scalar: &Scalar, value: Json) {
        if !(scalar.range.is_empty() || value.is_null() || value == scalar.text) {
            self.0
                .entry(scalar.range.start)
                .or_insert((scalar.range.end, value.to_string()));
        }
    }

    pub(super) fn apply(self, text: &str) -> String {
        let (mut edited, mut done) = (String::new(), 0);
        for (start, (end, written)) in self.0 {
            edited.extend([&text[done.min(start)..start], &written]);
            done = end;
        }
        edited + &text[done..]
    }
}
