//! Compares values where no driver is asked.

use caisson_model::{FieldPath, Segment, Value};

use crate::ShownChange;
use crate::secrets::is_secret_at;

/// The fields that differ, descending through maps. A field that is secret on one side is masked on both.
pub(crate) fn changes_between(old: &Value, new: &Value) -> Vec<ShownChange> {
    let mut changes = Vec::new();
    collect(&FieldPath::default(), Some(old), Some(new), &mut changes);
    changes
}

fn collect(path: &FieldPath, old: Option<&Value>, new: Option<&Value>, changes: &mut Vec<ShownChange>) {
    match (old, new) {
        (Some(Value::Map(old)), Some(Value::Map(new))) => {
            let mut keys: Vec<_> = old.keys().chain(new.keys()).collect();
            keys.sort_unstable();
            keys.dedup();
            for key in keys {
                collect(&path.join(Segment::Key(key.to_owned())), old.get(key), new.get(key), changes);
            }
        }
        (Some(old), Some(new)) if old.same_data(new) => {}
        _ => changes.push(change(path.clone(), old.cloned(), new.cloned())),
    }
}

pub(crate) fn change(path: FieldPath, mut old: Option<Value>, mut new: Option<Value>) -> ShownChange {
    if let (Some(old), Some(new)) = (&mut old, &mut new) {
        copy_secret_marks(old, new);
        copy_secret_marks(new, old);
    }
    ShownChange { path, old, new, force_new: false }
}

pub(crate) fn copy_secret_marks(from: &Value, onto: &mut Value) {
    for path in from.secret_paths() {
        // A list's order may differ between the two, so the whole list is marked.
        let end = path.0.iter().position(|segment| matches!(segment, Segment::Index(_)));
        let moved = end.filter(|_| {
            !matches!((from.get(&path.0), onto.get(&path.0)), (Some(a), Some(b)) if a.same_data(b) || a.has_unknown())
        });
        onto.mark_secret_at(&path.0[..moved.unwrap_or(path.0.len())]);
    }
}

/// The config with the live value, or its absence, at each of the paths.
pub(crate) fn keeping_live(config: &Value, live: &Value, paths: &[FieldPath]) -> Value {
    let mut kept = config.clone();
    for FieldPath(path) in paths {
        match live.get(path) {
            Some(value) => {
                let mut value = value.clone();
                if is_secret_at(config, path) {
                    value.mark_secret();
                }
                kept.set(path, value);
            }
            None => drop(kept.remove(path)),
        }
    }
    kept
}

/// The fields in which a live config differs from an earlier look at it, but for the ignored ones.
pub(crate) fn changed_fields(before: &Value, now: &Value, ignored: &[FieldPath]) -> Vec<FieldPath> {
    changes_between(before, &keeping_live(now, before, ignored)).into_iter().map(|change| change.path).collect()
}

/// The first known leaf of `promised` that `actual` does not have.
pub(crate) fn broken_promise(promised: &Value, actual: &Value) -> Option<FieldPath> {
    let mut broken = None;
    promised.for_each_leaf(&mut |path, leaf| {
        let kept = || actual.get(path).unwrap_or(&Value::Null).same_data(leaf);
        if broken.is_none() && !path.is_empty() && !leaf.has_unknown() && !kept() {
            broken = Some(FieldPath(path.to_vec()));
        }
    });
    broken
}

/// Such as "`a`, `b` and 3 more".
pub(crate) fn listed<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 5;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(MOST).map(|item| format!("`{item}`")).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
