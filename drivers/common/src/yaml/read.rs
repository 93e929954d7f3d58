//! From the parser's events to values. An alias shares its anchor's value, so a bomb is cheap to
//! refuse.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use caisson_model::limits::{NESTING_DEPTH, NODES};
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput, options};

use super::repair::{self, Repair};
use super::scalar::{is_merge_tag, unknown_tag};
use super::{Child, Dialect, Error, Node, Position, Role, Spelling};
use crate::data::{Data, Failure, Marks, Value, budget};

/// An iterator over the documents of a text. It ends after an error.
pub struct Reader<'a> {
    parser: Option<Parser<'a, StrInput<'a>>>,
    text: &'a str,
    dialect: Dialect,
    anchors: BTreeMap<usize, Rc<Node>>,
    secrets: &'a [Range<Position>],
    meter: Meter,
    /// This may get the parser past the error that it has stopped at.
    repair: Option<Repair>,
    is_repaired: bool,
    documents_read: usize,
    /// After a repair, the rest of the documents are read at once, and wait here.
    waiting: std::vec::IntoIter<Read<Rc<Node>>>,
}

/// Each repair parses the whole text again. Once that adds up to this, the error stands.
const MOST_REPAIRED_BYTES: usize = 16 << 20;

/// This is told of work before it is done, and may refuse it. The arguments are how many of the
/// parser's events and how many bytes are to be read.
pub type Meter = fn(usize, usize) -> Result<(), Failure>;

