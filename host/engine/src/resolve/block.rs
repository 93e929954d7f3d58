//! What every kind of block goes through: `forEach`, then `when`, and then its own keys.

use std::rc::Rc;

use caisson_model::records::ResourceSettings;
use caisson_model::values::{self, Answer, Each, Expansion, NodeId, Query};
use caisson_model::{Diagnostic, Value};
use caisson_syntax::Node;

use super::directives::{KeyReader, as_boolean};
use super::driver_block::{check_driver_block, resolve_driver};
use super::evaluator::ExtraNames;
use super::generated::Foresight;
use super::graph::{Role, WrittenGuards};
use super::instance::Instance;
use super::resource_block::{ResourceResult, check_resource_block, resolve_resource};
use super::stack_block::resolve_stack;
use super::stack_lookup::resolve_stack_lookup;
use super::task::{AnyBlock, Element, Task};
use super::unresolved::{ResolveResult, UnresolvedCause};
use super::visitor::Visitor;
use super::walk::Walk;
use crate::drivers::driver::TypeError;
use crate::stack::model::BlockKind;

#[allow(
    clippy::large_enum_variant,
    reason = "most results are instances, and each is moved only once"
)]
pub(super) enum BlockResult {
    Value(values::Node),
    /// The visitor decides its value.
    Instance(Instance),
    /// The driver's catalog did not give the type. What follows from that depends on the visitor.
    MissingType(TypeError),
}

// The rarer branches are boxed, since a waiting task is as large as its largest branch.
pub(super) async fn resolve_block<'project>(
    walk: &Walk<'project>,
    task: &Task<'project>,
    visitor: &impl Visitor,
) -> ResolveResult<BlockResult> {
    // This comes before `forEach` and `when`, so that a block with no instances is checked too.
    let mut checked_resource = None;
    match task.block {
        AnyBlock::Driver { index, block } => check_driver_block(walk, task, index, block)?,
        AnyBlock::Named(block) => {
            if let BlockKind::Resource(resource) = &block.kind {
                checked_resource = Some(check_resource_block(walk, task, block, resource)?);
            }
        }
    }

    let header = task.block.header();
    let mut reads = task.scope.reads.clone();
    if let Some(element) = &task.element {
        reads.extend_from_slice(&element.key_reads);
    } else if let Some(for_each) = &header.for_each {
        return Box::pin(expand_for_each(walk, task, for_each))
            .await
            .map(BlockResult::Value);
    }

    if let Some(when) = &header.when
        && !Box::pin(evaluate_when(walk, task, when, &mut reads)).await?
    {
        let mut graph = walk.graph_mut();
        graph.pass_on_dependencies(task.node, reads);
        graph.node_mut(task.node).role = Role::Absent;
        return Ok(BlockResult::Value(values::Node::Value(Value::Null)));
    }

    if let Some(resource) = checked_resource {
        let result = resolve_resource(walk, task, resource, reads, visitor).await?;
        return Ok(match result {
            ResourceResult::Instance(instance) => BlockResult::Instance(instance),
            ResourceResult::MissingType(error) => BlockResult::MissingType(error),
        });
    }
    let value = match task.block {
        AnyBlock::Driver { index, block } => {
            Box::pin(resolve_driver(walk, task, index, block, reads)).await?;
            values::Node::Value(Value::Null)
        }
        AnyBlock::Named(block) => match &block.kind {
            BlockKind::Stack(nested) => {
                let foresight = Foresight {
                    will_change: &|node| visitor.will_change(node),
                    is_replace_asked_for: &|address| visitor.is_replace_asked_for(address),
                };
                let opening = resolve_stack(walk, task, block, nested, reads, foresight);
                values::Node::Stack(Box::pin(opening).await?)
            }
            BlockKind::StackLookup(body) => {
                values::Node::Value(Box::pin(resolve_stack_lookup(walk, task, body, reads)).await?)
            }
            BlockKind::Resource(_) | BlockKind::Broken => {
                let reason = "its block has a mistake";
                return Err(walk.unresolved(task.node, UnresolvedCause::Mistake, reason));
            }
        },
    };
    Ok(BlockResult::Value(value))
}

