//! Compares values where no driver is asked.

mod ignored;
mod secret_marks;

use caisson_model::{FieldPath, SECRET_TEXT, Segment, Value};

pub(crate) use self::ignored::keeping_live;
pub(crate) use self::secret_marks::copy_secret_marks;
use crate::ShownChange;

/// The fields that differ, descending through maps. A field that is secret on one side is masked on
/// both.
pub(crate) fn changes_between(old: &Value, new: &Value) -> Vec<ShownChange> {
    let mut changes = Vec::new();
    collect(&FieldPath::default(), Some(old), Some(new), &mut changes);
    changes
}

fn collect(
    path: &FieldPath,
    old: Option<&Value>,
    new: Option<&Value>,
    changes: &mut Vec<ShownChange>,
) {
    match (old, new) {
        // A map with secret keys is one change, as a path cannot show them. The root has no path of
        // its own.
        (Some(Value::Map(old)), Some(Value::Map(new)))
            if path.0.is_empty() || !(old.has_secret_keys() || new.has_secret_keys()) =>
        {
            let mut keys: Vec<_> = old.keys().chain(new.keys()).collect();
            keys.sort_unstable();
            keys.dedup();
            for key in keys {
                let shown = if old.is_secret_key(key) || new.is_secret_key(key) {
                    SECRET_TEXT
                } else {
                    key
                };
                collect(
                    &path.join(Segment::Key(shown.to_owned())),
                    old.get(key),
                    new.get(key),
                    changes,
                );
            }
        }
        (Some(old), Some(new)) if old.same_data(new) => {}
        _ => changes.push(change(path.clone(), old.cloned(), new.cloned())),
    }
}

pub(crate) fn change(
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

/// The fields in which a live config differs from an earlier look at it, but for the ignored ones.
pub(crate) fn changed_fields(before: &Value, now: &Value, ignored: &[FieldPath]) -> Vec<FieldPath> {
    changes_between(before, &keeping_live(now, before, ignored))
        .into_iter()
        .map(|change| change.path)
        .collect()
}

/// The first known leaf of `promised` that `actual` does not have.
pub(crate) fn broken_promise(promised: &Value, actual: &Value) -> Option<FieldPath> {
    let mut broken = None;
    promised.for_each_leaf(&mut |path, leaf| {
        let kept = || actual.get(path).unwrap_or(&Value::Null).same_data(leaf);
        if broken.is_none() && !path.is_empty() && !leaf.has_unknown() && !kept() {
            broken = Some(promised.masked_path(path));
        }
    });
    broken
}

/// Such as "`a`, `b` and 3 more".
pub(crate) fn listed<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 5;
    let mut items = items.into_iter();
    let shown: Vec<_> = items
        .by_ref()
        .take(MOST)
        .map(|item| format!("`{item}`"))
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
