//! Makes one mutation safely. Its intent is durable before the call, and a try that may have had an
//! effect is never repeated without a look at the object.
//!
//! `docs/planning.md` gives the rules, under "Outcomes that are not known".

use std::sync::Arc;

use caisson_model::contract::{Call, DriverError, ErrorKind, Object, Outcome, Prior, Progress};
use caisson_model::records::{Change, Intent, Mutation, Record};

use super::job::{Job, JobError, JobResult};
use crate::drivers::client::Client;
use crate::drivers::driver::START_GRACE_MS;
use crate::drivers::retries::{Rereads, Retries};
use crate::recovery::advice::{in_doubt, unreadable};
use crate::recovery::evidence::Evidence;
use crate::recovery::open_mutation::{MutationResult, OpenMutation};
use crate::wording::seconds;

/// How often one action waits out a whole call in order to send it again. Each wait takes a minute
/// or so.
const MOST_LONG_WAITS: u32 = 2;

/// How a mutation ends if its outcome is known. Otherwise the job fails, and the intent stays open.
pub(super) enum MutationEnd {
    /// The intent is still open, and the caller must record the result.
    Applied(Applied),
    /// The intent is closed.
    Failed(DriverError),
}

pub(super) struct Applied {
    pub result: MutationResult,
    /// An error to report once the result has been recorded.
    pub complaint: Option<DriverError>,
}

/// How one try of a mutation ends.
pub(super) enum TryEnd {
    Applied(Applied),
    Failed(DriverError, Outcome),
}

