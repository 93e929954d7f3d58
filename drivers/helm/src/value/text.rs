//! Go's strings, which are bytes, with marks on the bytes that are secret.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;

use caisson_model::SECRET_TEXT;

use super::Secrecy;

/// Two texts with the same bytes are equal, whatever their marks.
#[derive(Clone, Default)]
pub(crate) struct Text(Rc<Content>);

#[derive(Default)]
struct Content {
    /// Each invalid byte is U+FFFD here, as it is when Go reads a string by characters.
    string: String,
    /// The bytes are kept apart only if they are not UTF-8.
    invalid: Option<Box<[u8]>>,
    marks: Vec<Mark>,
}

/// The marks of a text are in order, are not empty, and do not overlap.
#[derive(Clone)]
pub(crate) struct Mark {
    pub(crate) range: Range<usize>,
    pub(crate) secrecy: Secrecy,
}

impl Text {
    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Self {
        Self::with_marks(bytes, Vec::new())
    }

    fn with_marks(bytes: Vec<u8>, marks: Vec<Mark>) -> Self {
        let (string, invalid) = match String::from_utf8(bytes) {
            Ok(string) => (string, None),
            Err(error) => {
                let bytes = error.into_bytes();
                (with_replacement_characters(&bytes), Some(bytes.into()))
            }
        };
        Self(Rc::new(Content {
            string,
            invalid,
            marks,
        }))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        match &self.0.invalid {
            Some(bytes) => bytes,
            None => self.0.string.as_bytes(),
        }
    }

    /// Returns the characters. Offsets in them are offsets in the bytes only if [`Self::is_utf8`].
    pub(crate) fn as_str(&self) -> &str {
        &self.0.string
    }

    pub(crate) fn is_utf8(&self) -> bool {
        self.0.invalid.is_none()
    }

    pub(crate) fn len(&self) -> usize {
        self.as_bytes().len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.string.is_empty()
    }

    pub(crate) fn marks(&self) -> &[Mark] {
        &self.0.marks
    }

    /// Returns the highest secrecy of any byte.
    pub(crate) fn secrecy(&self) -> Secrecy {
        self.secrecy_of(0..self.len())
    }

    pub(crate) fn secrecy_of(&self, range: Range<usize>) -> Secrecy {
        let levels = self.marks_within(range).map(|mark| mark.secrecy);
        levels.max().unwrap_or_default()
    }

    fn marks_within(&self, range: Range<usize>) -> impl Iterator<Item = &Mark> {
        let marks = self.marks();
        let first = marks.partition_point(|mark| mark.range.end <= range.start);
        marks[first..]
            .iter()
            .take_while(move |mark| mark.range.start < range.end && !range.is_empty())
    }

    /// Returns the text with every byte at least this secret.
    pub(crate) fn marked(&self, secrecy: Secrecy) -> Self {
        if secrecy == Secrecy::Public {
            return self.clone();
        }
        let mut builder = TextBuilder::new();
        builder.push_marked(self.as_bytes(), secrecy.max(self.secrecy()));
        builder.finish()
    }

    /// Returns these bytes with their marks. The range must be inside the text.
    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        if range == (0..self.len()) {
            return self.clone();
        }
        let mut builder = TextBuilder::new();
        builder.push_slice(self, range);
        builder.finish()
    }

    /// Returns the text with `(secret)` for each secret part. Only this form may be in a message.
    pub(crate) fn masked(&self) -> String {
        let bytes = self.as_bytes();
        let mut masked = String::new();
        let mut shown_from = 0;
        for (index, mark) in self.marks().iter().enumerate() {
            if index == 0 || mark.range.start > shown_from {
                masked += &String::from_utf8_lossy(&bytes[shown_from..mark.range.start]);
                masked += SECRET_TEXT;
            }
            shown_from = mark.range.end;
        }
        masked + &String::from_utf8_lossy(&bytes[shown_from..])
    }
}

fn with_replacement_characters(bytes: &[u8]) -> String {
    let mut string = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        string += chunk.valid();
        for _ in chunk.invalid() {
            string.push(char::REPLACEMENT_CHARACTER);
        }
    }
    string
}

impl From<String> for Text {
    fn from(string: String) -> Self {
        Self(Rc::new(Content {
            string,
            ..Content::default()
        }))
    }
}

impl From<&str> for Text {
    fn from(string: &str) -> Self {
        string.to_owned().into()
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.as_bytes() == other.as_bytes()
    }
}

impl Eq for Text {}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_bytes().cmp(other.as_bytes())
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Puts a text together from pieces, each of which keeps its marks. It spends nothing from the
/// budget.
#[derive(Default)]
pub(crate) struct TextBuilder {
    bytes: Vec<u8>,
    marks: Vec<Mark>,
}

impl TextBuilder {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Adds bytes that are not secret.
    pub(crate) fn push(&mut self, bytes: impl AsRef<[u8]>) {
        self.bytes.extend_from_slice(bytes.as_ref());
    }

    pub(crate) fn push_marked(&mut self, bytes: impl AsRef<[u8]>, secrecy: Secrecy) {
        let start = self.len();
        self.push(bytes);
        self.add_mark(start..self.len(), secrecy);
    }

    pub(crate) fn push_text(&mut self, text: &Text) {
        self.push_slice(text, 0..text.len());
    }

    pub(crate) fn push_slice(&mut self, text: &Text, range: Range<usize>) {
        let base = self.len();
        self.push(&text.as_bytes()[range.clone()]);
        if text.marks().is_empty() {
            return;
        }
        for mark in text.marks_within(range.clone()) {
            let start = mark.range.start.max(range.start) - range.start;
            let end = mark.range.end.min(range.end) - range.start;
            self.add_mark(base + start..base + end, mark.secrecy);
        }
    }

    fn add_mark(&mut self, range: Range<usize>, secrecy: Secrecy) {
        if secrecy == Secrecy::Public || range.is_empty() {
            return;
        }
        match self.marks.last_mut() {
            Some(last) if last.range.end == range.start && last.secrecy == secrecy => {
                last.range.end = range.end;
            }
            _ => self.marks.push(Mark { range, secrecy }),
        }
    }

    pub(crate) fn finish(self) -> Text {
        Text::with_marks(self.bytes, self.marks)
    }
}
