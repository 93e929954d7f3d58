//! Builds [`Node`]s from the YAML parser's events, without recursion.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use caisson_model::limits::{NESTING_DEPTH, NODES};
use caisson_model::{Diagnostic, SourceFile, Span, Value};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use super::node::{Entry, Kind, Node};
use super::{scalar, syntax};

/// A long string weighs as many nodes, or aliases of it could fill the memory.
const BYTES_PER_NODE: usize = 16;

/// The file's one document, null if it has none. Mistakes that leave it readable go to `mistakes`.
pub(super) fn parse(
    file: &Arc<SourceFile>,
    mistakes: &mut Vec<Diagnostic>,
) -> Result<Node, Diagnostic> {
    syntax::refuse_control_characters(file)?;
    let offsets = Offsets {
        text: &file.text,
        ascii: file.text.is_ascii(),
        characters: 0,
        bytes: 0,
    };
    let mut builder = Builder {
        file,
        offsets,
        mistakes,
        open: Vec::new(),
        anchors: HashMap::new(),
        nodes: 0,
    };
    let mut document = None;
    for event in Parser::new_from_str(&file.text) {
        let (event, span) = event
            .map_err(|error| syntax::explain(file, &error, builder.offsets.of(*error.marker())))?;
        let start = builder.offsets.of(span.start);
        let range = start..builder.offsets.of(span.end).max(start);
        match builder.take(event, range)? {
            // A closing `---` leaves an empty document, which hides nothing.
            Some(node) if node.is_null() => {}
            Some(node) if document.is_some() => {
                let error =
                    Diagnostic::error("a stack file holds one YAML document, and this is a second");
                let help = "remove the `---` above, or move manifests to a file of their own and list it \
                     in `sources`";
                let span = builder.span(node.range.start..node.range.start);
                builder.mistakes.push(Diagnostic {
                    conceal: true,
                    ..error.at(span).help(help)
                });
                break;
            }
            Some(node) => document = Some(node),
            None => {}
        }
    }
    Ok(document.unwrap_or_else(|| builder.node(0..0, false, Kind::InPlace { quoted: false })))
}

/// The parser's range for a scalar can run on past it, over blanks and a comment.
fn without_comment(source: &str, style: ScalarStyle) -> &str {
    let quote = match style {
        ScalarStyle::DoubleQuoted => b'"',
        ScalarStyle::SingleQuoted => b'\'',
        _ => return source.trim_end_matches([' ', '\t', '\r', '\n']),
    };
    let mut bytes = source
        .bytes()
        .enumerate()
        .skip_while(|(_, byte)| *byte != quote)
        .skip(1)
        .peekable();
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (b'"', b'\\') => drop(bytes.next()),
            (b'\'', b'\'') if bytes.next_if(|(_, next)| *next == quote).is_some() => {}
            _ if byte == quote => return &source[..=at],
            _ => {}
        }
    }
    source
}

/// Turns the parser's character counts into byte offsets, moving from the last one asked for.
struct Offsets<'a> {
    text: &'a str,
    ascii: bool,
    characters: usize,
    bytes: usize,
}

impl Offsets<'_> {
    fn of(&mut self, marker: Marker) -> u32 {
        if self.ascii {
            return marker.index().min(self.text.len()) as u32;
        }
        while self.characters < marker.index() && self.bytes < self.text.len() {
            self.bytes = self.text.ceil_char_boundary(self.bytes + 1);
            self.characters += 1;
        }
        while self.characters > marker.index() {
            self.bytes = self.text.floor_char_boundary(self.bytes - 1);
            self.characters -= 1;
        }
        self.bytes as u32
    }
}

/// A finished node, with what it would take to expand it.
#[derive(Clone)]
struct Built {
    node: Node,
    size: usize,
    height: usize,
}

/// A list or map whose end has not come yet. A map's children are keys and values in turn.
struct Open {
    range: Range<u32>,
    anchor: usize,
    raw: bool,
    children: Vec<Node>,
    nodes_before: usize,
    height: usize,
}

struct Builder<'a> {
    file: &'a Arc<SourceFile>,
    offsets: Offsets<'a>,
    mistakes: &'a mut Vec<Diagnostic>,
    open: Vec<Open>,
    anchors: HashMap<usize, Built>,
    /// So far, with aliases expanded.
    nodes: usize,
}

