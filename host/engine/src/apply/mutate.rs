//! One mutating call made safely: intent first, and never repeated without looking.
//!
//! `docs/planning.md` gives the rules, under "Outcomes that are not known".

use std::sync::Arc;

use caisson_model::driver::{Call, DriverError, ErrorKind, Outcome, Prior, Progress, Reply};
use caisson_model::grants::Rights;
use caisson_model::state::{Change, Intent, Mutation, Record};

use super::job::{Attempt, Job, Stop};
use crate::drivers::{Driver, Kind, Looks, Retries, START_GRACE_MS, mismatch, poll_delay_ms};
use crate::recovery::{
    Done, Finding, PENDING_LIMIT_MS, Subject, in_doubt, leaves_it_running, unreadable, verb,
};

/// How often one action waits out a whole call in order to send it again. Each wait takes a minute
/// or so.
const MOST_LONG_WAITS: u32 = 2;

pub(super) enum Mutated {
    /// It took effect, and must be recorded even if there is an error to report afterwards.
    Done(Done, Option<DriverError>),
    /// It failed, and its intent is closed.
    Refused(DriverError),
}

enum Answer {
    Finished(Done, Option<DriverError>),
    Failed(DriverError, Outcome),
}

impl<'j> Job<'j, '_, '_> {
    pub(super) fn subject<'s>(
        &self,
        driver: &'s Driver,
        kind: &'s Kind,
        mutation: Mutation,
        record: Record,
    ) -> Subject<'s>
    where
        'j: 's,
    {
        let session = self.dispatch.session;
        let intent = Intent {
            token: session.token(),
            mutation,
            record,
            identity_was_free: false,
            operation: None,
            deadline_ms: 0,
        };
        let mut subject = Subject::new(session, driver, kind, intent);
        // The mutation of an earlier run is sent again as if this run had made the first try too.
        if let Some(earlier) = self.repeated(mutation) {
            subject.intent.token.clone_from(&earlier.token);
            subject.intent.identity_was_free = earlier.identity_was_free;
            subject.uncertain_until_ms = Some(driver.believable_deadline_ms(earlier.deadline_ms));
            subject.was_left_under_way = true;
        }
        subject
    }

    /// The caller records a `Done`. `with_intent` is committed together with the first intent.
    pub(super) async fn mutate(
        &self,
        subject: &mut Subject<'_>,
        prior: Option<&Prior>,
        mut with_intent: Vec<Change>,
    ) -> Attempt<Mutated> {
        let (mut retries, mut long_waits) = (Retries::default(), 0);
        loop {
            let (error, outcome) = match self
                .attempt(subject, prior, std::mem::take(&mut with_intent))
                .await?
            {
                Answer::Finished(done, flaw) => return Ok(Mutated::Done(done, flaw)),
                Answer::Failed(error, outcome) => (error, outcome),
            };
            self.note_outcome(subject, outcome);
            let mut retry_delay_ms = retries.next_delay_ms(subject.driver, &error);

            let mut until_ms = self.look_deadline_ms(subject, &error, outcome);
            let is_long_wait = subject.driver.is_remote()
                && outcome != Outcome::Unchanged
                && !subject.is_repeatable();
            let is_slow_update =
                outcome == Outcome::PossiblyChanged && subject.driver.read_lag_ms(subject.kind) > 0;
            if is_long_wait || is_slow_update {
                long_waits += 1;
                if long_waits > MOST_LONG_WAITS {
                    retry_delay_ms = None;
                }
            }
            // With no further try to make safe, the waiting is left to the next run.
            if retry_delay_ms.is_none() && outcome == Outcome::PossiblyUnderWay {
                until_ms = Some(0);
            }
            if let Some(until_ms) = until_ms
                && let Some(mutated) = Box::pin(self.look(subject, &error, until_ms)).await?
            {
                return Ok(mutated);
            }

            match retry_delay_ms {
                Some(ms) if !self.has_to_stop() => {
                    self.pause(ms, format!("trying again after: {error}")).await
                }
                _ => return Box::pin(self.give_up(subject, error)).await,
            }
        }
    }

    fn note_outcome(&self, subject: &mut Subject<'_>, outcome: Outcome) {
        if outcome == Outcome::Unchanged {
            return;
        }
        let is_under_way = outcome == Outcome::PossiblyUnderWay;
        let mut over_at_ms = self.dispatch.session.io.now_ms();
        if is_under_way && subject.driver.is_remote() {
            over_at_ms = over_at_ms.max(subject.intent.deadline_ms);
        }
        subject.uncertain_until_ms = subject.uncertain_until_ms.max(Some(over_at_ms));
        subject.was_left_under_way |= is_under_way;
    }

    /// Until when to look for the effect of a failed try. Nothing if there is no reason to look at
    /// all.
    fn look_deadline_ms(
        &self,
        subject: &Subject<'_>,
        error: &DriverError,
        outcome: Outcome,
    ) -> Option<u64> {
        let (now_ms, read_lag_ms) = (
            self.dispatch.session.io.now_ms(),
            subject.driver.read_lag_ms(subject.kind),
        );
        if is_delete_of_nothing(subject, error) {
            return Some(now_ms + read_lag_ms);
        }
        let uncertain_until_ms = subject.uncertain_until_ms?;
        match outcome {
            Outcome::Unchanged if error.is_retryable() => None,
            // What is in the way may be the object of an earlier try, which reads do not show yet.
            Outcome::Unchanged if error.kind == ErrorKind::AlreadyExists => {
                Some(now_ms + read_lag_ms)
            }
            Outcome::Unchanged => Some(now_ms),
            _ if error.is_retryable() && !subject.is_repeatable() => {
                Some(uncertain_until_ms + read_lag_ms)
            }
            Outcome::PossiblyChanged => Some(now_ms + read_lag_ms),
            _ => Some(now_ms),
        }
    }

    /// Looks for the effect of a failed try, at least once. Nothing means that none has shown by
    /// the deadline.
    async fn look(
        &self,
        subject: &Subject<'_>,
        error: &DriverError,
        until_ms: u64,
    ) -> Attempt<Option<Mutated>> {
        let (now_ms, mutation) = (self.dispatch.session.io.now_ms(), subject.intent.mutation);
        let seconds = until_ms.saturating_sub(now_ms).div_ceil(1000);
        let reason = format!(
            "waiting up to {seconds} s to see whether the {} took effect: {error}",
            verb(mutation)
        );
        let mut looks = Looks::new(now_ms, until_ms);
        let mut finding = subject.look().await;
        while matches!(finding, Finding::NotSeen)
            && self.wait_to_look_again(&mut looks, &reason).await
        {
            finding = subject.look().await;
        }
        subject.discard().await;
        let doubt = match finding {
            Finding::NotSeen | Finding::Unconfirmed => return Ok(None),
            Finding::Happened(done) => {
                let reply_was_lost = error.is_retryable() || error.kind == ErrorKind::AlreadyExists;
                let reported =
                    (!reply_was_lost && mutation != Mutation::Delete).then(|| error.clone());
                return Ok(Some(Mutated::Done(done, reported)));
            }
            Finding::InDoubt(why) => in_doubt(&self.info.resource, &why),
            Finding::Unreadable(why) => unreadable(&self.info.resource, &why),
        };
        Err(Stop::Failed(format!(
            "{error}; the {} {doubt}",
            verb(mutation)
        )))
    }

    /// Ends a mutation that has failed for good. Its intent stays open if it may yet turn out to
    /// have had an effect.
    async fn give_up(&self, subject: &mut Subject<'_>, mut error: DriverError) -> Attempt<Mutated> {
        if is_delete_of_nothing(subject, &error) {
            error.message = format!(
                "the delete found nothing to delete, yet the object can still be read: {error}"
            );
        }
        let Some(uncertain_until_ms) = subject.uncertain_until_ms else {
            self.commit(subject.close()).await?;
            return Ok(Mutated::Refused(error));
        };
        let proof_from_ms = uncertain_until_ms + subject.driver.read_lag_ms(subject.kind);
        if !subject.was_left_under_way
            && !self.has_to_stop()
            && self.dispatch.session.io.now_ms() >= proof_from_ms
        {
            self.commit(subject.close_unconfirmed()).await?;
            return Ok(Mutated::Refused(error));
        }
        if !subject.driver.is_remote() {
            return Err(error.into());
        }
        // The next run need wait only for the tries that were not refused. If this write fails, it
        // waits longer.
        subject.intent.deadline_ms = uncertain_until_ms;
        subject.intent.operation = None;
        self.commit(vec![Change::PutIntent(Arc::new(subject.intent.clone()))])
            .await
            .ok();
        let verb = verb(subject.intent.mutation);
        Err(Stop::Failed(format!(
            "{error}; the {verb} may still take effect, so the next apply looks again"
        )))
    }

    async fn attempt(
        &self,
        subject: &mut Subject<'_>,
        prior: Option<&Prior>,
        mut with_intent: Vec<Change>,
    ) -> Attempt<Answer> {
        let io = &self.dispatch.session.io;
        let driver = subject.driver;
        subject.intent.operation = None;
        remember_earlier_create(subject);
        // An intent written ahead of its slot shares a write with others. A create that could
        // not be shown never to have started must not do that.
        let ahead = subject.intent.mutation != Mutation::Create || subject.intent.identity_was_free;
        let start_by = io.now_ms() + START_GRACE_MS;
        if ahead && !self.dispatch.is_halted() {
            self.journal(subject, std::mem::take(&mut with_intent))
                .await?;
        }
        let slot = driver.slot().await;
        if (!ahead || io.now_ms() > start_by) && !self.dispatch.is_halted() {
            self.journal(subject, with_intent).await?;
        }
        if self.dispatch.is_halted() {
            if subject.uncertain_until_ms.is_none() && subject.intent.deadline_ms > 0 {
                self.commit(subject.close()).await?;
            }
            return Err(Stop::Halted);
        }

        self.changed.set(true);
        let reply = io
            .until(
                self.deadline_ms,
                driver.send(Rights::Write, call(subject, prior)?),
            )
            .await;
        drop(slot);
        let progress = match reply.unwrap_or_else(|| Err(timed_out())) {
            Ok(Reply::Progress(progress)) => progress,
            Ok(_) => return Ok(Answer::Failed(mismatch(), Outcome::PossiblyUnderWay)),
            Err(error) => return Ok(classify(error, subject.intent.mutation)),
        };
        match progress {
            Progress::Pending { .. } => Box::pin(self.follow(subject, progress)).await,
            finished => Ok(judge(subject, finished)),
        }
    }

    async fn journal(&self, subject: &mut Subject<'_>, mut changes: Vec<Change>) -> Attempt {
        let deadline_ms = self.dispatch.session.io.now_ms() + subject.driver.longest_mutation_ms();
        subject.intent.deadline_ms = deadline_ms.max(subject.uncertain_until_ms.unwrap_or(0));
        changes.push(Change::PutIntent(Arc::new(subject.intent.clone())));
        self.commit(changes).await
    }

    /// Polls a pending operation. Where it has to be left, its intent stays open for the next run.
    async fn follow(&self, subject: &mut Subject<'_>, mut progress: Progress) -> Attempt<Answer> {
        let limit_ms = self.dispatch.session.io.now_ms() + PENDING_LIMIT_MS;
        let left = |why: &str| {
            Stop::Failed(format!(
                "{why} while the operation was in progress; the next apply waits for it"
            ))
        };
        while let Progress::Pending {
            operation,
            retry_after_ms,
        } = progress
        {
            if subject.intent.operation.as_ref() != Some(&operation) {
                subject.intent.operation = Some(operation.clone());
                self.journal(subject, Vec::new())
                    .await
                    .map_err(|_| left("the state could not be written"))?;
            }
            self.pause(
                poll_delay_ms(retry_after_ms),
                "the operation is in progress".to_owned(),
            )
            .await;
            if self.dispatch.is_halted() {
                return Err(left("the run was stopped"));
            } else if self.is_overdue(limit_ms) {
                return Err(left("timed out"));
            }
            progress = match subject.poll(&operation).await {
                Ok(progress) => progress,
                Err(error) if leaves_it_running(&error) => return Err(left(&error.message)),
                Err(error) => return Ok(Answer::Failed(error, Outcome::PossiblyChanged)),
            };
        }
        Ok(judge(subject, progress))
    }
}

