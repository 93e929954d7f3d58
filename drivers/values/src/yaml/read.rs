//! From the parser's events to values. An alias shares its anchor's value, so a bomb is cheap to refuse.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use caisson_model::limits::{NESTING_DEPTH, NODES};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput};

use super::{Child, Dialect, Error, Node, Position};
use crate::data::{Data, Failure, Marks, Value, budget};

/// Yields each document, and nothing after an error.
pub(crate) struct Reader<'a> {
    parser: Option<Parser<'a, StrInput<'a>>>,
    text: &'a str,
    dialect: Dialect,
    anchors: BTreeMap<usize, Rc<Node>>,
    secrets: &'a [Range<Position>],
}

type Read<T> = Result<T, Error>;

impl<'a> Reader<'a> {
    pub(crate) fn new(text: &'a str, dialect: Dialect) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self { parser: Some(Parser::new_from_str(text)), text, dialect, anchors: BTreeMap::new(), secrets: &[] }
    }

    /// Marks the scalars that touch these parts of the text, which are in order.
    pub(crate) fn with_secrets(self, secrets: &'a [Range<Position>]) -> Self {
        Self { secrets, ..self }
    }

    fn event(&mut self) -> Read<(Event<'a>, Range<Position>)> {
        match self.parser.as_mut().and_then(Parser::next_event) {
            Some(Ok((event, span))) => Ok((event, position(&span.start)..position(&span.end))),
            Some(Err(error)) => Err(self.syntax_error(&error)),
            None => Ok((Event::StreamEnd, Range::default())),
        }
    }

    fn syntax_error(&self, error: &ScanError) -> Error {
        let start = position(error.marker());
        let is_tabbed = |line: &str| line[..line.len() - line.trim_start().len()].contains('\t');
        let failure = if error.info().contains("recursion limit") {
            budget::too_deep()
        } else if self.text.lines().skip(start.line).take(2).any(is_tabbed) {
            Failure::new("bad YAML: a tab is used for indentation").help("indent with spaces")
        } else {
            Failure::new(format!("bad YAML: {}", error.info()))
        };
        Error { failure, span: start..Position { column: start.column + 1, ..start } }
    }

    fn document(&mut self) -> Read<Option<Rc<Node>>> {
        loop {
            match self.event()? {
                (Event::StreamEnd, _) => return Ok(None),
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing, _) => {}
                (event, span) => {
                    let node = self.node(event, span, 0)?;
                    return self.event().map(|_end| Some(node));
                }
            }
        }
    }

    fn node(&mut self, event: Event<'a>, span: Range<Position>, depth: usize) -> Read<Rc<Node>> {
        let error = |failure| Error { failure, span: span.clone() };
        let (anchor, node) = match event {
            Event::Alias(anchor) => {
                let found = self.anchors.get(&anchor).cloned();
                return found.ok_or_else(|| error(Failure::new("bad YAML: an alias is inside its own anchor")));
            }
            Event::Scalar(text, style, anchor, tag) => {
                let value = self.dialect.resolve(&text, style, tag.as_deref()).map_err(error)?;
                let value = value.marked(&Marks::secret_if(self.is_secret(&span)));
                (
                    anchor,
                    Node { value, span: span.clone(), is_block: style == ScalarStyle::Literal, children: Vec::new() },
                )
            }
            _ if depth >= NESTING_DEPTH => return Err(error(budget::too_deep())),
            Event::SequenceStart(anchor, _) => (anchor, self.list(span.clone(), depth + 1)?),
            Event::MappingStart(anchor, _) => (anchor, self.map(span.clone(), depth + 1)?),
            _ => return Err(error(Failure::new("bad YAML: expected a value"))),
        };
        match node.value.summary() {
            summary if summary.nodes > NODES => return Err(error(budget::too_many_nodes().within("aliases"))),
            summary if summary.bytes > budget::VALUE_BYTES => {
                return Err(error(budget::too_much_text(budget::VALUE_BYTES).within("aliases")));
            }
            summary if summary.depth > NESTING_DEPTH => return Err(error(budget::too_deep())),
            _ => {}
        }
        let node = Rc::new(node);
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn is_secret(&self, span: &Range<Position>) -> bool {
        let next = self.secrets.partition_point(|secret| secret.end <= span.start);
        self.secrets.get(next).is_some_and(|secret| secret.start < span.end)
    }

    fn list(&mut self, span: Range<Position>, depth: usize) -> Read<Node> {
        let mut children = Vec::new();
        loop {
            match self.event()? {
                (Event::SequenceEnd, _) => break,
                (event, span) => children.push(Child { key: None, node: self.node(event, span.clone(), depth)?, span }),
            }
        }
        let value = Value::list(children.iter().map(|child| child.node.value.clone()).collect());
        Ok(Node { value, span, is_block: false, children })
    }

    fn map(&mut self, span: Range<Position>, depth: usize) -> Read<Node> {
        let (mut children, mut shape) = (Vec::new(), Marks::default());
        loop {
            let (event, mut span) = self.event()?;
            let is_merge = match &event {
                Event::MappingEnd => break,
                Event::Scalar(text, ScalarStyle::Plain, _, None) => text == "<<",
                _ => false,
            };
            let key = self.node(event, span.clone(), depth)?;
            let (event, value_span) = self.event()?;
            let node = self.node(event, value_span.clone(), depth)?;
            if value_span.end.line == span.start.line && !node.value.is_container() {
                span.end = span.end.max(value_span.end);
            }
            let error = |failure| Error { failure, span: span.clone() };
            if is_merge {
                merge_into(&mut children, &node).map_err(error)?;
                continue;
            }
            if key.value.marks.is_secret() {
                shape = Marks::SECRET_KEYS;
            }
            children.push(Child { key: Some(self.dialect.key(&key.value).map_err(error)?), span, node });
        }
        let entries = children.iter().filter_map(|child| Some((child.key.clone()?, child.node.value.clone())));
        Ok(Node { value: Value::shaped_map(entries.collect(), shape), span, is_block: false, children })
    }
}

/// `<<` applies where it stands, and in a list the first map wins.
fn merge_into(children: &mut Vec<Child>, merged: &Rc<Node>) -> Result<(), Failure> {
    let sources = match merged.value.data {
        Data::List(_) => merged.children.iter().rev().map(|child| &child.node).collect(),
        _ => vec![merged],
    };
    for source in sources {
        source.value.as_map().ok_or_else(|| Failure::new("bad YAML: `<<` takes a map or a list of maps"))?;
        budget::spend(source.children.len()).map_err(|failure| failure.within("aliases"))?;
        children.extend(source.children.iter().cloned());
    }
    Ok(())
}

fn position(marker: &Marker) -> Position {
    Position { line: marker.line().saturating_sub(1), column: marker.col() }
}

impl Iterator for Reader<'_> {
    type Item = Read<Rc<Node>>;

    fn next(&mut self) -> Option<Self::Item> {
        let document = self.document().transpose();
        if !matches!(document, Some(Ok(_))) {
            self.parser = None;
        }
        document
    }
}
