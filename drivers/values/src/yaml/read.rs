//! From the parser's events to values. An alias shares its anchor's value, so a bomb is cheap to refuse.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use caisson_model::limits::{NESTING_DEPTH, NODES};
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput, options};

use super::{Child, Dialect, Error, Node, Position, Role};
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
        let is_file = matches!(dialect, Dialect::Helm | Dialect::Kustomize);
        let parser = Parser::new_from_str_with_options(text, options! { block_scalar_eof_without_line_feed: !is_file });
        Self { parser: Some(parser), text, dialect, anchors: BTreeMap::new(), secrets: &[] }
    }

    /// Marks the scalars that touch these parts of the text, which are in order.
    pub(crate) fn with_secrets(self, secrets: &'a [Range<Position>]) -> Self {
        Self { secrets, ..self }
    }

    /// Nothing at the end of the text.
    fn event(&mut self) -> Read<Option<(Event<'a>, Range<Position>)>> {
        let read =
            self.parser.as_mut().and_then(Parser::next_event).transpose().map_err(|error| self.syntax_error(&error))?;
        Ok(read.map(|(event, span)| (event, position(&span.start)..position(&span.end))))
    }

    fn syntax_error(&self, error: &ScanError) -> Error {
        let start = position(error.marker());
        let is_tabbed = |line: &str| line[..line.len() - line.trim_start().len()].contains('\t');
        let failure = if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
            budget::too_deep()
        } else if self.text.lines().skip(start.line).take(2).any(is_tabbed) {
            Failure::new("bad YAML: a tab is used for indentation").help("indent with spaces")
        } else {
            Failure::new(format!("bad YAML: {}", error.info()))
        };
        Error { failure, span: start..Position { column: start.column + 1, ..start } }
    }

    fn document(&mut self) -> Read<Option<Rc<Node>>> {
        while let Some((event, _)) = self.event()? {
            if let Event::DocumentStart { .. } = event {
                let node = self.child(0)?;
                return self.event().map(|_end| node);
            }
        }
        Ok(None)
    }

    /// The next node, or nothing at the end of a list or map.
    fn child(&mut self, depth: usize) -> Read<Option<Rc<Node>>> {
        match self.event()? {
            None | Some((Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _)) => Ok(None),
            Some((event, span)) => self.node(event, span, depth).map(Some),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Range<Position>, depth: usize) -> Read<Rc<Node>> {
        let error = |failure| Error { failure, span: span.clone() };
        let (anchor, node) = match event {
            Event::Alias { anchor_id: anchor, .. } => {
                let found = self.anchors.get(&anchor).cloned();
                return found.ok_or_else(|| error(Failure::new("bad YAML: an alias is inside its own anchor")));
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let role = match style {
                    ScalarStyle::Literal { .. } => Role::Block,
                    _ if is_plain && tag.is_none() && value == "<<" => Role::MergeKey,
                    _ => Role::Ordinary,
                };
                let value = match tag {
                    Some(tag) => self.dialect.tagged(&value, &tag),
                    None if is_plain => self.dialect.plain(&value),
                    None => Ok(value.as_ref().into()),
                };
                let value = value.map_err(error)?.marked(&Marks::secret_if(self.is_secret(&span)));
                (anchor_id, Node { value, span: span.clone(), role, children: Vec::new() })
            }
            _ if depth >= NESTING_DEPTH => return Err(error(budget::too_deep())),
            Event::SequenceStart { anchor_id, .. } => (anchor_id, self.list(span.clone(), depth + 1)?),
            Event::MappingStart { anchor_id, .. } => (anchor_id, self.map(span.clone(), depth + 1)?),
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
        while let Some(node) = self.child(depth)? {
            children.push(Child { key: None, span: node.span.clone(), node });
        }
        let value = Value::list(children.iter().map(|child| child.node.value.clone()).collect());
        Ok(Node { value, span, role: Role::Ordinary, children })
    }

    fn map(&mut self, span: Range<Position>, depth: usize) -> Read<Node> {
        let (mut children, mut shape, mut has_merge) = (Vec::new(), Marks::default(), false);
        while let Some(key) = self.child(depth)? {
            let (node, mut span) = (self.child(depth)?.unwrap_or_default(), key.span.clone());
            if node.span.end.line == span.start.line && !node.value.is_container() {
                span.end = span.end.max(node.span.end);
            }
            let error = |failure| Error { failure, span: span.clone() };
            if key.role == Role::MergeKey {
                has_merge = true;
                merge_into(&mut children, &node).map_err(error)?;
                continue;
            }
            if key.value.marks.is_secret() {
                shape = Marks::SECRET_KEYS;
            }
            children.push(Child { key: Some(self.dialect.key(&key.value).map_err(error)?), span, node });
        }
        if has_merge {
            // Else each level of `<<` would multiply the entries that lost.
            let mut seen = BTreeSet::new();
            children = children.into_iter().rev().filter(|child| seen.insert(child.key.clone())).collect();
        }
        let entries = children.iter().filter_map(|child| Some((child.key.clone()?, child.node.value.clone())));
        Ok(Node { value: Value::shaped_map(entries.collect(), shape), span, role: Role::Ordinary, children })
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
