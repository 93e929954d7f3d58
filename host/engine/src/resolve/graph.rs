//! What resolving gives: the instances of a tree of stacks, and which depends on which.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::{Index, Range};
use std::rc::Rc;

use caisson_model::records::{Record, ResourceSettings};
use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic, Span};

use super::removed::RemovedList;
use super::scope::Scope;
use super::unresolved::Unresolved;
use crate::drivers::catalog::known_type;
use crate::drivers::code::DriverCodes;
use crate::drivers::compiled_type::CompiledType;
use crate::drivers::driver::Driver;
use crate::project::Project;
use crate::schema::inputs::InputsSchema;
use crate::stack::model::Stack;

/// The node of the root stack. No expression can name it, so its value is always unknown.
pub(crate) const ROOT: NodeId = NodeId(0);

/// Only this module's neighbours can change a graph. To the later phases it is read-only.
pub(crate) struct Graph {
    project: Rc<Project>,
    codes: Rc<DriverCodes>,
    nodes: Vec<Node>,
    /// Drivers are left out, since they have a namespace of their own.
    by_address: HashMap<Address, NodeId>,
    /// For each address, the nodes whose `movedFrom` says that they used to be there.
    move_destinations: HashMap<Address, Vec<NodeId>>,
    /// The driver instances that are ready to be opened, by name.
    drivers: BTreeMap<Address, (NodeId, Rc<Driver>)>,
    /// Every stack instance that could be opened, the root first.
    scopes: Vec<Rc<Scope>>,
    /// What resolving found, each with the node at fault.
    diagnostics: Vec<(NodeId, Diagnostic)>,
    written_guards: Vec<WrittenGuards>,
    requirements: Vec<Requirement>,
    /// The first line of each secret that a stack got as an input. No excerpt may show one.
    pub(super) secret_input_texts: HashSet<String>,
}

pub(crate) struct Node {
    pub address: Address,
    pub role: Role,
    /// The place of the block's name.
    pub span: Option<Span>,
    /// The type of a resource or lookup, such as `fs.file`.
    pub full_type: Option<Rc<str>>,
    /// The collection or stack that holds it.
    pub parent: NodeId,
    /// The instances that it refers to, and whatever its `dependsOn` names.
    pub dependencies: Vec<NodeId>,
    pub unresolved: Option<Rc<Unresolved>>,
    children: Range<u32>,
    /// The most serious trouble with this node or with anything inside it.
    unresolved_within: Option<Rc<Unresolved>>,
    /// A lookup leaves no record, so its readers record these dependencies of its own instead.
    passed_on_dependencies: Vec<Address>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Resource,
    Lookup,
    Stack,
    Driver,
    /// A block with `forEach`. Its children are its instances.
    Collection,
    /// A block whose `when` is false.
    Absent,
}

/// What the stack files say about the resource at an address.
pub(crate) enum Declaration {
    Declared,
    /// The address is that of an unresolved node, or would be inside one.
    Undecided(Rc<Unresolved>),
    Gone,
}

/// What the stack files say about a driver instance.
pub(crate) enum DriverStatus {
    Ready(Rc<Driver>),
    Unresolved(Rc<Unresolved>),
    Gone,
}

/// All the inputs of one stack instance, or one of its checks.
pub(crate) struct Requirement {
    pub scope: Rc<Scope>,
    pub subject: Subject,
    /// The instances whose fields it read.
    pub reads: Vec<NodeId>,
    /// It is a check, and the plan could not tell whether it holds.
    pub is_open_check: bool,
}

pub(crate) enum Subject {
    Inputs(Rc<InputsSchema>),
    /// This is an index into the stack's `checks`.
    Check(usize),
}

/// What an unresolved block says of `protected` and `deletionPolicy` in plain words.
pub(crate) struct WrittenGuards {
    pub address: Address,
    pub settings: Result<ResourceSettings, Vec<Diagnostic>>,
}

impl Node {
    fn new(address: Address, role: Role, span: Option<Span>, parent: NodeId) -> Self {
        Self {
            address,
            role,
            span,
            full_type: None,
            parent,
            dependencies: Vec::new(),
            unresolved: None,
            children: 0..0,
            unresolved_within: None,
            passed_on_dependencies: Vec::new(),
        }
    }

