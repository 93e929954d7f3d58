//! Finds, reports and breaks the dependency cycles that have stalled a walk.

use std::collections::HashSet;

use caisson_model::Diagnostic;
use caisson_model::values::NodeId;

use super::graph::{Graph, Role};
use super::task_board::{TaskBoard, WakeReason};

/// Call this when every task is blocked. Following what each waits for must then lead into a cycle.
/// One task of each cycle is woken to fail, so that the walk can go on and find other mistakes.
pub(super) fn break_cycles(graph: &mut Graph, board: &mut TaskBoard<'_>) {
    let mut starts: Vec<_> = board.blocked_tasks().collect();
    // Starting from the top of the file reports a cycle the same way each time.
    starts.sort_by_cached_key(|id| {
        let node = &graph[*id];
        (
            node.span.as_ref().map(|span| span.range.start),
            node.address.clone(),
        )
    });

    let mut seen = HashSet::new();
    let mut cycles = Vec::new();
    for start in starts {
        let mut path = Vec::new();
        let mut node = start;
        while seen.insert(node) {
            path.push(node);
            node = board.blocker_of(graph, node);
        }
        // Otherwise this path has run into an earlier one, whose cycle is known already.
        if let Some(first) = path.iter().position(|id| *id == node) {
            cycles.push(path.split_off(first));
        }
    }

    for cycle in cycles {
        graph.add_diagnostic(cycle[0], cycle_error(graph, &cycle));
        board.wake(cycle[0], WakeReason::InCycle);
    }
}

fn cycle_error(graph: &Graph, cycle: &[NodeId]) -> Diagnostic {
    const MOST_SHOWN: usize = 30;
    let name = |id: &NodeId| match graph[*id].role {
        Role::Driver => format!("driver {}", graph[*id].address),
        _ => graph[*id].address.to_string(),
    };
    let mut names: Vec<_> = cycle.iter().take(MOST_SHOWN).map(name).collect();
    if cycle.len() > MOST_SHOWN {
        names.push(format!("({} more)", cycle.len() - MOST_SHOWN));
    }
    names.push(name(&cycle[0]));
    Diagnostic::error(format!("dependency cycle: {}", names.join(" -> ")))
        .help("each needs the next; remove one of these references or `dependsOn` entries")
}
