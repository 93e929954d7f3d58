//! What a plan would do to one object.

use serde_json::{Map, Value};

use crate::bindings::types::{Difference, FieldChange};
use crate::compare::{Change, Comparison};
use crate::draft::Draft;
use crate::error::Result;
use crate::object::{ObjectConfig, Prior, document};
use crate::path::{Path, Segment};
use crate::schema::{Schema, TypeSchemas};
use crate::{marks, unordered};

/// The answer to [`Resource::diff`](crate::Resource::diff).
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Diff {
    /// This is empty if the object already matches. If it does not exist yet, a driver that has a
    /// catalog may list what it adds beyond the config, such as default tags.
    pub changes: Vec<Change>,
    /// The outputs that are certain once the change is made. The SDK adds those that stay: all of
    /// them when nothing changes, and the [`stable`](marks::stable) ones in an update.
    pub outputs: Map<String, Value>,
    /// The id that a new object with this config would get, if that is certain.
    pub id: Option<String>,
    /// This makes the object unique within its type and target. Set it if the config decides it.
    pub identity: Option<String>,
    /// A replacement goes through [`replace`](crate::Resource::replace), not delete and create.
    pub owns_replace: bool,
    /// These fields are secret in this config, though not in every config of the type.
    pub secret_config: Vec<Path>,
    /// The SDK sets this under [`REHEARSES_REPLACE`](crate::Resource::REHEARSES_REPLACE). The old
    /// object is deleted next, and all that the new one depends on has been applied. Fail unless
    /// the new one would be accepted. The changes are not used.
    pub is_last_check: bool,
}

impl Diff {
    pub fn replaces(&self) -> bool {
        self.changes.iter().any(|change| change.force_new)
    }

    /// Returns whether any change touches this field.
    pub fn touches(&self, path: impl Into<Path>) -> bool {
        let path = path.into();
        self.changes
            .iter()
            .any(|change| change.path.overlaps(&path))
    }

    /// Drops the changes in this field, for values that differ only in spelling.
    pub fn ignore(&mut self, path: impl Into<Path>) {
        let path = path.into();
        self.changes
            .retain(|change| !change.path.starts_with(&path));
    }

    /// Makes any change in this field force a replacement.
    pub fn force_new(&mut self, path: impl Into<Path>) {
        let path = path.into();
        for change in &mut self.changes {
            change.force_new |= change.path.overlaps(&path);
        }
    }

    /// Promises an output's value.
    pub fn output(&mut self, name: &str, value: impl Into<Value>) {
        self.outputs.insert(name.to_owned(), value.into());
    }

    /// Works out the default diff, which compares the live settings with the config field by field.
    pub(crate) fn derive<R: ObjectConfig>(
        schema: Schema,
        draft: &Draft,
        prior: Option<&Prior<R>>,
    ) -> Result<Self> {
        let complete = draft.complete::<R>()?;
        let Some(prior) = prior else {
            return Ok(Self::default());
        };
        let mut old = serde_json::to_value(&prior.live)?;
        if schema.holds_mark(marks::WRITE_ONLY) {
            take_write_only(schema, &mut old, &serde_json::to_value(&prior.applied)?);
        }
        let new = match complete {
            Some(config) => serde_json::to_value(config)?,
            None => {
                normalise_around_unknowns::<R>(draft, &old).unwrap_or_else(|| draft.json().clone())
            }
        };
        let changes = Comparison::new(draft.unknown())
            .by(schema)
            .changes(Path::root(), &old, &new);
        Ok(Self {
            changes,
            ..Self::default()
        })
    }

    /// Promises the prior object's outputs that this change leaves as they are.
    pub(crate) fn keep_outputs(&mut self, schema: Schema, outputs: Value) {
        let Value::Object(outputs) = outputs else {
            return;
        };
        if self.replaces() {
            return;
        }
        for (name, value) in outputs {
            if self.changes.is_empty() || schema.field(&name).has_mark(marks::STABLE) {
                self.outputs.entry(name).or_insert(value);
            }
        }
    }

