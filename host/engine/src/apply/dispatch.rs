//! Runs a round's steps in parallel along their order, and gives every action one outcome.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use async_lock::Semaphore;
use caisson_model::Address;
use caisson_model::state::{Change, ObjectKey, Record};
use caisson_model::values::NodeId;
use futures_util::stream::{FuturesUnordered, StreamExt};
use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::job::{Ending as JobEnding, Job};
use crate::drivers::{Driver, Kind};
use crate::plan::Round;
use crate::plan::advice::explain_lost_outputs;
use crate::plan::entry::{Claim, Work};
use crate::plan::order::{Edge, Step, step_of};
use crate::session::Session;
use crate::{ActionError, ApplyReport, Error, Note, Outcome, PlanOptions};

/// Steps under way for each call that a driver may make. Those that wait for the journal
/// share its writes, so a wider window means fewer of them.
const STEPS_PER_CALL: usize = 8;

/// What adds up over the rounds of one apply.
#[derive(Default)]
pub(super) struct Tally {
    pub report: ApplyReport,
    /// What to check for convergence.
    pub changed: BTreeMap<Address, Changed>,
    /// Made or replaced.
    pub renewed: HashSet<Address>,
    /// Replaces that stopped halfway: the record that is missing or left over, and what to say if
    /// it still is.
    pub stranded: Vec<(ObjectKey, String)>,
}

/// An object that this apply has made or changed.
pub(super) struct Changed {
    pub driver: Rc<Driver>,
    pub kind: Rc<Kind>,
    pub at_ms: u64,
}

#[derive(Default)]
pub(super) struct Ending {
    pub fatal: Option<Error>,
    pub progressed: bool,
    pub wants_another_round: bool,
    pub postponed: Vec<Note>,
}

/// How far a replace has come.
#[derive(Clone, PartialEq)]
pub(super) enum Stage {
    Begun,
    /// It was conditional, and the real value needs no replace.
    Spared,
    OldDeleted,
    NewCreated(ObjectKey),
}

pub(super) struct Dispatch<'d, 'a> {
    pub round: &'d Round<'a>,
    pub session: &'d Session,
    pub tally: RefCell<&'d mut Tally>,
    pub ending: RefCell<Ending>,
    pub stages: RefCell<HashMap<NodeId, Stage>>,
    /// What this round has made, which no delete may touch: under each id, the identities of the
    /// objects that have it.
    pub made: RefCell<HashMap<Claim, Vec<Option<String>>>>,
    /// The target and id of each object that was managed when the round began, or that it takes
    /// over.
    pub managed_ids: std::cell::OnceCell<HashSet<(&'d str, &'d str)>>,
    /// The identities that creates of this round have asked for.
    pub reserved: RefCell<HashMap<Claim, Address>>,
    /// The records that held each identity when the round began.
    pub holders: std::cell::OnceCell<HashMap<Claim, Vec<Address>>>,
    /// By the step that stands for the action; with whether it counts as an error.
    pub outcomes: RefCell<HashMap<NodeIndex, (Outcome, bool)>>,
    windows: HashMap<Address, Semaphore>,
    /// For steps that call no driver, and for all of them when only one may run at a time.
    common_window: Semaphore,
    /// Set once nothing new may start.
    halted: Cell<bool>,
}

/// What a step's predecessors tell it.
#[derive(Clone, Default)]
pub(super) struct Upstream {
    /// Why one of them did not succeed.
    pub blocker: Option<Rc<str>>,
    /// One of them, near or far, changed an object, which may have changed this one too.
    pub disturbed: bool,
}

