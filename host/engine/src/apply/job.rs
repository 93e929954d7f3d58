//! One step from start to outcome: the checks and hooks around the work, and how a failure is told.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use async_lock::{Semaphore, SemaphoreGuard};
use caisson_model::Diagnostic;
use caisson_model::driver::DriverError;
use caisson_model::grants::Rights;
use caisson_model::state::{Change, Intent, Mutation, ObjectKey, Record};
use petgraph::graph::NodeIndex;

use super::dispatch::{Dispatch, Stage, Upstream};
use crate::compare::listed;
use crate::drivers::Driver;
use crate::error::shell_word;
use crate::plan::entry::{Entry, Work};
use crate::plan::order::{Step, step_of};
use crate::{
    ActionError, ActionInfo, ActionKind, Error, Milestone, Note, Outcome, Progress, Request, Status,
};

const INTERRUPTED: &str = "interrupted";
const ENDED_EARLY: &str = "the run ended early";

pub(super) struct Job<'j, 'd, 'a> {
    pub dispatch: &'j Dispatch<'d, 'a>,
    pub info: ActionInfo,
    pub disturbed: bool,
    /// From the resource's `timeout`.
    pub deadline_ms: Option<u64>,
    /// An object was changed.
    pub changed: Cell<bool>,
    /// The step that stands for the action; for a replace, the one that makes the new object.
    action_step: NodeIndex,
    /// Hooks and outcomes are only for what the plan showed.
    shown: bool,
    window: &'j Semaphore,
    place: Cell<Option<SemaphoreGuard<'j>>>,
}

pub(super) struct Ending {
    pub blocker: Option<Rc<str>>,
    pub changed: bool,
    /// The step itself was tried, and failed.
    pub failed: bool,
}

pub(super) enum Stop {
    Failed(String),
    /// An error before any driver call.
    Unstarted(String),
    Skipped(String),
    /// The run is interrupted or has met a fatal error.
    Halted,
    /// It takes something that the plan did not show, so another round has to plan it.
    Postponed(String),
    Unrecorded(String),
}

pub(super) type Attempt<T = ()> = Result<T, Stop>;

impl From<DriverError> for Stop {
    fn from(error: DriverError) -> Self {
        Self::Failed(error.message)
    }
}

impl Stop {
    pub(super) fn prefixed(self, prefix: &str) -> Self {
        match self {
            Self::Failed(error) => Self::Failed(format!("{prefix}{error}")),
            other => other,
        }
    }
}

impl<'j, 'd, 'a> Job<'j, 'd, 'a> {
    pub(super) async fn run(
        dispatch: &'j Dispatch<'d, 'a>,
        step: NodeIndex,
        upstream: Upstream,
    ) -> Ending {
        let round = dispatch.round;
        let driver = match round.order.graph[step] {
            Step::Node(node) | Step::DropOld(node) => {
                round.entry(node).map(|entry| &entry.instance.driver)
            }
            Step::Removal(at) => round.removals[at]
                .old
                .via
                .as_ref()
                .map(|(driver, _)| driver),
            Step::Frozen(_) | Step::Barrier => None,
        };
        let window = dispatch.window(driver.map(|driver| &**driver));
        let place = window.acquire().await;
        // Boxed only now, so that the many steps which wait for a place stay small.
        Box::pin(async move {
            match Job::new(dispatch, step, upstream.disturbed, window, place) {
                Some(job) => job.perform(step, upstream.blocker).await,
                None => Ending {
                    blocker: upstream.blocker,
                    changed: false,
                    failed: false,
                },
            }
        })
        .await
    }

    fn new(
        dispatch: &'j Dispatch<'d, 'a>,
        step: NodeIndex,
        disturbed: bool,
        window: &'j Semaphore,
        place: SemaphoreGuard<'j>,
    ) -> Option<Self> {
        let round = dispatch.round;
        let (action_step, action, resource, type_name, settings) = match round.order.graph[step] {
            Step::Node(node) | Step::DropOld(node) => {
                let (entry, step) = (round.entry(node)?, step_of(node));
                let instance = &entry.instance;
                (
                    step,
                    entry.action(),
                    &instance.address,
                    instance.full_type(),
                    &instance.directives.settings,
                )
            }
            Step::Removal(at) => {
                let record = &round.removals[at].old.record;
                (
                    step,
                    Some(round.removals[at].action()),
                    &record.key.address,
                    record.full_type(),
                    &record.settings,
                )
            }
            Step::Frozen(_) | Step::Barrier => return None,
        };
        // The first half of a replace may have ended the action.
        (!dispatch.outcomes.borrow().contains_key(&action_step)).then(|| Self {
            dispatch,
            info: ActionInfo {
                resource: resource.clone(),
                type_name,
                action: action.unwrap_or(ActionKind::Record),
            },
            disturbed,
            deadline_ms: settings
                .timeout_ms
                .map(|ms| dispatch.session.io.now_ms() + ms),
            changed: Cell::new(false),
            action_step,
            shown: action.is_some(),
            window,
            place: Cell::new(Some(place)),
        })
    }

