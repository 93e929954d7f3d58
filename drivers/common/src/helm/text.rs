//! A text that holds values, and the cache of those already parsed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use caisson_model::Segment;
use caisson_model::limits::INPUT_FILE_BYTES;

use super::{merge, set};
use crate::data::{Failure, Marks, Outcome, Text, Value};
use crate::decryption::Decryption;
use crate::sops;
use crate::types::Place;
use crate::yaml::{Child, Dialect, Node, Position, Reader, Source};
use caisson_model::values::Placement;

/// A values file, or one key of a ConfigMap or Secret.
#[derive(Clone)]
pub struct ValuesText {
    pub text: Text,
    pub secret: bool,
    /// Helm merges every document of a file, while Flux reads only the first of a key.
    pub is_file: bool,
    /// A message calls the text by this label, which includes the file that it is in.
    pub label: Text,
    pub source: Rc<Source>,
    /// Where the text as a whole is written.
    pub span: Range<Position>,
    /// Where its first line starts, if its lines are those of the source.
    pub start: Option<Position>,
    /// What the host made of the source. A key's text is already decrypted, if it can be.
    pub decryption: Rc<Decryption>,
}

impl ValuesText {
    pub fn of_file(source: Rc<Source>, decryption: Rc<Decryption>) -> Self {
        Self {
            text: source.text.clone(),
            secret: false,
            is_file: true,
            label: source.name.as_str().into(),
            source,
            span: Range::default(),
            start: Some(Position::default()),
            decryption,
        }
    }

    /// Returns the marks of the text when it is used as one value, and not read as a document.
    pub fn marks_as_a_whole(&self) -> Marks {
        let secrecy = Marks::secret_if(self.secret);
        if sops::holds_encrypted(&self.text) {
            secrecy.and(&self.mark_of_encryption())
        } else {
            secrecy
        }
    }

    fn mark_of_encryption(&self) -> Marks {
        sops::undecrypted(&self.label, self.decryption.obstacle.as_ref())
    }

    /// Returns a decrypted file as one secret text, if that and not its documents is what counts.
    fn as_decrypted_text(&self, placement: &Placement) -> Option<Self> {
        if !self.is_file || (placement.target_path.is_none() && self.decryption.has_documents()) {
            return None;
        }
        Some(Self {
            text: self.decryption.text.clone()?,
            secret: true,
            start: None,
            decryption: Rc::default(),
            ..self.clone()
        })
    }

    /// Returns the running result with this text merged at its root, or written at the target path.
    pub fn apply(&self, values: &Value, placement: &Placement) -> Outcome<Value> {
        self.decryption.refuse_if_altered(&self.source)?;
        if let Some(decrypted) = self.as_decrypted_text(placement) {
            return decrypted.apply(values, placement);
        }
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
                    &values.clone().marked(&self.mark_of_encryption()),
                    &Value::map(Vec::new()),
                ))
            }
            Err(failure) => Err(failure),
        }
    }

    fn parse(&self) -> Outcome<Value> {
        // The marks of an encrypted text name its file, and its values depend on the scope, so it
        // cannot be shared with an equal text from elsewhere.
        let is_decrypted = self.is_file && self.decryption.has_documents();
        if !is_decrypted && let Some(parsed) = CACHE.with_borrow(|cache| cache.get(self)) {
            return Ok(parsed);
        }
        PARSES.set(PARSES.get() + 1);
        let mut parsed = self.parse_afresh()?;
        if self.secret && parsed.summary().nodes > 1 {
            parsed = parsed.with_secret_leaves();
        }
        if is_decrypted || sops::holds_encrypted(&self.text) {
            let obstacle = self.decryption.obstacle.as_ref();
            return Ok(sops::with_placeholders(&parsed, &self.label, obstacle));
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
        let mut values = Value::map(Vec::new());
        // The text of a decrypted file need not be YAML.
        if self.is_file
            && let Some(documents) = self.decryption.all_documents()
        {
            for document in documents {
                values = merge(&values, document);
            }
            return Ok(values);
        }
        let mut position = 0;
        for node in self.documents() {
            let node = node?;
            if node.value.is_null() {
                continue;
            }
            if node.value.as_map().is_none() {
                let failure =
                    Failure::new(format!("values must be a map, not {}", node.value.kind()));
                return Err(failure
                    .help("write them as `key: value` lines")
                    .moved_to(self.place(Some(&node.span))));
            }
            values = if self.is_file {
                merge(&values, &self.decryption.document(position, &node.value))
            } else {
                merge(&values, &node.value)
            };
            position += 1;
        }
        Ok(values)
    }

    /// Returns where the part at this path is written, or the last part on the way to it.
    pub fn locate(&self, path: &[Segment]) -> Place {
        let mut node = self
            .documents()
            .flatten()
            .max_by_key(|node| node.value.follow(path).0)
            .unwrap_or_default();
        let mut span = None;
        for segment in path {
            let child = match segment {
                Segment::Key(key) => node.field(key),
                _ => element_among_comments(&node, segment),
            };
            let Some(child) = child.cloned() else { break };
            (span, node) = (Some(child.span), child.node);
        }
        if span.is_none()
            && let [Segment::Key(name)] = path
        {
            span = self.span_in_dotenv(name);
        }
        self.place(span.as_ref())
    }

    fn span_in_dotenv(&self, name: &str) -> Option<Range<Position>> {
        let start = format!("{name}=");
        let mut lines = self.text.lines();
        let line = lines.position(|line| line.starts_with(&start))?;
        let column = name.chars().count();
        Some(Position { line, column: 0 }..Position { line, column })
    }

    /// Returns the place in the source of a span of the text.
    pub fn place(&self, span: Option<&Range<Position>>) -> Place {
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

/// SOPS encrypts a comment in a list as one more element, which has no position among the values.
fn element_among_comments<'a>(list: &'a Node, segment: &Segment) -> Option<&'a Child> {
    let position = list.value.position(segment)?;
    let elements = (0..).map_while(|position| list.element(position));
    elements
        .filter(|element| !sops::is_comment(&element.node.value))
        .nth(position)
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
    static PARSES: Cell<u32> = const { Cell::new(0) };
}

/// Returns how many texts have been parsed so far, not counting those found in the cache.
pub fn parse_count() -> u32 {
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
