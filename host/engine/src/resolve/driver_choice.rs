//! Picks the driver instance that a resource uses.

use std::rc::Rc;

use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic};

use super::graph::{DriverStatus, Graph, Role};
use super::scope::DriverBinding;
use super::task::Task;
use super::task_board::Awaited;
use super::unresolved::ResolveResult;
use super::walk::Walk;
use crate::drivers::driver::Driver;
use crate::stack::model::ResourceBlock;

/// `binding` is what the first half of the resource's `type` names, and `chosen` is its `driver`
/// key. Whatever the driver's own config reads is added to `dependencies`.
pub(super) async fn choose_driver(
    walk: &Walk<'_>,
    task: &Task<'_>,
    resource: &ResourceBlock,
    binding: &DriverBinding,
    chosen: Option<&str>,
    dependencies: &mut Vec<NodeId>,
) -> ResolveResult<Rc<Driver>> {
    let fail = |error: Diagnostic| walk.fail(task.node, error.at(resource.type_span.clone()));
    let address = driver_address(walk, task, resource, binding, chosen).map_err(fail)?;

    // A block with `forEach` has to be expanded before its instance has a node.
    let mut node = None;
    loop {
        let nearest = walk.graph().driver_node(&address);
        match nearest {
            Some(nearest) if node != Some(nearest) => {
                walk.wait(task.node, Awaited::Value(nearest)).await?;
                node = Some(nearest);
            }
            _ => break,
        }
    }
    if let Some(node) = node {
        dependencies.extend_from_slice(&walk.graph()[node].dependencies);
    }

    let status = walk.graph().driver_status(&address);
    match status {
        DriverStatus::Ready(driver) => Ok(driver),
        DriverStatus::Unresolved(unresolved) => {
            let reason = format!("driver `{address}` is not ready: {}", unresolved.reason);
            Err(walk.unresolved(task.node, unresolved.cause, reason))
        }
        DriverStatus::Gone => {
            let error = no_such_instance(&walk.graph(), resource, &address, node);
            Err(fail(error))
        }
    }
}

fn driver_address(
    walk: &Walk<'_>,
    task: &Task<'_>,
    resource: &ResourceBlock,
    binding: &DriverBinding,
    chosen: Option<&str>,
) -> Result<Address, Diagnostic> {
    let blocks = walk.session.project.driver_blocks();
    let name = &blocks[binding.block_index].header.name;
    let mut key = binding.key.clone();
    if let Some(chosen) = chosen {
        let chosen_binding = task
            .scope
            .driver_binding(blocks, &resource.driver, chosen)?;
        if chosen_binding.block_index != binding.block_index {
            let error = Diagnostic::error(format!(
                "`driver` must name an instance of `{name}`, not `{chosen}`"
            ));
            return Err(error.help("to use another driver, change the first half of `type`"));
        }
        key = chosen_binding.key;
    }
    let block_address = Address::root().child(name);
    match key {
        Some(key) => Ok(block_address.keyed(&key)),
        None => Ok(block_address),
    }
}

/// `nearest` is the node of the instance, or else that of its block.
fn no_such_instance(
    graph: &Graph,
    resource: &ResourceBlock,
    address: &Address,
    nearest: Option<NodeId>,
) -> Diagnostic {
    if nearest.is_some_and(|node| graph[node].role == Role::Absent) {
        return Diagnostic::error(format!("driver `{address}` is switched off by its `when`"))
            .help("give this block the same `when`");
    }
    if address.as_str() == address.block_name() {
        let help = format!(
            "add `driver: KEY` here, or `drivers: {{ {}: KEY }}` to the nested stack's block",
            resource.driver
        );
        return Diagnostic::error(format!(
            "driver `{address}` has `forEach`, so one instance must be chosen"
        ))
        .help(help);
    }
    let instances = nearest
        .into_iter()
        .flat_map(|block| graph[block].children());
    Diagnostic::error(format!("there is no driver `{address}`")).suggest(
        address.as_str(),
        instances.map(|instance| graph[instance].address.as_str()),
    )
}
