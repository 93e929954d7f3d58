//! The task of one node inside a generated stack, which makes an instance for the visitor.

use caisson_model::values::{self, NodeId};
use caisson_model::{Diagnostic, Value};
use caisson_syntax::Node;

use super::nodes::{GeneratedNode, GeneratedResource};
use crate::resolve::block::BlockResult;
use crate::resolve::dependencies::set_final_dependencies;
use crate::resolve::instance::{Instance, Origin};
use crate::resolve::mocking::apply_any_mocks;
use crate::resolve::task::Task;
use crate::resolve::task_board::Awaited;
use crate::resolve::unresolved::ResolveResult;
use crate::resolve::wait::Wait;
use crate::resolve::walk::Walk;
use crate::resolve::written_config::take_config;

pub(in crate::resolve) async fn resolve_generated_node(
    walk: &Walk<'_>,
    task: &Task<'_>,
    node: GeneratedNode,
    will_change: &dyn Fn(NodeId) -> bool,
) -> ResolveResult<BlockResult> {
    let resource = match node {
        GeneratedNode::Resource(resource) => *resource,
        GeneratedNode::Collection(instances) => {
            return Ok(BlockResult::Value(values::Node::Collection(instances)));
        }
        GeneratedNode::Absent => return Ok(BlockResult::Value(values::Node::Value(Value::Null))),
    };
    let watches = resource.watches;
    let siblings = resource.siblings.clone();
    let instance = make_instance(walk, task, resource);
    follow_siblings(walk, task, siblings, watches.is_some()).await?;

    // The plan changes an object that is not ready, so one that it leaves alone needs no watching.
    if let Some(object) = watches
        && !will_change(object)
    {
        let fields = walk.evaluator.fields_of(object).unwrap_or(Value::Unknown);
        return Ok(BlockResult::Value(values::Node::Value(fields)));
    }
    instance.map(BlockResult::Instance)
}

async fn follow_siblings(
    walk: &Walk<'_>,
    task: &Task<'_>,
    siblings: Vec<NodeId>,
    is_lookup: bool,
) -> ResolveResult<()> {
    for sibling in &siblings {
        walk.wait(task.node, Awaited::AllValues(*sibling)).await?;
    }
    let dependencies = [&task.scope.reads[..], &siblings].concat();
    set_final_dependencies(walk, task.node, is_lookup, dependencies);
    walk.require_resolved(&siblings)
}

fn make_instance(
    walk: &Walk<'_>,
    task: &Task<'_>,
    resource: GeneratedResource,
) -> ResolveResult<Instance> {
    let GeneratedResource {
        client,
        config,
        directives,
        is_awaited,
        watches,
        ..
    } = resource;
    let address = walk.address_of(task.node);
    let earlier_addresses = task.scope.earlier_addresses(&address, None);
    let mut body = Value::Map([("config", config)].into_iter().collect());
    let mut instance = Instance {
        node: task.node,
        is_lookup: watches.is_some(),
        config: take_config(walk.session, &client.resource_type, &mut body),
        client,
        directives,
        wait: is_awaited.then(|| Box::new(Wait::Status)),
        origin: watches.map_or(Origin::Generated, Origin::WatcherOf),
        body_site: None,
        written_body: Node::empty_map(),
        name_span: walk.graph()[task.node]
            .span
            .clone()
            .unwrap_or_else(|| task.block.header().span.clone()),
        address,
        earlier_addresses,
    };
    let mut graph = walk.graph_mut();
    graph.node_mut(task.node).full_type = Some(instance.full_type().into());
    graph.add_move_destination(task.node, &instance.earlier_addresses);
    drop(graph);

    if watches.is_none() {
        let mut mistakes = Vec::new();
        for violation in instance
            .client
            .resource_type
            .config_schema
            .check(&instance.config)
        {
            let mut mistake =
                Diagnostic::error(format!("`{}`: {}", instance.address, violation.message));
            mistake.help = violation.help;
            mistakes.push(mistake);
        }
        walk.fail_on_any(task.node, mistakes)?;
        apply_any_mocks(walk, &mut instance);
    }
    Ok(instance)
}
