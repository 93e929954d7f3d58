//! The `graph` command.

use caisson_model::Address;
use caisson_model::values::NodeId;
use serde::Serialize;

use super::resolved_stack::resolve_stack;
use crate::context::Context;
use crate::protocol::machine::Machine;
use crate::reports::error::{Error, fail_on_errors};
use crate::resolve::graph::{self as resolved, Role};
use crate::session::{Connectivity, Session};

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Graph {
    pub nodes: Vec<GraphNode>,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct GraphNode {
    pub address: Address,
    /// This is a type such as `fs.file`, or `stack` for a nested stack whose keys are not known yet.
    #[serde(rename = "type")]
    pub type_name: String,
    pub lookup: bool,
    /// Its instances are not known yet.
    pub deferred: bool,
    /// Each of these is the address of another node.
    pub dependencies: Vec<Address>,
}

/// Lists the resources and lookups, each with what it depends on.
pub fn graph(context: Context) -> Machine<Result<Graph, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::Offline);
        let (graph, _) = resolve_stack(&session).await?;
        fail_on_errors(graph.diagnostics())?;

        let mut nodes = Vec::new();
        for id in graph.in_plan_order() {
            let node = &graph[id];
            if is_shown(node) {
                nodes.push(GraphNode {
                    address: node.address.clone(),
                    type_name: node.full_type.as_deref().unwrap_or("stack").to_owned(),
                    lookup: node.role == Role::Lookup,
                    deferred: node.unresolved.is_some(),
                    dependencies: shown_dependencies(&graph, id),
                });
            }
        }
        Ok(Graph { nodes })
    })
}

/// A collection or a stack is shown as what is inside it, once that is known.
fn is_shown(node: &resolved::Node) -> bool {
    match node.role {
        Role::Resource | Role::Lookup => true,
        Role::Stack | Role::Collection => node.unresolved.is_some(),
        Role::Driver | Role::Absent => false,
    }
}

fn shown_dependencies(graph: &resolved::Graph, id: NodeId) -> Vec<Address> {
    let mut addresses = Vec::new();
    let mut pending = graph[id].dependencies.clone();
    while let Some(dependency) = pending.pop() {
        let node = &graph[dependency];
        if is_shown(node) {
            addresses.push(node.address.clone());
        }
        pending.extend(node.children());
    }
    addresses.sort();
    addresses.dedup();
    addresses
}
