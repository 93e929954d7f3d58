//! Makes an object on a server that replays tokens. A try whose outcome is unknown is settled by
//! sending the same create again, in this run or in a later one, and never by waiting.
//!
//! `docs/planning.md` gives the rules, under "Servers that replay tokens".

use caisson_model::Diagnostic;
use caisson_model::contract::{DriverError, Outcome};
use caisson_model::records::Change;

use super::job::{Job, JobError, JobResult};
use super::mutate::{Applied, MutationEnd, TryEnd};
use crate::drivers::retries::Retries;
use crate::recovery::advice::not_replayed;
use crate::recovery::evidence::Evidence;
use crate::recovery::open_mutation::OpenMutation;
use crate::recovery::report::Replay;

impl Job<'_> {
    /// Does for a create with a token lifetime what [`Job::mutate`] does for other mutations.
    pub(super) async fn create_with_replays(
        &mut self,
        mutation: &mut OpenMutation,
        mut with_intent: Vec<Change>,
    ) -> JobResult<MutationEnd> {
        let mut retries = Retries::new(mutation.client.driver.is_remote());
        loop {
            let with_intent = std::mem::take(&mut with_intent);
            let error = match self.send_token(mutation, with_intent, &mut retries).await? {
                applied @ MutationEnd::Applied(_) => return Ok(applied),
                MutationEnd::Failed(error) => error,
            };
            // An object that no search can find may be there all the same.
            let could_make_a_twin =
                mutation.is_untraceable() && error.outcome != Outcome::Unchanged;
            if !error.ends_operation || could_make_a_twin {
                return Ok(MutationEnd::Failed(error));
            }
            let delay_ms = retries.next_delay_ms(self.session(), &error);
            if !self.wait_to_try_again(delay_ms, &error).await {
                return Ok(MutationEnd::Failed(error));
            }
            mutation.start_afresh();
        }
    }

    /// The work of a `Replay` step: sends an earlier run's create again, and records what it made.
    /// Whatever the stack files want of the resource now is left to the next round.
    pub(super) async fn replay(&mut self, replay: &Replay) -> JobResult {
        let Replay { client, intent } = replay;
        self.open_for_writing(&client.driver, &intent.record.target)
            .await?;
        let _turn = self
            .take_turn(client, &intent.record.target, &intent.record.config)
            .await?;
        let mut mutation = OpenMutation::new(client.clone(), intent.as_ref().clone());
        mutation.uncertain_until_ms =
            Some(client.driver.believable_deadline_ms(intent.deadline_ms));
        let mut retries = Retries::new(client.driver.is_remote());
        let end = self
            .send_token(&mut mutation, Vec::new(), &mut retries)
            .await?;
        self.notes.made_progress = true;
        self.notes.wants_another_round = true;

        let failure = match end {
            MutationEnd::Applied(Applied { result, complaint }) => {
                let (changes, record) = mutation.close_with_result(result);
                self.record_applied(changes, record.clone()).await?;
                self.note_applied(&record);
                match complaint {
                    None => return Ok(()),
                    Some(complaint) if record.doubts.is_half_made => complaint,
                    Some(complaint) => return Err(complaint.into()),
                }
            }
            MutationEnd::Failed(error) => error,
        };
        // The failure is that of a config which may have been mended or removed since, so it does
        // not stop this run.
        let address = intent.record.address();
        self.notes.warnings.push(Diagnostic::warning(format!(
            "the interrupted create of `{address}` failed: {failure}"
        )));
        Err(JobError::Postponed(
            "the interrupted create failed, so the resource is planned again".to_owned(),
        ))
    }

    /// Sends the create under its token until the server has said what became of it. If the job
    /// fails, the intent stays open.
    async fn send_token(
        &mut self,
        mutation: &mut OpenMutation,
        mut with_intent: Vec<Change>,
        retries: &mut Retries,
    ) -> JobResult<MutationEnd> {
        loop {
            // The user may have taken long to approve, or the server to stop throttling.
            if mutation.uncertain_until_ms.is_some() && !mutation.can_be_replayed() {
                return Err(JobError::Failed(
                    "the create may have taken effect, and its token is too old to send again; the \
                     next apply looks for the object"
                        .to_owned(),
                ));
            }
            let with_intent = std::mem::take(&mut with_intent);
            let (error, outcome) = match self.try_once(mutation, None, with_intent).await? {
                TryEnd::Applied(applied) => return Ok(MutationEnd::Applied(applied)),
                TryEnd::Failed(error, outcome) => (error, outcome),
            };
            // Only the operation's end holds for every try. Any refusal may be this try's own, and
            // may not even come from the server.
            if error.ends_operation {
                return self.accept_verdict(mutation, error).await;
            }
            self.note_uncertainty(mutation, outcome);
            if mutation.uncertain_until_ms.is_none() {
                // The server has turned every try away, so the token's time has not begun.
                mutation.intent.first_sent_ms = None;
            }
            let delay_ms = retries.next_delay_ms(self.session(), &error);
            if !self.wait_to_try_again(delay_ms, &error).await {
                return self.give_up_on_token(mutation, error).await;
            }
        }
    }

    /// Closes the intent of a create that the server says has failed, unless it left an object that
    /// the driver has not reported.
    async fn accept_verdict(
        &mut self,
        mutation: &OpenMutation,
        error: DriverError,
    ) -> JobResult<MutationEnd> {
        if error.outcome != Outcome::Unchanged && !mutation.is_untraceable() {
            let until_ms = self.io().now_ms() + mutation.client.read_lag_ms();
            if let Some(applied) = self.look_for_effect(mutation, &error, until_ms).await? {
                return Ok(MutationEnd::Applied(applied));
            }
            // The look may have been cut short, so the next run has to make it again.
            if self.has_to_stop() {
                return Err(error.into());
            }
        }
        self.commit(mutation.close_without_effect()).await?;
        Ok(MutationEnd::Failed(error))
    }

    /// Ends a create that cannot be sent any more in this run, and has had no verdict.
    async fn give_up_on_token(
        &mut self,
        mutation: &OpenMutation,
        error: DriverError,
    ) -> JobResult<MutationEnd> {
        if mutation.uncertain_until_ms.is_none() {
            self.commit(mutation.close_without_effect()).await?;
            return Ok(MutationEnd::Failed(error));
        }
        // A search cannot rule the object out, but it may still find it.
        if let Evidence::TookEffect(result) = mutation.look().await {
            return Ok(MutationEnd::Applied(Applied {
                result,
                complaint: None,
            }));
        }
        let advice = not_replayed(mutation.intent.record.address());
        Err(JobError::Failed(format!("{error}; the create {advice}")))
    }
}