impl Job<'_> {
    /// `record` is the one that success would leave, or the one that a delete removes.
    pub(super) fn new_mutation(
        &self,
        client: &Client,
        kind: Mutation,
        record: Record,
    ) -> OpenMutation {
        let intent = Intent::new(self.session().new_token(), kind, record);
        let mut mutation = OpenMutation::new(client.clone(), intent);
        // The mutation of an earlier run is sent again as if this run had made the first try too.
        if let Some(earlier) = self.repeated(kind) {
            mutation.intent.token = earlier.token.clone();
            mutation.intent.identity_was_free = earlier.identity_was_free;
            mutation.uncertain_until_ms =
                Some(client.driver.believable_deadline_ms(earlier.deadline_ms));
            mutation.was_left_under_way = true;
        }
        mutation
    }

    /// Tries until the mutation takes effect or fails for good. `with_intent` is committed together
    /// with the first intent.
    pub(super) async fn mutate(
        &mut self,
        mutation: &mut OpenMutation,
        prior: Option<&Prior>,
        mut with_intent: Vec<Change>,
    ) -> JobResult<MutationEnd> {
        if mutation.is_replayed_create() {
            return Box::pin(self.create_with_replays(mutation, with_intent)).await;
        }
        let mut retries = Retries::new(mutation.client.driver.is_remote());
        let mut long_waits = 0;
        loop {
            let (error, outcome) = match self
                .try_once(mutation, prior, std::mem::take(&mut with_intent))
                .await?
            {
                TryEnd::Applied(applied) => return Ok(MutationEnd::Applied(applied)),
                TryEnd::Failed(error, outcome) => (error, outcome),
            };
            self.note_uncertainty(mutation, outcome);

            let mut retry_delay_ms = retries.next_delay_ms(self.session(), &error);
            let is_definite = is_definite_failure(mutation, &error);
            if !is_definite && takes_long_to_rule_out(mutation, outcome) {
                long_waits += 1;
                if long_waits > MOST_LONG_WAITS {
                    retry_delay_ms = None;
                }
            }

            let look_until_ms = if is_definite {
                None
            } else if retry_delay_ms.is_none() && outcome == Outcome::PossiblyUnderWay {
                // With no further try to make safe, one look will do. The waiting is left to the
                // next run.
                Some(self.io().now_ms())
            } else {
                self.look_deadline_ms(mutation, &error, outcome)
            };
            if let Some(until_ms) = look_until_ms
                && let Some(applied) =
                    Box::pin(self.look_for_effect(mutation, &error, until_ms)).await?
            {
                return Ok(MutationEnd::Applied(applied));
            }

            if !self.wait_to_try_again(retry_delay_ms, &error).await {
                return Box::pin(self.give_up(mutation, error)).await;
            }
            if error.ends_operation {
                Box::pin(self.take_new_token(mutation)).await?;
            }
        }
    }

    /// Pauses before another try. Returns `false` if there is to be none.
    pub(super) async fn wait_to_try_again(
        &mut self,
        delay_ms: Option<u64>,
        error: &DriverError,
    ) -> bool {
        let Some(delay_ms) = delay_ms else {
            return false;
        };
        if self.has_to_stop() {
            return false;
        }
        self.pause(delay_ms, format!("trying again after: {error}"))
            .await;
        // A try after the resource's `timeout` would be cut off at once, with its outcome unknown.
        !self.is_overdue(u64::MAX)
    }

    /// Commits the intent, makes the call, and follows it if it is pending.
    pub(super) async fn try_once(
        &mut self,
        mutation: &mut OpenMutation,
        prior: Option<&Prior>,
        mut with_intent: Vec<Change>,
    ) -> JobResult<TryEnd> {
        let (io, client) = (self.io(), mutation.client.clone());
        mutation.intent.operation = None;
        remember_earlier_create(mutation);

        // An intent that is written before the wait for a call slot shares its write with many
        // others. After a kill, though, its call may never have started, and recovery has to be
        // able to show that. For a create, it can only if the identity was seen to be free.
        // And a replay would make the object of a call that never started, even in a `destroy`.
        let may_write_early = mutation.intent.mutation != Mutation::Create
            || (mutation.intent.identity_was_free && !mutation.is_replayed_create());
        let start_by_ms = io.now_ms() + START_GRACE_MS;
        if may_write_early && !self.is_halted() {
            self.write_intent(mutation, std::mem::take(&mut with_intent))
                .await?;
        }
        let slot = client.driver.call_slot().await;
        // After a long wait for the slot, the deadline in an early intent would be too soon.
        if (!may_write_early || io.now_ms() > start_by_ms) && !self.is_halted() {
            self.write_intent(mutation, with_intent).await?;
        }
        if self.is_halted() {
            // Only `write_intent` sets the deadline, in this try or in an earlier one.
            let is_intent_written = mutation.intent.deadline_ms > 0;
            if is_intent_written && mutation.uncertain_until_ms.is_none() {
                self.commit(mutation.close_without_effect()).await?;
            }
            return Err(JobError::Halted);
        }

        self.notes.sent_mutation = true;
        let call = client.send_mutation(call_for(mutation, prior)?);
        let reply = io.with_deadline(self.deadline_ms, call).await;
        drop(slot);
        match reply {
            Some(Ok(Progress::Finished {
                object,
                notes,
                flaw,
            })) => Ok(check_reply(mutation, object, notes, flaw)),
            Some(Ok(pending)) => Box::pin(self.follow_operation(mutation, pending)).await,
            Some(Err(error)) => {
                let outcome = outcome_of_call(mutation, &error);
                Ok(failed_try(mutation, error, outcome))
            }
            None => {
                let error =
                    DriverError::new(ErrorKind::Crashed, "the resource's `timeout` ran out");
                Ok(TryEnd::Failed(error, Outcome::PossiblyUnderWay))
            }
        }
    }

    pub(super) async fn write_intent(
        &mut self,
        mutation: &mut OpenMutation,
        mut changes: Vec<Change>,
    ) -> JobResult {
        let deadline_ms = self.io().now_ms() + mutation.client.driver.longest_mutation_ms();
        mutation.intent.deadline_ms = deadline_ms.max(mutation.uncertain_until_ms.unwrap_or(0));
        mutation.note_first_send();
        changes.push(Change::PutIntent(Arc::new(mutation.intent.clone())));
        self.commit(changes).await
    }

    /// Notes until when a failed try may still have an effect.
    pub(super) fn note_uncertainty(&self, mutation: &mut OpenMutation, outcome: Outcome) {
        if outcome == Outcome::Unchanged {
            return;
        }
        let mut over_at_ms = self.io().now_ms();
        if outcome == Outcome::PossiblyUnderWay {
            mutation.was_left_under_way = true;
            // The work of a local driver ends with its call.
            if mutation.client.driver.is_remote() {
                over_at_ms = over_at_ms.max(mutation.intent.deadline_ms);
            }
        }
        mutation.uncertain_until_ms = mutation.uncertain_until_ms.max(Some(over_at_ms));
    }

    /// Returns until when to look for the effect of a failed try, or `None` if no look is needed.
    fn look_deadline_ms(
        &self,
        mutation: &OpenMutation,
        error: &DriverError,
        outcome: Outcome,
    ) -> Option<u64> {
        let read_lag_ms = mutation.client.read_lag_ms();
        let look_once = self.io().now_ms();
        let until_reads_catch_up = look_once + read_lag_ms;
        if is_delete_of_nothing(mutation, error) {
            return Some(until_reads_catch_up);
        }
        // If no try can have had an effect, there is nothing to look for.
        let uncertain_until_ms = mutation.uncertain_until_ms?;
        match outcome {
            // Only an earlier try is uncertain. The next one will show what became of it.
            Outcome::Unchanged if error.is_retryable() => None,
            // What is in the way may be the object of an earlier try, which reads do not show yet.
            Outcome::Unchanged if error.is_refusal(ErrorKind::AlreadyExists) => {
                Some(until_reads_catch_up)
            }
            Outcome::Unchanged => Some(look_once),
            // Sending it again could make a twin, so this try has to be ruled out first.
            _ if error.is_retryable() && !mutation.is_repeatable() => {
                Some(uncertain_until_ms + read_lag_ms)
            }
            Outcome::PossiblyChanged => Some(until_reads_catch_up),
            _ => Some(look_once),
        }
    }

    /// Looks for the effect of a failed try, at least once. `None` means that none has shown in
    /// time.
    pub(super) async fn look_for_effect(
        &mut self,
        mutation: &OpenMutation,
        error: &DriverError,
        until_ms: u64,
    ) -> JobResult<Option<Applied>> {
        let (now_ms, verb) = (self.io().now_ms(), mutation.intent.mutation.verb());
        let wait = seconds(until_ms.saturating_sub(now_ms));
        let reason = format!("waiting up to {wait} to see whether the {verb} took effect: {error}");
        let mut rereads = Rereads::new(now_ms, until_ms);
        let mut evidence = mutation.look().await;
        while matches!(evidence, Evidence::NotSeen)
            && self.wait_to_read_again(&mut rereads, &reason).await
        {
            evidence = mutation.look().await;
        }
        mutation.discard_temporaries().await;

        let doubt = match evidence {
            Evidence::NotSeen | Evidence::Unconfirmed => return Ok(None),
            Evidence::TookEffect(result) => {
                // An error that only tells of a lost reply is forgiven, and so is any about a gone
                // object.
                let was_reply_lost =
                    error.is_retryable() || error.is_refusal(ErrorKind::AlreadyExists);
                let is_forgiven = was_reply_lost || mutation.intent.mutation == Mutation::Delete;
                let complaint = if is_forgiven {
                    None
                } else {
                    Some(error.clone())
                };
                return Ok(Some(Applied { result, complaint }));
            }
            Evidence::InDoubt(why) => in_doubt(mutation, &why),
            Evidence::Unreadable(why) => unreadable(&self.info.resource, &why),
        };
        Err(JobError::Failed(format!("{error}; the {verb} {doubt}")))
    }

    /// Ends a mutation that has failed for good. Its intent stays open if it may yet turn out to
    /// have had an effect.
    async fn give_up(
        &mut self,
        mutation: &mut OpenMutation,
        mut error: DriverError,
    ) -> JobResult<MutationEnd> {
        if is_delete_of_nothing(mutation, &error) {
            error.message = format!(
                "the delete found nothing to delete, yet the object can still be read: {error}"
            );
        }
        let Some(uncertain_until_ms) = mutation.uncertain_until_ms else {
            self.commit(mutation.close_without_effect()).await?;
            return Ok(MutationEnd::Failed(error));
        };
        let have_reads_caught_up =
            self.io().now_ms() >= uncertain_until_ms + mutation.client.read_lag_ms();
        let is_known =
            is_definite_failure(mutation, &error) || (have_reads_caught_up && !self.has_to_stop());
        if is_known && !mutation.was_left_under_way {
            self.commit(mutation.close_unconfirmed()).await?;
            return Ok(MutationEnd::Failed(error));
        }
        if !mutation.client.driver.is_remote() {
            return Err(error.into());
        }

        // The next run need wait only for the tries that were not refused. If this write fails, it
        // merely waits longer.
        mutation.intent.deadline_ms = uncertain_until_ms;
        mutation.intent.operation = None;
        self.commit(vec![Change::PutIntent(Arc::new(mutation.intent.clone()))])
            .await
            .ok();
        let verb = mutation.intent.mutation.verb();
        Err(JobError::Failed(format!(
            "{error}; the {verb} may still take effect, so the next apply looks again"
        )))
    }
}

