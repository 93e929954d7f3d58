//! Plans updates that rename an object in place, and keeps what is inside it from being replaced.

use std::collections::HashSet;

use caisson_model::records::Record;
use caisson_model::values::NodeId;
use caisson_model::{Diagnostic, FieldPath, Value};

use super::decision::{Decision, Work};
use super::decisions::Decisions;
use super::planner::Planner;
use crate::drivers::rename::{Rename, has_value};
use crate::resolve::graph::Graph;
use crate::resolve::instance::{Comparison, Instance};

/// Takes `force_new` off each field that changes only because a dependency is renamed. The driver
/// cannot know that: to it, a schema whose `database` changes is wanted in another database.
pub(super) fn follow_renames(
    planner: &Planner<'_>,
    graph: &Graph,
    decision: &mut Decision,
    comparison: &mut Comparison,
) {
    let (instance, live) = (&decision.instance, &comparison.prior.object.config);
    let mut reasons = Vec::new();
    for (renamed, rename) in planner.upcoming_renames().iter() {
        let resource_type = &instance.client.resource_type;
        for field in rename.fields_with_old_name(resource_type, &decision.target, live) {
            if !has_value(&comparison.config, field, &rename.new_name)
                || !is_applied_after(graph, instance.node, *renamed)
            {
                continue;
            }
            for change in &mut comparison.difference.changes {
                if change.path == FieldPath::key(field) {
                    change.force_new = false;
                }
            }
            let address = &graph[*renamed].address;
            reasons.push(format!("`{field}` follows the rename of `{address}`"));
        }
    }
    // The renames were noted in the order in which their reads happened to end.
    reasons.sort();
    decision.reasons.extend(reasons);
}

/// Notes that the update renames the object, if it does, and says so in the plan.
pub(super) async fn plan_rename(
    planner: &Planner<'_>,
    decision: &mut Decision,
    comparison: &Comparison,
) {
    let (instance, live) = (&decision.instance, &comparison.prior.object.config);
    let client = &instance.client;
    let Some(rename) = Rename::between(client, &decision.target, live, &comparison.config) else {
        return;
    };
    decision.rename = Some(Box::new(rename));
    decision.reasons.push(
        "renamed in place: it stays the same object, with all that it holds; `--replace` would \
         make a new one"
            .to_owned(),
    );

    let Some(identity) = &comparison.difference.identity else {
        return;
    };
    // One of this stack's own objects may give the name up in time. A read that fails is left for
    // the apply, which looks again.
    if planner
        .record_with_identity(&decision.key_for_identity(identity))
        .is_none()
        && let Ok(Some(_)) = client.read_destination(&comparison.config).await
    {
        let address = &instance.address;
        let warning = Diagnostic::warning(format!(
            "the new name of `{address}` is taken, so its rename will fail"
        ))
        .at(instance.span())
        .help("remove or rename that other object first, or choose another name");
        decision.warnings.push(warning);
    }
}

/// Returns a mistake, with the renamed node, for each resource whose object would follow a rename
/// while its config does not. Left alone, that would end in a replace that nobody meant.
pub(super) fn check_followers(graph: &Graph, decisions: &Decisions) -> Vec<(NodeId, Diagnostic)> {
    let mut mistakes = Vec::new();
    for renamed in decisions.instances() {
        let Some(rename) = &renamed.rename else {
            continue;
        };
        let (node, address) = (renamed.instance.node, &renamed.instance.address);
        for follower in decisions.instances() {
            for field in stranded_fields(graph, follower, node, rename) {
                let instance = &follower.instance;
                let mistake = Diagnostic::error(format!(
                    "`{address}` is renamed, and `{}` goes with it, but its `{field}` does not \
                     refer to `{address}`",
                    instance.address
                ))
                .at(instance.field_span(Some(&FieldPath::key(field))))
                .help(format!(
                    "take `{field}` from the `{}` of `{address}`. To give it another value, do \
                     that in a later apply",
                    rename.field
                ));
                mistakes.push((node, mistake));
            }
        }
        for removal in &decisions.removals {
            let record = &removal.old.record;
            if removal.old.is_to_be_deleted()
                && rename.is_followed_by(record)
                && let Some(successor) = successor_of(decisions, record, rename)
            {
                let (old, new) = (record.address(), &successor.address);
                let mistake = Diagnostic::error(format!(
                    "`{address}` is renamed and `{old}` is deleted, but `{new}` may be that same \
                     object under the new name"
                ))
                .at(successor.span())
                .help(format!(
                    "if it is, set `movedFrom` on `{new}`. If not, delete `{old}` in an apply of \
                     its own"
                ));
                mistakes.push((node, mistake));
            }
        }
    }
    mistakes
}

/// Returns a new resource that may describe the record's object as the rename leaves it. Their
/// identities cannot show that, since one has the old name in it and the other the new.
fn successor_of<'d>(
    decisions: &'d Decisions,
    record: &Record,
    rename: &Rename,
) -> Option<&'d Instance> {
    for decision in decisions.instances() {
        let instance = &decision.instance;
        if !matches!(decision.work, Work::Create) || instance.client.type_name() != record.type_name
        {
            continue;
        }
        let (resource_type, config) = (&instance.client.resource_type, &instance.config);
        let following =
            rename.fields_with_old_name(resource_type, &decision.target, &record.config);
        let may_follow = following
            .iter()
            .any(|field| may_have_value(config, field, &rename.new_name));
        let own_name = resource_type.name_fields.own.as_deref();
        let may_keep_its_name = own_name.is_none_or(|field| {
            let recorded = record.config.field(field);
            recorded.is_some_and(|name| may_have_value(config, field, name))
        });
        if may_follow && may_keep_its_name {
            return Some(instance);
        }
    }
    None
}

/// Returns whether a top-level field has this value, or may turn out to.
fn may_have_value(config: &Value, field: &str, value: &Value) -> bool {
    config
        .field(field)
        .is_some_and(|own| own.has_unknown() || value.has_unknown() || own.same_data(value))
}

/// Returns the fields that keep the old name, or may get the new one without waiting for it.
fn stranded_fields<'d>(
    graph: &Graph,
    decision: &'d Decision,
    renamed: NodeId,
    rename: &Rename,
) -> Vec<&'d str> {
    let instance = &decision.instance;
    let Some(old) = &decision.old else {
        return Vec::new();
    };
    if matches!(decision.work, Work::Create) {
        return Vec::new();
    }
    let (resource_type, record) = (&instance.client.resource_type, &old.record);
    let ignored = &instance.directives.settings.ignore_changes;
    let mut fields = rename.fields_with_old_name(resource_type, &record.target, &record.config);
    fields.retain(|field| {
        let keeps_old_name = has_value(&instance.config, field, &rename.old_name);
        let does_not_wait = may_have_value(&instance.config, field, &rename.new_name)
            && !is_applied_after(graph, instance.node, renamed);
        (keeps_old_name || does_not_wait) && !ignored.contains(&FieldPath::key(*field))
    });
    fields
}

/// Returns whether one node depends on another, directly or not.
fn is_applied_after(graph: &Graph, node: NodeId, earlier: NodeId) -> bool {
    let mut seen = HashSet::new();
    let mut pending = graph[node].dependencies.clone();
    while let Some(dependency) = pending.pop() {
        if dependency == earlier {
            return true;
        }
        if seen.insert(dependency) {
            pending.extend_from_slice(&graph[dependency].dependencies);
            pending.extend(graph[dependency].children());
        }
    }
    false
}
