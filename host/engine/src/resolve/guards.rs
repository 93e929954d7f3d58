//! Finds what the stack files say of `protected` and `deletionPolicy` for an instance that is no
//! longer there.
//!
//! One edit may both guard a block and switch it off, through `when`, a `forEach` key or a stack
//! around it. The walk never evaluates such an instance, and its record knows nothing of the new
//! guard.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use caisson_model::state::Settings;
use caisson_model::values::{Definition, Each, Expansion, Query, ScopeId, Site, TemplateId};
use caisson_model::{Address, Value, limits};

use super::directives::Reader;
use super::{ROOT, Resolver, Scope};
use crate::address_steps::{AddressStep, steps_of};
use crate::stack::{Block, BlockKind, Node, Stack};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guard {
    #[default]
    Off,
    /// It is an expression that needs something of the instance that has gone, such as
    /// `each.value`.
    Undecidable,
    On,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Guards {
    pub protected: Guard,
    pub retain: Guard,
}

/// Use it after the walk.
pub(crate) struct GuardFinder<'r, 'a> {
    resolver: &'r Resolver<'a>,
    /// For each stack file, its nested stacks and its guarded resources, by name.
    blocks: Vec<HashMap<&'a str, &'a Block>>,
    /// Under the names that each `movedFrom` gives, from the root, those that lead to its own
    /// block.
    moves: HashMap<Vec<String>, Vec<Vec<String>>>,
    /// The open stack instances, and those that have been opened here only to evaluate a guard.
    scopes: HashMap<Address, Rc<Scope<'a>>>,
    walked_scopes: usize,
}

/// The blocks that lead to a resource, outermost first, each with the key of its instance.
type Route<'a> = Vec<(&'a Block, Option<String>)>;

impl<'r, 'a> GuardFinder<'r, 'a> {
    pub(crate) fn new(resolver: &'r Resolver<'a>) -> Self {
        let scopes: HashMap<_, _> = resolver
            .scopes()
            .iter()
            .map(|it| (it.address.clone(), it.clone()))
            .collect();
        let stacks = &resolver.session.project.tree.stacks;
        let blocks = stacks.iter().map(blocks_by_name).collect();
        Self {
            resolver,
            blocks,
            moves: written_moves(stacks),
            walked_scopes: resolver.scopes().len(),
            scopes,
        }
    }

    /// The strongest guards of the blocks that would have declared this address.
    pub(crate) fn guards_of(&mut self, address: &Address) -> Guards {
        let mut guards = Guards::default();
        let steps = steps_of(address);
        for steps in self.moved(&steps).iter().chain([&steps]) {
            let Some(route) = self.route(steps) else {
                continue;
            };
            guards.protected = guards
                .protected
                .max(self.guard(&route, "protected", |settings| settings.protected));
            guards.retain = guards
                .retain
                .max(self.guard(&route, "deletionPolicy", |settings| settings.retain));
        }
        guards
    }

    /// Where each `movedFrom` that covers an address would take it.
    fn moved(&self, steps: &[AddressStep]) -> Vec<Vec<AddressStep>> {
        let mut destinations = Vec::new();
        for length in 1..=if self.moves.is_empty() {
            0
        } else {
            steps.len()
        } {
            let (from, rest) = steps.split_at(length);
            let from_names: Vec<_> = from.iter().map(|step| step.name.clone()).collect();
            for to_names in self.moves.get(&from_names).into_iter().flatten() {
                let mut to = Vec::new();
                for (at, name) in to_names.iter().enumerate() {
                    // The moved block keeps its key, and so does each stack around both places.
                    let is_last = at + 1 == to_names.len();
                    let origin = if is_last {
                        from.last()
                    } else {
                        from.get(at).filter(|step| step.name == *name)
                    };
                    to.push(AddressStep {
                        name: name.clone(),
                        key: origin.and_then(|step| step.key.clone()),
                    });
                }
                to.extend_from_slice(rest);
                destinations.push(to);
            }
        }
        destinations
    }