    /// Makes the promises agree with the object that will be reported, whose lists get sorted.
    pub(crate) fn allow_for_sorting(&mut self, schemas: TypeSchemas, given_secrets: &[Path]) {
        for (name, value) in &mut self.outputs {
            unordered::sort(schemas.outputs.field(name), value);
        }
        unordered::widen_secrets(schemas.config, &mut self.secret_config, given_secrets);
    }
}

/// Overwrites the write-only parts of `live` with what was applied.
fn take_write_only(schema: Schema, live: &mut Value, applied: &Value) {
    match live {
        _ if schema.has_mark(marks::WRITE_ONLY) => *live = applied.clone(),
        Value::Object(entries) => {
            for key in applied.as_object().into_iter().flat_map(Map::keys) {
                entries.entry(key).or_insert(Value::Null);
            }
            for (key, inner) in entries {
                take_write_only(schema.field(key), inner, &applied[key]);
            }
        }
        Value::Array(elements) if schema.holds_mark(marks::WRITE_ONLY) => {
            let applied = applied.as_array().map_or(&[][..], Vec::as_slice);
            let twins = applied_twins(schema, elements, applied);
            for (element, twin) in elements.iter_mut().zip(twins) {
                let twin = twin.map_or(&Value::Null, |index| &applied[index]);
                take_write_only(schema.items(), element, twin);
            }
        }
        _ => {}
    }
}

/// Returns, for each live element of a list, the position of the applied element that made it.
fn applied_twins(schema: Schema, live: &[Value], applied: &[Value]) -> Vec<Option<usize>> {
    if let Some(field) = schema.keyword(marks::LIST_KEY).as_str() {
        let twin = |element: &Value| applied.iter().position(|it| it[field] == element[field]);
        return live.iter().map(twin).collect();
    }
    if schema.has_mark(marks::UNORDERED) {
        let comparison = Comparison::new(&[]).by(schema.items());
        return unordered::pair_up(live.len(), applied.len(), |live_index, applied_index| {
            let (mut merged, twin) = (live[live_index].clone(), &applied[applied_index]);
            take_write_only(schema.items(), &mut merged, twin);
            comparison.changes(Path::root(), &merged, twin).is_empty()
        });
    }
    let mut twins: Vec<_> = (0..applied.len()).map(Some).collect();
    twins.resize(live.len(), None);
    twins
}

/// Passes the known fields through the struct, so that its own spellings and defaults apply to them
/// whether or not a neighbour is unknown. Old values stand in for the unknown ones meanwhile.
fn normalise_around_unknowns<R: ObjectConfig>(draft: &Draft, old: &Value) -> Option<Value> {
    let mut json = draft.json().clone();
    for path in draft.unknown() {
        *path.find_mut(&mut json)? = path.find(old).cloned().unwrap_or_default();
    }
    let config: R = crate::draft::decode(&json, &Path::root(), &[]).ok()?;
    let mut json = serde_json::to_value(config).ok()?;
    for path in draft.unknown() {
        let (last, parent) = path.0.split_last()?;
        match (Path(parent.to_vec()).find_mut(&mut json)?, last) {
            (Value::Object(entries), Segment::Key(key)) => {
                entries.insert(key.clone(), Value::Null);
            }
            (Value::Array(elements), Segment::Index(index)) => {
                *elements.get_mut(*index as usize)? = Value::Null
            }
            _ => return None,
        }
    }
    Some(json)
}

impl From<Diff> for Difference {
    fn from(diff: Diff) -> Self {
        let change = |change: Change| FieldChange {
            path: change.path.0,
            old: change.old.map(|value| value.to_string()),
            new: change.new.map(|value| value.to_string()),
            force_new: change.force_new,
        };
        Self {
            changes: diff.changes.into_iter().map(change).collect(),
            outputs: document(&Value::Object(diff.outputs), Vec::new()),
            id: diff.id,
            identity: diff.identity,
            owns_replace: diff.owns_replace,
            secret_config: diff.secret_config.into_iter().map(|path| path.0).collect(),
        }
    }
}
