//! What scheduling gives. An apply only reads it.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use caisson_model::values::NodeId;

use super::steps::{Step, StepGraph, StepId, apply_step};
use crate::plan::decision::{Replace, Work};
use crate::plan::decisions::Decisions;
use crate::resolve::unresolved::UnresolvedCause;

pub(crate) struct Schedule {
    pub order: Order,
    /// Each step's status is at the index of its id.
    statuses: Vec<StepStatus>,
    /// The steps that no longer agree with the saved plan. Each fails with its text when its turn
    /// comes.
    refusals: HashMap<StepId, String>,
}

/// Every step that the decisions call for, whether or not it is selected.
pub(crate) struct Order {
    pub steps: StepGraph,
    /// The `DeleteOld` step of each replace.
    pub delete_steps: HashMap<NodeId, StepId>,
    /// The step of each removal, replay and undecided record, in the order of the decisions.
    pub removal_steps: Vec<StepId>,
    pub replay_steps: Vec<StepId>,
    pub undecided_steps: Vec<StepId>,
    pub replaces: ScheduledReplaces,
    /// The indexes of the undecided records that hold an identity which the change they wait for
    /// needs.
    pub stuck_records: Vec<usize>,
}

/// How each replace is to be done. This starts as what the decisions ask for, and ordering changes
/// it where it must.
pub(crate) struct ScheduledReplaces {
    by_node: HashMap<NodeId, Replace>,
    /// What the plan says about each change that ordering made, after the decision's own reasons.
    reasons: HashMap<NodeId, Vec<String>>,
}

#[derive(Clone)]
pub(crate) enum StepStatus {
    Runs,
    /// The step is outside `--target`, or is not in the saved plan. The plan does not mention it.
    NotSelected,
    /// `--exclude` leaves out the step, or one that it has to follow.
    Excluded {
        reason: Rc<str>,
    },
    /// The step has to follow something that cannot be decided in this round.
    Blocked {
        cause: UnresolvedCause,
        reason: Rc<str>,
    },
}

impl ScheduledReplaces {
    pub(super) fn as_decided(decisions: &Decisions) -> Self {
        let mut by_node = HashMap::new();
        for decision in decisions.instances() {
            if let Work::Replace(replace) = decision.work {
                by_node.insert(decision.instance.node, replace);
            }
        }
        Self {
            by_node,
            reasons: HashMap::new(),
        }
    }

    pub(super) fn of(&self, node: NodeId) -> Option<Replace> {
        self.by_node.get(&node).copied()
    }

    pub(super) fn set(&mut self, node: NodeId, replace: Replace) {
        self.by_node.insert(node, replace);
    }

    pub(super) fn add_reason(&mut self, node: NodeId, reason: impl Into<String>) {
        self.reasons.entry(node).or_default().push(reason.into());
    }
}

impl Schedule {
    pub(crate) fn new(
        order: Order,
        statuses: Vec<StepStatus>,
        refusals: HashMap<StepId, String>,
    ) -> Self {
        Self {
            order,
            statuses,
            refusals,
        }
    }

    pub(crate) fn status(&self, step: StepId) -> &StepStatus {
        &self.statuses[step.index()]
    }

    pub(crate) fn runs(&self, step: StepId) -> bool {
        matches!(self.status(step), StepStatus::Runs)
    }

    pub(crate) fn refusal(&self, step: StepId) -> Option<&String> {
        self.refusals.get(&step)
    }

    /// Returns how the node is to be replaced, if it is.
    pub(crate) fn replace_of(&self, node: NodeId) -> Option<Replace> {
        self.order.replaces.of(node)
    }

    /// Returns what ordering has to say about a node.
    pub(crate) fn reasons(&self, node: NodeId) -> &[String] {
        self.order
            .replaces
            .reasons
            .get(&node)
            .map_or(&[], Vec::as_slice)
    }

    /// Returns the steps that can stand for an action, in the order in which plans and reports list
    /// them: the replays, the nodes with their dependencies first, and then the removals with their
    /// dependents first.
    pub(crate) fn steps_in_plan_order(&self, decisions: &Decisions) -> Vec<StepId> {
        enum Visit {
            Enter(StepId),
            Leave(StepId),
        }
        let steps = &self.order.steps;
        let mut ordered = self.order.replay_steps.clone();
        ordered.extend(decisions.plan_order.iter().map(|node| apply_step(*node)));
        let mut entered = HashSet::new();
        let mut pending: Vec<_> = self
            .order
            .removal_steps
            .iter()
            .rev()
            .map(|id| Visit::Enter(*id))
            .collect();
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Enter(id) if entered.insert(id) => {
                    pending.push(Visit::Leave(id));
                    for link in steps.links_to(id) {
                        if !matches!(steps.step(link.earlier), Step::Apply(_)) {
                            pending.push(Visit::Enter(link.earlier));
                        }
                    }
                }
                Visit::Leave(id) if matches!(steps.step(id), Step::Remove(_)) => ordered.push(id),
                Visit::Enter(_) | Visit::Leave(_) => {}
            }
        }
        ordered
    }
}
