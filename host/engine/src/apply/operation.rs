//! Follows a mutation that the driver has answered as pending.

use caisson_model::contract::{Outcome, Progress};

use super::job::{Job, JobError, JobResult};
use super::mutate::{TryEnd, check_reply, failed_try};
use crate::drivers::retries::poll_delay_ms;
use crate::recovery::advice::{LONGER_WAIT, not_followed};
use crate::recovery::open_mutation::{OpenMutation, PENDING_LIMIT_MS};

impl Job<'_> {
    /// Polls a pending operation. If it has to be left, its intent stays open for the next run.
    pub(super) async fn follow_operation(
        &mut self,
        mutation: &mut OpenMutation,
        mut progress: Progress,
    ) -> JobResult<TryEnd> {
        let limit_ms = self.io().now_ms() + PENDING_LIMIT_MS;
        let left = |why: &str| {
            JobError::Failed(format!(
                "{why} while the operation was in progress; the next apply waits for it"
            ))
        };
        loop {
            let (operation, retry_after_ms) = match progress {
                Progress::Finished {
                    object,
                    notes,
                    flaw,
                } => return Ok(check_reply(mutation, object, notes, flaw)),
                Progress::Pending {
                    operation,
                    retry_after_ms,
                } => (operation, retry_after_ms),
            };
            if mutation.intent.operation.as_ref() != Some(&operation) {
                mutation.intent.operation = Some(operation.clone());
                if self.write_intent(mutation, Vec::new()).await.is_err() {
                    return Err(left("the state could not be written"));
                }
            }
            self.pause(
                poll_delay_ms(retry_after_ms),
                "the operation is in progress".to_owned(),
            )
            .await;
            if self.is_halted() {
                return Err(left("the run was stopped"));
            }
            if self.is_overdue(limit_ms) {
                return Err(left(&format!("timed out ({LONGER_WAIT})")));
            }
            progress = match mutation.client.poll(&operation).await {
                Ok(progress) => progress,
                Err(error) if error.ends_operation => {
                    let outcome = error.outcome;
                    return Ok(failed_try(mutation, error, outcome));
                }
                Err(error) if mutation.is_failure_of_poll_alone(&error) => {
                    return Err(JobError::Failed(format!(
                        "{error}; the operation's outcome is not recorded yet, so the next apply \
                         asks about it again"
                    )));
                }
                // The server has lost track of the operation, and sending the create again would
                // only give the same one.
                Err(error) if mutation.is_replayed_create() && error.left_behind.is_none() => {
                    let advice = not_followed(mutation);
                    return Err(JobError::Failed(format!("{error}; the create {advice}")));
                }
                Err(error) => return Ok(failed_try(mutation, error, Outcome::PossiblyChanged)),
            };
        }
    }

    /// A server may answer the token of an operation that has failed with that same failure.
    pub(super) async fn take_new_token(&mut self, mutation: &mut OpenMutation) -> JobResult {
        let closing = mutation.close_without_effect();
        if mutation.uncertain_until_ms.is_none() {
            mutation.start_afresh();
            return self.commit(closing).await;
        }
        // An earlier try may still arrive, and only its token could tell its object from a twin.
        if mutation.intent.mutation.makes_an_object() && mutation.was_left_under_way {
            return Ok(());
        }
        // The new intent takes over the doubt about the earlier tries.
        mutation.intent.token = self.session().new_token();
        mutation.intent.operation = None;
        self.write_intent(mutation, closing).await
    }
}
