//! Opens the root stack and each instance of a nested one, queueing a task for every block inside.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_model::values::{NodeId, ScopeId, Site};
use caisson_model::{Address, Diagnostic, FieldPath, Segment, Value};

use super::directives::{KeyReader, as_text, span_at};
use super::evaluator::ExtraNames;
use super::generated::{Foresight, open_generated_stack};
use super::graph::ROOT;
use super::scope::{DriverBinding, ResourceDefaults, Scope, StackMove};
use super::task::{AnyBlock, Task};
use super::unresolved::{ResolveResult, UnresolvedCause};
use super::walk::Walk;
use crate::stack::model::{Block, StackBlock};

pub(super) fn open_root(walk: &Walk<'_>) {
    let mut drivers = BTreeMap::new();
    for (block_index, block) in walk.session.project.driver_blocks().iter().enumerate() {
        drivers.insert(
            block.header.name.clone(),
            DriverBinding {
                block_index,
                key: None,
                is_key_fixed: false,
            },
        );
    }
    let scope = Scope {
        id: walk.evaluator.add_scope(ROOT, 0),
        node: ROOT,
        address: Address::root(),
        stack_index: 0,
        drivers,
        remote_block: None,
        reads: Vec::new(),
        depends_on: Vec::new(),
        moves: Vec::new(),
        defaults: ResourceDefaults::default(),
    };
    open_scope(walk, scope, None);
}

pub(super) async fn resolve_stack<'project>(
    walk: &Walk<'project>,
    task: &Task<'project>,
    block: &Block,
    nested: &StackBlock,
    mut reads: Vec<NodeId>,
    foresight: Foresight<'_>,
) -> ResolveResult<ScopeId> {
    let outer = &task.scope;
    let stack_index = match &nested.stack {
        Ok(index) => *index,
        Err(error) => {
            return Err(walk.unresolved(task.node, UnresolvedCause::Mistake, error.to_string()));
        }
    };
    let least_instances = walk.session.project.tree.stacks[stack_index].least_instances;
    walk.require_room(task.node, least_instances, block.header.span.clone())?;

    let body = walk.evaluate(task, &nested.body, &mut reads).await?;
    let keys = "its `drivers`, `movedFrom`, `adopt` or `deletionPolicy`";
    walk.require_known(task.node, &reads, &body, keys)?;
    let mut mistakes = Vec::new();
    let mut reader = KeyReader::new(&nested.body, &body, &mut mistakes);
    let (moved_from, defaults) = (reader.moved_from(), reader.defaults(outer.defaults));
    if let Err(error) = outer.check_moved_from(moved_from.as_deref(), &nested.body) {
        mistakes.push(error);
    }
    let drivers = bind_drivers(walk, outer, nested, &body, &mut mistakes);
    walk.fail_on_any(task.node, mistakes)?;

    let address = walk.address_of(task.node);
    let mut moves = Vec::new();
    if let Some(written) = moved_from
        && let Some(before) = outer.earlier_address(&written, &nested.body, task.key())
    {
        moves.push(StackMove {
            now: address.clone(),
            before,
        });
    }
    moves.extend_from_slice(&outer.moves);

    let mut depends_on = outer.depends_on.clone();
    for (target, span) in &block.depends_on {
        depends_on.push((outer.address.join(target), span.clone()));
    }

    let remote_block = if nested.is_remote {
        Some(outer.address.child(&block.header.name))
    } else if walk.session.project.tree.stacks[stack_index].is_from_package {
        outer.remote_block.clone()
    } else {
        None
    };

    let id = walk.evaluator.add_scope(task.node, stack_index);
    let scope = Scope {
        id,
        node: task.node,
        address,
        stack_index,
        drivers,
        remote_block,
        reads,
        depends_on,
        moves,
        defaults,
    };
    let inputs = nested
        .values
        .as_ref()
        .map(|values| walk.site(task, values, ExtraNames::default()));
    if let Some(generator) = &nested.generator {
        let opening = open_generated_stack(walk, task, block, generator, scope, inputs, foresight);
        return Box::pin(opening).await;
    }
    open_scope(walk, scope, inputs);
    Ok(id)
}

/// A nested stack sees its parent's drivers, and its block's `drivers` can give it other names for
/// them. A remote one sees only those that are named there.
fn bind_drivers(
    walk: &Walk<'_>,
    outer: &Scope,
    nested: &StackBlock,
    body: &Value,
    mistakes: &mut Vec<Diagnostic>,
) -> BTreeMap<String, DriverBinding> {
    const WANTED: &str = "a map from the nested stack's driver names to this stack's drivers";
    let written = KeyReader::new(&nested.body, body, mistakes)
        .read("drivers", WANTED, |value| value.as_map().cloned());

    let blocks = walk.session.project.driver_blocks();
    let mut drivers = if nested.is_remote {
        BTreeMap::new()
    } else {
        outer.drivers.clone()
    };
    for (name, value) in written.unwrap_or_default() {
        let binding = check_is_used(nested, &name).and_then(|()| {
            outer.driver_binding(blocks, &name, &as_text(&value).unwrap_or_default())
        });
        match binding {
            Ok(mut binding) => {
                binding.is_key_fixed |= nested.is_remote && binding.key.is_some();
                drivers.insert(name, binding);
            }
            Err(error) => {
                let path = FieldPath::key("drivers").join(Segment::Key(name));
                mistakes.push(error.at(span_at(&nested.body, &path)));
            }
        }
    }
    drivers
}

/// With a misspelt name, the objects of a chart or of manifests would go to the default cluster.
fn check_is_used(nested: &StackBlock, name: &str) -> Result<(), Diagnostic> {
    match &nested.generator {
        Some(generator) if generator.resource.driver != name => {
            let error = Diagnostic::error(format!("this stack uses no driver called `{name}`"));
            Err(error.suggest(name, [generator.resource.driver.as_str()]))
        }
        _ => Ok(()),
    }
}

fn open_scope(walk: &Walk<'_>, scope: Scope, inputs: Option<Site>) {
    let scope = Rc::new(scope);
    let stack = &walk.session.project.tree.stacks[scope.stack_index];
    let (mut graph, mut board) = (walk.graph_mut(), walk.board());
    graph.add_scope(scope.clone());

    let drivers = stack
        .drivers
        .iter()
        .enumerate()
        .map(|(index, block)| AnyBlock::Driver { index, block });
    let mut names = Vec::new();
    for block in drivers.chain(stack.blocks.iter().map(AnyBlock::Named)) {
        let header = block.header();
        let node = graph.add_child(
            scope.node,
            scope.address.child(&header.name),
            block.role(),
            &header.span,
        );
        board.add_task(
            scope.node,
            Task {
                node,
                scope: scope.clone(),
                block,
                element: None,
                generated: None,
            },
        );
        // No expression can name a driver.
        if let AnyBlock::Named(_) = block {
            names.push((header.name.clone(), node));
        }
    }
    walk.evaluator.define_scope(scope.id, stack, names, inputs);
    walk.evaluator.check_scope(scope.id, stack);
}