impl<'d, 'a> Dispatch<'d, 'a> {
    pub(super) async fn run(
        round: &'d Round<'a>,
        options: &PlanOptions,
        tally: &'d mut Tally,
    ) -> Ending {
        let session = &**round.resolver.session;
        let overall = session.settings.parallelism.max(1) as usize;
        let window = |calls: usize| {
            Semaphore::new(if calls == 1 {
                1
            } else {
                calls * STEPS_PER_CALL
            })
        };
        let drivers = round
            .resolver
            .ready_drivers()
            .into_iter()
            .filter(|_| overall > 1);
        let dispatch = Self {
            round,
            session,
            tally: RefCell::new(tally),
            ending: RefCell::default(),
            stages: RefCell::default(),
            made: RefCell::default(),
            managed_ids: Default::default(),
            reserved: RefCell::default(),
            holders: Default::default(),
            outcomes: RefCell::default(),
            windows: drivers
                .map(|(_, it)| {
                    (
                        it.name.clone(),
                        window(overall.min(it.values.limits.parallelism as usize)),
                    )
                })
                .collect(),
            common_window: window(overall),
            halted: Cell::new(false),
        };
        if let Err(error) = session.commit(dispatch.groundwork(), None).await {
            dispatch.halt(Error::unwritable(error));
        }
        let upstream = dispatch.run_steps().await;
        if session.io.is_interrupted() {
            dispatch.halt(Error::Interrupted);
        }
        dispatch.collect_outcomes();
        dispatch.record_outputs(options, &upstream).await;
        dispatch.ending.into_inner()
    }

    pub(super) fn halt(&self, fatal: Error) {
        self.halted.set(true);
        self.ending.borrow_mut().fatal.get_or_insert(fatal);
    }

    pub(super) fn is_halted(&self) -> bool {
        self.halted.get() || self.session.io.is_interrupted()
    }

    pub(super) fn window(&self, driver: Option<&Driver>) -> &Semaphore {
        driver
            .and_then(|driver| self.windows.get(&driver.name))
            .unwrap_or(&self.common_window)
    }

    /// One transaction before any change: the drivers that recovery would need, and every move.
    fn groundwork(&self) -> Vec<Change> {
        let state = self.session.state.borrow();
        let drivers = self
            .round
            .resolver
            .ready_drivers()
            .into_iter()
            .map(|(_, driver)| (driver.name.clone(), driver.record()));
        let drivers = drivers.filter(|(name, record)| state.drivers.get(name) != Some(record));
        let mut changes: Vec<_> = drivers
            .map(|(name, record)| Change::PutDriver(name, Box::new(record)))
            .collect();

        let agreed = |node: &&NodeId| {
            self.round.runs(step_of(**node)) && !self.round.refusals.contains_key(&step_of(**node))
        };
        let entries = self
            .round
            .ranked
            .iter()
            .filter(agreed)
            .filter_map(|node| self.round.entry(*node));
        let moves: HashMap<_, _> = entries
            .filter_map(|entry| Some((entry.moved_from()?, &entry.instance.address)))
            .collect();
        if moves.is_empty() {
            return changes;
        }
        let mut leaving: HashMap<Address, Vec<&Address>> = HashMap::new();
        for (from, to) in &moves {
            from.lineage()
                .for_each(|outer| leaving.entry(outer).or_default().push(to));
        }
        for record in state.records.values() {
            let to = moves
                .get(&record.key.address)
                .filter(|_| record.key.deposed.is_none());
            if to.is_none()
                && !record
                    .dependencies
                    .iter()
                    .any(|dep| leaving.contains_key(dep))
            {
                continue;
            }
            // The old addresses stay, as deposed objects may still be there.
            let mut moved = Record::clone(record);
            moved.dependencies.extend(
                record
                    .dependencies
                    .iter()
                    .filter_map(|dep| leaving.get(dep))
                    .flatten()
                    .copied()
                    .cloned(),
            );
            moved.dependencies.sort();
            moved.dependencies.dedup();
            if let Some(to) = to {
                moved.key.address = (*to).clone();
                changes.push(Change::RemoveRecord(record.key.clone()));
            }
            changes.push(Change::PutRecord(Arc::new(moved)));
        }
        changes
    }