/// Returns whether the server has said that an update or a delete failed. No read could make a
/// success of that, and the object has its record, so there is nothing to look for.
fn is_definite_failure(mutation: &OpenMutation, error: &DriverError) -> bool {
    error.ends_operation
        && !mutation.intent.mutation.makes_an_object()
        && !is_delete_of_nothing(mutation, error)
}

/// Returns whether another try has to wait for the call's deadline or for the read lag.
fn takes_long_to_rule_out(mutation: &OpenMutation, outcome: Outcome) -> bool {
    let could_make_a_twin = mutation.client.driver.is_remote()
        && outcome != Outcome::Unchanged
        && !mutation.is_repeatable();
    let waits_for_reads = outcome == Outcome::PossiblyChanged && mutation.client.read_lag_ms() > 0;
    could_make_a_twin || waits_for_reads
}

/// A create that is sent again puts the earlier try on the record, since that may still arrive.
fn remember_earlier_create(mutation: &mut OpenMutation) {
    let could_make_a_twin = mutation.was_left_under_way
        && mutation.client.driver.is_remote()
        && !mutation.is_replayed_create();
    let intent = &mut mutation.intent;
    if intent.mutation.makes_an_object() && could_make_a_twin {
        intent.record.doubts.earlier_create = Some(intent.token.clone());
        intent.record.doubts.earlier_create_until_ms = mutation.uncertain_until_ms;
    }
}

