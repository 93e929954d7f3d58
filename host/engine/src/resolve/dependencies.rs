//! Completes a resource's dependencies, beyond those that its expressions read.

use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic, Span};

use super::graph::{ROOT, Role};
use super::task::Task;
use super::task_board::Awaited;
use super::unresolved::ResolveResult;
use super::walk::Walk;
use crate::stack::model::Block;

/// Waits for all that the block's `dependsOn` names, and that of each stack around it.
pub(super) async fn follow_depends_on(
    walk: &Walk<'_>,
    task: &Task<'_>,
    block: &Block,
    dependencies: &mut Vec<NodeId>,
) -> ResolveResult<()> {
    for (target, span) in &block.depends_on {
        let target = task.scope.address.join(target);
        dependencies.extend(wait_for_target(walk, task.node, &target, span).await?);
    }
    for (target, span) in &task.scope.depends_on {
        dependencies.extend(wait_for_target(walk, task.node, target, span).await?);
    }
    Ok(())
}

/// Returns the node that one entry of `dependsOn` names, or `None` if a `when` has switched it off.
async fn wait_for_target(
    walk: &Walk<'_>,
    asker: NodeId,
    target: &Address,
    span: &Span,
) -> ResolveResult<Option<NodeId>> {
    // The nodes inside a collection or stack exist only once it has a value, so this goes inwards.
    let mut reached = ROOT;
    for address in target.lineage() {
        let next = walk.graph().find(&address);
        if let Some(next) = next {
            walk.wait(asker, Awaited::Value(next)).await?;
            reached = next;
            continue;
        }
        let graph = walk.graph();
        if graph[reached].role == Role::Absent {
            return Ok(None);
        }
        if graph[reached].unresolved.is_some() {
            return Ok(Some(reached));
        }
        let siblings = graph[reached]
            .children()
            .map(|child| graph[child].address.as_str());
        let mistake = Diagnostic::error(format!(
            "`dependsOn` names `{address}`, which does not exist"
        ))
        .at(span.clone())
        .suggest(address.as_str(), siblings);
        drop(graph);
        return Err(walk.fail(asker, mistake));
    }
    walk.wait(asker, Awaited::AllValues(reached)).await?;
    Ok(Some(reached))
}

pub(super) fn set_final_dependencies(
    walk: &Walk<'_>,
    node: NodeId,
    is_lookup: bool,
    mut dependencies: Vec<NodeId>,
) {
    let mut graph = walk.graph_mut();
    // Ids depend on which driver call happened to finish first, and addresses do not.
    dependencies.sort_by(|a, b| graph[*a].address.cmp(&graph[*b].address));
    dependencies.dedup();
    if is_lookup {
        graph.pass_on_dependencies(node, dependencies);
    } else {
        graph.node_mut(node).dependencies = dependencies;
    }
}
