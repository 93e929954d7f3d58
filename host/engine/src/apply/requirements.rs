//! Judges `inputs` and `checks` again during an apply, as the values that they read become known.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use caisson_model::Address;
use caisson_model::values::NodeId;

use crate::reports::apply::ActionError;
use crate::round::planned_round::Round;
use crate::schedule::steps::Step;

pub(super) struct RequirementWatch<'r> {
    round: &'r Round,
    /// For each instance, the indexes of the requirements that read it.
    readers: HashMap<NodeId, Vec<usize>>,
    /// Something that these read has changed since they were last judged.
    stale: BTreeSet<usize>,
    applied: HashSet<NodeId>,
    /// The requirements that no longer hold, each with the reason to give a step that it stops.
    broken: Vec<(usize, Rc<str>)>,
    errors: Vec<ActionError>,
}

impl<'r> RequirementWatch<'r> {
    pub(super) fn new(round: &'r Round) -> Self {
        let mut readers: HashMap<_, Vec<_>> = HashMap::new();
        for (index, requirement) in round.graph.requirements().iter().enumerate() {
            for read in &requirement.reads {
                readers.entry(*read).or_default().push(index);
            }
        }
        Self {
            round,
            readers,
            stale: BTreeSet::new(),
            applied: HashSet::new(),
            broken: Vec::new(),
            errors: Vec::new(),
        }
    }

    pub(super) fn note_new_fields(&mut self, node: NodeId) {
        if let Some(indexes) = self.readers.get(&node) {
            self.stale.extend(indexes);
            self.applied.insert(node);
        }
    }

    /// Returns why a step must not start, if it must not. A broken requirement stops all that is in
    /// its stack, and whatever else depends on the instances that broke it, since the stack's
    /// outputs may pass their values on.
    pub(super) fn objection_to(&mut self, step: Step) -> Option<Rc<str>> {
        self.judge_stale();
        let Round {
            graph, decisions, ..
        } = self.round;
        let (address, dependencies): (&Address, &[NodeId]) = match step {
            Step::Apply(node) | Step::DeleteOld(node) => {
                (&graph[node].address, &graph[node].dependencies)
            }
            Step::Remove(index) => (decisions.removals[index].old.record.address(), &[]),
            // A replay finishes what an earlier run began, under the requirements of that run.
            Step::Replay(_) | Step::Undecided(_) | Step::Barrier => return None,
        };
        for (index, reason) in &self.broken {
            let requirement = &graph.requirements()[*index];
            let is_a_cause =
                |node: &NodeId| self.applied.contains(node) && requirement.reads.contains(node);
            if requirement.scope.address.contains(address) || dependencies.iter().any(is_a_cause) {
                return Some(reason.clone());
            }
        }
        None
    }

    /// Judges what no step had to wait for, and returns an error for each mistake of the round.
    pub(super) fn finish(&mut self) -> Vec<ActionError> {
        self.judge_stale();
        std::mem::take(&mut self.errors)
    }

    fn judge_stale(&mut self) {
        let Round {
            graph, evaluator, ..
        } = self.round;
        while let Some(index) = self.stale.pop_first() {
            if self.broken.iter().any(|(broken, _)| *broken == index) {
                continue;
            }
            let requirement = &graph.requirements()[index];
            let mistakes = requirement.judge_again(graph, evaluator);
            if mistakes.is_empty() {
                continue;
            }
            let (key, stack) = (requirement.key(), &requirement.scope.address);
            let (name, reason) = if stack.is_root() {
                ("<root>", format!("the stack's `{key}` do not hold"))
            } else {
                (
                    stack.as_str(),
                    format!("the `{key}` of `{stack}` do not hold"),
                )
            };
            for mistake in mistakes {
                self.errors
                    .push(ActionError::new(&name, key, mistake.to_string()));
            }
            self.broken.push((index, reason.into()));
        }
    }
}
