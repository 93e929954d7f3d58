//! Finds the differences between two JSON values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::path::{Path, key_text};
use crate::schema::Schema;
use crate::{marks, unordered};

/// One field that differs.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub path: Path,
    /// This is `None` where the field is absent.
    pub old: Option<Value>,
    /// This is `None` where the field is absent or unknown.
    pub new: Option<Value>,
    pub force_new: bool,
}

impl Change {
    /// Makes a change that an update can carry out. `null` stands for an absent field.
    pub fn new(path: impl Into<Path>, old: &Value, new: &Value) -> Self {
        let present = |value: &Value| {
            if value.is_null() {
                None
            } else {
                Some(value.clone())
            }
        };
        Self {
            path: path.into(),
            old: present(old),
            new: present(new),
            force_new: false,
        }
    }
}

/// Compares JSON field by field. It makes the default diff, and serves custom ones over free-form
/// config.
///
/// `null` and absent are the same, as are `1` and `1.0`. An unknown leaf is always a change.
#[derive(Debug, Clone, Copy)]
pub struct Comparison<'a> {
    unknown: &'a [Path],
    list_keys: &'a [&'a str],
    schema: Schema<'a>,
}

/// Where the comparison has got to.
struct Place<'a> {
    /// The user sees this path, which names list elements by their keys.
    shown: Path,
    /// This path leads into the new value by position, as unknown paths do. A removed list element
    /// has none.
    actual: Option<Path>,
    schema: Schema<'a>,
    force_new: bool,
}

impl<'a> Comparison<'a> {
    /// `unknown` is [`Draft::unknown`](crate::Draft::unknown), or empty.
    pub fn new(unknown: &'a [Path]) -> Self {
        Self {
            unknown,
            list_keys: &[],
            schema: Schema::EMPTY,
        }
    }

