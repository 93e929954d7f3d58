//! `csvdecode`, which reads RFC 4180 as strictly as Go does.
//!
//! No message here quotes the text, since it may be secret.

use std::collections::BTreeSet;

use super::encoding::{decoded, text_to_decode};
use crate::data::{Failure, Outcome, Text, Value, budget, fail};

pub(super) fn csvdecode(arguments: &[Value]) -> Outcome<Value> {
    let text = text_to_decode(&arguments[0])?.replace("\r\n", "\n");
    let text = text.strip_suffix('\r').unwrap_or(&text);
    let mut reader = Reader { text, rest: text };
    let Some(header) = reader.record()? else {
        return fail("the text has no header line");
    };
    let mut seen = BTreeSet::new();
    for (position, name) in header.iter().enumerate() {
        if !seen.insert(name.clone()) {
            return fail(format!(
                "column {} has the name of an earlier one",
                position + 1
            ));
        }
    }
    let mut rows = Vec::new();
    while let Some(fields) = reader.record()? {
        if fields.len() != header.len() {
            let (found, wanted) = (fields.len(), header.len());
            return Err(reader.failure(&format!("expected {wanted} fields, found {found}")));
        }
        let values = fields.into_iter().map(Value::from);
        rows.push(Value::map(header.iter().cloned().zip(values).collect()));
    }
    decoded(&Value::list(rows), &arguments[0])
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

impl Reader<'_> {
    /// Skips empty lines, and reads up to the line break that ends the record.
    fn record(&mut self) -> Outcome<Option<Vec<Text>>> {
        self.rest = self.rest.trim_start_matches('\n');
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut fields = Vec::new();
        loop {
            budget::spend(1)?;
            fields.push(self.field()?);
            match self.rest.strip_prefix(',') {
                Some(rest) => self.rest = rest,
                None if self.rest.is_empty() || self.rest.starts_with('\n') => {
                    return Ok(Some(fields));
                }
                None => {
                    let failure = self.failure("a `\"` is in the middle of a field");
                    return Err(failure.help("put the field in quotes, and double each `\"` in it"));
                }
            }
        }
    }

    fn field(&mut self) -> Outcome<Text> {
        if !self.rest.starts_with('"') {
            let end = self.rest.find([',', '\n', '"']).unwrap_or(self.rest.len());
            let (field, rest) = self.rest.split_at(end);
            self.rest = rest;
            return Ok(field.into());
        }
        // A doubled quote looks like two quoted parts with nothing between them.
        let mut parts = Vec::new();
        while let Some(inside) = self.rest.strip_prefix('"') {
            let Some((part, rest)) = inside.split_once('"') else {
                return Err(self.failure("a `\"` is never closed"));
            };
            parts.push(part);
            self.rest = rest;
        }
        Ok(parts.join("\"").into())
    }

    fn failure(&self, what: &str) -> Failure {
        let read = &self.text[..self.text.len() - self.rest.len()];
        let line = read.matches('\n').count() + 1;
        Failure::new(format!("bad CSV: line {line}: {what}"))
    }
}