    /// Nothing unless the steps lead to a guarded resource.
    fn route(&self, steps: &[AddressStep]) -> Option<Route<'a>> {
        let (mut route, mut stack) = (Route::new(), Some(0));
        for step in steps {
            let block = *self.blocks[stack?].get(step.name.as_str())?;
            stack = nested_stack(block);
            route.push((block, step.key.clone()));
        }
        Some(route)
    }

    fn guard(&mut self, route: &Route<'a>, key: &str, is_on: fn(&Settings) -> bool) -> Guard {
        let Some(((block, instance_key), stacks)) = route.split_last() else {
            return Guard::Off;
        };
        let BlockKind::Resource(resource) = &block.kind else {
            return Guard::Off;
        };
        let Some(node) = resource.body.get(key) else {
            return Guard::Off;
        };

        let value = if node.has_expression() {
            let Some(scope) = self.scope_at(stacks) else {
                return Guard::Undecidable;
            };
            match self.resolver.value_now(Query::Value(self.site(
                &scope,
                block,
                instance_key.as_deref(),
                node,
            ))) {
                Ok((value, _)) if !value.has_unknown() => value,
                _ => return Guard::Undecidable,
            }
        } else {
            node.to_template().tree
        };
        let mut faults = Vec::new();
        let settings = Reader::new(
            &Value::Map([(key, value)].into_iter().collect()),
            &mut faults,
        )
        .directives()
        .settings;
        if !faults.is_empty() {
            Guard::Undecidable
        } else if is_on(&settings) {
            Guard::On
        } else {
            Guard::Off
        }
    }

    /// The scope inside these nested stacks, opening those that the walk did not.
    fn scope_at(&mut self, stacks: &[(&'a Block, Option<String>)]) -> Option<Rc<Scope<'a>>> {
        let mut scope = self.scopes.get(&Address::root())?.clone();
        for (block, key) in stacks {
            let address = AddressStep {
                name: block.header.name.clone(),
                key: key.clone(),
            }
            .inside(&scope.address);
            if !self.scopes.contains_key(&address) {
                let opened =
                    self.open_without_blocks(&scope, block, key.as_deref(), address.clone())?;
                self.scopes.insert(address.clone(), opened);
            }
            scope = self.scopes[&address].clone();
        }
        Some(scope)
    }

    /// Gives the evaluator the values of a stack instance. Everything declared in it is unknown.
    fn open_without_blocks(
        &self,
        outer: &Scope<'a>,
        block: &'a Block,
        key: Option<&str>,
        address: Address,
    ) -> Option<Rc<Scope<'a>>> {
        let resolver = self.resolver;
        let BlockKind::Stack(nested) = &block.kind else {
            return None;
        };
        let stack = &resolver.session.project.tree.stacks[*nested.stack.as_ref().ok()?];
        let scope = Rc::new(Scope {
            id: ScopeId(resolver.scopes.borrow().len() as u32),
            node: ROOT,
            address,
            stack,
            drivers: BTreeMap::new(),
            reads: Vec::new(),
            depends_on: Vec::new(),
            moves: Vec::new(),
        });
        resolver.scopes.borrow_mut().push(scope.clone());
        // The value of the root node is always unknown.
        let names = stack
            .blocks
            .iter()
            .map(|inner| (inner.header.name.clone(), ROOT))
            .collect();
        let inputs = nested
            .values
            .as_ref()
            .map(|values| self.site(outer, block, key, values));
        let definition =
            Definition::Scope(scope.id, Box::new(resolver.describe(&scope, names, inputs)));
        resolver
            .evaluation
            .borrow_mut()
            .definitions
            .push(definition);
        Some(scope)
    }

    /// `each.key` works for a key that is gone, and `each.value` is then unknown.
    fn site(&self, scope: &Scope<'a>, block: &'a Block, key: Option<&str>, node: &'a Node) -> Site {
        let template = |node: &'a Node| -> TemplateId {
            self.resolver
                .evaluation
                .borrow_mut()
                .register(&scope.stack.file, node, 0, || node.to_template())
                .0
        };
        let mut each = None;
        if let (Some(for_each), Some(key)) = (&block.header.for_each, key) {
            let expansion = Expansion {
                for_each: template(for_each),
                key: block.header.key.as_ref().map(template),
            };
            each = Some(Each {
                expansion,
                key: key.into(),
            });
        }
        Site {
            scope: scope.id,
            template: template(node),
            each,
        }
    }
}

impl Drop for GuardFinder<'_, '_> {
    /// Nothing else may take the stacks that were opened here for declared ones.
    fn drop(&mut self) {
        self.resolver
            .scopes
            .borrow_mut()
            .truncate(self.walked_scopes);
    }
}

fn blocks_by_name(stack: &Stack) -> HashMap<&str, &Block> {
    let may_guard = |block: &&Block| match &block.kind {
        BlockKind::Resource(resource) => has_guard(&resource.body),
        BlockKind::Stack(_) => true,
        BlockKind::Broken => false,
    };
    stack
        .blocks
        .iter()
        .filter(may_guard)
        .map(|block| (block.header.name.as_str(), block))
        .collect()
}

/// An index into the tree's stacks.
fn nested_stack(block: &Block) -> Option<usize> {
    match &block.kind {
        BlockKind::Stack(nested) => nested.stack.as_ref().ok().copied(),
        _ => None,
    }
}

/// Every `movedFrom` in the tree whose names are written out. Keys are left aside.
fn written_moves(stacks: &[Stack]) -> HashMap<Vec<String>, Vec<Vec<String>>> {
    let mut moves: HashMap<_, Vec<_>> = HashMap::new();
    let mut pending = vec![(0, Vec::<String>::new())];
    // Stacks that are switched off count towards no limit, and may share folders many times over.
    for _ in 0..limits::INSTANCES {
        let Some((stack, outer_names)) = pending.pop() else {
            break;
        };
        for block in &stacks[stack].blocks {
            let own_names = || {
                outer_names
                    .iter()
                    .chain([&block.header.name])
                    .cloned()
                    .collect::<Vec<_>>()
            };
            pending.extend(nested_stack(block).map(|inner| (inner, own_names())));
            let body = match &block.kind {
                BlockKind::Resource(resource) => &resource.body,
                BlockKind::Stack(nested) => &nested.body,
                BlockKind::Broken => continue,
            };
            let Some(written) = body.get("movedFrom").and_then(Node::text) else {
                continue;
            };
            let (start, relative) = match written.strip_prefix('/') {
                Some(absolute) => (&[][..], absolute),
                None => (&outer_names[..], written),
            };
            // A key with an expression in it still reads as an address.
            if let Ok(from) = relative.parse() {
                let names = start
                    .iter()
                    .cloned()
                    .chain(steps_of(&from).into_iter().map(|step| step.name));
                moves.entry(names.collect()).or_default().push(own_names());
            }
        }
    }
    moves
}

fn has_guard(body: &Node) -> bool {
    body.get("protected").is_some() || body.get("deletionPolicy").is_some()
}
