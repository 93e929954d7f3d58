//! A step while it runs, and the things that any step's work may do: wait, commit and fail.

use std::cell::{Cell, OnceCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_lock::{Semaphore, SemaphoreGuard};
use caisson_model::contract::DriverError;
use caisson_model::ids::Target;
use caisson_model::records::{Change, Intent, Mutation, Record, RecordKey};
use caisson_model::setup::Rights;
use caisson_model::{Address, Diagnostic};

use super::claims::Claims;
use super::results::JobNotes;
use super::turns::Turns;
use crate::drivers::driver::Driver;
use crate::protocol::io::Io;
use crate::protocol::request::{ActionInfo, Milestone};
use crate::reports::error::Error;
use crate::reports::plan::ActionKind;
use crate::round::planned_round::Round;
use crate::session::Session;

/// How many steps may be under way for each call that a driver may make. The steps that wait for
/// the journal share its writes, so a wider window means fewer writes.
const STEPS_PER_CALL: usize = 8;

/// What the jobs of one round share.
pub(super) struct RoundContext<'r> {
    pub session: &'r Session,
    pub round: &'r Round,
    pub claims: Claims,
    pub turns: Turns,
    /// Each bounds the steps that are under way for one driver.
    driver_windows: HashMap<&'r Address, Semaphore>,
    /// This is for the steps that call no driver, and for all steps if only one may run at a time.
    common_window: Semaphore,
    managed_ids: OnceCell<HashSet<(&'r Target, &'r str)>>,
    is_halted: Cell<bool>,
}

pub(super) struct Job<'r> {
    pub context: &'r RoundContext<'r>,
    pub info: ActionInfo,
    /// An earlier step, near or far, sent a mutation. That may have changed this object too, or
    /// what its config evaluates to.
    pub follows_a_mutation: bool,
    /// This comes from the resource's `timeout`.
    pub deadline_ms: Option<u64>,
    /// The open intent of an earlier run that this action sends again.
    pub repeated_intent: Option<&'r Intent>,
    /// This is `None` unless the action is a replace that has begun.
    pub replace_stage: Option<ReplaceStage>,
    pub notes: JobNotes,
    pub window: &'r Semaphore,
    /// A job gives up its place in the window while it pauses.
    pub place: Option<SemaphoreGuard<'r>>,
}

/// How far a replace has come. Its first half hands this to the second.
///
/// | First half | It leaves | The second half then |
/// |---|---|---|
/// | `DeleteOld` | `OldDeleted` | Creates the new object |
/// | `DeleteOld` | `NotNeeded` | Updates the old object |
/// | `DeleteOld`, if the driver replaces | `Begun` | Has the driver swap the objects |
/// | `Apply` | `NewCreated` | Deletes the deposed object |
/// | `Apply` | Any other stage | Does not run, since nothing was deposed |
#[derive(Clone, PartialEq)]
pub(super) enum ReplaceStage {
    Begun,
    /// The replace was conditional, and the real values need only an update.
    NotNeeded,
    OldDeleted,
    /// The new object is made, and the old one's record is deposed under this key.
    NewCreated(RecordKey),
}

pub(super) type JobResult<T = ()> = Result<T, JobError>;

/// Why a job's work ended early.
pub(super) enum JobError {
    /// The work was tried, and failed.
    Failed(String),
    /// There was an error before anything was sent to the driver.
    NotStarted(String),
    /// An earlier step failed, or a hook refused the action.
    Skipped(String),
    /// The run is interrupted, or has met a fatal error.
    Halted,
    /// It takes something that the plan did not show, so another round has to plan it.
    Postponed(String),
    /// The change was made, but the store or a hook did not take it.
    Unrecorded(String),
}

impl From<DriverError> for JobError {
    fn from(error: DriverError) -> Self {
        Self::Failed(error.message)
    }
}

impl JobError {
    /// Says in which half of a replace the work failed. `half` is `create` or `delete`.
    pub(super) fn in_replace(self, half: &str) -> Self {
        match self {
            Self::Failed(error) => Self::Failed(format!("replace: {half}: {error}")),
            other => other,
        }
    }
}

impl<'r> RoundContext<'r> {
    pub(super) fn new(session: &'r Session, round: &'r Round) -> Self {
        let overall_calls = session.settings.parallelism.max(1) as usize;
        let window = |calls: usize| {
            Semaphore::new(if calls == 1 {
                1
            } else {
                calls * STEPS_PER_CALL
            })
        };
        let mut driver_windows = HashMap::new();
        if overall_calls > 1 {
            for driver in round.graph.ready_drivers() {
                let calls = overall_calls.min(driver.settings.limits.parallelism as usize);
                driver_windows.insert(&driver.name, window(calls));
            }
        }
        Self {
            session,
            round,
            claims: Claims::default(),
            turns: Turns::default(),
            driver_windows,
            common_window: window(overall_calls),
            managed_ids: OnceCell::new(),
            is_halted: Cell::new(false),
        }
    }

    pub(super) fn window(&self, driver: Option<&Driver>) -> &Semaphore {
        let own_window = driver.and_then(|driver| self.driver_windows.get(&driver.name));
        own_window.unwrap_or(&self.common_window)
    }

    /// Keeps anything new from starting. Whoever calls this must also report a fatal error.
    pub(super) fn halt(&self) {
        self.is_halted.set(true);
    }

