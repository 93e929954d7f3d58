//! Runs a round's steps in parallel along their edges, and folds their results into the report.

use std::collections::{BTreeMap, HashMap, VecDeque};

use caisson_model::records::Change;
use caisson_model::values::NodeId;
use futures_util::stream::{FuturesUnordered, StreamExt};

use super::groundwork::groundwork;
use super::job::{ReplaceStage, RoundContext};
use super::requirements::RequirementWatch;
use super::results::{ApplyTotals, RoundResult};
use super::step::{ActionEnd, FromPredecessors, StepResult, action_step, run_step};
use crate::options::PlanOptions;
use crate::plan::advice::explain_lost_outputs;
use crate::plan::decision::Work;
use crate::protocol::request::Progress;
use crate::reports::apply::ActionError;
use crate::reports::error::Error;
use crate::round::planned_round::Round;
use crate::schedule::steps::{Edge, Step, StepId, apply_step};
use crate::session::Session;

/// Every action of the round gets exactly one outcome, even if the run is ending.
pub(super) async fn dispatch(
    session: &Session,
    round: &Round,
    options: &PlanOptions,
    totals: &mut ApplyTotals,
) -> RoundResult {
    let context = RoundContext::new(session, round);
    let mut dispatcher = Dispatcher::new(&context, totals);

    let changes = groundwork(&session.state(), round);
    if let Err(error) = session.commit(changes).await {
        context.halt();
        dispatcher.result.fatal = Some(Error::unwritable(error));
    }
    dispatcher.run_steps().await;
    if session.io.is_interrupted() {
        dispatcher.result.fatal.get_or_insert(Error::Interrupted);
    }
    dispatcher.report_outcomes();
    let broken_requirements = dispatcher.requirements.finish();
    dispatcher.totals.report.errors.extend(broken_requirements);
    dispatcher.record_outputs(options).await;
    dispatcher.result
}

/// Only this loop writes to the report. The vectors are indexed by the ids of steps.
struct Dispatcher<'d> {
    context: &'d RoundContext<'d>,
    totals: &'d mut ApplyTotals,
    result: RoundResult,
    /// How many of each step's predecessors have yet to end.
    unfinished_predecessors: Vec<usize>,
    /// What each step has been told so far. Once it has ended, this is what it passes on.
    told: Vec<FromPredecessors>,
    ready: VecDeque<StepId>,
    /// How far the first half of each replace got, for its second half. The key is the action's
    /// step.
    replace_stages: HashMap<StepId, ReplaceStage>,
    ended_actions: HashMap<StepId, ActionEnd>,
    requirements: RequirementWatch<'d>,
}

impl<'d> Dispatcher<'d> {
    fn new(context: &'d RoundContext<'d>, totals: &'d mut ApplyTotals) -> Self {
        let round = context.round;
        let steps = &round.schedule.order.steps;
        let unfinished_predecessors: Vec<_> =
            steps.ids().map(|id| steps.links_to(id).count()).collect();
        // Starting in plan order makes a run with a parallelism of one follow the plan as shown.
        let of_nodes = round
            .decisions
            .plan_order
            .iter()
            .map(|node| apply_step(*node));
        let all_steps = of_nodes.chain(steps.ids().skip(round.graph.len()));
        Self {
            context,
            totals,
            result: RoundResult::default(),
            told: vec![FromPredecessors::default(); steps.len()],
            ready: all_steps
                .filter(|id| unfinished_predecessors[id.index()] == 0)
                .collect(),
            unfinished_predecessors,
            replace_stages: HashMap::new(),
            ended_actions: HashMap::new(),
            requirements: RequirementWatch::new(round),
        }
    }

    async fn run_steps(&mut self) {
        let steps = &self.context.round.schedule.order.steps;
        let mut running = FuturesUnordered::new();
        loop {
            while let Some(id) = self.ready.pop_front() {
                let action = action_step(steps, id);
                // The first half of a replace may have ended the action.
                if self.has_work(id) && !self.ended_actions.contains_key(&action) {
                    let failure = &mut self.told[id.index()].failure;
                    if failure.is_none() {
                        *failure = self.requirements.objection_to(steps.step(id));
                    }
                    let stage = self.replace_stages.remove(&action);
                    running.push(run_step(
                        self.context,
                        id,
                        self.told[id.index()].clone(),
                        stage,
                    ));
                } else {
                    self.release_successors(id, false);
                }
            }
            let Some(result) = running.next().await else {
                return;
            };
            self.take_result(*result);
        }
    }

