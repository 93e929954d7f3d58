//! The parts of `ignoreChanges` that the engine cannot see to. It knows only the declared fields of
//! a live object, and nothing of what an update sends again.

use caisson_sdk::{Path, Segment};
use serde_json::Value;

use super::difference::{present, spot_at};
use super::list_kind::ListKind;
use super::values;
use crate::cloud_control::schema::TypeSchema;

/// Returns the config with the ignored parts of lists that only the live object has. The engine has
/// not seen an undeclared field, nor the elements of a list that is declared for the first time.
pub(crate) fn with_ignored_elements(
    schema: &TypeSchema,
    config: &Value,
    ignored: &[Path],
    live: &Value,
) -> Value {
    let mut config = config.clone();
    for path in ignored {
        let (Some((last, parent)), Some(found)) = (path.0.split_last(), present(path, live)) else {
            continue;
        };
        let (spot, parent) = (spot_at(schema, path), Path(parent.to_vec()));
        let is_comparable = !spot.place.is_write_only() && !spot.place.is_read_only();
        if path.find(&config).is_some() || !is_comparable {
            continue;
        }
        let live_elements = parent.find(live).and_then(Value::as_array);
        let position = live_elements.and_then(|all| all.iter().position(|it| *it == found));
        let value = values::writable(&spot, &found);
        match (parent.find_mut(&mut config), last) {
            (Some(Value::Array(elements)), Segment::Keyed(_)) => {
                elements.insert(position.unwrap_or(0).min(elements.len()), value);
            }
            // Outside lists, each field is a difference of its own, which can be skipped.
            (Some(Value::Object(entries)), Segment::Key(key)) if spot.path != *path => {
                entries.insert(key.clone(), value);
            }
            _ => {}
        }
    }
    config
}

/// Returns the config without the write-only values that are ignored, and the ignored paths that
/// had any. Such a value may be a placeholder, or have been changed since it was applied.
pub(crate) fn without_ignored_write_only(
    schema: &TypeSchema,
    config: &Value,
    ignored: &[Path],
) -> (Value, Vec<Path>) {
    let (mut config, mut withheld) = (config.clone(), Vec::new());
    let mut emptied = Vec::new();
    for path in ignored {
        let spot = spot_at(schema, path);
        let Some(value) = path.find_mut(&mut config) else {
            continue;
        };
        let rest = if spot.place.is_write_only() {
            Value::Null
        } else {
            values::without_write_only(&spot, value)
        };
        // No update sends a create-only value, so there is nothing to tell of one.
        if rest != *value && !spot.is_fixed() {
            withheld.push(path.clone());
        }
        if rest.is_null() {
            emptied.extend(path.0.split_last());
        }
        *value = rest;
    }
    // This waits until the end, so that no element moves while a path may still name its position.
    for (last, parent) in emptied {
        match (Path(parent.to_vec()).find_mut(&mut config), last) {
            (Some(Value::Object(fields)), Segment::Key(key)) => {
                fields.remove(key);
            }
            (Some(Value::Array(elements)), _) => elements.retain(|it| !it.is_null()),
            _ => {}
        }
    }
    (config, withheld)
}

/// Returns the first list that the path enters by position although its order does not count. The
/// engine refuses those that the schema marks, but tags and other evident sets need no mark.
pub(crate) fn set_entered_by_position(
    schema: &TypeSchema,
    config: &Value,
    path: &Path,
) -> Option<Path> {
    for (depth, segment) in path.0.iter().enumerate() {
        let list = Path(path.0[..depth].to_vec());
        if let (Segment::Index(_), Some(Value::Array(elements))) = (segment, list.find(config))
            && ListKind::of(&spot_at(schema, &list), elements, &[]) != ListKind::Ordered
        {
            return Some(list);
        }
    }
    None
}
