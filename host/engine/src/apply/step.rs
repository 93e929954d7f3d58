//! Takes one step from its start to its result: the checks and hooks around the work, and how a
//! failure is told.

use std::rc::Rc;

use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic, Value};

use super::job::{Job, JobError, JobResult, ReplaceStage, RoundContext};
use super::results::{HalfDoneReplace, JobNotes};
use crate::drivers::driver::Driver;
use crate::plan::decision::{Decision, Disposal};
use crate::plan::decisions::Removal;
use crate::protocol::request::{ActionInfo, Progress, Request};
use crate::recovery::report::Replay;
use crate::reports::apply::{ActionError, Outcome, Status};
use crate::reports::plan::{ActionKind, Note};
use crate::resolve::instance::Origin;
use crate::round::planned_round::Round;
use crate::schedule::steps::{Step, StepGraph, StepId, apply_step};
use crate::wording::{listed, shell_word};

/// What a step learns from those that it had to wait for, near or far.
#[derive(Clone, Default)]
pub(super) struct FromPredecessors {
    /// Why one of them did not succeed. The step is then skipped.
    pub failure: Option<Rc<str>>,
    pub sent_mutation: bool,
}

pub(super) struct StepResult {
    pub step: StepId,
    pub address: Address,
    /// Why the steps that follow this one must be skipped.
    pub failure: Option<Rc<str>>,
    pub was_tried_and_failed: bool,
    /// What references to the instance see from now on.
    pub new_fields: Option<(NodeId, Value)>,
    pub replace_stage: Option<ReplaceStage>,
    /// This is `None` between the halves of a replace, and for work that the plan did not show.
    pub action_end: Option<ActionEnd>,
    pub notes: JobNotes,
}

pub(super) struct ActionEnd {
    pub outcome: Outcome,
    /// The outcome also goes among the report's errors. An action that was merely skipped does not.
    pub is_error: bool,
}

/// A step that has work, with the decision behind it.
#[derive(Clone, Copy)]
enum StepWork<'r> {
    Apply(&'r Decision),
    DeleteOld(&'r Decision),
    Remove(&'r Removal),
    Replay(&'r Replay),
}

/// Returns the step that stands for a step's action. For both halves of a replace, that is the one
/// which makes the new object.
pub(super) fn action_step(steps: &StepGraph, id: StepId) -> StepId {
    match steps.step(id) {
        Step::DeleteOld(node) => apply_step(node),
        _ => id,
    }
}

/// The step must have work. `replace_stage` is what the first half of its replace returned, if any.
pub(super) async fn run_step<'r>(
    context: &'r RoundContext<'r>,
    id: StepId,
    from_predecessors: FromPredecessors,
    replace_stage: Option<ReplaceStage>,
) -> Box<StepResult> {
    let work = StepWork::of(context.round, id);
    let window = context.window(work.driver());
    let place = window.acquire().await;
    // The job is boxed only now, so that the many steps which wait for a place stay small.
    Box::pin(async move {
        let (settings, repeated_intent) = match work {
            StepWork::Apply(decision) | StepWork::DeleteOld(decision) => (
                &decision.instance.directives.settings,
                &decision.repeated_intent,
            ),
            StepWork::Remove(removal) => (&removal.old.record.settings, &removal.repeated_intent),
            StepWork::Replay(replay) => (&replay.intent.record.settings, &None),
        };
        let job = Job {
            context,
            info: work.action_info(),
            follows_a_mutation: from_predecessors.sent_mutation,
            deadline_ms: settings
                .timeout_ms
                .map(|ms| context.session.io.now_ms() + ms),
            repeated_intent: repeated_intent.as_deref(),
            replace_stage,
            notes: JobNotes::default(),
            window,
            place: Some(place),
        };
        Box::new(run_job(job, id, work, from_predecessors.failure).await)
    })
    .await
}

async fn run_job<'r>(
    mut job: Job<'r>,
    id: StepId,
    work: StepWork<'r>,
    earlier_failure: Option<Rc<str>>,
) -> StepResult {
    let result = if job.is_halted() {
        Err(JobError::Halted)
    } else if let Some(failure) = &earlier_failure {
        Err(JobError::Skipped(failure.to_string()))
    } else {
        do_work(&mut job, id, work).await
    };

    let address = job.info.resource.clone();
    let was_tried_and_failed = matches!(result, Err(JobError::Failed(_)));
    let (mut new_fields, mut failure, mut action_end) = (None, None, None);
    match result {
        Ok(fields) => {
            new_fields = fields;
            if is_last_step_of_action(&job, work) {
                job.notes.made_progress |= work.is_shown() || job.notes.sent_mutation;
                action_end = Some(ActionEnd {
                    outcome: outcome(&job, Status::Success, None),
                    is_error: false,
                });
            }
        }
        Err(error) => {
            let ending = if matches!(error, JobError::Postponed(_)) {
                "is left for another round"
            } else {
                "failed"
            };
            let own_failure = || format!("it has to follow `{address}`, which {ending}").into();
            failure = Some(earlier_failure.unwrap_or_else(own_failure));
            action_end = Some(end_in_failure(&mut job, work, error));
        }
    }
    // Hooks and outcomes are only for what the plan showed.
    if !work.is_shown() {
        action_end = None;
    }
    StepResult {
        step: id,
        address,
        failure,
        was_tried_and_failed,
        new_fields,
        replace_stage: job.replace_stage,
        action_end,
        notes: job.notes,
    }
}

async fn do_work<'r>(
    job: &mut Job<'r>,
    id: StepId,
    work: StepWork<'r>,
) -> JobResult<Option<(NodeId, Value)>> {
    let is_second_half = job.replace_stage.is_some();
    if work.is_shown() && !is_second_half {
        begin_action(job, id).await?;
    }
    match work {
        StepWork::Apply(decision) => {
            let fields = job.make(decision).await?;
            return Ok(fields.map(|fields| (decision.instance.node, fields)));
        }
        StepWork::DeleteOld(decision) => job.delete_replaced(decision).await?,
        StepWork::Remove(removal) => job.remove(&removal.old, &removal.old.record.key).await?,
        StepWork::Replay(replay) => Box::pin(job.replay(replay)).await?,
    }
    Ok(None)
}

