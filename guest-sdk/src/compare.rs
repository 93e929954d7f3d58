//! Finds the differences between two JSON values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::path::key_text;
use crate::{Change, Path, marks, schema};

/// Compares JSON field by field. It makes the default diff, and serves custom ones over free-form
/// config.
///
/// `null` and absent are the same, as are `1` and `1.0`. An unknown leaf is always a change.
#[derive(Debug, Clone, Copy)]
pub struct Comparison<'a> {
    unknown: &'a [Path],
    list_keys: &'a [&'a str],
}

/// Where the comparison has got to.
struct Place<'a> {
    /// As shown to the user, with keyed list elements.
    shown: Path,
    /// In the new value, by position, as unknown paths are. Nothing for a removed list element.
    actual: Option<Path>,
    schema: &'a Value,
    force_new: bool,
}

impl<'a> Comparison<'a> {
    /// `unknown` is [`Draft::unknown`](crate::Draft::unknown), or empty.
    pub fn new(unknown: &'a [Path]) -> Self {
        Self {
            unknown,
            list_keys: &[],
        }
    }

    /// Matches the elements of any list by the first of these fields that names each of them
    /// uniquely.
    #[must_use]
    pub fn list_keys(self, list_keys: &'a [&'a str]) -> Self {
        Self { list_keys, ..self }
    }

    /// The changes from `old` to `new`, both of which lie at `path` in the config.
    pub fn changes(&self, path: impl Into<Path>, old: &Value, new: &Value) -> Vec<Change> {
        self.changes_by_schema(path.into(), &Value::Null, old, new)
    }

    pub(crate) fn changes_by_schema(
        &self,
        path: Path,
        schema: &Value,
        old: &Value,
        new: &Value,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        let place = Place {
            shown: path.clone(),
            actual: Some(path),
            schema,
            force_new: false,
        };
        self.visit(place, old, new, &mut changes);
        changes
    }

    fn visit(&self, mut place: Place, old: &Value, new: &Value, changes: &mut Vec<Change>) {
        place.force_new |= schema::has_mark(place.schema, marks::FORCE_NEW);
        let actual = place.actual.as_ref();
        if actual.is_some_and(|actual| {
            self.unknown
                .iter()
                .any(|unknown| actual.starts_with(unknown))
        }) {
            let force_new = place.force_new || schema::holds_mark(place.schema, marks::FORCE_NEW);
            return changes.push(Change {
                force_new,
                ..Change::new(place.shown, old, &Value::Null)
            });
        }
        let holds_unknown =
            actual.is_some_and(|actual| self.unknown.iter().any(|path| path.starts_with(actual)));
        let is_left_to_server =
            new.is_null() && schema::has_mark(place.schema, marks::SERVER_DEFAULT);
        if !holds_unknown && (is_left_to_server || same(old, new)) {
            return;
        }
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => self.visit_maps(&place, old, new, changes),
            (Value::Array(old), Value::Array(new)) => self.visit_lists(&place, old, new, changes),
            _ => {
                let force_new = place.force_new
                    || sets_force_new(place.schema, old)
                    || sets_force_new(place.schema, new);
                let force_new = force_new
                    || (holds_unknown && schema::holds_mark(place.schema, marks::FORCE_NEW));
                changes.push(Change {
                    force_new,
                    ..Change::new(place.shown, old, new)
                });
            }
        }
    }

    fn visit_maps(
        &self,
        place: &Place,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
        changes: &mut Vec<Change>,
    ) {
        for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let inner = Place {
                shown: place.shown.key(key),
                actual: place.actual.as_ref().map(|actual| actual.key(key)),
                schema: schema::field(place.schema, key),
                force_new: place.force_new,
            };
            self.visit(
                inner,
                old.get(key).unwrap_or(&Value::Null),
                new.get(key).unwrap_or(&Value::Null),
                changes,
            );
        }
    }

    fn visit_lists(&self, place: &Place, old: &[Value], new: &[Value], changes: &mut Vec<Change>) {
        let mut visit = |shown, old_index: Option<usize>, new_index: Option<usize>| {
            let actual = place
                .actual
                .as_ref()
                .zip(new_index)
                .map(|(actual, index)| actual.index(index));
            let inner = Place {
                shown,
                actual,
                schema: &place.schema["items"],
                force_new: place.force_new,
            };
            let old = old_index
                .and_then(|index| old.get(index))
                .unwrap_or(&Value::Null);
            self.visit(
                inner,
                old,
                new_index
                    .and_then(|index| new.get(index))
                    .unwrap_or(&Value::Null),
                changes,
            );
        };
        let mut fields = place.schema[marks::LIST_KEY]
            .as_str()
            .into_iter()
            .chain(self.list_keys.iter().copied());
        match fields.find_map(|field| Some((field, positions(old, field)?, positions(new, field)?)))
        {
            Some((field, old, new)) => {
                for text in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                    visit(
                        place.shown.keyed(field, text),
                        old.get(text).copied(),
                        new.get(text).copied(),
                    );
                }
            }
            None => (0..old.len().max(new.len()))
                .for_each(|i| visit(place.shown.index(i), Some(i), Some(i))),
        }
    }
}

/// Each element's position by its key, if every element has a key of its own.
fn positions(elements: &[Value], field: &str) -> Option<BTreeMap<String, usize>> {
    let keyed = elements
        .iter()
        .enumerate()
        .map(|(index, element)| Some((key_text(element, field)?, index)));
    keyed
        .collect::<Option<BTreeMap<_, _>>>()
        .filter(|positions| positions.len() == elements.len())
}

fn same(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Number(old), Value::Number(new)) if old.is_f64() || new.is_f64() => {
            old.as_f64() == new.as_f64()
        }
        _ => old == new,
    }
}

/// Whether a value that appears or goes as a whole has a force-new field set in it.
fn sets_force_new(schema: &Value, value: &Value) -> bool {
    match value {
        Value::Null => false,
        _ if schema::has_mark(schema, marks::FORCE_NEW) => true,
        Value::Object(entries) => entries
            .iter()
            .any(|(key, inner)| sets_force_new(schema::field(schema, key), inner)),
        Value::Array(elements) => elements
            .iter()
            .any(|element| sets_force_new(&schema["items"], element)),
        _ => false,
    }
}