/// A wrong path or a missing right can give this answer too, so it is believed only if a read
/// agrees.
fn is_delete_of_nothing(mutation: &OpenMutation, error: &DriverError) -> bool {
    mutation.intent.mutation == Mutation::Delete && error.is_refusal(ErrorKind::NotFound)
}

fn call_for(mutation: &OpenMutation, prior: Option<&Prior>) -> Result<Call, DriverError> {
    let intent = &mutation.intent;
    let (type_name, token) = (mutation.client.type_name().to_owned(), intent.token.clone());
    let config = || intent.record.config.clone();
    match (intent.mutation, prior.cloned()) {
        (Mutation::Create, _) => Ok(Call::Create {
            type_name,
            config: config(),
            token,
        }),
        (Mutation::Update, Some(prior)) => Ok(Call::Update {
            type_name,
            prior,
            config: config(),
            token,
        }),
        (Mutation::Replace, Some(prior)) => Ok(Call::Replace {
            type_name,
            prior,
            config: config(),
            token,
        }),
        (Mutation::Delete, Some(prior)) => Ok(Call::Delete {
            type_name,
            prior,
            token,
        }),
        (_, None) => Err(DriverError::internal("there is no object to change")),
    }
}

fn outcome_of_call(mutation: &OpenMutation, error: &DriverError) -> Outcome {
    // A driver's own replace can fail between its halves, whatever its error says. Only a call that
    // was turned away, to be tried again, has surely not begun. And one that found its place taken
    // has surely made nothing.
    let was_turned_away = error.is_retryable() && error.outcome == Outcome::Unchanged;
    let made_nothing = was_turned_away || error.is_refusal(ErrorKind::AlreadyExists);
    if mutation.intent.mutation == Mutation::Replace && !made_nothing {
        return error.outcome.max(Outcome::PossiblyChanged);
    }
    error.outcome
}

/// A create that failed and says which object it left has a known outcome after all.
pub(super) fn failed_try(
    mutation: &OpenMutation,
    mut error: DriverError,
    outcome: Outcome,
) -> TryEnd {
    let Some(result) = mutation.result_of_failure(&error) else {
        if let Some(object) = &error.left_behind
            && mutation.may_have_met_a_stranger()
        {
            error.message += &format!(
                "; the server names `{}`, which is not recorded, as it may have been there before",
                object.id
            );
        }
        return TryEnd::Failed(error, outcome);
    };
    // The object may have shown a secret that the message quotes.
    let message = mutation.client.session().secrets.scrub(&error.message);
    error.message = format!(
        "{message}; it left an object behind, which is recorded for the next apply to replace"
    );
    TryEnd::Applied(Applied {
        result,
        complaint: Some(error),
    })
}

/// Checks a reply that says that the mutation has finished. An object with a bad part is still an
/// object, so such a reply is applied, with a complaint.
pub(super) fn check_reply(
    mutation: &OpenMutation,
    object: Option<Object>,
    notes: Vec<String>,
    flaw: Option<String>,
) -> TryEnd {
    let (client, intent) = (&mutation.client, &mutation.intent);
    let Some(result) = mutation.result_of_reply(object, notes) else {
        let error = client.driver.bad_reply("it gave no `id` for the object");
        return TryEnd::Failed(error, Outcome::PossiblyUnderWay);
    };
    let mut complaint = flaw.map(|flaw| client.driver.bad_reply(&flaw));
    if let Some(object) = &result.object {
        if let Err(error) = client.check_object(object) {
            complaint.get_or_insert(error);
        }
        if intent.mutation == Mutation::Update
            && object.id != intent.record.id
            && mutation.rename().is_none()
            && !client.resource_type.has_id_that_follows_name()
        {
            complaint.get_or_insert_with(|| {
                client
                    .driver
                    .bad_reply("an update changed the object's `id`")
            });
        }
    }
    TryEnd::Applied(Applied { result, complaint })
}