impl Builder<'_> {
    /// Gives a document's root once it is whole.
    fn take(&mut self, event: Event<'_>, range: Range<u32>) -> Result<Option<Node>, Diagnostic> {
        let is_alias = matches!(event, Event::Alias(_));
        let (anchor, built) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let size = 1 + text.len() / BYTES_PER_NODE;
                self.count(size, 0, &range)?;
                let node = self.scalar(&text, style, tag.as_deref(), range.clone());
                syntax::refuse_cut_url(&node)?;
                (
                    anchor,
                    Built {
                        node,
                        size,
                        height: 0,
                    },
                )
            }
            Event::Alias(anchor) => (0, self.alias(anchor, &range)?),
            Event::SequenceStart(anchor, tag) => {
                return self
                    .start(anchor, tag.as_deref(), "seq", range)
                    .map(|()| None);
            }
            Event::MappingStart(anchor, tag) => {
                return self
                    .start(anchor, tag.as_deref(), "map", range)
                    .map(|()| None);
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(open) = self.open.pop() else {
                    return Ok(None);
                };
                (
                    open.anchor,
                    self.finish(open, event == Event::MappingEnd, range.start),
                )
            }
            _ => return Ok(None),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, built.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            return Ok(Some(built.node));
        };
        let end = if is_alias {
            range.end
        } else {
            built.node.range.end
        };
        if built.node.text() != Some("") {
            parent.range.end = parent.range.end.max(end);
        }
        parent.height = parent.height.max(built.height);
        parent.children.push(built.node);
        Ok(None)
    }

    fn span(&self, range: Range<u32>) -> Span {
        Span {
            file: self.file.clone(),
            range,
        }
    }

    fn node(&self, range: Range<u32>, raw: bool, kind: Kind) -> Node {
        Node {
            range,
            file: self.file.clone(),
            raw,
            kind,
        }
    }

    fn count(&mut self, size: usize, height: usize, range: &Range<u32>) -> Result<(), Diagnostic> {
        self.nodes += size;
        if self.nodes > NODES {
            let error = Diagnostic::error(format!(
                "the file expands past the limit of {} million nodes",
                NODES / 1_000_000
            ));
            return Err(error
                .at(self.span(range.clone()))
                .help("use fewer aliases of aliases, or `forEach`"));
        }
        if self.open.len() + height > NESTING_DEPTH {
            return Err(syntax::too_deep(self.span(range.clone())));
        }
        Ok(())
    }

    fn inside_raw(&self) -> bool {
        self.open.last().is_some_and(|parent| parent.raw)
    }

    /// Whether the node is raw. Reports a tag that is not `!raw` or one of YAML's own that `fits`.
    fn read_tag(
        &mut self,
        tag: Option<&Tag>,
        fits: impl Fn(&str) -> bool,
        range: &Range<u32>,
    ) -> bool {
        let Some(tag) = tag else {
            return self.inside_raw();
        };
        let error = match (tag.handle.as_str(), tag.suffix.as_str()) {
            ("!", "raw") => return true,
            ("" | "!", "" | "!") => return self.inside_raw(),
            (_, name) if tag.is_yaml_core_schema() && fits(name) => return self.inside_raw(),
            (_, name @ ("str" | "int" | "float" | "bool" | "null" | "seq" | "map"))
                if tag.is_yaml_core_schema() =>
            {
                Diagnostic::error(format!("this value is not a `!!{name}`"))
                    .help("remove the tag, or change the value")
            }
            (_, name) => {
                let handle = if tag.is_yaml_core_schema() {
                    "!!"
                } else {
                    &tag.handle
                };
                Diagnostic::error(format!("unknown tag `{handle}{name}`"))
                    .help("Caisson adds only `!raw`; put text that starts with `!` in quotes")
            }
        };
        self.mistakes.push(error.at(self.span(range.clone())));
        self.inside_raw()
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        range: Range<u32>,
    ) -> Node {
        let fits = |name: &str| match (name, scalar::resolve(text)) {
            ("int", Value::Number(number)) => !number.is_f64(),
            ("str", _)
            | ("float", Value::Number(_))
            | ("bool", Value::Bool(_))
            | ("null", Value::Null) => true,
            _ => false,
        };
        let raw = self.read_tag(tag, fits, &range);
        let bare = match tag.filter(|tag| tag.suffix != "raw") {
            Some(tag) => tag.is_yaml_core_schema() && tag.suffix != "str",
            None => style == ScalarStyle::Plain,
        };
        let source = without_comment(
            &self.file.text[range.start as usize..range.end as usize],
            style,
        );
        let range = range.start..range.start + source.len() as u32;
        if bare && source == text {
            return self.node(range, raw, Kind::InPlace { quoted: false });
        }
        let inside = |quote| source.strip_prefix(quote)?.strip_suffix(quote);
        if !bare && inside('"').or_else(|| inside('\'')) == Some(text) {
            return self.node(range, raw, Kind::InPlace { quoted: true });
        }
        self.node(
            range,
            raw,
            Kind::Text {
                text: text.into(),
                bare,
            },
        )
    }

    fn alias(&mut self, anchor: usize, range: &Range<u32>) -> Result<Built, Diagnostic> {
        let Some(mut built) = self.anchors.get(&anchor).cloned() else {
            let error =
                Diagnostic::error("this alias is inside its own anchor, so it would never end");
            return Err(error
                .at(self.span(range.clone()))
                .help("move the shared part to an anchor of its own"));
        };
        self.count(built.size, built.height, range)?;
        built.node.raw |= self.inside_raw();
        Ok(built)
    }

    fn start(
        &mut self,
        anchor: usize,
        tag: Option<&Tag>,
        core: &str,
        range: Range<u32>,
    ) -> Result<(), Diagnostic> {
        let nodes_before = self.nodes;
        self.count(1, 1, &range)?;
        let raw = self.read_tag(tag, |name| name == core, &range);
        self.open.push(Open {
            range,
            anchor,
            raw,
            children: Vec::new(),
            nodes_before,
            height: 0,
        });
        Ok(())
    }

    fn finish(&mut self, mut open: Open, is_map: bool, closer: u32) -> Built {
        if self.file.text[closer as usize..].starts_with(if is_map { '}' } else { ']' }) {
            open.range.end = open.range.end.max(closer + 1);
        }
        let kind = if is_map {
            Kind::Map(self.entries(open.children))
        } else {
            Kind::List(open.children.into())
        };
        let node = self.node(open.range, open.raw, kind);
        Built {
            node,
            size: self.nodes - open.nodes_before,
            height: open.height + 1,
        }
    }

    fn entries(&mut self, children: Vec<Node>) -> Arc<[Entry]> {
        let mut entries = Vec::with_capacity(children.len() / 2);
        let mut merged = Vec::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
            if value.bare_text() == Some("") {
                // The parser puts a missing value at whatever comes next.
                value = Node {
                    raw: value.raw,
                    ..key.with_kind(Kind::Text {
                        text: "".into(),
                        bare: true,
                    })
                };
            }
            if key.bare_text() == Some("<<") {
                self.merge(&key, &value, &mut merged);
                continue;
            }
            self.mistakes.extend(syntax::check_key(&key));
            if key.text().is_some() {
                entries.push(Entry { key, value });
            }
        }
        let written = entries.len();
        entries.append(&mut merged);
        self.drop_repeats(&mut entries, written);
        entries.into()
    }

    fn merge(&mut self, key: &Node, value: &Node, merged: &mut Vec<Entry>) {
        for source in value.items().unwrap_or(std::slice::from_ref(value)) {
            let Some(entries) = source.entries() else {
                let error =
                    Diagnostic::error("`<<` merges a map, or a list of maps").at(key.span());
                self.mistakes
                    .push(error.help("give it an alias of a map, such as `<<: *defaults`"));
                continue;
            };
            merged.extend(entries.iter().cloned().map(|mut entry| {
                entry.value.raw |= source.raw;
                entry
            }));
        }
    }

    /// Keeps the first of each key. A repeat among the first `written` entries is a mistake; the
    /// rest were merged.
    fn drop_repeats(&mut self, entries: &mut Vec<Entry>, written: usize) {
        let mut order: Vec<_> = entries.iter().map(Entry::name).zip(0..).collect();
        order.sort_unstable();
        let mut repeats: Vec<usize> = order
            .windows(2)
            .filter(|pair| pair[0].0 == pair[1].0)
            .map(|pair| pair[1].1)
            .collect();
        repeats.sort_unstable();
        for entry in repeats
            .iter()
            .take_while(|at| **at < written)
            .map(|at| &entries[*at])
        {
            let error =
                Diagnostic::error(format!("duplicate key `{}`", entry.name())).at(entry.key.span());
            self.mistakes.push(
                error.help("the same map already has this key; merge the two, or rename one"),
            );
        }
        let mut positions = 0..;
        entries.retain(|_| {
            positions
                .next()
                .is_some_and(|at| repeats.binary_search(&at).is_err())
        });
    }
}