    async fn perform(self, step: NodeIndex, blocker: Option<Rc<str>>) -> Ending {
        let attempt = match &blocker {
            _ if self.dispatch.is_halted() => Err(Stop::Halted),
            Some(blocker) => Err(Stop::Skipped(blocker.to_string())),
            None => self.work(step).await,
        };
        let (resource, failed) = (&self.info.resource, matches!(attempt, Err(Stop::Failed(_))));
        let blocker = match attempt {
            Ok(()) => {
                if self.is_last(step) {
                    self.dispatch.ending.borrow_mut().progressed |=
                        self.shown || self.changed.get();
                    self.finish(Status::Success, None, false);
                }
                None
            }
            Err(stop) => {
                let state = if matches!(stop, Stop::Postponed(_)) {
                    "is left for another round"
                } else {
                    "failed"
                };
                self.fail(stop);
                blocker.or_else(|| {
                    Some(format!("it has to follow `{resource}`, which {state}").into())
                })
            }
        };
        Ending {
            blocker,
            changed: self.changed.get(),
            failed,
        }
    }

    async fn work(&self, step: NodeIndex) -> Attempt {
        let round = self.dispatch.round;
        if self.shown && self.stage().is_none() {
            self.begin().await?;
        }
        match (round.order.graph[step], self.entry()) {
            (Step::Removal(at), _) => self.remove(&round.removals[at].old, None).await,
            (Step::DropOld(_), Some(entry)) => self.drop_old(entry).await,
            (_, Some(entry)) => self.make(entry).await,
            (_, None) => Ok(()),
        }
    }

    async fn begin(&self) -> Attempt {
        let io = &self.dispatch.session.io;
        if let Err(error) = io.perform(Request::BeforeAction(self.info.clone())).await {
            self.halt(&format!(
                "apply aborted by the `before_action` hook: {error}"
            ));
            return Err(Stop::Skipped(error));
        }
        if self.dispatch.is_halted() {
            return Err(Stop::Halted);
        }
        io.report(Progress::Started(self.info.clone()));
        if self.info.action == ActionKind::Replace {
            self.set_stage(Stage::Begun);
        }
        self.dispatch
            .round
            .refusals
            .get(&self.action_step)
            .map_or(Ok(()), |refusal| Err(Stop::Failed(refusal.clone())))
    }

    fn entry(&self) -> Option<&'d Entry<'a>> {
        match self.dispatch.round.order.graph[self.action_step] {
            Step::Node(node) => self.dispatch.round.entry(node),
            _ => None,
        }
    }

