//! The graph of steps while its edges are being added.

use std::collections::{BTreeMap, HashMap};

use caisson_model::Address;
use caisson_model::records::Record;
use caisson_model::values::NodeId;

use super::finished::{Order, ScheduledReplaces};
use super::steps::{Step, StepGraph, StepId};
use crate::plan::decision::ReplaceOrder;
use crate::plan::decisions::Decisions;
use crate::resolve::graph::Graph;

pub(super) struct OrderBuilder<'b> {
    pub graph: &'b Graph,
    pub decisions: &'b Decisions,
    /// Each step that deletes or forgets an object: the old halves of replaces, then the removals.
    pub deletes: Vec<Delete<'b>>,
    /// The barriers for each address that some record depends on, if anything under it is deleted.
    pub barriers: BTreeMap<&'b Address, Barriers>,
    pub order: Order,
}

#[derive(Clone, Copy)]
pub(super) struct Delete<'b> {
    pub step: StepId,
    pub record: &'b Record,
    /// In a replace that deletes first, this is the node whose create waits for the delete. Any
    /// other delete is a *late* one: it is a removal, or it follows its own replace's create.
    pub own_create: Option<NodeId>,
}

/// An edge into one of these holds back deletes under one address.
#[derive(Clone, Copy)]
pub(super) struct Barriers {
    pub before_all_deletes: StepId,
    /// This leaves out the first halves of the replaces that delete first.
    pub before_late_deletes: StepId,
}

impl<'b> OrderBuilder<'b> {
    /// Adds the steps that do work.
    pub(super) fn new(
        graph: &'b Graph,
        decisions: &'b Decisions,
        replaces: ScheduledReplaces,
    ) -> Self {
        let mut steps = StepGraph::new(graph.ids());
        let mut deletes = Vec::new();
        let mut delete_steps = HashMap::new();
        for decision in decisions.instances() {
            let node = decision.instance.node;
            let (Some(replace), Some(old)) = (replaces.of(node), &decision.old) else {
                continue;
            };
            let step = steps.add_step(Step::DeleteOld(node));
            let own_create = if replace.order == ReplaceOrder::CreateFirst {
                None
            } else {
                Some(node)
            };
            deletes.push(Delete {
                step,
                record: &old.record,
                own_create,
            });
            delete_steps.insert(node, step);
        }
        let mut removal_steps = Vec::new();
        for (index, removal) in decisions.removals.iter().enumerate() {
            let step = steps.add_step(Step::Remove(index));
            deletes.push(Delete {
                step,
                record: &removal.old.record,
                own_create: None,
            });
            removal_steps.push(step);
        }
        let mut replay_steps = Vec::new();
        for index in 0..decisions.replays.len() {
            replay_steps.push(steps.add_step(Step::Replay(index)));
        }
        let order = Order {
            steps,
            delete_steps,
            removal_steps,
            replay_steps,
            undecided_steps: Vec::new(),
            replaces,
            stuck_records: Vec::new(),
        };
        Self {
            graph,
            decisions,
            deletes,
            barriers: BTreeMap::new(),
            order,
        }
    }
}