async fn begin_action(job: &mut Job<'_>, id: StepId) -> JobResult {
    let (io, action) = (job.io(), job.info.clone());
    if let Err(error) = io
        .request(|responder| Request::BeforeAction { action, responder })
        .await
    {
        job.end_run_because(&format!(
            "apply aborted by the `before_action` hook: {error}"
        ));
        return Err(JobError::Skipped(error));
    }
    if job.is_halted() {
        return Err(JobError::Halted);
    }
    io.report(Progress::Started(job.info.clone()));
    if job.info.action == ActionKind::Replace {
        job.replace_stage = Some(ReplaceStage::Begun);
    }
    let schedule = &job.round().schedule;
    match schedule.refusal(action_step(&schedule.order.steps, id)) {
        Some(refusal) => Err(JobError::Failed(refusal.clone())),
        None => Ok(()),
    }
}

/// Returns whether the action is over, now that this step has succeeded. The dispatcher skips the
/// other step of an action that is over. So an `Apply` that deposed nothing, as when its replace
/// proved needless, is never followed by a delete.
fn is_last_step_of_action(job: &Job<'_>, work: StepWork<'_>) -> bool {
    let has_deposed_old_object = matches!(job.replace_stage, Some(ReplaceStage::NewCreated(_)));
    match work {
        StepWork::Apply(decision) if has_deposed_old_object => {
            let schedule = &job.round().schedule;
            let delete_step = schedule.order.delete_steps.get(&decision.instance.node);
            !delete_step.is_some_and(|step| schedule.runs(*step))
        }
        StepWork::DeleteOld(_) => has_deposed_old_object,
        StepWork::Apply(_) | StepWork::Remove(_) | StepWork::Replay(_) => true,
    }
}

fn end_in_failure(job: &mut Job<'_>, work: StepWork<'_>, error: JobError) -> ActionEnd {
    let address = job.info.resource.clone();
    let was_deleting = job.info.action == ActionKind::Delete
        || matches!(
            job.replace_stage,
            Some(ReplaceStage::Begun | ReplaceStage::NewCreated(_))
        );
    if was_deleting && matches!(error, JobError::Failed(_)) {
        let old_address = work
            .decision()
            .and_then(Decision::moved_from)
            .unwrap_or(&address);
        job.notes
            .warnings
            .extend(deferred_dependents_warning(job.round(), old_address));
    }
    // An unrecorded change has a warning of its own, and the state does not show how far it got.
    if !matches!(error, JobError::Unrecorded(_)) {
        job.notes.half_done_replace = match &job.replace_stage {
            Some(ReplaceStage::OldDeleted) => {
                Some(HalfDoneReplace::NewObjectMissing(address.clone()))
            }
            Some(ReplaceStage::NewCreated(deposed)) => {
                Some(HalfDoneReplace::OldObjectLeft(deposed.clone()))
            }
            _ => None,
        };
    }
    if let JobError::Postponed(reason) = &error {
        job.notes.wants_another_round = true;
        job.notes.postponed.push(Note::new(&address, reason));
    }

    let (status, message, is_error) = describe_failure(job, error);
    // A lookup is no action, so it has no outcome to carry its error.
    if is_error
        && let Some(decision) = work.decision()
        && decision.instance.is_lookup
    {
        let action = match decision.instance.origin {
            Origin::WatcherOf(_) => "wait",
            Origin::Written | Origin::Generated => "lookup",
        };
        let error = ActionError::new(&address, action, message.clone());
        job.notes.errors.push(error);
    }
    ActionEnd {
        outcome: outcome(job, status, Some(message)),
        is_error,
    }
}