type Read<T> = Result<T, Error>;

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let options = options! { block_scalar_eof_without_line_feed: dialect != Dialect::Helm };
        let parser = Parser::new_from_str_with_options(text, options);
        Self {
            parser: Some(parser),
            text,
            dialect,
            anchors: BTreeMap::new(),
            secrets: &[],
            meter: |_, _| Ok(()),
            repair: None,
            is_repaired: false,
            documents_read: 0,
            waiting: Vec::new().into_iter(),
        }
    }

    /// Marks the scalars that touch these parts of the text, which are in order.
    pub fn with_secrets(self, secrets: &'a [Range<Position>]) -> Self {
        Self { secrets, ..self }
    }

    pub fn with_meter(self, meter: Meter) -> Self {
        Self { meter, ..self }
    }

    fn count_work(&self, events: usize, bytes: usize) -> Read<()> {
        (self.meter)(events, bytes).map_err(|failure| Error {
            failure,
            span: Range::default(),
        })
    }

    /// Returns `None` at the end of the text.
    fn event(&mut self) -> Read<Option<(Event<'a>, Range<Position>)>> {
        self.count_work(1, 0)?;
        let read = self
            .parser
            .as_mut()
            .and_then(Parser::next_event)
            .transpose()
            .map_err(|error| {
                self.repair = Repair::for_error(error.kind());
                self.syntax_error(&error)
            })?;
        Ok(read.map(|(event, span)| (event, position(&span.start)..position(&span.end))))
    }

    fn syntax_error(&self, error: &ScanError) -> Error {
        let start = position(error.marker());
        let is_tabbed = |line: &str| line[..line.len() - line.trim_start().len()].contains('\t');
        let mut nearby = self
            .text
            .lines()
            .take(start.line + 1)
            .skip(start.line.saturating_sub(1));
        let failure = if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
            budget::too_deep()
        } else if self.text.lines().skip(start.line).take(2).any(is_tabbed) {
            Failure::new("bad YAML: a tab is used for indentation").help("indent with spaces")
        } else if self
            .text
            .lines()
            .nth(start.line)
            .is_some_and(|line| line.starts_with("```"))
        {
            Failure::new("bad YAML: this is a Markdown code fence")
                .help("remove the line, and the closing one")
        } else if nearby.any(|line| line.contains('\u{a0}')) {
            Failure::new(format!("bad YAML: {}", error.info())).help(
                "this line or the one above holds a no-break space (U+00A0); replace it with \
                     a plain one",
            )
        } else {
            Failure::new(format!("bad YAML: {}", error.info()))
        };
        Error {
            failure,
            span: start..Position {
                column: start.column + 1,
                ..start
            },
        }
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

    /// Returns the documents from the one that has failed, read again with the spots that stop the
    /// parser rewritten. The last of them may be an error.
    fn read_with_repairs(&self, mut error: Error) -> Vec<Read<Rc<Node>>> {
        let (mut text, mut repair) = (self.text.to_owned(), self.repair);
        let mut documents = Vec::new();
        for _ in 0..MOST_REPAIRED_BYTES / (text.len() + 1) {
            if !repair.is_some_and(|repair| repair.apply(&mut text, error.span.start)) {
                break;
            }
            if let Err(refusal) = self.count_work(0, text.len()) {
                return vec![Err(refusal)];
            }
            let mut reader = Reader::new(&text, self.dialect)
                .with_secrets(self.secrets)
                .with_meter(self.meter);
            reader.is_repaired = true;
            documents.clear();
            error = loop {
                match reader.document() {
                    Ok(Some(document)) => documents.push(Ok(document)),
                    Ok(None) => return documents.into_iter().skip(self.documents_read).collect(),
                    Err(error) => break error,
                }
            };
            repair = reader.repair;
        }
        documents.drain(..self.documents_read.min(documents.len()));
        documents.push(Err(error));
        documents
    }

    /// Returns the next node, or `None` at the end of a list or map.
    fn child(&mut self, depth: usize) -> Read<Option<Rc<Node>>> {
        match self.event()? {
            None | Some((Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _)) => Ok(None),
            Some((event, span)) => self.node(event, span, depth).map(Some),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Range<Position>, depth: usize) -> Read<Rc<Node>> {
        let error = |failure| Error {
            failure,
            span: span.clone(),
        };
        let (anchor, node) = match event {
            Event::Alias {
                anchor_id: anchor, ..
            } => {
                let found = self.anchors.get(&anchor).cloned();
                return found.ok_or_else(|| {
                    error(Failure::new("bad YAML: an alias is inside its own anchor"))
                });
            }
            Event::Scalar {
                mut value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                if self.is_repaired {
                    value = repair::restore(&value).into();
                }
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let is_omitted = matches!(style, ScalarStyle::Plain { implicit: true, .. });
                let role = match style {
                    ScalarStyle::Literal { .. } => Role::Block,
                    _ if is_plain && value == "<<" && tag.as_deref().is_none_or(is_merge_tag) => {
                        Role::MergeKey
                    }
                    _ => Role::Ordinary,
                };
                let read = match tag {
                    Some(tag) if role != Role::MergeKey => self.dialect.tagged(&value, &tag),
                    _ if is_plain => self.dialect.plain(&value),
                    _ => Ok(value.as_ref().into()),
                };
                let read = read.map_err(error)?;
                let spelling = match self.dialect {
                    Dialect::Kustomize if matches!(style, ScalarStyle::Folded { .. }) => {
                        Spelling::Folded
                    }
                    Dialect::Kustomize if !is_plain => Spelling::Quoted,
                    Dialect::Kustomize if is_omitted => Spelling::Bare("".into()),
                    Dialect::Kustomize if read.as_str() != Some(&value) => {
                        Spelling::Bare(value.as_ref().into())
                    }
                    _ => Spelling::Ordinary,
                };
                let value = read.marked(&Marks::secret_if(self.is_secret(&span)));
                (
                    anchor_id,
                    Node {
                        value,
                        span: span.clone(),
                        role,
                        spelling,
                        children: Vec::new(),
                    },
                )
            }
            _ if depth >= NESTING_DEPTH => return Err(error(budget::too_deep())),
            Event::SequenceStart { tag: Some(tag), .. }
            | Event::MappingStart { tag: Some(tag), .. }
                if self.dialect.refuses_on_container(&tag) =>
            {
                return Err(error(unknown_tag()));
            }
            Event::SequenceStart { anchor_id, .. } => {
                (anchor_id, self.list(span.clone(), depth + 1)?)
            }
            Event::MappingStart { anchor_id, .. } => {
                (anchor_id, self.map(span.clone(), depth + 1)?)
            }
            _ => return Err(error(Failure::new("bad YAML: expected a value"))),
        };
        check_size(&node.value).map_err(error)?;
        let node = Rc::new(node);
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn is_secret(&self, span: &Range<Position>) -> bool {
        let next = self
            .secrets
            .partition_point(|secret| secret.end <= span.start);
        self.secrets
            .get(next)
            .is_some_and(|secret| secret.start < span.end)
    }

    fn list(&mut self, span: Range<Position>, depth: usize) -> Read<Node> {
        let mut children = Vec::new();
        while let Some(node) = self.child(depth)? {
            children.push(Child {
                key: None,
                span: node.span.clone(),
                node,
            });
        }
        let value = Value::list(
            children
                .iter()
                .map(|child| self.dialect.element(&child.node.value))
                .collect(),
        );
        Ok(Node {
            value,
            span,
            role: Role::Ordinary,
            spelling: Spelling::Ordinary,
            children,
        })
    }

    fn map(&mut self, span: Range<Position>, depth: usize) -> Read<Node> {
        let (mut children, mut shape, mut has_merge) = (Vec::new(), Marks::default(), false);
        // Only kustomize refuses a repeated key, and lets a written one beat a later `<<`.
        let mut written = (self.dialect == Dialect::Kustomize).then(BTreeSet::new);
        while let Some(key) = self.child(depth)? {
            let (node, mut span) = (self.child(depth)?.unwrap_or_default(), key.span.clone());
            if node.span.end.line == span.start.line && !node.value.is_container() {
                span.end = span.end.max(node.span.end);
            }
            let error = |failure| Error {
                failure,
                span: span.clone(),
            };
            let name = self.dialect.key(&key.value).map_err(error)?;
            if written
                .as_mut()
                .is_some_and(|written| !written.insert(name.clone()))
            {
                let failure = Failure::new(format!("bad YAML: the key `{name}` is written twice"));
                return Err(error(
                    failure.help("remove one of them, since kustomize refuses this"),
                ));
            }
            if key.role == Role::MergeKey {
                has_merge = true;
                let at = if written.is_some() { 0 } else { children.len() };
                children.splice(at..at, merged_children(&node).map_err(error)?);
                continue;
            }
            if key.value.marks.is_secret() {
                shape = Marks::SECRET_KEYS;
            }
            children.push(Child {
                key: Some(name),
                span,
                node,
            });
        }
        if has_merge {
            // Else each level of `<<` would multiply the entries that lost.
            let mut seen = BTreeSet::new();
            children = children
                .into_iter()
                .rev()
                .filter(|child| seen.insert(child.key.clone()))
                .collect();
        }
        let entries = children.iter().filter_map(|child| {
            Some((child.key.clone()?, self.dialect.element(&child.node.value)))
        });
        Ok(Node {
            value: Value::shaped_map(entries.collect(), shape),
            span,
            role: Role::Ordinary,
            spelling: Spelling::Ordinary,
            children,
        })
    }
}

/// Returns the children that a `<<` brings in, with those that win last. In a list, the first map
/// wins.
fn merged_children(merged: &Rc<Node>) -> Result<Vec<Child>, Failure> {
    let mut children = Vec::new();
    let sources = match merged.value.data {
        Data::List(_) => merged
            .children
            .iter()
            .rev()
            .map(|child| &child.node)
            .collect(),
        _ => vec![merged],
    };
    for source in sources {
        source
            .value
            .as_map()
            .ok_or_else(|| Failure::new("bad YAML: `<<` takes a map or a list of maps"))?;
        budget::spend(source.children.len()).map_err(|failure| failure.within("aliases"))?;
        children.extend(source.children.iter().cloned());
    }
    Ok(children)
}

fn position(marker: &Marker) -> Position {
    Position {
        line: marker.line().saturating_sub(1),
        column: marker.col(),
    }
}

impl Iterator for Reader<'_> {
    type Item = Read<Rc<Node>>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.document() {
            Ok(Some(document)) => {
                self.documents_read += 1;
                return Some(Ok(document));
            }
            Ok(None) => {}
            Err(error) if self.repair.is_none() || repair::holds_stand_ins(self.text) => {
                self.waiting = vec![Err(error)].into_iter();
            }
            Err(error) => self.waiting = self.read_with_repairs(error).into_iter(),
        }
        self.parser = None;
        self.waiting.next()
    }
}

/// Aliases can make a value far larger and deeper than its text.
fn check_size(value: &Value) -> Result<(), Failure> {
    let summary = value.summary();
    if summary.nodes > NODES {
        Err(budget::too_many_nodes().within("aliases"))
    } else if summary.bytes > budget::VALUE_BYTES {
        Err(budget::too_much_text(budget::VALUE_BYTES).within("aliases"))
    } else if summary.depth > NESTING_DEPTH {
        Err(budget::too_deep())
    } else {
        Ok(())
    }
}