    fn has_work(&self, id: StepId) -> bool {
        let round = self.context.round;
        if !round.schedule.runs(id) {
            return false;
        }
        match round.schedule.order.steps.step(id) {
            Step::Apply(node) => round
                .decisions
                .of(node)
                .is_some_and(|decision| !matches!(decision.work, Work::Nothing)),
            Step::DeleteOld(_) | Step::Remove(_) | Step::Replay(_) => true,
            Step::Undecided(_) | Step::Barrier => false,
        }
    }

    fn take_result(&mut self, result: StepResult) {
        let (round, id) = (self.context.round, result.step);
        let action = action_step(&round.schedule.order.steps, id);
        if let Some((node, fields)) = result.new_fields {
            round.evaluator.set_fields(node, fields);
            self.requirements.note_new_fields(node);
        }
        if let Some(end) = result.action_end {
            self.context
                .session
                .io
                .report(Progress::Finished(end.outcome.clone()));
            self.ended_actions.insert(action, end);
        } else if let Some(stage) = result.replace_stage {
            self.replace_stages.insert(action, stage);
        }
        let told = &mut self.told[id.index()];
        told.failure = result.failure;
        told.sent_mutation |= result.notes.sent_mutation;
        result
            .notes
            .add_to(&result.address, &mut self.result, self.totals);
        self.release_successors(id, result.was_tried_and_failed);
    }

    /// A step with no work passes on what it was told, so a failure reaches all that follows it.
    fn release_successors(&mut self, id: StepId, was_tried_and_failed: bool) {
        let passed_on = self.told[id.index()].clone();
        let mut links: Vec<_> = self
            .context
            .round
            .schedule
            .order
            .steps
            .links_from(id)
            .collect();
        links.reverse();
        for link in links {
            let later = link.later.index();
            // Such a delete waited only to learn the name of the create, and a create that was
            // tried has one.
            let only_waited_for_name = link.edge == Edge::PossibleRename;
            let told = &mut self.told[later];
            if told.failure.is_none() && !(only_waited_for_name && was_tried_and_failed) {
                told.failure.clone_from(&passed_on.failure);
            }
            if !only_waited_for_name {
                told.sent_mutation |= passed_on.sent_mutation;
            }

            self.unfinished_predecessors[later] -= 1;
            if self.unfinished_predecessors[later] == 0 {
                self.ready.push_back(link.later);
            }
        }
    }

    /// The report lists the outcomes in plan order, whichever ended first.
    fn report_outcomes(&mut self) {
        let (round, report) = (self.context.round, &mut self.totals.report);
        for id in round.schedule.steps_in_plan_order(&round.decisions) {
            let Some(ActionEnd { outcome, is_error }) = self.ended_actions.remove(&id) else {
                continue;
            };
            if is_error && let Some(error) = &outcome.error {
                report.errors.push(ActionError::new(
                    &outcome.resource,
                    outcome.action,
                    error.clone(),
                ));
            }
            report.actions.push(outcome);
        }
    }

    async fn record_outputs(&mut self, options: &PlanOptions) {
        let RoundContext { session, round, .. } = self.context;
        let store_or_hook_failed = matches!(self.result.fatal, Some(Error::Fatal(_)));
        if store_or_hook_failed || (options.destroy && options.is_partial()) {
            return;
        }
        let mut outputs = BTreeMap::new();
        if !options.destroy {
            let (evaluated, mut mistakes) = round.outputs(session, |node| self.is_up_to_date(node));
            outputs = evaluated;
            outputs.retain(|_, value| !value.has_unknown());
            if !mistakes.is_empty() {
                explain_lost_outputs(session, &round.graph, &mut mistakes);
            }
            for mistake in mistakes {
                self.totals.report.errors.push(ActionError::new(
                    &"<outputs>",
                    "outputs",
                    mistake.to_string(),
                ));
            }
        }
        if outputs == session.state().outputs {
            return;
        }
        if let Err(error) = session.commit(vec![Change::SetOutputs(outputs)]).await {
            self.result.fatal.get_or_insert(Error::unwritable(error));
        }
    }

    fn is_up_to_date(&self, node: NodeId) -> bool {
        let id = apply_step(node);
        let has_failed = self.has_work(id) && self.told[id.index()].failure.is_some();
        self.context.round.brings_up_to_date(node) && !has_failed
    }
}
