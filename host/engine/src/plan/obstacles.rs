//! Creates whose place is taken by something of another kind, as a file's may be by a folder.
//!
//! The ids of such types are paths. Deleting what is at, above or below a place may clear it.

use caisson_model::Diagnostic;
use caisson_model::driver::Selector;
use caisson_model::state::Record;
use caisson_model::values::NodeId;

use super::entry::{Entry, Frozen, Old, Removal};

/// Whether deleting the record's object may clear the place of the entry's new one.
pub(super) fn may_be_in_the_way(record: &Record, entry: &Entry<'_>) -> bool {
    let is_above = entry
        .promise
        .id
        .as_ref()
        .is_some_and(|place| is_within(place, &record.id));
    record.target == entry.target && (is_above || is_at_or_below(record, entry))
}

fn is_at_or_below(record: &Record, entry: &Entry<'_>) -> bool {
    record.target == entry.target
        && entry
            .promise
            .id
            .as_ref()
            .is_some_and(|place| is_within(&record.id, place))
}

fn is_within(inner: &str, outer: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether the obstacle is above the place, so that a create has nothing there to clear away.
pub(super) async fn is_place_empty(entry: &Entry<'_>) -> bool {
    let Some(id) = entry.promise.id.clone() else {
        return false;
    };
    let selector = Selector::ById {
        id,
        config: entry.instance.config.clone(),
    };
    matches!(
        entry
            .instance
            .driver
            .read(&entry.instance.kind, selector)
            .await,
        Ok(None)
    )
}

/// An error or a warning for each create whose place this round does not clear.
pub(super) fn lasting(
    entries: &[&Entry<'_>],
    removals: &[Removal],
    frozen: &[Frozen],
) -> Vec<(NodeId, Diagnostic)> {
    if entries.iter().all(|entry| entry.obstacle.is_none()) {
        return Vec::new();
    }
    let (mut deleted, mut staying): (Vec<&Record>, Vec<&Record>) = (Vec::new(), Vec::new());
    let declared = entries
        .iter()
        .filter_map(|entry| Some((entry.old.as_ref()?, entry.replace().is_some())));
    for (Old { record, via, .. }, is_leaving) in
        declared.chain(removals.iter().map(|removal| (&removal.old, true)))
    {
        if is_leaving && via.is_some() {
            deleted.push(record)
        } else {
            staying.push(record)
        }
    }
    staying.extend(frozen.iter().map(|frozen| &*frozen.record));

    let mut failures = Vec::new();
    for entry in entries {
        let (Some(obstacle), instance) = (&entry.obstacle, &entry.instance) else {
            continue;
        };
        let (address, problem) = (&instance.address, &obstacle.error);
        let diagnostic = if obstacle.is_harmless {
            Diagnostic::warning(format!("the create of `{address}` will fail: {problem}"))
        } else {
            Diagnostic::error(format!("cannot plan `{address}`: {problem}"))
        };
        let diagnostic = diagnostic.at(instance.span(problem.path.as_ref()));
        if let Some(record) = staying.iter().find(|record| is_at_or_below(record, entry)) {
            let help = format!("the object of `{}` stays there", record.key.address);
            failures.push((instance.node, diagnostic.help(help)));
        } else if !deleted
            .iter()
            .any(|record| may_be_in_the_way(record, entry))
        {
            failures.push((
                instance.node,
                diagnostic.help("move that away, or choose another place"),
            ));
        }
    }
    failures
}
