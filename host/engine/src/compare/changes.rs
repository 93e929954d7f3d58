//! Lists the fields in which two values differ, in the form that a plan shows.

use caisson_model::contract::Difference;
use caisson_model::records::ResourceSettings;
use caisson_model::{FieldPath, SECRET_TEXT, Segment, Value};

use super::ignored::keeping_live;
use super::secret_marks::copy_secret_marks;
use crate::reports::plan::ShownChange;

/// Returns the fields that differ, descending through maps.
pub(crate) fn changes_between(old: &Value, new: &Value) -> Vec<ShownChange> {
    let mut changes = Vec::new();
    collect_changes(&FieldPath::default(), Some(old), Some(new), &mut changes);
    changes
}

fn collect_changes(
    path: &FieldPath,
    old: Option<&Value>,
    new: Option<&Value>,
    changes: &mut Vec<ShownChange>,
) {
    match (old, new) {
        // A map with secret keys is one change, as a path cannot show them. The root has no path of
        // its own, so it is always taken apart.
        (Some(Value::Map(old)), Some(Value::Map(new)))
            if path.0.is_empty() || !(old.has_secret_keys() || new.has_secret_keys()) =>
        {
            let mut keys: Vec<_> = old.keys().chain(new.keys()).collect();
            keys.sort_unstable();
            keys.dedup();
            for key in keys {
                let is_secret_key = old.is_secret_key(key) || new.is_secret_key(key);
                let shown_key = if is_secret_key { SECRET_TEXT } else { key };
                let path = path.join(Segment::Key(shown_key.to_owned()));
                collect_changes(&path, old.get(key), new.get(key), changes);
            }
        }
        (Some(old), Some(new)) if old.same_data(new) => {}
        _ => changes.push(shown_change(path.clone(), old.cloned(), new.cloned())),
    }
}

/// A field that is secret on one side is masked on both.
pub(crate) fn shown_change(
    path: FieldPath,
    mut old: Option<Value>,
    mut new: Option<Value>,
) -> ShownChange {
    if let (Some(old), Some(new)) = (&mut old, &mut new) {
        copy_secret_marks(old, new);
        copy_secret_marks(new, old);
    }
    ShownChange {
        path,
        old,
        new,
        force_new: false,
    }
}

/// Returns the changes that a driver found.
pub(crate) fn shown_changes(difference: &Difference) -> Vec<ShownChange> {
    let mut changes = Vec::new();
    for change in &difference.changes {
        let mut shown = shown_change(change.path.clone(), change.old.clone(), change.new.clone());
        shown.force_new = change.force_new;
        changes.push(shown);
    }
    changes
}

/// Returns the settings that differ, under the names that a stack file gives them.
pub(crate) fn changed_settings(old: &ResourceSettings, new: &ResourceSettings) -> Vec<ShownChange> {
    changes_between(&settings_as_written(old), &settings_as_written(new))
}

fn settings_as_written(settings: &ResourceSettings) -> Value {
    let ignored: Vec<_> = settings
        .ignore_changes
        .iter()
        .map(ToString::to_string)
        .collect();
    let mut value = Value::from(serde_json::json!({
        "protected": settings.protected,
        "deletionPolicy": if settings.retain { "retain" } else { "delete" },
        "createBeforeDestroy": settings.create_before_destroy,
        "ignoreChanges": ignored,
        "timeout": settings.timeout_ms.map(|ms| format!("{ms}ms")),
    }));
    value.set(&FieldPath::key("replaceOn").0, settings.replace_on.clone());
    value
}

/// Returns whether `replaceOn` calls for a replace. Adding or dropping the key does not.
pub(crate) fn has_replace_on_changed(recorded: &Value, desired: &Value) -> bool {
    *recorded != Value::Null && *desired != Value::Null && !recorded.same_data(desired)
}

/// Returns the fields in which a live config differs from an earlier read, but for the ignored
/// ones.
pub(crate) fn changed_fields(before: &Value, now: &Value, ignored: &[FieldPath]) -> Vec<FieldPath> {
    let changes = changes_between(before, &keeping_live(now, before, ignored));
    changes.into_iter().map(|change| change.path).collect()
}

/// Returns the first known leaf of `promised` that `actual` does not have.
pub(crate) fn broken_promise(promised: &Value, actual: &Value) -> Option<FieldPath> {
    let mut broken = None;
    promised.for_each_leaf(&mut |path, leaf| {
        if broken.is_some() || path.is_empty() || leaf.has_unknown() {
            return;
        }
        if !actual.get(path).unwrap_or(&Value::Null).same_data(leaf) {
            broken = Some(promised.masked_path(path));
        }
    });
    broken
}
