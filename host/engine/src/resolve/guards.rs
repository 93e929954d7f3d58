//! Finds what the stack files say of `protected` and `deletionPolicy` for an instance that is gone.
//!
//! One edit may both guard a block and switch it off, through `when`, a `forEach` key or a stack
//! around it. The walk never evaluates such an instance, and its record knows nothing of the new
//! guard. So the two keys are evaluated here, after the walk.

use std::collections::HashMap;

use caisson_model::records::{Record, ResourceSettings};
use caisson_model::values::{Each, Expansion, Query, ScopeId, Site};
use caisson_model::{Address, Value, limits};
use caisson_syntax::Node;

use super::directives::KeyReader;
use super::evaluator::Evaluator;
use super::graph::{Graph, ROOT};
use super::scope::ROOT_SCOPE;
use crate::address_steps::{AddressStep, steps_of};
use crate::stack::model::{Block, BlockKind, Stack};

/// Later variants guard more strongly.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guard {
    #[default]
    Off,
    /// The key is an expression that needs something which is gone, such as `each.value`.
    Undecidable,
    On,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Guards {
    pub protected: Guard,
    pub retain: Guard,
}

impl Guards {
    pub(crate) fn new(is_protected: bool, is_retained: bool) -> Self {
        let guard = |is_on| if is_on { Guard::On } else { Guard::Off };
        Self {
            protected: guard(is_protected),
            retain: guard(is_retained),
        }
    }
}

pub(crate) struct GuardFinder<'f> {
    evaluator: &'f Evaluator,
    stacks: &'f [Stack],
    /// For each stack file, its blocks by name.
    blocks: Vec<HashMap<&'f str, &'f Block>>,
    /// For the names that each `movedFrom` gives, the names that lead to its own block.
    moves: HashMap<BlockNames, Vec<BlockNames>>,
    /// The stack instances that the walk opened, and those opened here only to evaluate a guard.
    scopes: HashMap<Address, ScopeId>,
}

/// The names of the blocks that lead from the root to a block, without any keys.
type BlockNames = Vec<String>;

/// One of the blocks that lead to a resource, with the key of its instance.
struct RouteStep<'f> {
    block: &'f Block,
    key: Option<String>,
}

impl<'f> GuardFinder<'f> {
    pub(crate) fn new(graph: &Graph, evaluator: &'f Evaluator, stacks: &'f [Stack]) -> Self {
        Self {
            evaluator,
            stacks,
            blocks: stacks.iter().map(blocks_by_name).collect(),
            moves: written_moves(stacks),
            scopes: graph
                .scopes()
                .iter()
                .map(|scope| (scope.address.clone(), scope.id))
                .collect(),
        }
    }

    /// Returns the strongest guards of the blocks that would have declared this record.
    pub(crate) fn guards_of(&mut self, record: &Record) -> Guards {
        let own_steps = steps_of(record.address());
        let mut candidates = self.move_destinations(&own_steps);
        candidates.push(own_steps);

        let mut guards = Guards::default();
        for steps in candidates {
            let route = self.route(&steps);
            if route.len() == steps.len() {
                let protected =
                    self.evaluate_guard(&route, "protected", |settings| settings.protected);
                guards.protected = guards.protected.max(protected.unwrap_or_default());
            } else if record.settings.overrides_retain {
                // The block is gone, and it had chosen against the default of its stack.
                continue;
            }
            guards.retain = guards.retain.max(self.innermost_retain(&route));
        }
        guards
    }

    /// Returns where each `movedFrom` that covers an address would take it.
    fn move_destinations(&self, steps: &[AddressStep]) -> Vec<Vec<AddressStep>> {
        let mut destinations = Vec::new();
        if self.moves.is_empty() {
            return destinations;
        }
        for length in 1..=steps.len() {
            let (moved_steps, inner_steps) = steps.split_at(length);
            let moved_names: BlockNames =
                moved_steps.iter().map(|step| step.name.clone()).collect();
            for new_names in self.moves.get(&moved_names).into_iter().flatten() {
                let mut destination = with_new_names(moved_steps, new_names);
                destination.extend_from_slice(inner_steps);
                destinations.push(destination);
            }
        }
        destinations
    }

