//! Field paths and their one spelling: `metadata.annotations["a.io/b"]`, `ports[0]`,
//! `containers[name="app"].image`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Segment {
    Key(String),
    Index(u32),
    /// This picks the list element in which a field has some text. The field's name comes first.
    Keyed(String, String),
}

/// The way from a value's root to one of its parts. Empty means the whole value.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FieldPath(pub Vec<Segment>);

/// Text that is not a field path or an address.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected} at character {position} of `{text}`")]
pub struct SyntaxError {
    pub text: String,
    pub position: usize,
    pub expected: &'static str,
}

impl FieldPath {
    pub fn key(key: impl Into<String>) -> Self {
        Self(vec![Segment::Key(key.into())])
    }

    #[must_use]
    pub fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn starts_with(&self, prefix: &FieldPath) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// Returns whether one of the two leads into the other.
    pub fn overlaps(&self, other: &FieldPath) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if !is_name(key) => write!(f, "[{}]", quote(key))?,
                Segment::Key(key) if position == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Keyed(field, text) if is_name(field) => {
                    write!(f, "[{field}={}]", quote(text))?
                }
                Segment::Keyed(field, text) => write!(f, "[{}={}]", quote(field), quote(text))?,
            }
        }
        Ok(())
    }
}

impl FromStr for FieldPath {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let mut cursor = Cursor::new(text);
        let mut segments = Vec::new();
        while segments.is_empty() || !cursor.is_done() {
            if cursor.eat('[') {
                segments.push(cursor.bracketed()?);
                cursor.expect(']', "`]`")?;
                continue;
            }
            if !segments.is_empty() {
                cursor.expect('.', "`.` or `[`")?;
            }
            segments.push(Segment::Key(cursor.name()?.to_owned()));
        }
        Ok(Self(segments))
    }
}

/// Returns whether the text can stand in a path or an address without quotes.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_') && text.chars().all(is_name_character)
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Reads the pieces that paths and addresses share.
pub(crate) struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, rest: text }
    }

    pub(crate) fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    pub(crate) fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub(crate) fn eat(&mut self, c: char) -> bool {
        self.rest
            .strip_prefix(c)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    pub(crate) fn expect(&mut self, c: char, expected: &'static str) -> Result<(), SyntaxError> {
        if self.eat(c) {
            Ok(())
        } else {
            Err(self.error(expected))
        }
    }

    pub(crate) fn name(&mut self) -> Result<&'a str, SyntaxError> {
        let end = self
            .rest
            .find(|c| !is_name_character(c))
            .unwrap_or(self.rest.len());
        let (name, rest) = self.rest.split_at(end);
        if !is_name(name) {
            return Err(self.error("a name"));
        }
        self.rest = rest;
        Ok(name)
    }

    pub(crate) fn quoted(&mut self) -> Result<String, SyntaxError> {
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        match strings.next() {
            Some(Ok(text)) if self.rest.starts_with('"') => {
                self.rest = &self.rest[strings.byte_offset()..];
                Ok(text)
            }
            _ => Err(self.error("text in double quotes")),
        }
    }

    fn bracketed(&mut self) -> Result<Segment, SyntaxError> {
        let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        if digits > 0 {
            let index = self.rest[..digits]
                .parse()
                .map_err(|_| self.error("a smaller index"))?;
            self.rest = &self.rest[digits..];
            return Ok(Segment::Index(index));
        }
        if self.rest.starts_with('"') {
            let key = self.quoted()?;
            return Ok(if self.eat('=') {
                Segment::Keyed(key, self.quoted()?)
            } else {
                Segment::Key(key)
            });
        }
        let field = self.name()?.to_owned();
        self.expect('=', "`=`, or double quotes around the key")?;
        Ok(Segment::Keyed(field, self.quoted()?))
    }

    fn error(&self, expected: &'static str) -> SyntaxError {
        let position = self.text[..self.offset()].chars().count() + 1;
        SyntaxError {
            text: self.text.to_owned(),
            position,
            expected,
        }
    }
}