/// Returns the status, the message, and whether the failure counts as an error of this action.
fn describe_failure(job: &Job<'_>, error: JobError) -> (Status, String, bool) {
    match error {
        JobError::Failed(error) if job.info.action == ActionKind::Delete => {
            (Status::DeleteFailed, error, true)
        }
        JobError::Failed(error) => (Status::Error, error, true),
        JobError::NotStarted(error) => (Status::Skipped, error, true),
        JobError::Skipped(reason) | JobError::Postponed(reason) => (Status::Skipped, reason, false),
        JobError::Unrecorded(error) => (Status::Unrecorded, error, false),
        JobError::Halted => {
            let why = if job.io().is_interrupted() {
                "interrupted"
            } else {
                "the run ended early"
            };
            match job.replace_stage {
                Some(ReplaceStage::OldDeleted) => (
                    Status::Error,
                    format!("replace: canceled after delete: {why}"),
                    true,
                ),
                Some(ReplaceStage::NewCreated(_)) => {
                    (Status::Error, format!("replace: delete: {why}"), true)
                }
                _ => (Status::Skipped, why.to_owned(), false),
            }
        }
    }
}

fn outcome(job: &Job<'_>, status: Status, error: Option<String>) -> Outcome {
    let action = if job.replace_stage == Some(ReplaceStage::NotNeeded) {
        ActionKind::Update
    } else {
        job.info.action
    };
    Outcome {
        resource: job.info.resource.clone(),
        action,
        status,
        error,
    }
}

/// Deferred dependents may not be plannable before this action is done. So if they are what stops
/// its delete, no later apply gets any further.
fn deferred_dependents_warning(round: &Round, address: &Address) -> Option<Diagnostic> {
    let mut dependents = Vec::new();
    let mut flags = String::new();
    for undecided in &round.decisions.undecided_records {
        let record = &undecided.record;
        if undecided.unresolved.is_deferred()
            && record
                .dependencies
                .iter()
                .any(|outer| outer.contains(address))
        {
            dependents.push(record.address());
            flags += &format!(" --target={}", shell_word(record.address().as_str()));
        }
    }
    if dependents.is_empty() {
        return None;
    }
    let warning = format!(
        "deferred resources still depend on the old `{address}`: {}",
        listed(dependents)
    );
    let help = format!("if they keep it from being deleted, first run `caisson destroy{flags}`");
    Some(Diagnostic::warning(warning).help(help))
}

impl<'r> StepWork<'r> {
    fn of(round: &'r Round, id: StepId) -> Self {
        let decision_of = |node| {
            round
                .decisions
                .of(node)
                .expect("a step with work has a decision")
        };
        match round.schedule.order.steps.step(id) {
            Step::Apply(node) => Self::Apply(decision_of(node)),
            Step::DeleteOld(node) => Self::DeleteOld(decision_of(node)),
            Step::Remove(index) => Self::Remove(&round.decisions.removals[index]),
            Step::Replay(index) => Self::Replay(&round.decisions.replays[index]),
            Step::Undecided(_) | Step::Barrier => unreachable!("such a step has no work"),
        }
    }

    fn decision(self) -> Option<&'r Decision> {
        match self {
            Self::Apply(decision) | Self::DeleteOld(decision) => Some(decision),
            Self::Remove(_) | Self::Replay(_) => None,
        }
    }

    fn driver(self) -> Option<&'r Driver> {
        match self {
            Self::Apply(decision) | Self::DeleteOld(decision) => {
                Some(&decision.instance.client.driver)
            }
            Self::Remove(removal) => match &removal.old.disposal {
                Disposal::Delete(client) => Some(&client.driver),
                Disposal::Forget => None,
            },
            Self::Replay(replay) => Some(&replay.client.driver),
        }
    }

    /// A lookup, and a record that is merely brought up to date, are not shown as actions.
    fn is_shown(self) -> bool {
        self.decision()
            .is_none_or(|decision| decision.action().is_some())
    }

    fn action_info(self) -> ActionInfo {
        match self {
            Self::Apply(decision) | Self::DeleteOld(decision) => ActionInfo {
                resource: decision.instance.address.clone(),
                type_name: decision.instance.full_type(),
                action: decision.action().unwrap_or(ActionKind::Record),
            },
            Self::Remove(removal) => ActionInfo {
                resource: removal.old.record.address().clone(),
                type_name: removal.old.record.full_type(),
                action: removal.action(),
            },
            Self::Replay(replay) => ActionInfo {
                resource: replay.intent.record.address().clone(),
                type_name: replay.intent.record.full_type(),
                action: ActionKind::Create,
            },
        }
    }
}