    /// Matches the elements of any list by the first of these fields that names each of them
    /// uniquely.
    #[must_use]
    pub fn list_keys(self, list_keys: &'a [&'a str]) -> Self {
        Self { list_keys, ..self }
    }

    /// Obeys the [`marks`] in this JSON Schema, which describes the values that are compared.
    #[must_use]
    pub fn with_schema(self, schema: &'a Value) -> Self {
        self.by(Schema::written(schema))
    }

    pub(crate) fn by(self, schema: Schema<'a>) -> Self {
        Self { schema, ..self }
    }

    /// Returns the changes from `old` to `new`, both of which lie at `path` in the config.
    pub fn changes(&self, path: impl Into<Path>, old: &Value, new: &Value) -> Vec<Change> {
        let path = path.into();
        let place = Place {
            shown: path.clone(),
            actual: Some(path),
            schema: self.schema,
            force_new: false,
        };
        let mut changes = Vec::new();
        self.visit(place, old, new, &mut changes);
        changes
    }

    fn visit(&self, mut place: Place, old: &Value, new: &Value, changes: &mut Vec<Change>) {
        let schema = place.schema;
        place.force_new |= schema.has_mark(marks::FORCE_NEW);
        if self.is_unknown(&place) {
            changes.push(Change {
                force_new: place.force_new || schema.holds_mark(marks::FORCE_NEW),
                ..Change::new(place.shown, old, &Value::Null)
            });
            return;
        }
        let holds_unknown = self.holds_unknown(&place);
        let is_left_to_server = new.is_null() && schema.has_mark(marks::SERVER_DEFAULT);
        if !holds_unknown && (is_left_to_server || same(old, new)) {
            return;
        }
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => self.visit_maps(&place, old, new, changes),
            (Value::Array(old), Value::Array(new)) => self.visit_lists(&place, old, new, changes),
            _ => {
                let force_new = place.force_new
                    || sets_force_new(schema, old)
                    || sets_force_new(schema, new)
                    || (holds_unknown && schema.holds_mark(marks::FORCE_NEW));
                changes.push(Change {
                    force_new,
                    ..Change::new(place.shown, old, new)
                });
            }
        }
    }

    fn is_unknown(&self, place: &Place) -> bool {
        let Some(actual) = &place.actual else {
            return false;
        };
        self.unknown.iter().any(|path| actual.starts_with(path))
    }

    fn holds_unknown(&self, place: &Place) -> bool {
        let Some(actual) = &place.actual else {
            return false;
        };
        self.unknown.iter().any(|path| path.starts_with(actual))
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
                schema: place.schema.field(key),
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
        let mut visit = |shown, old_index, new_index| {
            let inner = place.element(shown, new_index);
            self.visit(
                inner,
                element(old, old_index),
                element(new, new_index),
                changes,
            );
        };
        let marked_key = place.schema.keyword(marks::LIST_KEY).as_str();
        for field in marked_key.iter().chain(self.list_keys) {
            if let (Some(old), Some(new)) = (positions(old, field), positions(new, field)) {
                for text in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                    let shown = place.shown.keyed(*field, text);
                    visit(shown, old.get(text).copied(), new.get(text).copied());
                }
                return;
            }
        }
        if place.schema.has_mark(marks::UNORDERED) {
            changes.extend(self.unordered_change(place, old, new));
            return;
        }
        for index in 0..old.len().max(new.len()) {
            visit(place.shown.index(index), Some(index), Some(index));
        }
    }

    /// Compares two lists as multisets. No path can name an element of such a list, so any
    /// difference is one change of the whole list.
    fn unordered_change(&self, place: &Place, old: &[Value], new: &[Value]) -> Option<Change> {
        let element_place = |new_index| place.element(place.shown.clone(), Some(new_index));
        let (old_rest, new_rest) = unordered::without_equals(old, new, |new_index| {
            self.holds_unknown(&element_place(new_index))
        });
        let changes_between = |new_at: usize, old_at: usize| {
            let (old_index, new_index) = (old_rest[old_at], new_rest[new_at]);
            let mut changes = Vec::new();
            self.visit(
                element_place(new_index),
                &old[old_index],
                &new[new_index],
                &mut changes,
            );
            changes
        };
        if old_rest.len() == new_rest.len() {
            let is_same = |new_at, old_at| changes_between(new_at, old_at).is_empty();
            if !unordered::pair_up(new_rest.len(), old_rest.len(), is_same).contains(&None) {
                return None;
            }
        }

        // An element forces a replacement only if no element on the other side can be updated to
        // become it.
        let mut force_new = place.force_new;
        let items = place.schema.items();
        if !force_new && items.holds_mark(marks::FORCE_NEW) {
            let can_update = |new_at, old_at| {
                !changes_between(new_at, old_at)
                    .iter()
                    .any(|it| it.force_new)
            };
            let pairs = unordered::pair_up(new_rest.len(), old_rest.len(), can_update);
            for (&new_index, pair) in new_rest.iter().zip(&pairs) {
                force_new |= pair.is_none()
                    && (sets_force_new(items, &new[new_index])
                        || self.holds_unknown(&element_place(new_index)));
            }
            for (old_at, &old_index) in old_rest.iter().enumerate() {
                force_new |=
                    !pairs.contains(&Some(old_at)) && sets_force_new(items, &old[old_index]);
            }
        }
        Some(Change {
            force_new,
            ..Change::new(place.shown.clone(), &old.into(), &new.into())
        })
    }
}

impl Place<'_> {
    /// Returns the place of an element of this list. A removed element has no `new_index`.
    fn element(&self, shown: Path, new_index: Option<usize>) -> Self {
        let actual = match (&self.actual, new_index) {
            (Some(actual), Some(index)) => Some(actual.index(index)),
            _ => None,
        };
        Self {
            shown,
            actual,
            schema: self.schema.items(),
            force_new: self.force_new,
        }
    }
}

fn element(list: &[Value], index: Option<usize>) -> &Value {
    index
        .and_then(|index| list.get(index))
        .unwrap_or(&Value::Null)
}

/// Returns each element's position by its key, if every element has a key of its own.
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

/// Returns whether a value that appears or goes as a whole has a force-new field set in it.
fn sets_force_new(schema: Schema, value: &Value) -> bool {
    match value {
        Value::Null => false,
        _ if schema.has_mark(marks::FORCE_NEW) => true,
        Value::Object(entries) => entries
            .iter()
            .any(|(key, inner)| sets_force_new(schema.field(key), inner)),
        Value::Array(elements) => elements
            .iter()
            .any(|element| sets_force_new(schema.items(), element)),
        _ => false,
    }
}