    fn has_work(&self, step: NodeIndex) -> bool {
        self.round.runs(step)
            && match self.round.order.graph[step] {
                Step::Node(node) => self
                    .round
                    .entry(node)
                    .is_some_and(|entry| !matches!(entry.work, Work::Nothing)),
                Step::DropOld(_) | Step::Removal(_) => true,
                Step::Frozen(_) | Step::Barrier => false,
            }
    }

    /// Gives, for each step, what it passed on to its successors.
    async fn run_steps(&self) -> Vec<Upstream> {
        let graph = &self.round.order.graph;
        let mut waiting_for: Vec<_> = graph
            .node_indices()
            .map(|step| graph.neighbors_directed(step, Incoming).count())
            .collect();
        let mut upstream = vec![Upstream::default(); graph.node_count()];
        let nodes = self.round.ranked.iter().map(|node| step_of(*node));
        let first = nodes.chain(graph.node_indices().skip(self.round.resolver.graph().len()));
        let mut ready: VecDeque<_> = first
            .filter(|step| waiting_for[step.index()] == 0)
            .collect();
        let mut running = FuturesUnordered::new();
        loop {
            let (step, failed) = match ready.pop_front() {
                Some(step) if self.has_work(step) => {
                    let told = upstream[step.index()].clone();
                    running.push(async move { (step, Job::run(self, step, told).await) });
                    continue;
                }
                Some(step) => (step, false),
                None => {
                    let Some((step, ending)) = running.next().await else {
                        return upstream;
                    };
                    let JobEnding {
                        blocker,
                        changed,
                        failed,
                    } = ending;
                    upstream[step.index()].blocker = blocker;
                    upstream[step.index()].disturbed |= changed;
                    (step, failed)
                }
            };
            let passed = upstream[step.index()].clone();
            // The graph lists the edge that was added last first.
            for edge in graph.edges(step).collect::<Vec<_>>().into_iter().rev() {
                let (next, yields) = (edge.target(), *edge.weight() == Edge::Yields);
                let told = &mut upstream[next.index()];
                told.blocker = told
                    .blocker
                    .take()
                    .or_else(|| passed.blocker.clone().filter(|_| !(yields && failed)));
                told.disturbed |= passed.disturbed && !yields;
                waiting_for[next.index()] -= 1;
                if waiting_for[next.index()] == 0 {
                    ready.push_back(next);
                }
            }
        }
    }

    fn collect_outcomes(&self) {
        let (mut outcomes, report) = (self.outcomes.take(), &mut self.tally.borrow_mut().report);
        for (outcome, is_error) in self
            .round
            .action_steps
            .iter()
            .filter_map(|step| outcomes.remove(step))
        {
            if let Some(error) = outcome.error.clone().filter(|_| is_error) {
                report
                    .errors
                    .push(ActionError::new(&outcome.resource, outcome.action, error));
            }
            report.actions.push(outcome);
        }
    }

    async fn record_outputs(&self, options: &PlanOptions, upstream: &[Upstream]) {
        if matches!(self.ending.borrow().fatal, Some(Error::Fatal(_))) {
            return;
        }
        let recorded = self.session.state.borrow().outputs.clone();
        let settled = |node| {
            let step = step_of(node);
            self.round.is_covered(node)
                && (upstream[step.index()].blocker.is_none() || !self.has_work(step))
        };
        let (mut outputs, mut errors) = match options.destroy {
            true if options.is_partial() => return,
            true => Default::default(),
            false => self.round.outputs(settled),
        };
        outputs.retain(|_, value| !value.has_unknown());
        if !errors.is_empty() {
            explain_lost_outputs(self.session, &mut errors);
        }
        let errors = errors
            .iter()
            .map(|error| ActionError::new(&"<outputs>", "outputs", error.to_string()));
        self.tally.borrow_mut().report.errors.extend(errors);
        if outputs != recorded
            && let Err(error) = self
                .session
                .commit(vec![Change::SetOutputs(outputs)], None)
                .await
        {
            self.halt(Error::unwritable(error));
        }
    }
}
