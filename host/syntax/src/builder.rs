//! Builds [`Node`]s from the YAML parser's events. It does not recurse, so that deep input meets
//! the limit on nesting, and not the end of the stack.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use caisson_model::limits::{NESTING_DEPTH, NODES};
use caisson_model::{Diagnostic, SourceFile, Span, Value};
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use crate::node::{Content, Node};
use crate::source::{ByteOffsets, length_of_properties, trim_scalar};
use crate::{causes, entries, scalar};

/// A long string counts as many nodes, or else aliases of it could fill the memory.
const BYTES_PER_NODE: usize = 16;
/// The parser numbers anchors from 1.
const NO_ANCHOR: usize = 0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    StackFile,
    AsWritten,
}

pub(crate) struct Builder<'a> {
    file: &'a Arc<SourceFile>,
    reading: Reading,
    parser: Parser<'a, StrInput<'a>>,
    offsets: ByteOffsets<'a>,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// The lists and maps that have started and not ended, outermost first.
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, MeasuredNode>,
    /// The number of nodes so far, with aliases expanded.
    node_count: usize,
}

/// A finished node, with what each alias of it adds towards the limits.
#[derive(Clone)]
struct MeasuredNode {
    node: Node,
    size: usize,
    height: usize,
}

struct OpenCollection {
    is_map: bool,
    range: Range<u32>,
    anchor: usize,
    is_raw: bool,
    /// The children of a map are keys and values in turn.
    children: Vec<Node>,
    node_count_before: usize,
    tallest_child: usize,
}

impl<'a> Builder<'a> {
    /// Mistakes that leave the file readable go to `diagnostics`.
    pub(crate) fn new(
        file: &'a Arc<SourceFile>,
        reading: Reading,
        diagnostics: &'a mut Vec<Diagnostic>,
    ) -> Self {
        Self {
            file,
            reading,
            parser: Parser::new_from_str(&file.text),
            offsets: ByteOffsets::new(&file.text),
            diagnostics,
            open: Vec::new(),
            anchors: HashMap::new(),
            node_count: 0,
        }
    }

    pub(crate) fn next_document(&mut self) -> Result<Option<Node>, Diagnostic> {
        while let Some(event) = self.parser.next() {
            let (event, span) = event.map_err(|error| {
                causes::explain(self.file, &error, self.offsets.of(*error.marker()))
            })?;
            let start = self.offsets.of(span.start);
            let end = self.offsets.of(span.end).max(start);
            if let Some(root) = self.take_event(event, start..end)? {
                return Ok(Some(root));
            }
        }
        Ok(None)
    }