/// A create that is sent again puts the earlier try on the record, since that may still arrive.
fn remember_earlier_create(subject: &mut Subject<'_>) {
    let is_new_object = matches!(
        subject.intent.mutation,
        Mutation::Create | Mutation::Replace
    );
    if is_new_object && subject.was_left_under_way && subject.driver.is_remote() {
        let mut doubts = subject.intent.record.doubts();
        doubts.earlier_create = Some(subject.intent.token.clone());
        doubts.earlier_create_until_ms = subject.uncertain_until_ms;
        subject.intent.record.set_doubts(&doubts);
    }
}

/// A wrong path or a missing right can give this answer too, so it is believed only if a read
/// agrees.
fn is_delete_of_nothing(subject: &Subject<'_>, error: &DriverError) -> bool {
    subject.intent.mutation == Mutation::Delete && error.kind == ErrorKind::NotFound
}

fn call(subject: &Subject<'_>, prior: Option<&Prior>) -> Result<Call, DriverError> {
    let Intent {
        token,
        mutation,
        record,
        ..
    } = &subject.intent;
    let (type_name, token) = (subject.kind.name(), token.clone());
    Ok(match (mutation, prior.cloned()) {
        (Mutation::Create, _) => Call::Create {
            type_name,
            config: record.config.clone(),
            token,
        },
        (Mutation::Update, Some(prior)) => Call::Update {
            type_name,
            prior,
            config: record.config.clone(),
            token,
        },
        (Mutation::Replace, Some(prior)) => Call::Replace {
            type_name,
            prior,
            config: record.config.clone(),
            token,
        },
        (Mutation::Delete, Some(prior)) => Call::Delete {
            type_name,
            prior,
            token,
        },
        (_, None) => {
            return Err(DriverError::new(
                ErrorKind::Other,
                "there is no object to change",
            ));
        }
    })
}