    /// The open intent of an earlier run that this action sends again, if it is of this kind.
    pub(super) fn repeated(&self, mutation: Mutation) -> Option<&'d Intent> {
        let round = self.dispatch.round;
        let repeats = match round.order.graph[self.action_step] {
            Step::Removal(at) => &round.removals[at].repeats,
            _ => &self.entry()?.repeats,
        };
        repeats
            .as_deref()
            .filter(|intent| intent.mutation == mutation)
    }

    /// Closes that intent, where the action ends without sending it.
    pub(super) fn close_repeated(&self, mutation: Mutation) -> Vec<Change> {
        self.repeated(mutation)
            .map(|intent| Change::CloseIntent(intent.token.clone()))
            .into_iter()
            .collect()
    }

    pub(super) fn stage(&self) -> Option<Stage> {
        self.dispatch
            .stages
            .borrow()
            .get(&self.entry()?.instance.node)
            .cloned()
    }

    pub(super) fn set_stage(&self, stage: Stage) {
        if let Some(entry) = self.entry() {
            self.dispatch
                .stages
                .borrow_mut()
                .insert(entry.instance.node, stage);
        }
    }

    /// Whether the action is over once this step has succeeded.
    fn is_last(&self, step: NodeIndex) -> bool {
        let round = self.dispatch.round;
        match (round.order.graph[step], self.stage()) {
            (Step::Node(node), Some(Stage::NewCreated(_))) => !round
                .order
                .drops
                .get(&node)
                .is_some_and(|it| round.runs(*it)),
            (Step::DropOld(_), stage) => matches!(stage, Some(Stage::NewCreated(_))),
            _ => true,
        }
    }

    fn fail(&self, stop: Stop) {
        let halted = if self.dispatch.session.io.is_interrupted() {
            INTERRUPTED
        } else {
            ENDED_EARLY
        };
        let unrecorded = matches!(stop, Stop::Unrecorded(_));
        let stage = self.stage();
        let was_deleting = self.info.action == ActionKind::Delete
            || matches!(stage, Some(Stage::Begun | Stage::NewCreated(_)));
        if was_deleting && matches!(stop, Stop::Failed(_)) {
            self.note_deferred_dependents();
        }
        let (status, error, is_error) = match (stop, &stage) {
            (Stop::Unrecorded(error), _) => (Status::Unrecorded, error, false),
            (Stop::Failed(error), _) if self.info.action == ActionKind::Delete => {
                (Status::DeleteFailed, error, true)
            }
            (Stop::Failed(error), _) => (Status::Error, error, true),
            (Stop::Unstarted(error), _) => (Status::Skipped, error, true),
            (Stop::Postponed(reason), _) => {
                let mut ending = self.dispatch.ending.borrow_mut();
                ending.wants_another_round = true;
                ending.postponed.push(Note {
                    resource: self.info.resource.clone(),
                    reason: reason.clone(),
                });
                (Status::Skipped, reason, false)
            }
            (Stop::Halted, Some(Stage::OldDeleted)) => (
                Status::Error,
                format!("replace: canceled after delete: {halted}"),
                true,
            ),
            (Stop::Halted, Some(Stage::NewCreated(_))) => {
                (Status::Error, format!("replace: delete: {halted}"), true)
            }
            (Stop::Halted, _) => (Status::Skipped, halted.to_owned(), false),
            (Stop::Skipped(cause), _) => (Status::Skipped, cause, false),
        };
        if let Some(stage) = stage.filter(|_| !unrecorded) {
            self.note_stranded(stage);
        }
        if is_error
            && self
                .entry()
                .is_some_and(|entry| matches!(entry.work, Work::Lookup))
        {
            self.dispatch
                .tally
                .borrow_mut()
                .report
                .errors
                .push(ActionError::new(
                    &self.info.resource,
                    "lookup",
                    error.clone(),
                ));
        }
        self.finish(status, Some(error), is_error);
    }

    /// They may not be plannable before this action is done, so if they stop its delete, no later
    /// apply gets further.
    fn note_deferred_dependents(&self) {
        let address = self
            .entry()
            .and_then(Entry::moved_from)
            .unwrap_or(&self.info.resource);
        let dependents: Vec<_> = self.dispatch.round.deferred_dependents(address).collect();
        if !dependents.is_empty() {
            let flags: String = dependents
                .iter()
                .map(|it| format!(" --target={}", shell_word(it.as_str())))
                .collect();
            let warning = format!(
                "deferred resources still depend on the old `{address}`: {}",
                listed(&dependents)
            );
            let help =
                format!("if they keep it from being deleted, first run `caisson destroy{flags}`");
            self.dispatch
                .tally
                .borrow_mut()
                .report
                .warnings
                .push(Diagnostic::warning(warning).help(help));
        }
    }

    fn note_stranded(&self, stage: Stage) {
        let address = &self.info.resource;
        let (key, state) = match stage {
            Stage::OldDeleted => (
                ObjectKey::current(address.clone()),
                "the old object is deleted and the new one is not made",
            ),
            Stage::NewCreated(key) => {
                (key, "the new object is made and the old one is not deleted")
            }
            Stage::Begun | Stage::Spared => return,
        };
        let warning = format!("`{address}` is half replaced: {state}. The next apply completes it");
        self.dispatch
            .tally
            .borrow_mut()
            .stranded
            .push((key, warning));
    }

    fn finish(&self, status: Status, error: Option<String>, is_error: bool) {
        if self.shown {
            let action = if self.stage() == Some(Stage::Spared) {
                ActionKind::Update
            } else {
                self.info.action
            };
            let outcome = Outcome {
                resource: self.info.resource.clone(),
                action,
                status,
                error,
            };
            self.dispatch
                .session
                .io
                .report(Progress::Finished(outcome.clone()));
            self.dispatch
                .outcomes
                .borrow_mut()
                .insert(self.action_step, (outcome, is_error));
        }
    }

    fn halt(&self, error: &str) {
        self.dispatch.halt(Error::Fatal(format!(
            "{}/{}: {error}",
            self.info.type_name, self.info.resource
        )));
    }

    /// Waits without holding a place.
    pub(super) async fn pause(&self, ms: u64, reason: String) {
        let io = &self.dispatch.session.io;
        io.report(Progress::Waiting {
            resource: self.info.resource.clone(),
            reason,
        });
        self.place.take();
        io.pause(
            self.deadline_ms
                .map_or(ms, |deadline| ms.min(deadline.saturating_sub(io.now_ms()))),
        )
        .await;
        self.place.set(Some(self.window.acquire().await));
    }

    /// Whether the run is ending or the resource's `timeout` has run out, so that no new wait may
    /// begin.
    pub(super) fn has_to_stop(&self) -> bool {
        self.dispatch.is_halted() || self.is_overdue(u64::MAX)
    }

    pub(super) fn is_overdue(&self, deadline_ms: u64) -> bool {
        self.dispatch.session.io.now_ms() >= self.deadline_ms.unwrap_or(deadline_ms)
    }

    /// Opens the driver for writing, which must reach what the plan looked at.
    pub(super) async fn resolve_driver(&self, driver: &Driver, planned_target: &str) -> Attempt {
        let error = match driver.target(Rights::Write).await {
            Ok(target) if target == planned_target => return Ok(()),
            Ok(target) => format!(
                "`{}` writes to `{target}`, but the plan read `{planned_target}`",
                driver.name
            ),
            Err(error) => error.message,
        };
        Err(Stop::Unstarted(format!("resolve driver: {error}")))
    }

    /// For a write on which no changed object depends.
    pub(super) async fn commit(&self, changes: Vec<Change>) -> Attempt {
        self.dispatch
            .session
            .commit(changes, None)
            .await
            .map_err(|error| {
                self.dispatch.halt(Error::unwritable(error));
                Stop::Halted
            })
    }

    pub(super) async fn record_applied(
        &self,
        changes: Vec<Change>,
        record: Arc<Record>,
    ) -> Attempt {
        let milestone = Milestone::Applied(self.info.clone(), without_doubts(record));
        let recorded = self.dispatch.session.commit(changes, Some(milestone)).await;
        recorded.map_err(|error| {
            self.unrecorded(
                self.info.action,
                &format!("post-apply hook: {error}"),
                error,
            )
        })
    }

    pub(super) async fn record_deleted(
        &self,
        changes: Vec<Change>,
        record: Arc<Record>,
    ) -> Attempt {
        let milestone = Milestone::Deleted(self.info.clone(), without_doubts(record));
        self.dispatch
            .session
            .commit(changes, Some(milestone))
            .await
            .map_err(|error| match self.info.action {
                ActionKind::Replace => {
                    let error = format!("replace: delete hook: {error}");
                    self.unrecorded(ActionKind::Delete, &error.clone(), error)
                }
                _ => self.unrecorded(
                    ActionKind::Delete,
                    &format!("post-delete hook: {error}"),
                    error,
                ),
            })
    }

    fn unrecorded(&self, what: ActionKind, fatal: &str, error: String) -> Stop {
        self.halt(fatal);
        let resource = &self.info.resource;
        let warning = format!(
            "the {what} of `{resource}` took effect but is unrecorded. The next apply recovers it"
        );
        self.dispatch
            .tally
            .borrow_mut()
            .report
            .warnings
            .push(Diagnostic::warning(warning));
        Stop::Unrecorded(error)
    }
}

/// Hooks expect `data` to be the driver's own.
fn without_doubts(record: Arc<Record>) -> Arc<Record> {
    if record.driver_data().len() == record.data.len() {
        return record;
    }
    Arc::new(Record {
        data: record.driver_data().to_owned(),
        ..Record::clone(&record)
    })
}
