//! Reading the fields of a YAML map as Go reads them into a struct.

use std::ops::Range;
use std::rc::Rc;

use caisson_common::data::Data;
use caisson_common::yaml::{Child, Dialect, Node, Position};
use caisson_model::rendering::Problem;

use crate::chart::Loaded;
use crate::chart::load::read_yaml;
use crate::failure::Failure;
use crate::value::{Text, Value, format_float};
use crate::{problems, unicode};

/// A part of a file. A field that is missing or null is empty, and a key's case does not matter.
pub(super) struct Fields<'a> {
    file: &'a str,
    text: &'a Text,
    node: Rc<Node>,
}

impl<'a> Fields<'a> {
    pub(super) fn of_file(file: &'a str, text: &'a Text) -> Loaded<Self> {
        let first = read_yaml(file, text, Dialect::Kubernetes)?
            .into_iter()
            .next();
        let node = first.map(|document| document.node).unwrap_or_default();
        Ok(Self { file, text, node })
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        self.node.value.as_str()
    }

    fn problem_at(&self, span: &Range<Position>, failure: Failure) -> Problem {
        problems::from_failure(
            failure,
            Some(problems::place_of_span(self.file, self.text, span)),
        )
    }

    /// Describes what is wrong with a field, or says that it is missing.
    pub(super) fn problem(&self, key: &str, fault: &str, help: &str) -> Problem {
        let (span, fault) = match self.child(key) {
            Ok(Some(child)) => (&child.span, fault),
            _ => (&self.node.span, "is missing"),
        };
        self.problem_at(span, Failure::safe(format!("`{key}` {fault}")).help(help))
    }

    fn mismatch(&self, node: &Node, wanted: &str) -> Problem {
        let message = format!("expected {wanted}, not {}", node.value.kind());
        self.problem_at(&node.span, Failure::safe(message))
    }

    fn child(&self, key: &str) -> Loaded<Option<&Child>> {
        let map = match &self.node.value.data {
            Data::Map(map) => map,
            Data::Null => return Ok(None),
            _ => return Err(self.mismatch(&self.node, "a map")),
        };
        let written = map
            .keys()
            .filter(|written| written.eq_ignore_ascii_case(key))
            .last();
        let child = written.and_then(|written| self.node.field(written));
        Ok(child.filter(|child| !child.node.value.is_null()))
    }

    /// A number or a boolean is taken as text, so `appVersion: 1.10` is `1.1`, as it is in Helm.
    fn scalar(&self, node: &Node) -> Loaded<String> {
        match &node.value.data {
            Data::Null => Ok(String::new()),
            Data::Text(text) => Ok(text.to_string()),
            Data::Bool(truth) => Ok(truth.to_string()),
            Data::Number(number) if number.is_f64() => {
                let digits = (number.as_f64().unwrap_or_default() as f32).to_string();
                Ok(format_float(digits.parse().unwrap_or_default()))
            }
            Data::Number(number) => Ok(number.to_string()),
            _ => Err(self.mismatch(node, "a string")),
        }
    }

    pub(super) fn text(&self, key: &str) -> Loaded<String> {
        match self.child(key)? {
            Some(child) => self.scalar(&child.node),
            None => Ok(String::new()),
        }
    }

    /// Returns a text as one printable line.
    pub(super) fn line(&self, key: &str) -> Loaded<String> {
        Ok(printable_line(&self.text(key)?))
    }

    pub(super) fn lines(&self, key: &str) -> Loaded<Vec<String>> {
        let mut lines = Vec::new();
        for item in self.list(key)?.unwrap_or_default() {
            lines.push(printable_line(&self.scalar(&item.node)?));
        }
        Ok(lines)
    }

    pub(super) fn flag(&self, key: &str) -> Loaded<bool> {
        let Some(child) = self.child(key)? else {
            return Ok(false);
        };
        match child.node.value.data {
            Data::Bool(truth) => Ok(truth),
            _ => Err(self.mismatch(&child.node, "`true` or `false`")),
        }
    }

    pub(super) fn list(&self, key: &str) -> Loaded<Option<Vec<Self>>> {
        let Some(Child { node: list, .. }) = self.child(key)? else {
            return Ok(None);
        };
        if list.value.as_list().is_none() {
            return Err(self.mismatch(list, "a list"));
        }
        let items = (0..).map_while(|position| list.element(position));
        let items = items.map(|item| Self {
            node: item.node.clone(),
            ..*self
        });
        Ok(Some(items.collect()))
    }

    pub(super) fn texts_by_key(&self, key: &str) -> Loaded<Option<Vec<(Text, Value)>>> {
        let Some(Child { node, .. }) = self.child(key)? else {
            return Ok(None);
        };
        let Some(map) = node.value.as_map() else {
            return Err(self.mismatch(node, "a map"));
        };
        let mut entries = Vec::new();
        for key in map.keys() {
            crate::budget::spend(map.entries.len())?;
            if let Some(child) = node.field(key) {
                entries.push((key.into(), self.scalar(&child.node)?.into()));
            }
        }
        Ok(Some(entries))
    }
}

fn printable_line(text: &str) -> String {
    let spaced = text
        .chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|c| unicode::is_printable(*c)).collect()
}
