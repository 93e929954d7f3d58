//! What a plan would do to one object.

use serde_json::{Map, Value};

use crate::bindings::resources::{Difference, FieldChange};
use crate::object::document;
use crate::{Comparison, Draft, Path, Prior, Resource, Result, Segment, marks, schema};

/// The answer to [`Resource::diff`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Diff {
    /// Empty when the object already matches, or does not exist yet.
    pub changes: Vec<Change>,
    /// The outputs that are certain once the change is made. The SDK adds those that stay: all of
    /// them when nothing changes, and the [`stable`](marks::stable) ones in an update.
    pub outputs: Map<String, Value>,
    /// The id that a new object with this config would get, if that is certain.
    pub id: Option<String>,
    /// What makes the object unique within its type and target, if config decides it.
    pub identity: Option<String>,
    /// A replacement goes through [`Resource::replace`], not delete and create.
    pub owns_replace: bool,
    /// Fields that are secret in this config though not in every config of the type.
    pub secret_config: Vec<Path>,
    /// Set for you, under [`Resource::REHEARSES_REPLACE`]: the old object is deleted next, and all
    /// that the new one depends on has been applied. Fail unless the new one would be accepted. The
    /// changes are not used.
    pub is_last_check: bool,
}

/// One field that differs.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub path: Path,
    /// Nothing where the field is absent.
    pub old: Option<Value>,
    /// Nothing where the field is absent or unknown.
    pub new: Option<Value>,
    pub force_new: bool,
}

impl Change {
    /// A change that an update can make. `null` stands for absent.
    pub fn new(path: impl Into<Path>, old: &Value, new: &Value) -> Self {
        let present = |value: &Value| (!value.is_null()).then(|| value.clone());
        Self {
            path: path.into(),
            old: present(old),
            new: present(new),
            force_new: false,
        }
    }
}

impl Diff {
    pub fn replaces(&self) -> bool {
        self.changes.iter().any(|change| change.force_new)
    }

    /// Whether any change touches this field.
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
        self.changes
            .iter_mut()
            .for_each(|change| change.force_new |= change.path.overlaps(&path));
    }

    /// Promises an output's value.
    pub fn output(&mut self, name: &str, value: impl Into<Value>) {
        self.outputs.insert(name.to_owned(), value.into());
    }

    /// The default diff.
    pub(crate) fn derive<R: Resource>(
        schema: &Value,
        draft: &Draft,
        prior: Option<&Prior<R>>,
    ) -> Result<Self> {
        let complete = draft.complete::<R>()?;
        let Some(prior) = prior else {
            return Ok(Self::default());
        };
        let mut old = serde_json::to_value(&prior.live)?;
        if schema::holds_mark(schema, marks::WRITE_ONLY) {
            take_write_only(schema, &mut old, &serde_json::to_value(&prior.applied)?);
        }
        let new = match complete {
            Some(config) => serde_json::to_value(config)?,
            None => {
                normalise_around_unknowns::<R>(draft, &old).unwrap_or_else(|| draft.json().clone())
            }
        };
        let changes =
            Comparison::new(draft.unknown()).changes_by_schema(Path::root(), schema, &old, &new);
        Ok(Self {
            changes,
            ..Self::default()
        })
    }

    pub(crate) fn keep_outputs(&mut self, schema: &Value, outputs: Value) {
        let Value::Object(outputs) = outputs else {
            return;
        };
        if self.replaces() {
            return;
        }
        for (name, value) in outputs {
            if self.changes.is_empty()
                || schema::has_mark(schema::field(schema, &name), marks::STABLE)
            {
                self.outputs.entry(name).or_insert(value);
            }
        }
    }
}

/// Overwrites the write-only parts of `live` with what was applied.
fn take_write_only(schema: &Value, live: &mut Value, applied: &Value) {
    match live {
        _ if schema::has_mark(schema, marks::WRITE_ONLY) => *live = applied.clone(),
        Value::Object(entries) => {
            for key in applied.as_object().into_iter().flat_map(Map::keys) {
                entries.entry(key).or_insert(Value::Null);
            }
            entries.iter_mut().for_each(|(key, inner)| {
                take_write_only(schema::field(schema, key), inner, &applied[key])
            });
        }
        Value::Array(elements) => {
            let field = schema[marks::LIST_KEY].as_str();
            for (index, element) in elements.iter_mut().enumerate() {
                let twin = match field {
                    Some(field) => applied
                        .as_array()
                        .and_then(|all| all.iter().find(|a| a[field] == element[field])),
                    None => applied.get(index),
                };
                take_write_only(&schema["items"], element, twin.unwrap_or(&Value::Null));
            }
        }
        _ => {}
    }
}

/// Passes the known fields through the struct, so that its own spellings and defaults apply to them
/// whether or not a neighbour is unknown. Old values stand in for the unknown ones meanwhile.
fn normalise_around_unknowns<R: Resource>(draft: &Draft, old: &Value) -> Option<Value> {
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
                drop(entries.insert(key.clone(), Value::Null))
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