    pub(crate) fn children(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        self.children.clone().map(NodeId)
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl Graph {
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub(crate) fn find(&self, address: &Address) -> Option<NodeId> {
        self.by_address.get(address).copied()
    }

    pub(crate) fn declaration_of(&self, address: &Address) -> Declaration {
        let node = &self[self.nearest(address)];
        if let Some(unresolved) = &node.unresolved {
            Declaration::Undecided(unresolved.clone())
        } else if node.role == Role::Resource && node.address == *address {
            Declaration::Declared
        } else {
            Declaration::Gone
        }
    }

    /// Returns the node at the address, or else the innermost one around it.
    fn nearest(&self, address: &Address) -> NodeId {
        if let Some(id) = self.find(address) {
            return id;
        }
        let around = address.lineage().filter_map(|outer| self.find(&outer));
        around.last().unwrap_or(ROOT)
    }

    /// Returns a node whose `movedFrom` names the address or something around it. If there are
    /// several, an unresolved one comes first.
    pub(crate) fn move_destination(&self, address: &Address) -> Option<&Node> {
        let mut destinations = Vec::new();
        for outer in address.lineage() {
            if let Some(ids) = self.move_destinations.get(&outer) {
                destinations.extend(ids.iter().map(|id| &self[*id]));
            }
        }
        destinations
            .into_iter()
            .min_by_key(|node| (node.unresolved.is_none(), &node.address))
    }

    /// Returns the node, and then each collection and stack that holds it, short of the root.
    pub(crate) fn node_and_parents(&self, id: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(Some(id), |id| Some(self[*id].parent)).take_while(|id| *id != ROOT)
    }

    /// Returns the addresses that the node's record keeps as its dependencies, sorted.
    pub(crate) fn recorded_dependencies(&self, id: NodeId) -> Vec<Address> {
        let mut addresses = Vec::new();
        for dependency in &self[id].dependencies {
            let dependency = &self[*dependency];
            match dependency.role {
                Role::Resource | Role::Stack | Role::Collection => {
                    addresses.push(dependency.address.clone())
                }
                Role::Lookup | Role::Driver | Role::Absent => {
                    addresses.extend_from_slice(&dependency.passed_on_dependencies)
                }
            }
        }
        addresses.sort();
        addresses.dedup();
        addresses
    }

    /// Returns every node in the order of the files, except that its dependencies and its children
    /// come before it. A plan lists its actions in this order.
    pub(crate) fn in_plan_order(&self) -> Vec<NodeId> {
        enum Visit {
            Enter(NodeId),
            Leave(NodeId),
        }
        let mut order = Vec::with_capacity(self.len());
        let mut was_entered = vec![false; self.len()];
        // A chain of references can be too long for recursion.
        let mut pending = vec![Visit::Enter(ROOT)];
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Leave(id) => order.push(id),
                Visit::Enter(id) if was_entered[id.0 as usize] => {}
                Visit::Enter(id) => {
                    was_entered[id.0 as usize] = true;
                    pending.push(Visit::Leave(id));
                    let earlier = self[id]
                        .dependencies
                        .iter()
                        .copied()
                        .chain(self[id].children());
                    pending.extend(earlier.rev().map(Visit::Enter));
                }
            }
        }
        order
    }

    pub(crate) fn scopes(&self) -> &[Rc<Scope>] {
        &self.scopes
    }

    pub(crate) fn removed(&self) -> RemovedList<'_> {
        RemovedList::new(&self.project.tree.stacks)
    }

    /// `destroy` overlooks a block that does not evaluate, but not these.
    pub(crate) fn written_guards(&self) -> &[WrittenGuards] {
        &self.written_guards
    }

    pub(crate) fn diagnostics_by_node(&self) -> &[(NodeId, Diagnostic)] {
        &self.diagnostics
    }

    /// Returns the `inputs` and `checks` that hold so far, and that read an instance.
    pub(crate) fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    pub(super) fn project(&self) -> &Project {
        &self.project
    }

    pub(super) fn stack_of(&self, scope: &Scope) -> &Stack {
        &self.project.tree.stacks[scope.stack_index]
    }
}

/// The drivers.
impl Graph {
    pub(crate) fn codes(&self) -> &DriverCodes {
        &self.codes
    }

    /// Returns the node of a driver instance, or that of its block if there is no such instance.
    pub(crate) fn driver_node(&self, name: &Address) -> Option<NodeId> {
        // The driver blocks are the first children of the root.
        let mut blocks = self[ROOT].children().take(self.codes.block_count());
        let block = blocks.find(|block| self[*block].address.contains(name))?;
        let instance = self[block]
            .children()
            .find(|child| self[*child].address == *name);
        Some(instance.unwrap_or(block))
    }

    /// During the walk, this is right only once the driver's node has a value.
    pub(crate) fn driver_status(&self, name: &Address) -> DriverStatus {
        if let Some((_, driver)) = self.drivers.get(name) {
            return DriverStatus::Ready(driver.clone());
        }
        match self
            .driver_node(name)
            .and_then(|node| self[node].unresolved.clone())
        {
            Some(unresolved) => DriverStatus::Unresolved(unresolved),
            None => DriverStatus::Gone,
        }
    }

    /// Returns the driver, or says why there is none.
    pub(crate) fn driver(&self, name: &Address) -> Result<Rc<Driver>, String> {
        match self.driver_status(name) {
            DriverStatus::Ready(driver) => Ok(driver),
            DriverStatus::Unresolved(unresolved) => Err(format!(
                "driver `{name}` is not ready: {}",
                unresolved.reason
            )),
            DriverStatus::Gone => Err(format!("driver `{name}` is no longer in the stack file")),
        }
    }