fn classify(error: DriverError, mutation: Mutation) -> Answer {
    let mut outcome = error.outcome();
    // A driver's own replace can fail between its halves, whatever kind of error it gives.
    if mutation == Mutation::Replace && error.kind != ErrorKind::RateLimited {
        outcome = outcome.max(Outcome::PossiblyChanged);
    }
    Answer::Failed(error, outcome)
}

/// Checks a finished reply. An object with a bad part is still an object.
fn judge(subject: &Subject<'_>, progress: Progress) -> Answer {
    let Subject {
        driver,
        kind,
        intent,
        ..
    } = subject;
    let Progress::Finished {
        object,
        notes,
        flaw,
    } = progress
    else {
        return Answer::Failed(mismatch(), Outcome::PossiblyUnderWay);
    };
    let Some(mut done) = subject.accept(object, notes) else {
        return Answer::Failed(
            driver.bad_reply("it gave no `id` for the object"),
            Outcome::PossiblyUnderWay,
        );
    };
    let mut flaw = flaw.map(|flaw| driver.bad_reply(&flaw));
    if let Some(object) = &mut done.object {
        flaw = flaw.or(driver.check_object(kind, object).err());
        if intent.mutation == Mutation::Update && object.id != intent.record.id {
            flaw = flaw.or_else(|| Some(driver.bad_reply("an update changed the object's `id`")));
        }
    }
    Answer::Finished(done, flaw)
}

fn timed_out() -> DriverError {
    DriverError::new(ErrorKind::Crashed, "the resource's `timeout` ran out")
}