    /// Returns a document's root once it is whole.
    fn take_event(
        &mut self,
        event: Event<'_>,
        range: Range<u32>,
    ) -> Result<Option<Node>, Diagnostic> {
        let (anchor, finished) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                (anchor, self.scalar(&text, style, tag.as_deref(), range)?)
            }
            Event::Alias(anchor) => {
                let aliased = self.alias(anchor, &range)?;
                return Ok(self.add_to_parent(aliased, range.end));
            }
            Event::SequenceStart(anchor, ref tag) | Event::MappingStart(anchor, ref tag) => {
                let is_map = matches!(event, Event::MappingStart(..));
                self.start_collection(is_map, anchor, tag.as_deref(), range)?;
                return Ok(None);
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(open) = self.open.pop() else {
                    return Ok(None);
                };
                (open.anchor, self.finish_collection(open, range.start)?)
            }
            _ => return Ok(None),
        };
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, finished.clone());
        }
        let end = finished.node.range.end;
        Ok(self.add_to_parent(finished, end))
    }

    /// Gives the node back if it has no parent. `end` is where its text ends inside the parent.
    fn add_to_parent(&mut self, child: MeasuredNode, end: u32) -> Option<Node> {
        let Some(parent) = self.open.last_mut() else {
            return Some(child.node);
        };
        // The parser may put a missing value at whatever comes next, outside the parent.
        if child.node.text() != Some("") {
            parent.range.end = parent.range.end.max(end);
        }
        parent.tallest_child = parent.tallest_child.max(child.height);
        parent.children.push(child.node);
        None
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        range: Range<u32>,
    ) -> Result<MeasuredNode, Diagnostic> {
        let size = 1 + text.len() / BYTES_PER_NODE;
        self.count(size, 0, &range)?;
        let is_raw = self.read_tag(tag, |name| scalar_has_type(text, name), &range);
        let is_bare = match tag {
            Some(tag) if tag.suffix != "raw" => tag.is_yaml_core_schema() && tag.suffix != "str",
            _ => style == ScalarStyle::Plain,
        };
        let source = &self.file.text[range.start as usize..range.end as usize];
        let source = trim_scalar(source, style);
        let content = if is_bare && source == text {
            Content::InPlace { is_quoted: false }
        } else if !is_bare && inside_quotes(source) == Some(text) {
            Content::InPlace { is_quoted: true }
        } else {
            Content::Text {
                text: text.into(),
                is_bare,
            }
        };
        let range = range.start..range.start + source.len() as u32;
        let node = Node::new(self.file.clone(), range, content).with_raw(is_raw);
        if self.reading == Reading::StackFile {
            causes::refuse_cut_url(&node)?;
        }
        Ok(MeasuredNode {
            node,
            size,
            height: 0,
        })
    }

    fn alias(&mut self, anchor: usize, range: &Range<u32>) -> Result<MeasuredNode, Diagnostic> {
        let Some(mut aliased) = self.anchors.get(&anchor).cloned() else {
            let message = "this alias is inside its own anchor, so it would never end";
            return Err(Diagnostic::error(message)
                .at(self.span(range))
                .help("move the shared part to an anchor of its own"));
        };
        self.count(aliased.size, aliased.height, range)?;
        let is_raw = aliased.node.is_raw || self.is_inside_raw();
        if self.reading == Reading::AsWritten {
            let content = Content::Alias(Arc::new(aliased.node));
            aliased.node = Node::new(self.file.clone(), range.clone(), content);
        }
        aliased.node.is_raw = is_raw;
        Ok(aliased)
    }

    fn start_collection(
        &mut self,
        is_map: bool,
        anchor: usize,
        tag: Option<&Tag>,
        range: Range<u32>,
    ) -> Result<(), Diagnostic> {
        let node_count_before = self.node_count;
        self.count(1, 1, &range)?;
        let own_type = if is_map { "map" } else { "seq" };
        let is_raw = self.read_tag(tag, |name| name == own_type, &range);
        self.open.push(OpenCollection {
            is_map,
            range,
            anchor,
            is_raw,
            children: Vec::new(),
            node_count_before,
            tallest_child: 0,
        });
        Ok(())
    }

    /// `end` is where the parser saw the collection end. If it has a closing bracket, that is at
    /// the bracket, or at a trailing comma before it.
    fn finish_collection(
        &mut self,
        open: OpenCollection,
        end: u32,
    ) -> Result<MeasuredNode, Diagnostic> {
        let content = match (open.is_map, self.reading) {
            (false, _) => Content::List(open.children.into()),
            (true, Reading::StackFile) => {
                Content::Map(entries::resolve(open.children, self.diagnostics).into())
            }
            (true, Reading::AsWritten) => Content::Map(entries::pair_up(open.children)?.into()),
        };
        let mut node = Node::new(self.file.clone(), open.range, content).with_raw(open.is_raw);
        let mut end = end as usize;
        if self.file.text[end..].starts_with(',') {
            end += 1 + length_of_properties(&self.file.text[end + 1..]);
        }
        let bracket = if open.is_map { '}' } else { ']' };
        if self.file.text[end..].starts_with(bracket) {
            node.is_flow = true;
            node.range.end = node.range.end.max(end as u32 + 1);
        }
        Ok(MeasuredNode {
            node,
            size: self.node_count - open.node_count_before,
            height: open.tallest_child + 1,
        })
    }

    /// Counts a node of this size and height towards the limits.
    fn count(&mut self, size: usize, height: usize, range: &Range<u32>) -> Result<(), Diagnostic> {
        self.node_count += size;
        if self.node_count > NODES {
            let millions = NODES / 1_000_000;
            let message = format!("the file expands past the limit of {millions} million nodes");
            return Err(Diagnostic::error(message)
                .at(self.span(range))
                .help("use fewer aliases of aliases, or `forEach`"));
        }
        if self.open.len() + height > NESTING_DEPTH {
            return Err(causes::too_deep(self.span(range)));
        }
        Ok(())
    }

    /// Returns whether the node is raw, and reports a tag that does not suit it. `has_type` tells
    /// whether the node is of one of YAML's own types, such as `int`.
    fn read_tag(
        &mut self,
        tag: Option<&Tag>,
        has_type: impl Fn(&str) -> bool,
        range: &Range<u32>,
    ) -> bool {
        let Some(tag) = tag else {
            return self.is_inside_raw();
        };
        match (tag.handle.as_str(), tag.suffix.as_str()) {
            ("!", "raw") => return true,
            ("" | "!", "" | "!") => {}
            (_, name) if tag.is_yaml_core_schema() && has_type(name) => {}
            _ => self.diagnostics.push(wrong_tag(tag).at(self.span(range))),
        }
        self.is_inside_raw()
    }

    fn is_inside_raw(&self) -> bool {
        self.open.last().is_some_and(|parent| parent.is_raw)
    }

    fn span(&self, range: &Range<u32>) -> Span {
        Span {
            file: self.file.clone(),
            range: range.clone(),
        }
    }
}

fn inside_quotes(source: &str) -> Option<&str> {
    let inside = |quote| source.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\''))
}

fn scalar_has_type(text: &str, type_name: &str) -> bool {
    match (type_name, scalar::resolve(text)) {
        ("int", Value::Number(number)) => !number.is_f64(),
        ("str", _)
        | ("float", Value::Number(_))
        | ("bool", Value::Bool(_))
        | ("null", Value::Null) => true,
        _ => false,
    }
}

fn wrong_tag(tag: &Tag) -> Diagnostic {
    const KNOWN_TYPES: [&str; 7] = ["str", "int", "float", "bool", "null", "seq", "map"];
    let name = tag.suffix.as_str();
    let is_core = tag.is_yaml_core_schema();
    if is_core && KNOWN_TYPES.contains(&name) {
        return Diagnostic::error(format!("this value is not a `!!{name}`"))
            .help("remove the tag, or change the value");
    }
    let handle = if is_core { "!!" } else { &tag.handle };
    Diagnostic::error(format!("unknown tag `{handle}{name}`"))
        .help("Caisson adds only `!raw`; put text that starts with `!` in quotes")
}