    /// Goes for as long as each step names a block.
    fn route(&self, steps: &[AddressStep]) -> Vec<RouteStep<'f>> {
        let mut route = Vec::new();
        let mut stack_index = Some(0);
        for step in steps {
            let name = step.name.as_str();
            let Some(&block) = stack_index.and_then(|index| self.blocks[index].get(name)) else {
                break;
            };
            stack_index = nested_stack_index(block);
            route.push(RouteStep {
                block,
                key: step.key.clone(),
            });
        }
        route
    }

    /// A stack's `deletionPolicy` is the default for all that is inside it.
    fn innermost_retain(&mut self, route: &[RouteStep<'f>]) -> Guard {
        for length in (1..=route.len()).rev() {
            let is_on = |settings: &ResourceSettings| settings.retain;
            if let Some(guard) = self.evaluate_guard(&route[..length], "deletionPolicy", is_on) {
                return guard;
            }
        }
        Guard::Off
    }

    /// Evaluates a key of the route's last block. Returns `None` if the block does not set it.
    fn evaluate_guard(
        &mut self,
        route: &[RouteStep<'f>],
        key: &str,
        is_on: fn(&ResourceSettings) -> bool,
    ) -> Option<Guard> {
        let (last, stacks) = route.split_last()?;
        let written_body = last.block.kind.body()?;
        let yaml = written_body.get(key)?;

        let value = if yaml.has_expression() {
            let Some(scope) = self.scope_inside(stacks) else {
                return Some(Guard::Undecidable);
            };
            match self
                .evaluator
                .evaluate_now(Query::Value(self.site(scope, last, yaml)))
            {
                Ok(evaluated) if !evaluated.value.has_unknown() => evaluated.value,
                _ => return Some(Guard::Undecidable),
            }
        } else {
            yaml.to_template().tree
        };
        if value == Value::Null {
            return None;
        }

        let body = Value::Map([(key, value)].into_iter().collect());
        let mut mistakes = Vec::new();
        let settings = KeyReader::new(written_body, &body, &mut mistakes).settings();
        Some(if !mistakes.is_empty() {
            Guard::Undecidable
        } else if is_on(&settings) {
            Guard::On
        } else {
            Guard::Off
        })
    }

    /// Returns the scope inside these nested stacks, opening those that the walk did not.
    fn scope_inside(&mut self, stacks: &[RouteStep<'f>]) -> Option<ScopeId> {
        let mut address = Address::root();
        let mut scope = ROOT_SCOPE;
        for step in stacks {
            address = AddressStep {
                name: step.block.header.name.clone(),
                key: step.key.clone(),
            }
            .inside(&address);
            scope = match self.scopes.get(&address) {
                Some(known) => *known,
                None => self.open_without_blocks(scope, step)?,
            };
            self.scopes.insert(address.clone(), scope);
        }
        Some(scope)
    }

    /// Opens a stack instance for its values alone. Everything that is declared in it is unknown.
    fn open_without_blocks(&self, outer: ScopeId, step: &RouteStep<'f>) -> Option<ScopeId> {
        let BlockKind::Stack(nested) = &step.block.kind else {
            return None;
        };
        let stack_index = nested_stack_index(step.block)?;
        let stack = &self.stacks[stack_index];
        // The value of the root node is always unknown.
        let names = stack
            .blocks
            .iter()
            .map(|block| (block.header.name.clone(), ROOT))
            .collect();
        let inputs = nested
            .values
            .as_ref()
            .map(|values| self.site(outer, step, values));
        let scope = self.evaluator.add_scope(ROOT, stack_index);
        self.evaluator.define_scope(scope, stack, names, inputs);
        Some(scope)
    }

    /// `each.key` works for a key that is gone, and `each.value` is then unknown.
    fn site(&self, scope: ScopeId, step: &RouteStep<'f>, yaml: &Node) -> Site {
        let header = &step.block.header;
        let mut each = None;
        if let (Some(for_each), Some(key)) = (&header.for_each, &step.key) {
            let expansion = Expansion {
                for_each: self.evaluator.template(for_each),
                key: header
                    .key
                    .as_ref()
                    .map(|yaml| self.evaluator.template(yaml)),
            };
            each = Some(Each {
                expansion,
                key: key.as_str().into(),
            });
        }
        Site {
            scope,
            template: self.evaluator.template(yaml),
            each,
        }
    }
}

/// The moved block keeps its key, and so does each stack that is around both places.
fn with_new_names(moved_steps: &[AddressStep], new_names: &[String]) -> Vec<AddressStep> {
    let mut steps = Vec::new();
    for (index, name) in new_names.iter().enumerate() {
        let counterpart = if index + 1 == new_names.len() {
            moved_steps.last()
        } else {
            moved_steps.get(index).filter(|step| step.name == *name)
        };
        steps.push(AddressStep {
            name: name.clone(),
            key: counterpart.and_then(|step| step.key.clone()),
        });
    }
    steps
}

fn blocks_by_name(stack: &Stack) -> HashMap<&str, &Block> {
    let blocks = stack.blocks.iter();
    blocks
        .map(|block| (block.header.name.as_str(), block))
        .collect()
}

fn nested_stack_index(block: &Block) -> Option<usize> {
    match &block.kind {
        BlockKind::Stack(nested) => nested.stack.as_ref().ok().copied(),
        _ => None,
    }
}

/// Collects every `movedFrom` in the tree whose names are written out.
fn written_moves(stacks: &[Stack]) -> HashMap<BlockNames, Vec<BlockNames>> {
    let mut moves: HashMap<_, Vec<_>> = HashMap::new();
    let mut pending = vec![(0, BlockNames::new())];
    // Stacks that are switched off count towards no limit, and may share folders many times over.
    for _ in 0..limits::INSTANCES {
        let Some((stack_index, outer_names)) = pending.pop() else {
            break;
        };
        for block in &stacks[stack_index].blocks {
            let own_names =
                || [&outer_names[..], std::slice::from_ref(&block.header.name)].concat();
            if let Some(inner_index) = nested_stack_index(block) {
                pending.push((inner_index, own_names()));
            }
            if let Some(earlier_names) = moved_from_names(block, &outer_names) {
                moves.entry(earlier_names).or_default().push(own_names());
            }
        }
    }
    moves
}

fn moved_from_names(block: &Block, outer_names: &[String]) -> Option<BlockNames> {
    let written = block.kind.body()?.get("movedFrom")?.text()?;
    let (mut names, relative) = match written.strip_prefix('/') {
        Some(absolute) => (Vec::new(), absolute),
        None => (outer_names.to_vec(), written),
    };
    // A key with an expression in it still reads as an address.
    names.extend(
        steps_of(&relative.parse().ok()?)
            .into_iter()
            .map(|step| step.name),
    );
    Some(names)
}
