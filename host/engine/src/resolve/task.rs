//! The unit of work of the walk: giving one node its value.

use std::rc::Rc;

use caisson_model::values::{Each, NodeId};

use super::generated::nodes::GeneratedNode;
use super::graph::Role;
use super::scope::Scope;
use crate::stack::model::{Block, BlockKind, DriverBlock, Header};

pub(super) struct Task<'project> {
    pub node: NodeId,
    pub scope: Rc<Scope>,
    pub block: AnyBlock<'project>,
    /// This is set for one instance of a block with `forEach`.
    pub element: Option<Element>,
    /// This is set inside a stack that comes from a chart or from manifests. `block` is then that
    /// of the stack.
    pub generated: Option<Box<GeneratedNode>>,
}

#[derive(Clone, Copy)]
pub(super) enum AnyBlock<'project> {
    /// A resource, a lookup or a nested stack.
    Named(&'project Block),
    Driver {
        index: usize,
        block: &'project DriverBlock,
    },
}

pub(super) struct Element {
    pub each: Each,
    /// The nodes that the keys of the `forEach` came from.
    pub key_reads: Rc<[NodeId]>,
}

impl Task<'_> {
    pub(super) fn key(&self) -> Option<&str> {
        self.element.as_ref().map(|element| &*element.each.key)
    }
}

impl<'project> AnyBlock<'project> {
    pub(super) fn header(self) -> &'project Header {
        match self {
            Self::Named(block) => &block.header,
            Self::Driver { block, .. } => &block.header,
        }
    }

    pub(super) fn role(self) -> Role {
        let Self::Named(block) = self else {
            return Role::Driver;
        };
        match &block.kind {
            BlockKind::Stack(_) => Role::Stack,
            BlockKind::Resource(resource) if resource.lookup => Role::Lookup,
            BlockKind::StackLookup(_) => Role::Lookup,
            BlockKind::Resource(_) | BlockKind::Broken => Role::Resource,
        }
    }
}
