//! Carries a piece of work on, until it ends or has to wait for the server.

use std::time::Duration;

use caisson_sdk::{Error, ErrorKind, Result, log};
use serde_json::{Value, json};

use super::collection::{Collection, Failure, Outcome};
use super::work::{Goal, Step, Work};
use crate::recipe::IdSource;
use crate::wire::{Operation, OperationStatus, Reply};

/// With no operation to follow, reads get this long to show what the server accepted with a 202.
const PATIENCE_AFTER_ACCEPTED: Duration = Duration::from_secs(600);
/// A call waits by itself for this long, well within its time limit, to keep a secret in memory.
const LONGEST_PRIVATE_WAIT: Duration = Duration::from_secs(30);

impl Collection<'_> {
    /// Goes on with the operation of an [`Outcome::Pending`].
    pub fn poll(&self, operation: &str) -> Result<Outcome, Failure> {
        // The parser's message could quote the text.
        let mut work: Work = serde_json::from_str(operation)
            .map_err(|_| Error::other("the pending operation was recorded by another driver"))?;
        work.is_polled = true;
        self.carry_on(work)
    }

    pub(super) fn carry_on(&self, mut work: Work) -> Result<Outcome, Failure> {
        let mut waited = Duration::ZERO;
        loop {
            let step = match (work.operation.clone(), work.goal) {
                // The host hears of the operation first, in case this run is killed.
                (Some(_), _) if !work.is_polled && !work.is_private => work.pause(),
                (Some(operation), _) => self.follow(&mut work, &operation)?,
                (None, Goal::Create) => self.step_of_create(&mut work)?,
                (None, Goal::Update) => self.step_of_update(&mut work)?,
                (None, Goal::Delete) => self.step_of_delete(&mut work)?,
            };
            match step {
                Step::Done(outcome) => return Ok(outcome),
                Step::Next => {}
                Step::Wait(delay) if work.is_private && waited + delay <= LONGEST_PRIVATE_WAIT => {
                    std::thread::sleep(delay);
                    waited += delay;
                }
                Step::Wait(delay) => return Ok(self.hand_over(work, delay)),
            }
        }
    }

    /// Notes what there is to wait for, if the reply to a write says that the server is not done.
    pub(super) fn note_acceptance(&self, work: &mut Work, reply: &Reply) -> Result<()> {
        if reply.status() == 202 && (work.goal == Goal::Delete || !self.recipe.ignores_accepted) {
            (work.patience, work.pauses) = (PATIENCE_AFTER_ACCEPTED, 0);
            if !self.recipe.ignores_accepted {
                work.operation = self.client(&work.address).operation(reply)?;
            }
        }
        Ok(())
    }

    fn hand_over(&self, mut work: Work, retry_after: Duration) -> Outcome {
        if work.is_private {
            let is_only_waiting = work.is_planned || self.left_for_updates(&work.wanted).is_empty();
            let can_record = !work.address.id.is_empty() && work.remaining.is_empty();
            if work.goal == Goal::Create && is_only_waiting && can_record {
                log::warn("the server is still making the object, which is recorded as it is");
                return Outcome::Made(self.unread(&work));
            }
            log::warn(
                "the server is taking long, so a secret that only its first reply had is lost",
            );
            work.replied = Value::Null;
        }
        Outcome::Pending {
            operation: json!(work).to_string(),
            retry_after,
        }
    }

    fn follow(&self, work: &mut Work, operation: &Operation) -> Result<Step, Failure> {
        let status = match self.client(&work.address).poll(operation) {
            Ok(status) => status,
            // A failure of the call that sent the write would have the write sent again.
            Err(_) if !work.is_polled => return Ok(work.pause()),
            Err(error) => return Err(error.into()),
        };
        match status {
            OperationStatus::Running { retry_after } => return Ok(Step::Wait(retry_after)),
            OperationStatus::Failed(error) if work.goal == Goal::Create => {
                return Err(self.failed_create(work, error));
            }
            OperationStatus::Failed(error) => return Err(error.into()),
            OperationStatus::Succeeded { .. } if work.goal == Goal::Delete => {
                return Ok(Step::Done(Outcome::Deleted));
            }
            OperationStatus::Succeeded { id, .. } => {
                let is_made_now = work.goal == Goal::Create && !work.is_planned;
                if let (true, IdSource::Reply(_), Some(id)) = (is_made_now, &self.recipe.id, id) {
                    work.address.id = id;
                }
                // The object is known to exist now, so its id is recorded even if reads miss it.
                work.is_in_doubt = false;
                (work.patience, work.pauses) = (self.read_lag, 0);
            }
            OperationStatus::Unknown => {}
        }
        work.operation = None;
        Ok(Step::Next)
    }
}

pub(super) fn is_worth_retrying(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Transient | ErrorKind::RateLimited)
}