    /// Returns whether an object of any type had a record when the round began, or is imported by
    /// it.
    pub(super) fn is_managed(&self, target: &Target, id: &str) -> bool {
        let managed_ids = self.managed_ids.get_or_init(|| {
            let records = self.round.decisions.all_records();
            records
                .map(|record| (&record.target, record.id.as_str()))
                .collect()
        });
        managed_ids.contains(&(target, id))
    }
}

impl<'r> Job<'r> {
    pub(super) fn session(&self) -> &'r Session {
        self.context.session
    }

    pub(super) fn round(&self) -> &'r Round {
        self.context.round
    }

    pub(super) fn io(&self) -> &'r Io {
        &self.context.session.io
    }

    /// Returns whether the run is ending, so that no new call may start.
    pub(super) fn is_halted(&self) -> bool {
        self.context.is_halted.get() || self.io().is_interrupted()
    }

    /// Returns whether the resource's `timeout` has run out, or this deadline if it has no
    /// `timeout`.
    pub(super) fn is_overdue(&self, default_deadline_ms: u64) -> bool {
        self.io().now_ms() >= self.deadline_ms.unwrap_or(default_deadline_ms)
    }

    /// Returns whether the run is ending or the resource's `timeout` has run out, so that no new
    /// wait may begin.
    pub(super) fn has_to_stop(&self) -> bool {
        self.is_halted() || self.is_overdue(u64::MAX)
    }

    /// Waits, no longer than the resource's `timeout` allows, and lets another step run meanwhile.
    pub(super) async fn pause(&mut self, mut ms: u64, reason: String) {
        let io = self.io();
        io.report_waiting(&self.info.resource, reason);
        if let Some(deadline_ms) = self.deadline_ms {
            ms = ms.min(deadline_ms.saturating_sub(io.now_ms()));
        }
        self.place = None;
        io.pause(ms).await;
        self.place = Some(self.window.acquire().await);
    }

    /// Opens the driver for writing. The write login must reach the system that the plan looked at.
    pub(super) async fn open_for_writing(
        &self,
        driver: &Driver,
        planned_target: &Target,
    ) -> JobResult {
        let error = match driver.target(Rights::Write).await {
            Ok(target) if target == planned_target => return Ok(()),
            Ok(target) => format!(
                "`{}` writes to `{target}`, but the plan read `{planned_target}`",
                driver.name
            ),
            Err(error) => error.message,
        };
        Err(JobError::NotStarted(format!("resolve driver: {error}")))
    }

    /// Returns the earlier run's intent that this action sends again, if it is of this kind.
    pub(super) fn repeated(&self, mutation: Mutation) -> Option<&'r Intent> {
        self.repeated_intent
            .filter(|intent| intent.mutation == mutation)
    }

    /// Returns the change that closes that intent, for an action that ends without sending it.
    pub(super) fn close_repeated(&self, mutation: Mutation) -> Vec<Change> {
        match self.repeated(mutation) {
            Some(intent) => vec![Change::CloseIntent(intent.token.clone())],
            None => Vec::new(),
        }
    }

    /// Commits changes whose loss would leave no changed object unrecorded. A failure ends the run.
    pub(super) async fn commit(&mut self, changes: Vec<Change>) -> JobResult {
        if let Err(error) = self.session().commit(changes).await {
            self.end_run(Error::unwritable(error));
            return Err(JobError::Halted);
        }
        Ok(())
    }

    /// Commits the result of a create, update or replace, and has the hooks told.
    pub(super) async fn record_applied(
        &mut self,
        changes: Vec<Change>,
        record: Arc<Record>,
    ) -> JobResult {
        let milestone = Milestone::Applied(self.info.clone(), record);
        let Err(error) = self
            .session()
            .commit_with_milestone(changes, Some(milestone))
            .await
        else {
            return Ok(());
        };
        self.end_run_unrecorded(self.info.action, &format!("post-apply hook: {error}"));
        Err(JobError::Unrecorded(error))
    }

    /// Commits the result of a delete, and has the hooks told.
    pub(super) async fn record_deleted(
        &mut self,
        changes: Vec<Change>,
        record: Arc<Record>,
    ) -> JobResult {
        let milestone = Milestone::Deleted(self.info.clone(), record);
        let Err(mut error) = self
            .session()
            .commit_with_milestone(changes, Some(milestone))
            .await
        else {
            return Ok(());
        };
        if self.info.action == ActionKind::Replace {
            error = format!("replace: delete hook: {error}");
            self.end_run_unrecorded(ActionKind::Delete, &error);
        } else {
            self.end_run_unrecorded(ActionKind::Delete, &format!("post-delete hook: {error}"));
        }
        Err(JobError::Unrecorded(error))
    }

    /// Ends the run with an error that names this resource.
    pub(super) fn end_run_because(&mut self, error: &str) {
        self.end_run(Error::Fatal(format!(
            "{}/{}: {error}",
            self.info.type_name, self.info.resource
        )));
    }

    fn end_run_unrecorded(&mut self, change: ActionKind, error: &str) {
        self.end_run_because(error);
        let resource = &self.info.resource;
        let warning = format!(
            "the {change} of `{resource}` took effect but is unrecorded. The next apply recovers it"
        );
        self.notes.warnings.push(Diagnostic::warning(warning));
    }

    fn end_run(&mut self, fatal: Error) {
        self.context.halt();
        self.notes.fatal.get_or_insert(fatal);
    }
}