/// Adds a node and a task for each key of the `forEach`.
async fn expand_for_each<'project>(
    walk: &Walk<'project>,
    task: &Task<'project>,
    for_each: &Node,
) -> ResolveResult<values::Node> {
    let (header, scope) = (task.block.header(), task.scope.id);
    let template = |yaml: &Node, names| {
        walk.evaluator
            .checked_template(scope, yaml, names, None, || yaml.to_template())
    };
    let with_each = ExtraNames {
        each: true,
        ..ExtraNames::default()
    };
    let expansion = Expansion {
        for_each: template(for_each, ExtraNames::default()),
        key: header.key.as_ref().map(|key| template(key, with_each)),
    };

    let (keys, reads) = match walk.ask(task.node, Query::Keys(scope, expansion)).await? {
        Answer::Keys { keys, reads } => (keys, reads),
        Answer::Failed(problems) => {
            return Err(walk.fail_with_all(task.node, walk.evaluator.diagnostics(problems)));
        }
        _ => return Err(walk.fail_on_wrong_answer(task.node)),
    };
    walk.set_dependencies(task.node, &reads);
    walk.require_resolved(&reads)?;
    let Some(keys) = keys else {
        return Err(walk.defer(task.node, "the keys of its `forEach`", &reads));
    };
    walk.require_room(task.node, keys.len(), for_each.span())?;

    let (mut graph, mut board) = (walk.graph_mut(), walk.board());
    let (address, role) = (graph[task.node].address.clone(), task.block.role());
    if role != Role::Driver {
        graph.node_mut(task.node).role = Role::Collection;
    }
    let key_reads: Rc<[NodeId]> = reads.into();
    let mut instances = Vec::with_capacity(keys.len());
    for key in keys {
        let node = graph.add_child(task.node, address.keyed(&key), role, &header.span);
        let each = Each {
            expansion,
            key: key.as_str().into(),
        };
        let element = Some(Element {
            each,
            key_reads: key_reads.clone(),
        });
        board.add_task(
            task.node,
            Task {
                node,
                scope: task.scope.clone(),
                block: task.block,
                element,
                generated: None,
            },
        );
        instances.push((key, node));
    }
    Ok(values::Node::Collection(instances))
}

async fn evaluate_when(
    walk: &Walk<'_>,
    task: &Task<'_>,
    when: &Node,
    reads: &mut Vec<NodeId>,
) -> ResolveResult<bool> {
    let value = walk.evaluate(task, when, reads).await?;
    walk.require_known(task.node, reads, &value, "its `when`")?;
    let mistake = match as_boolean(&value) {
        Some(is_present) if !value.has_secret() => return Ok(is_present),
        Some(_) => Diagnostic::error("`when` depends on a secret, which the plan would give away")
            .help("wrap the condition in nonsensitive() if it may be known"),
        None => Diagnostic::error(format!("`when` cannot be {value}"))
            .help("write `true`, `false` or a condition"),
    };
    Err(walk.fail(task.node, mistake.at(when.span())))
}

/// Keeps what can still be read of a block that could not be resolved, so that its objects stay
/// safe.
pub(super) fn note_unresolved_block(walk: &Walk<'_>, task: &Task<'_>) {
    let AnyBlock::Named(block) = task.block else {
        return;
    };
    let address = walk.address_of(task.node);
    let Some(body) = block.kind.body() else {
        return;
    };
    let guards = WrittenGuards {
        address: address.clone(),
        settings: literal_guards(body),
    };
    walk.graph_mut().add_written_guards(guards);
    let own = known_part_of_moved_from(body)
        .and_then(|known| task.scope.earlier_address(known, body, task.key()));
    let earlier_addresses = task.scope.earlier_addresses(&address, own);
    walk.graph_mut()
        .add_move_destination(task.node, &earlier_addresses);
}

/// Of `movedFrom: old["${each.key}"]`, the name `old` is known without evaluating anything.
fn known_part_of_moved_from(body: &Node) -> Option<&str> {
    let text = body.get("movedFrom")?.text()?;
    let Some((before_expression, _)) = text.split_once("${") else {
        return Some(text);
    };
    let (outer, _) = before_expression.rsplit_once(['[', '/'])?;
    Some(outer)
}

/// Reads `protected` and `deletionPolicy`, where they have no expressions.
fn literal_guards(body: &Node) -> Result<ResourceSettings, Vec<Diagnostic>> {
    let mut keys = Vec::new();
    for key in ["protected", "deletionPolicy"] {
        if let Some(yaml) = body.get(key)
            && !yaml.has_expression()
        {
            keys.push((key, yaml.to_template().tree));
        }
    }
    let keys = Value::Map(keys.into_iter().collect());
    let mut mistakes = Vec::new();
    let settings = KeyReader::new(body, &keys, &mut mistakes).settings();
    if mistakes.is_empty() {
        Ok(settings)
    } else {
        Err(mistakes)
    }
}
