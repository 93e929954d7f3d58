//! What the phases have given for one round.

use std::collections::BTreeMap;

use caisson_model::values::NodeId;
use caisson_model::{Diagnostic, Value};

use crate::plan::decision::Decision;
use crate::plan::decisions::Decisions;
use crate::resolve::evaluator::Evaluator;
use crate::resolve::graph::Graph;
use crate::schedule::finished::Schedule;
use crate::schedule::steps::apply_step;
use crate::session::Session;

/// An apply reads the first three, and changes only what the evaluator says of each applied
/// instance.
pub(crate) struct Round {
    pub graph: Graph,
    pub decisions: Decisions,
    pub schedule: Schedule,
    pub evaluator: Evaluator,
}

impl Round {
    /// Returns whether the node's fields will be true once all the steps of this round have run.
    pub(crate) fn brings_up_to_date(&self, node: NodeId) -> bool {
        let has_work = self
            .decisions
            .of(node)
            .is_some_and(Decision::changes_fields);
        self.graph[node].unresolved.is_none() && (!has_work || self.schedule.runs(apply_step(node)))
    }

    /// Evaluates the stack's outputs, and returns them with the mistakes. An output keeps its
    /// recorded value if it has a mistake, or if it reads a node that is not up to date.
    pub(crate) fn outputs(
        &self,
        session: &Session,
        is_up_to_date: impl Fn(NodeId) -> bool,
    ) -> (BTreeMap<String, Value>, Vec<Diagnostic>) {
        let (mut outputs, mut mistakes) = (BTreeMap::new(), Vec::new());
        for (name, result) in self.evaluator.root_outputs() {
            match result {
                Ok(evaluated) if evaluated.reads.iter().all(|node| is_up_to_date(*node)) => {
                    outputs.insert(name, evaluated.value);
                    continue;
                }
                Ok(_) => {}
                Err(errors) => mistakes.extend(errors),
            }
            if let Some(recorded) = session.state().outputs.get(&name) {
                outputs.insert(name, recorded.clone());
            }
        }
        (outputs, mistakes)
    }
}
