//! The instances of a stack tree, and which depends on which.

use std::collections::HashMap;
use std::ops::{Index, IndexMut, Range};
use std::rc::Rc;

use caisson_model::values::{self, NodeId};
use caisson_model::{Address, Span, Value};

/// The root stack. It also stands for `self` in a `waitFor`, since nothing else can name it.
pub(crate) const ROOT: NodeId = NodeId(0);

#[derive(Default)]
pub(crate) struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    /// Drivers are left out: they have a namespace of their own.
    by_address: HashMap<Address, NodeId>,
    /// The nodes that `movedFrom` says used to be at each address.
    heirs: HashMap<Address, Vec<NodeId>>,
}

pub(crate) struct Node<'a> {
    pub address: Address,
    pub role: Role,
    /// Of the block's name.
    pub span: Option<&'a Span>,
    /// Such as `fs.file`.
    pub type_name: Option<Rc<str>>,
    pub parent: NodeId,
    pub children: Range<u32>,
    /// Instances, or the collections and stacks that `dependsOn` names.
    pub deps: Vec<NodeId>,
    pub hold: Option<Rc<Hold>>,
    /// The first hold on this node or anything inside it.
    pub(super) hold_within: Option<Rc<Hold>>,
    /// Nothing until the node is resolved.
    pub(super) value: Option<values::Node>,
    /// The evaluator has asked for the value, so it is told of every change.
    pub(super) wanted: bool,
    /// This node and those inside it that are not resolved yet.
    pub(super) unfinished: u32,
    /// For a node that leaves no record: the recorded dependencies it passes on.
    pub(super) passes_on: Vec<Address>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Resource,
    Lookup,
    Stack,
    Driver,
    /// A block with `forEach`, whose children are its instances.
    Collection,
    /// `when` is false.
    Absent,
}

/// Why a node has no value. Nothing recorded under it counts as removed.
#[derive(Debug)]
pub(crate) struct Hold {
    pub kind: HoldKind,
    pub reason: String,
    /// The node where it began.
    pub origin: Address,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HoldKind {
    /// It needs a value that an apply will bring.
    Deferred,
    /// A lookup failed, or an object is in doubt.
    Failed,
    /// There is a mistake, which a diagnostic reports.
    Broken,
}

/// What the stack files say about an address.
pub(crate) enum Standing {
    Declared,
    /// It is this node, or would be inside it, and the node is held.
    Undecided(NodeId),
    Gone,
}

impl<'a> Graph<'a> {
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub(crate) fn find(&self, address: &Address) -> Option<NodeId> {
        self.by_address.get(address).copied()
    }

    /// Adds all of a node's children at once, so that their ids are one range.
    pub(super) fn add_children(
        &mut self,
        parent: NodeId,
        children: impl IntoIterator<Item = (Address, Role, Option<&'a Span>)>,
    ) -> Range<u32> {
        let start = self.nodes.len() as u32;
        for (address, role, span) in children {
            if role != Role::Driver {
                self.by_address
                    .insert(address.clone(), NodeId(self.nodes.len() as u32));
            }
            self.nodes.push(Node {
                address,
                role,
                span,
                type_name: None,
                parent,
                children: 0..0,
                deps: Vec::new(),
                hold: None,
                hold_within: None,
                value: None,
                wanted: false,
                unfinished: 1,
                passes_on: Vec::new(),
            });
        }
        let added = start..self.nodes.len() as u32;
        if start != ROOT.0 {
            self[parent].children = added.clone();
            self[parent].unfinished += added.len() as u32;
        }
        added
    }

    pub(crate) fn standing(&self, address: &Address) -> Standing {
        let nearest = self.find(address).or_else(|| {
            address
                .lineage()
                .filter_map(|outer| self.find(&outer))
                .last()
        });
        match nearest.unwrap_or(ROOT) {
            id if self[id].hold.is_some() => Standing::Undecided(id),
            id if self[id].role == Role::Resource && self[id].address == *address => {
                Standing::Declared
            }
            _ => Standing::Gone,
        }
    }

    pub(super) fn add_heir(&mut self, heir: NodeId, earlier: &[Address]) {
        earlier
            .iter()
            .for_each(|address| self.heirs.entry(address.clone()).or_default().push(heir));
    }

    /// A node whose `movedFrom` names the address, or something around it; a held one if there is
    /// any.
    pub(crate) fn heir(&self, address: &Address) -> Option<&Node<'a>> {
        let heirs = address
            .lineage()
            .filter_map(|outer| self.heirs.get(&outer))
            .flatten()
            .map(|heir| &self[*heir]);
        heirs.min_by_key(|heir| (heir.hold.is_none(), &heir.address))
    }

    /// The node, then each collection and stack that holds it, short of the root.
    pub(crate) fn outwards(&self, id: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(Some(id), |id| Some(self[*id].parent)).take_while(|id| *id != ROOT)
    }

    /// The addresses that a record keeps for these dependencies.
    pub(crate) fn recorded(&self, deps: &[NodeId]) -> Vec<Address> {
        let mut addresses = Vec::new();
        for dep in deps.iter().map(|dep| &self[*dep]) {
            match dep.role {
                Role::Resource | Role::Stack | Role::Collection => {
                    addresses.push(dep.address.clone())
                }
                Role::Lookup | Role::Driver | Role::Absent => {
                    addresses.extend_from_slice(&dep.passes_on)
                }
            }
        }
        addresses.sort();
        addresses.dedup();
        addresses
    }

    /// Every node in declared order, except that its dependencies come before it.
    pub(crate) fn in_order(&self) -> Vec<NodeId> {
        let mut order = Vec::with_capacity(self.len());
        let mut seen = vec![false; self.len()];
        let mut stack = vec![(ROOT, false)];
        while let Some((id, expanded)) = stack.pop() {
            if expanded {
                order.push(id);
            } else if !std::mem::replace(&mut seen[id.0 as usize], true) {
                stack.push((id, true));
                let next = self[id]
                    .deps
                    .iter()
                    .copied()
                    .chain(self[id].children.clone().map(NodeId));
                stack.extend(next.rev().map(|id| (id, false)));
            }
        }
        order
    }
}

impl Node<'_> {
    /// What references see of an instance.
    pub(crate) fn fields(&self) -> Option<&Value> {
        match &self.value {
            Some(values::Node::Value(value)) => Some(value),
            _ => None,
        }
    }
}

impl<'a> Index<NodeId> for Graph<'a> {
    type Output = Node<'a>;

    fn index(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id.0 as usize]
    }
}

impl IndexMut<NodeId> for Graph<'_> {
    fn index_mut(&mut self, id: NodeId) -> &mut Self::Output {
        &mut self.nodes[id.0 as usize]
    }
}
