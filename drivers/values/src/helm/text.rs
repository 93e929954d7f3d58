//! A text that holds values, and the cache of those already parsed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use caisson_model::Segment;
use caisson_model::limits::INPUT_FILE_BYTES;

use super::{merge, set};
use crate::data::{Failure, Marks, Outcome, Text, Value};
use crate::evaluator::Placement;
use crate::sops;
use crate::types::Place;
use crate::yaml::{Dialect, Node, Position, Reader, Source};

/// A values file, or one key of a ConfigMap or Secret.
#[derive(Clone)]
pub(crate) struct ValuesText {
    pub(crate) text: Text,
    pub(crate) secret: bool,
    /// Helm merges every document of a file, while Flux reads only the first of a key.
    pub(crate) is_file: bool,
    /// A message calls the text by this label, which includes the file that it is in.
    pub(crate) label: Text,
    pub(crate) source: Rc<Source>,
    /// Where the text as a whole is written.
    pub(crate) span: Range<Position>,
    /// Where its first line starts, if its lines are those of the source.
    pub(crate) start: Option<Position>,
}

impl ValuesText {
    pub(crate) fn of_file(source: Rc<Source>) -> Self {
        Self {
            text: source.text.clone(),
            secret: false,
            is_file: true,
            label: source.name.as_str().into(),
            source,
            span: Range::default(),
            start: Some(Position::default()),
        }
    }

    /// Returns the marks of the text when it is used as one value, and not read as a document.
    pub(crate) fn marks_as_a_whole(&self) -> Marks {
        let secrecy = Marks::secret_if(self.secret);
        if sops::holds_encrypted(&self.text) {
            secrecy.and(&sops::encrypted(&self.label))
        } else {
            secrecy
        }
    }

    /// Returns the running result with this text merged at its root, or written at the target path.
    pub(crate) fn apply(&self, values: &Value, placement: &Placement) -> Outcome<Value> {
        let Some(path) = &placement.target_path else {
            return self.merge_into(values);
        };
        let marks = self.marks_as_a_whole();
        // The commas in ciphertext must not be read as more assignments.
        let written = if placement.literal || marks.is_encrypted() {
            set::apply_literal(values, path, Value::from(self.text.clone()).marked(&marks))
        } else {
            set::apply_at(values, path, &self.text, &marks)
        };
        written.map_err(|failure| failure.within(&format!("cannot set `{path}`")))
    }

    fn merge_into(&self, values: &Value) -> Outcome<Value> {
        match self.parse() {
            Ok(parsed) => Ok(merge(values, &parsed)),
            // A document that is encrypted as a whole may add any key, and override any value so
            // far.
            Err(failure)
                if failure.is_catchable()
                    && !self.is_file
                    && sops::holds_placeholder(&self.text) =>
            {
                Ok(merge(
                    &values.clone().marked(&sops::encrypted(&self.label)),
                    &Value::map(Vec::new()),
                ))
            }
            Err(failure) => Err(failure),
        }
    }

    fn parse(&self) -> Outcome<Value> {
        if let Some(parsed) = CACHE.with_borrow(|cache| cache.get(self)) {
            return Ok(parsed);
        }
        PARSES.set(PARSES.get() + 1);
        let mut parsed = self.parse_afresh()?;
        if self.secret && parsed.summary().nodes > 1 {
            parsed = parsed.with_secret_leaves();
        }
        if sops::holds_encrypted(&self.text) {
            // Its marks name the file, so it cannot be shared with an equal text from another.
            return Ok(sops::with_placeholders(&parsed, &self.label));
        }
        CACHE.with_borrow_mut(|cache| cache.insert(self, parsed.clone()));
        Ok(parsed)
    }

    fn cache_key(&self) -> (bool, bool, Content) {
        (self.secret, self.is_file, Content(self.text.clone()))
    }

    fn documents(&self) -> impl Iterator<Item = Outcome<Rc<Node>>> {
        let (dialect, count) = if self.is_file {
            (Dialect::Helm, usize::MAX)
        } else {
            (Dialect::Flux, 1)
        };
        let documents = Reader::new(&self.text, dialect).take(count);
        documents.map(|read| {
            read.map_err(|error| {
                error
                    .failure(self.secret)
                    .moved_to(self.place(Some(&error.span)))
            })
        })
    }

    fn parse_afresh(&self) -> Outcome<Value> {
        self.documents()
            .try_fold(Value::map(Vec::new()), |values, document| match document? {
                node if node.value.is_null() => Ok(values),
                node if node.value.as_map().is_some() => Ok(merge(&values, &node.value)),
                node => {
                    let failure =
                        Failure::new(format!("values must be a map, not {}", node.value.kind()));
                    Err(failure
                        .help("write them as `key: value` lines")
                        .moved_to(self.place(Some(&node.span))))
                }
            })
    }

    /// Returns where the part at this path is written, or the last part on the way to it.
    pub(crate) fn locate(&self, path: &[Segment]) -> Place {
        let mut node = self
            .documents()
            .flatten()
            .max_by_key(|node| node.value.follow(path).0)
            .unwrap_or_default();
        let mut span = None;
        for segment in path {
            let child = match segment {
                Segment::Key(key) => node.field(key),
                _ => node
                    .value
                    .position(segment)
                    .and_then(|position| node.element(position)),
            };
            let Some(child) = child.cloned() else { break };
            (span, node) = (Some(child.span), child.node);
        }
        self.place(span.as_ref())
    }

    /// Returns the place in the source of a span of the text.
    pub(crate) fn place(&self, span: Option<&Range<Position>>) -> Place {
        let shifted = span.zip(self.start).map(|(span, start)| {
            let shift = |at: Position| Position {
                line: start.line + at.line,
                column: start.column + at.column,
            };
            shift(span.start)..shift(span.end)
        });
        self.source
            .place(shifted.as_ref().unwrap_or(&self.span), self.secret)
    }
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
    static PARSES: Cell<u32> = const { Cell::new(0) };
}

/// Returns how many texts have been parsed so far, not counting those found in the cache.
pub(crate) fn parse_count() -> u32 {
    PARSES.get()
}

#[derive(Default)]
struct Cache {
    parsed: BTreeMap<(bool, bool, Content), Value>,
    bytes: usize,
}

impl Cache {
    fn get(&self, text: &ValuesText) -> Option<Value> {
        self.parsed.get(&text.cache_key()).cloned()
    }

    fn insert(&mut self, text: &ValuesText, parsed: Value) {
        if self.bytes > INPUT_FILE_BYTES {
            *self = Self::default();
        }
        self.bytes += text.text.len();
        self.parsed.insert(text.cache_key(), parsed);
    }
}

/// A text that is quick to compare with itself, and with one of another length.
#[derive(PartialEq, Eq)]
struct Content(Text);

impl Ord for Content {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        if Rc::ptr_eq(&self.0, &other.0) {
            return std::cmp::Ordering::Equal;
        }
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for Content {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}
