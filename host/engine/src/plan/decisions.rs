//! What planning gives: a decision for each instance, and for each record that no instance keeps.

use std::rc::Rc;
use std::sync::Arc;

use caisson_model::Diagnostic;
use caisson_model::records::{Intent, Record};
use caisson_model::values::NodeId;

use super::decision::{Decision, OldObject};
use crate::recovery::report::Replay;
use crate::reports::plan::ActionKind;
use crate::resolve::graph::Graph;
use crate::resolve::unresolved::Unresolved;

/// The later phases only read this.
pub(crate) struct Decisions {
    /// Every node of the graph, with its dependencies before it.
    pub plan_order: Vec<NodeId>,
    /// A node has a decision if it is a resource or a lookup, and is resolved.
    by_node: Vec<Option<Box<Decision>>>,
    pub removals: Vec<Removal>,
    pub undecided_records: Vec<UndecidedRecord>,
    /// The creates of earlier runs that have to be sent again before their resources are decided.
    pub replays: Vec<Replay>,
    /// The warnings, and the mistakes that fail the plan whatever is selected.
    pub diagnostics: Vec<Diagnostic>,
    /// Each of these counts only if the selectors take in its node.
    pub node_diagnostics: Vec<(NodeId, Diagnostic)>,
}

/// A record that no instance keeps, and that is to be deleted or forgotten.
pub(crate) struct Removal {
    pub old: OldObject,
    pub is_protected: bool,
    /// The open intent of an earlier run's delete of the same object.
    pub repeated_intent: Option<Arc<Intent>>,
    pub reason: String,
    pub warning: Option<Box<Diagnostic>>,
}

/// A record about which nothing can be decided in this round, so that its object has to stay. It
/// may also be the record that an interrupted create would leave, if that can still take effect.
pub(crate) struct UndecidedRecord {
    pub record: Arc<Record>,
    pub unresolved: Rc<Unresolved>,
    pub waits_for: WaitsFor,
    /// This fails the plan, unless the selectors leave the record out.
    pub error: Option<Diagnostic>,
}

/// What has to happen before an undecided record can be decided.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WaitsFor {
    /// This deferred node can be resolved once the round has applied what it depends on.
    DeferredNode(NodeId),
    /// Time has to pass, until an interrupted mutation has shown up, can no longer do so, or has
    /// been replayed. None of that waits for another step.
    Time,
    /// No step of this round brings it any nearer.
    SomethingElse,
}

impl Decisions {
    pub(super) fn new(graph: &Graph, decisions: impl IntoIterator<Item = Box<Decision>>) -> Self {
        let mut by_node: Vec<_> = graph.ids().map(|_| None).collect();
        for decision in decisions {
            let index = decision.instance.node.0 as usize;
            by_node[index] = Some(decision);
        }
        Self {
            plan_order: graph.in_plan_order(),
            by_node,
            removals: Vec::new(),
            undecided_records: Vec::new(),
            replays: Vec::new(),
            diagnostics: Vec::new(),
            node_diagnostics: Vec::new(),
        }
    }

    pub(crate) fn of(&self, node: NodeId) -> Option<&Decision> {
        self.by_node[node.0 as usize].as_deref()
    }

    /// Returns the decisions about instances, in plan order.
    pub(crate) fn instances(&self) -> impl Iterator<Item = &Decision> {
        self.plan_order.iter().filter_map(|node| self.of(*node))
    }

    pub(super) fn instances_mut(&mut self) -> impl Iterator<Item = &mut Decision> {
        self.by_node.iter_mut().filter_map(Option::as_deref_mut)
    }

    /// Returns the objects that lose their records, through a replace or a removal.
    pub(crate) fn leaving_objects(&self) -> impl Iterator<Item = &OldObject> {
        let replaced = self.instances().filter_map(Decision::replaced_object);
        replaced.chain(self.removals.iter().map(|removal| &removal.old))
    }

    /// Returns every record, with those that imports are about to add.
    pub(crate) fn all_records(&self) -> impl Iterator<Item = &Record> {
        let kept = self
            .instances()
            .filter_map(|decision| Some(&*decision.old.as_ref()?.record));
        let removed = self.removals.iter().map(|removal| &*removal.old.record);
        let undecided = self
            .undecided_records
            .iter()
            .map(|undecided| &*undecided.record);
        kept.chain(removed).chain(undecided)
    }
}

impl Removal {
    pub(crate) fn action(&self) -> ActionKind {
        if self.old.is_to_be_deleted() {
            ActionKind::Delete
        } else {
            ActionKind::Forget
        }
    }

    /// Returns whether it deletes an object that a new resource with the same identity would keep.
    pub(crate) fn could_be_a_rename(&self) -> bool {
        let OldObject { record, live, .. } = &self.old;
        live.is_some() && record.identity.is_some() && !record.key.is_deposed()
    }
}
