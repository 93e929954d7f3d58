//! Reading settings, such as those of a kustomization, with errors that point at them.

use std::ops::Range;
use std::rc::Rc;

use caisson_common::data::{Data, Failure, Outcome, Text, Value};
use caisson_common::flux::manifest::Manifest;
use caisson_common::types::Place;
use caisson_common::yaml::{Child, Node, Position, Source};

/// A value, and where it is written. One that is absent is null, and has the place of its parent.
#[derive(Clone, Default)]
pub(crate) struct Field {
    pub(crate) value: Value,
    pub(crate) node: Rc<Node>,
    /// A value that comes from the host has none.
    pub(crate) source: Option<Rc<Source>>,
    key: Text,
    span: Range<Position>,
    /// A number or a boolean is taken for its text.
    is_lenient: bool,
}

impl Field {
    pub(crate) fn new(value: Value, node: Rc<Node>, source: Rc<Source>) -> Self {
        Self {
            value,
            span: node.span.clone(),
            node,
            source: Some(source),
            key: Text::default(),
            is_lenient: false,
        }
    }

    pub(crate) fn of(manifest: &Manifest) -> Self {
        Self::new(
            manifest.value.clone(),
            manifest.node.clone(),
            manifest.source.clone(),
        )
    }

    /// Returns another value that is blamed on the same place.
    pub(crate) fn with_value(&self, value: Value) -> Self {
        Self {
            value,
            ..self.clone()
        }
    }

    pub(crate) fn lenient(self) -> Self {
        Self {
            is_lenient: true,
            ..self
        }
    }

    pub(crate) fn unplaced(key: &str, value: Value) -> Self {
        Self {
            value,
            key: key.into(),
            ..Self::default()
        }
    }

    fn child(&self, key: Text, value: Value, written: Option<&Child>) -> Self {
        Self {
            value,
            node: written.map(|child| child.node.clone()).unwrap_or_default(),
            source: self.source.clone(),
            key,
            span: written.map_or(&self.span, |child| &child.span).clone(),
            is_lenient: self.is_lenient,
        }
    }

    /// As in Go's JSON, the case of a key does not matter.
    pub(crate) fn get(&self, key: &str) -> Self {
        for (written, value) in self.value.entries().into_iter().flatten() {
            if written.eq_ignore_ascii_case(key) {
                return self.child(written.clone(), value, self.node.field(&written));
            }
        }
        self.child(key.into(), Value::default(), None)
    }

    pub(crate) fn is_absent(&self) -> bool {
        self.value.is_null()
    }

    /// Returns whether it says nothing, like null, `[]` and `{}`.
    pub(crate) fn is_empty(&self) -> bool {
        self.is_absent() || (self.value.is_container() && self.value.summary().nodes == 1)
    }

    pub(crate) fn place(&self) -> Option<Place> {
        self.place_concealed_if(false)
    }

    pub(crate) fn place_concealed_if(&self, is_secret: bool) -> Option<Place> {
        Some(self.source.as_ref()?.place(&self.span, is_secret))
    }

    /// Gives a failure this place, unless it has a nearer one.
    pub(crate) fn blame(&self, failure: Failure) -> Failure {
        match self.place() {
            Some(place) => failure.at(|| place),
            None => failure,
        }
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> Failure {
        self.blame(Failure::new(message))
    }

    pub(crate) fn mismatch(&self, wanted: &str) -> Failure {
        let failure = self.value.mismatch(wanted);
        if self.key.is_empty() {
            return self.blame(failure);
        }
        self.blame(failure.within(&format!("`{}`", self.key)))
    }

    /// Fails unless it is absent, or is a map with no other keys than these.
    pub(crate) fn allow(&self, known: &[&str]) -> Outcome<()> {
        for (key, field) in self.entries()? {
            if !known.iter().any(|known| known.eq_ignore_ascii_case(&key)) {
                let failure = field.error(format!("unknown key `{key}`"));
                return Err(failure.suggest(&key, known.iter().copied()));
            }
        }
        Ok(())
    }

    pub(crate) fn entries(&self) -> Outcome<Vec<(Text, Self)>> {
        if self.is_absent() {
            return Ok(Vec::new());
        }
        let mut entries = Vec::new();
        for (key, value) in self.value.entries().map_err(|_| self.mismatch("a map"))? {
            entries.push((
                key.clone(),
                self.child(key.clone(), value, self.node.field(&key)),
            ));
        }
        Ok(entries)
    }

    pub(crate) fn items(&self) -> Outcome<Vec<Self>> {
        if self.is_absent() {
            return Ok(Vec::new());
        }
        let values = self.value.items().map_err(|_| self.mismatch("a list"))?;
        let mut items = Vec::new();
        for (position, value) in values.enumerate() {
            items.push(self.child(self.key.clone(), value, self.node.element(position)));
        }
        Ok(items)
    }

    /// Returns the empty text if it is absent.
    pub(crate) fn text(&self) -> Outcome<Text> {
        match &self.value.data {
            Data::Null => Ok(Text::default()),
            Data::Text(text) => Ok(text.clone()),
            Data::List(_) | Data::Map(_) => Err(self.mismatch("a string")),
            _ if self.is_lenient => self.value.to_text(),
            _ => Err(self.mismatch("a string").help("put it in quotes")),
        }
    }

    pub(crate) fn required_text(&self) -> Outcome<Text> {
        let text = self.text()?;
        if text.is_empty() {
            return Err(self.error(format!("`{}` is missing or empty", self.key)));
        }
        Ok(text)
    }

    pub(crate) fn texts(&self) -> Outcome<Vec<Text>> {
        self.items()?.iter().map(Self::text).collect()
    }

    pub(crate) fn text_pairs(&self) -> Outcome<Vec<(Text, Text)>> {
        let mut pairs = Vec::new();
        for (key, field) in self.entries()? {
            pairs.push((key, field.text()?));
        }
        Ok(pairs)
    }

    /// Returns one of the choices, or the empty text if it is absent.
    pub(crate) fn choice(&self, choices: &[&str]) -> Outcome<Text> {
        let text = self.text()?;
        if text.is_empty() || choices.contains(&&*text) {
            return Ok(text);
        }
        let failure = self.error(format!("`{}` cannot be {}", self.key, self.value.quoted()));
        Err(failure.suggest(&text, choices.iter().copied()))
    }

    pub(crate) fn flag(&self) -> Outcome<bool> {
        match self.value.data {
            Data::Null => Ok(false),
            Data::Bool(flag) => Ok(flag),
            _ => Err(self.mismatch("`true` or `false`")),
        }
    }

    pub(crate) fn integer(&self) -> Outcome<i64> {
        match &self.value.data {
            Data::Null => Some(0),
            Data::Number(number) => number.as_i64(),
            _ => None,
        }
        .ok_or_else(|| self.mismatch("a whole number"))
    }
}