    /// Returns every driver that is ready, in the order of their names.
    pub(crate) fn ready_drivers(&self) -> impl Iterator<Item = &Rc<Driver>> {
        self.drivers.values().map(|(_, driver)| driver)
    }

    /// Returns the type of a record if that takes no call. Its driver need not be ready.
    pub(crate) fn known_type_of(&self, record: &Record) -> Option<Rc<CompiledType>> {
        match self.drivers.get(&record.driver) {
            Some((_, driver)) => known_type(driver, &record.type_name),
            None => self
                .codes
                .of_driver(&record.driver)?
                .static_type(&record.type_name)?
                .ok(),
        }
    }
}

/// How the walk builds a graph.
impl Graph {
    pub(super) fn new(project: Rc<Project>, codes: Rc<DriverCodes>) -> Self {
        Self {
            project,
            codes,
            nodes: vec![Node::new(Address::root(), Role::Stack, None, ROOT)],
            by_address: HashMap::from([(Address::root(), ROOT)]),
            move_destinations: HashMap::new(),
            drivers: BTreeMap::new(),
            scopes: Vec::new(),
            diagnostics: Vec::new(),
            written_guards: Vec::new(),
            requirements: Vec::new(),
            secret_input_texts: HashSet::new(),
        }
    }

    pub(super) fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0 as usize]
    }

    /// Add all the children of a node in a row, since their ids must form one range.
    pub(super) fn add_child(
        &mut self,
        parent: NodeId,
        address: Address,
        role: Role,
        span: &Span,
    ) -> NodeId {
        let id = NodeId(self.nodes.len() as u32);
        if role != Role::Driver {
            self.by_address.insert(address.clone(), id);
        }
        self.nodes
            .push(Node::new(address, role, Some(span.clone()), parent));
        let children = &mut self.node_mut(parent).children;
        if children.start == children.end {
            children.start = id.0;
        }
        children.end = id.0 + 1;
        id
    }

    pub(super) fn add_scope(&mut self, scope: Rc<Scope>) {
        self.scopes.push(scope);
    }

    pub(super) fn add_driver(&mut self, node: NodeId, driver: Driver) {
        self.drivers
            .insert(driver.name.clone(), (node, Rc::new(driver)));
    }

    pub(super) fn add_move_destination(&mut self, node: NodeId, earlier_addresses: &[Address]) {
        for address in earlier_addresses {
            self.move_destinations
                .entry(address.clone())
                .or_default()
                .push(node);
        }
    }

    pub(super) fn add_written_guards(&mut self, guards: WrittenGuards) {
        self.written_guards.push(guards);
    }

    pub(super) fn add_requirement(&mut self, requirement: Requirement) {
        self.requirements.push(requirement);
    }

    /// Drops the errors of these nodes. The same errors go from other nodes too, which met them by
    /// reading a stack's outputs.
    pub(super) fn drop_errors_of(&mut self, is_dropped: impl Fn(&Self, NodeId) -> bool) {
        let mut dropped = HashSet::new();
        for (node, diagnostic) in &self.diagnostics {
            if diagnostic.is_error() && is_dropped(self, *node) {
                dropped.insert(diagnostic.to_string());
            }
        }
        self.diagnostics
            .retain(|(_, diagnostic)| !dropped.contains(&diagnostic.to_string()));
    }

    /// A diagnostic with no place of its own gets that of the node's name.
    pub(super) fn add_diagnostic(&mut self, node: NodeId, mut diagnostic: Diagnostic) {
        if diagnostic.span.is_none() {
            diagnostic.span.clone_from(&self[node].span);
        }
        self.diagnostics.push((node, diagnostic));
    }

    /// Sets the dependencies of a node that leaves no record.
    pub(super) fn pass_on_dependencies(&mut self, id: NodeId, dependencies: Vec<NodeId>) {
        self.node_mut(id).dependencies = dependencies;
        self.node_mut(id).passed_on_dependencies = self.recorded_dependencies(id);
    }

    pub(super) fn set_unresolved(&mut self, id: NodeId, unresolved: Rc<Unresolved>) {
        let mut outer = id;
        while outer != ROOT {
            Unresolved::keep_more_serious(&mut self.node_mut(outer).unresolved_within, &unresolved);
            outer = self[outer].parent;
        }
        self.node_mut(id).unresolved = Some(unresolved);
    }

    /// Returns the most serious trouble with these nodes or with anything inside them.
    pub(super) fn most_serious_within(&self, ids: &[NodeId]) -> Option<Rc<Unresolved>> {
        let mut most_serious = None;
        for id in ids {
            if let Some(unresolved) = &self[*id].unresolved_within {
                Unresolved::keep_more_serious(&mut most_serious, unresolved);
            }
        }
        most_serious
    }
}
