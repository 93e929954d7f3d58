//! A plan carries only an update's changes. Where those alone would not tell a reader what is
//! updated, the driver lists a few fields that stay the same as well.

use caisson_sdk::{Change, Diff, Draft};

/// Lists these top-level fields among the changes, unless there are no changes at all.
pub(crate) fn list_unchanged(diff: &mut Diff, config: &Draft, fields: &[&str]) {
    if diff.changes.is_empty() {
        return;
    }
    for field in fields {
        if !diff.touches(*field) {
            let value = &config.json()[field];
            diff.changes.push(Change::new(*field, value, value));
        }
    }
}
