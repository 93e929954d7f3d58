//! Breaks a cycle among the edges that always hold, by making more replaces create first.
//!
//! Say that a subnet with `createBeforeDestroy` and its network are both replaced. The old subnet
//! waits for the new one, the new subnet for the new network, the new network for the delete of the
//! old network, and that delete for the old subnet. The only way out is to create the network first
//! too.

use std::collections::HashSet;

use caisson_model::{Address, Diagnostic};

use super::finished::ScheduledReplaces;
use super::steps::{Edge, Step, StepGraph, StepId};
use crate::plan::decision::{Decision, Replace, ReplaceOrder};
use crate::plan::decisions::Decisions;
use crate::plan::messages::cannot_create_first;
use crate::wording::listed;

/// An old object that outlives the create of its successor still needs what it depends on. So each
/// replace in the cycle that would delete such a thing first is changed to create first.
///
/// Fails if there is no such replace, or if one cannot have both its objects at once.
pub(super) fn spread_create_first(
    decisions: &Decisions,
    steps: &StepGraph,
    cycle: &HashSet<StepId>,
    replaces: &mut ScheduledReplaces,
) -> Result<(), Diagnostic> {
    let replaced_by = |id: StepId| -> Option<&Decision> {
        let Step::DeleteOld(node) = steps.step(id) else {
            return None;
        };
        decisions.of(node)
    };

    // Each of these deletes comes late, because of the resource beside it.
    let mut late_deletes: Vec<(StepId, &Address)> = Vec::new();
    for id in cycle {
        if let Some(decision) = replaced_by(*id)
            && replaces
                .of(decision.instance.node)
                .is_some_and(|replace| replace.order == ReplaceOrder::CreateFirst)
        {
            late_deletes.push((*id, &decision.instance.address));
        }
    }
    late_deletes.sort();
    let causes = listed(late_deletes.iter().map(|(_, address)| address));

    let mut seen: HashSet<_> = late_deletes.iter().map(|(id, _)| *id).collect();
    let mut has_changed_any = false;
    while let Some((id, cause)) = late_deletes.pop() {
        for link in steps.links_from(id) {
            if link.edge != Edge::DependentDeletedFirst
                || !cycle.contains(&link.later)
                || !seen.insert(link.later)
            {
                continue;
            }
            // The chain goes on through barriers and plain removals as well.
            late_deletes.push((link.later, cause));
            let Some(decision) = replaced_by(link.later) else {
                continue;
            };
            let why = format!("the old `{cause}` has `createBeforeDestroy` and still needs it");
            if decision.keeps_identity() {
                return Err(cannot_create_first(&decision.instance, &why));
            }
            let node = decision.instance.node;
            if let Some(replace) = replaces.of(node) {
                replaces.set(
                    node,
                    Replace {
                        order: ReplaceOrder::CreateFirst,
                        ..replace
                    },
                );
                replaces.add_reason(node, format!("created first, because {why}"));
                has_changed_any = true;
            }
        }
    }

    if has_changed_any {
        return Ok(());
    }
    let mistake = Diagnostic::error(format!(
        "there is no safe order in which to replace {causes}: each needs an identity or an object \
         that another still holds"
    ));
    Err(mistake.help("remove `createBeforeDestroy`, or replace one resource at a time"))
}
