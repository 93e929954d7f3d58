//! Finds what the stack files say of `protected` and `deletionPolicy` for an instance that is no longer there.
//!
//! One edit may both guard a block and switch it off, through `when`, a `forEach` key or a stack around it. The walk
//! never evaluates such an instance, and its record knows nothing of the new guard.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use caisson_model::state::Settings;
use caisson_model::values::{Definition, Each, Expansion, Query, ScopeId, Site, TemplateId};
use caisson_model::{Address, Value};

use super::directives::Reader;
use super::{ROOT, Resolver, Scope};
use crate::address_steps::{AddressStep, steps_of};
use crate::stack::{Block, BlockKind, Node, Stack};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guard {
    #[default]
    Off,
    /// It is an expression that needs something of the instance that has gone, such as `each.value`.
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
    /// For each stack file, the blocks under their names and under the names that their `movedFrom` gives.
    blocks: Vec<HashMap<&'a str, Vec<&'a Block>>>,
    /// The open stack instances, and those that have been opened here only to evaluate a guard.
    scopes: HashMap<Address, Rc<Scope<'a>>>,
    walked_scopes: usize,
}

/// The blocks that lead to a resource, outermost first, each with the key of its instance.
type Route<'a> = Vec<(&'a Block, Option<String>)>;

impl<'r, 'a> GuardFinder<'r, 'a> {
    pub(crate) fn new(resolver: &'r Resolver<'a>) -> Self {
        let scopes: HashMap<_, _> = resolver.scopes().iter().map(|it| (it.address.clone(), it.clone())).collect();
        let blocks = resolver.session.project.tree.stacks.iter().map(blocks_by_name).collect();
        Self { resolver, blocks, walked_scopes: resolver.scopes().len(), scopes }
    }

    /// The strongest guards of the blocks that would have declared this address.
    pub(crate) fn guards_of(&mut self, address: &Address) -> Guards {
        let mut guards = Guards::default();
        for route in self.routes(0, &steps_of(address)) {
            guards.protected = guards.protected.max(self.guard(&route, "protected", |settings| settings.protected));
            guards.retain = guards.retain.max(self.guard(&route, "deletionPolicy", |settings| settings.retain));
        }
        guards
    }

    fn routes(&self, stack: usize, steps: &[AddressStep]) -> Vec<Route<'a>> {
        let Some((step, inner_steps)) = steps.split_first() else { return Vec::new() };
        let mut routes = Vec::new();
        for block in self.blocks[stack].get(step.name.as_str()).into_iter().flatten() {
            let inner_routes = match &block.kind {
                BlockKind::Resource(_) if inner_steps.is_empty() => vec![Route::new()],
                BlockKind::Stack(nested) => match nested.stack {
                    Ok(inner_stack) => self.routes(inner_stack, inner_steps),
                    Err(_) => Vec::new(),
                },
                _ => Vec::new(),
            };
            for mut route in inner_routes {
                route.insert(0, (*block, step.key.clone()));
                routes.push(route);
            }
        }
        routes
    }

    fn guard(&mut self, route: &Route<'a>, key: &str, is_on: fn(&Settings) -> bool) -> Guard {
        let Some(((block, instance_key), stacks)) = route.split_last() else { return Guard::Off };
        let BlockKind::Resource(resource) = &block.kind else { return Guard::Off };
        let Some(node) = resource.body.get(key) else { return Guard::Off };

        let value = if node.has_expression() {
            let Some(scope) = self.scope_at(stacks) else { return Guard::Undecidable };
            match self.resolver.value_now(Query::Value(self.site(&scope, block, instance_key.as_deref(), node))) {
                Ok((value, _)) if !value.has_unknown() => value,
                _ => return Guard::Undecidable,
            }
        } else {
            node.to_template().tree
        };
        let mut faults = Vec::new();
        let settings =
            Reader::new(&Value::Map([(key, value)].into_iter().collect()), &mut faults).directives().settings;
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
            let address = AddressStep { name: block.header.name.clone(), key: key.clone() }.inside(&scope.address);
            if !self.scopes.contains_key(&address) {
                let opened = self.open_without_blocks(&scope, block, key.as_deref(), address.clone())?;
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
        let BlockKind::Stack(nested) = &block.kind else { return None };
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
        let names = stack.blocks.iter().map(|inner| (inner.header.name.clone(), ROOT)).collect();
        let inputs = nested.values.as_ref().map(|values| self.site(outer, block, key, values));
        let definition = Definition::Scope(scope.id, Box::new(resolver.describe(&scope, names, inputs)));
        resolver.evaluation.borrow_mut().definitions.push(definition);
        Some(scope)
    }

    /// `each.key` works for a key that is gone, and `each.value` fails only if it is used.
    fn site(&self, scope: &Scope<'a>, block: &'a Block, key: Option<&str>, node: &'a Node) -> Site {
        let template = |node: &'a Node| -> TemplateId {
            self.resolver.evaluation.borrow_mut().register(&scope.stack.file, node, 0, || node.to_template()).0
        };
        let mut each = None;
        if let (Some(for_each), Some(key)) = (&block.header.for_each, key) {
            let expansion = Expansion { for_each: template(for_each), key: block.header.key.as_ref().map(template) };
            each = Some(Each { expansion, key: key.into() });
        }
        Site { scope: scope.id, template: template(node), each }
    }
}

impl Drop for GuardFinder<'_, '_> {
    /// Nothing else may take the stacks that were opened here for declared ones.
    fn drop(&mut self) {
        self.resolver.scopes.borrow_mut().truncate(self.walked_scopes);
    }
}

fn blocks_by_name(stack: &Stack) -> HashMap<&str, Vec<&Block>> {
    let mut blocks: HashMap<_, Vec<_>> = HashMap::new();
    for block in &stack.blocks {
        let body = match &block.kind {
            BlockKind::Resource(resource) if !resource.lookup && !has_guard(&resource.body) => continue,
            BlockKind::Resource(resource) if !resource.lookup => &resource.body,
            BlockKind::Stack(nested) => &nested.body,
            _ => continue,
        };
        blocks.entry(block.header.name.as_str()).or_default().push(block);
        let earlier_name = body.get("movedFrom").and_then(Node::text).and_then(|from| from.split('[').next());
        if let Some(name) = earlier_name.filter(|name| *name != block.header.name) {
            blocks.entry(name).or_default().push(block);
        }
    }
    blocks
}

fn has_guard(body: &Node) -> bool {
    body.get("protected").is_some() || body.get("deletionPolicy").is_some()
}
