//! Creates whose place is taken by something of another kind, as a file's may be by a folder.
//!
//! The ids of such types are paths. Deleting what is at, above or below a place may clear it.

use caisson_model::Diagnostic;
use caisson_model::ids::ObjectId;
use caisson_model::records::Record;
use caisson_model::values::NodeId;

use super::decision::Decision;
use super::decisions::Decisions;

/// Returns whether deleting the record's object may clear the place of the decision's new one.
pub(crate) fn may_be_in_the_way(record: &Record, decision: &Decision) -> bool {
    let Some(place) = &decision.promise.id else {
        return false;
    };
    record.target == decision.target
        && (is_within(place, &record.id) || is_within(&record.id, place))
}

fn is_at_or_below_place(record: &Record, decision: &Decision) -> bool {
    let Some(place) = &decision.promise.id else {
        return false;
    };
    record.target == decision.target && is_within(&record.id, place)
}

fn is_within(inner: &ObjectId, outer: &ObjectId) -> bool {
    match inner.as_str().strip_prefix(outer.as_str()) {
        Some(rest) => rest.is_empty() || rest.starts_with('/'),
        None => false,
    }
}

/// Returns whether the obstacle is above the place, so that a create has nothing there to clear
/// away.
pub(super) async fn is_place_itself_empty(decision: &Decision) -> bool {
    let (instance, Some(id)) = (&decision.instance, &decision.promise.id) else {
        return false;
    };
    matches!(
        instance.client.read_by_id(id, &instance.config).await,
        Ok(None)
    )
}

/// Returns an error or a warning for each create whose place this round does not clear.
pub(super) fn lasting_obstacles(decisions: &Decisions) -> Vec<(NodeId, Diagnostic)> {
    let mut diagnostics = Vec::new();
    if decisions
        .instances()
        .all(|decision| decision.obstacle.is_none())
    {
        return diagnostics;
    }
    let (deleted, staying) = deleted_and_staying(decisions);
    for decision in decisions.instances() {
        let (instance, Some(obstacle)) = (&decision.instance, &decision.obstacle) else {
            continue;
        };
        let help = if let Some(record) = staying
            .iter()
            .find(|record| is_at_or_below_place(record, decision))
        {
            format!("the object of `{}` stays there", record.address())
        } else if deleted
            .iter()
            .any(|record| may_be_in_the_way(record, decision))
        {
            continue;
        } else {
            "move that away, or choose another place".to_owned()
        };
        let (address, error) = (&instance.address, &obstacle.error);
        let diagnostic = if obstacle.is_harmless {
            Diagnostic::warning(format!("the create of `{address}` will fail: {error}"))
        } else {
            Diagnostic::error(format!("cannot plan `{address}`: {error}"))
        };
        diagnostics.push((
            instance.node,
            diagnostic
                .at(instance.field_span(error.path.as_ref()))
                .help(help),
        ));
    }
    diagnostics
}

/// Sorts every record by whether this round deletes its object.
fn deleted_and_staying(decisions: &Decisions) -> (Vec<&Record>, Vec<&Record>) {
    let (mut deleted, mut staying) = (Vec::new(), Vec::new());
    for decision in decisions.instances() {
        match &decision.old {
            Some(old) if decision.is_replace() && old.is_to_be_deleted() => {
                deleted.push(&*old.record)
            }
            Some(old) => staying.push(&*old.record),
            None => {}
        }
    }
    for removal in &decisions.removals {
        if removal.old.is_to_be_deleted() {
            deleted.push(&removal.old.record);
        } else {
            staying.push(&removal.old.record);
        }
    }
    for undecided in &decisions.undecided_records {
        staying.push(&undecided.record);
    }
    (deleted, staying)
}
