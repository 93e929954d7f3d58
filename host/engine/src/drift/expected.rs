//! Tells a lock's own changes inside a resource from real drift.

use std::collections::HashSet;

use caisson_model::Address;
use caisson_model::contract::{Cause, ChangeSetEntry, EntryAction, EntryScope, RetentionStep};

use super::report::{Alteration, Drift, DriftKind, TreePath};

/// The entries of one resource that the lock changed, each as its stacks' names and its own.
pub(super) struct Expected<'a>(HashSet<&'a [String]>);

impl<'a> Expected<'a> {
    pub(super) fn of(steps: &'a [RetentionStep]) -> Self {
        Self(steps.iter().map(|step| &step.entry[..]).collect())
    }

    pub(super) fn judge(
        &self,
        resource: &Address,
        stack: &[String],
        entry: &ChangeSetEntry,
        link: Option<&str>,
    ) -> Drift {
        let path = TreePath::inside(
            resource,
            &[stack, std::slice::from_ref(&entry.name)].concat(),
        );
        let kind = if entry.live {
            DriftKind::Live
        } else {
            DriftKind::Definition
        };
        let change = match entry.action {
            EntryAction::Add => Alteration::Added,
            EntryAction::Remove => Alteration::Removed,
            EntryAction::Modify | EntryAction::Other => Alteration::Modified,
        };
        let mut causes: Vec<_> = entry
            .causes
            .iter()
            .map(|cause| cause.summary.as_str())
            .collect();
        causes.dedup();
        Drift {
            expected: self.covers(stack, entry),
            reason: causes.join("\n"),
            link: link.map(str::to_owned),
            ..Drift::new(path, kind, change, entry.type_name.clone())
        }
    }

    /// Either the lock set this entry's retention, or the entry only reads again from entries that
    /// it did.
    fn covers(&self, stack: &[String], entry: &ChangeSetEntry) -> bool {
        let was_locked = |name: &String| {
            self.0
                .contains(&[stack, std::slice::from_ref(name)].concat()[..])
        };
        let is_only =
            |scope| !entry.scopes.is_empty() && entry.scopes.iter().all(|each| *each == scope);
        let is_knock_on = |cause: &Cause| cause.reevaluates.as_ref().is_some_and(was_locked);
        let only_rereads =
            !entry.live && !entry.causes.is_empty() && entry.causes.iter().all(is_knock_on);
        entry.action == EntryAction::Modify
            && (is_only(EntryScope::Retention) && was_locked(&entry.name)
                || is_only(EntryScope::Properties) && only_rereads)
    }
}
