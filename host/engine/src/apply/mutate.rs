//! One mutating call made safely: intent first, and never repeated without looking.

use std::sync::Arc;

use caisson_model::driver::{Call, DriverError, ErrorKind, Prior, Progress, Reply};
use caisson_model::grants::Rights;
use caisson_model::state::{Change, Intent, Mutation, Record};

use super::job::{Attempt, Job, Stop};
use crate::drivers::{Driver, Kind, backoff_ms, mismatch, poll_delay_ms};
use crate::recovery::{Done, Finding, PENDING_LIMIT_MS, Subject, in_doubt, leaves_it_running, unreadable, verb};

/// How long after its intent a call may still start. The intent's deadline allows for it.
const START_GRACE_MS: u64 = 2000;

pub(super) enum Mutated {
    /// It took effect, and must be recorded even if there is an error to report afterwards.
    Done(Done, Option<DriverError>),
    /// It had no effect.
    Refused(DriverError),
}

enum Answer {
    Finished(Done, Option<DriverError>),
    /// The driver promises that nothing changed.
    Refused(DriverError),
    Uncertain(DriverError),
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
        Subject { session, driver, kind, intent }
    }

    /// The caller records a `Done`. `with_intent` is committed together with the first intent.
    pub(super) async fn mutate(
        &self,
        subject: &mut Subject<'_>,
        prior: Option<&Prior>,
        mut with_intent: Vec<Change>,
    ) -> Attempt<Mutated> {
        // Once a try may have had an effect, it may also land late.
        let mut doubtful = false;
        for attempt in 0.. {
            let error = match self.attempt(subject, prior, std::mem::take(&mut with_intent), doubtful).await? {
                Answer::Finished(done, flaw) => return Ok(Mutated::Done(done, flaw)),
                Answer::Refused(error) if !doubtful || error.kind == ErrorKind::RateLimited => error,
                Answer::Refused(error) | Answer::Uncertain(error) => {
                    doubtful = true;
                    match Box::pin(self.look(subject, &error)).await? {
                        Some(mutated) => return Ok(mutated),
                        None => error,
                    }
                }
            };
            match backoff_ms(&error, attempt).filter(|_| !self.dispatch.is_halted() && !self.is_overdue(u64::MAX)) {
                Some(ms) => self.pause(ms, format!("trying again after: {error}")).await,
                // The intent stays open, so that the next run looks once more.
                None if doubtful && subject.intent.operation.is_none() => return Err(error.into()),
                None => {
                    self.commit(subject.close()).await?;
                    return Ok(Mutated::Refused(error));
                }
            }
        }
        Err(Stop::Halted)
    }

    /// Settles a try whose effect is not known. Nothing means that it had none.
    async fn look(&self, subject: &Subject<'_>, error: &DriverError) -> Attempt<Option<Mutated>> {
        let finding = subject.settle().await;
        subject.discard().await;
        let doubt = match finding {
            Finding::NotHappened => return Ok(None),
            Finding::Happened(done) => {
                let reply_was_lost = matches!(error.kind, ErrorKind::Transient | ErrorKind::AlreadyExists);
                let reported = (!reply_was_lost && subject.intent.mutation != Mutation::Delete).then(|| error.clone());
                return Ok(Some(Mutated::Done(done, reported)));
            }
            Finding::InDoubt(why) => in_doubt(&self.info.resource, &why),
            Finding::Unreadable(why) => unreadable(&self.info.resource, &why),
        };
        Err(Stop::Failed(format!("{error}; the {} {doubt}", verb(subject.intent.mutation))))
    }

    async fn attempt(
        &self,
        subject: &mut Subject<'_>,
        prior: Option<&Prior>,
        mut with_intent: Vec<Change>,
        doubtful: bool,
    ) -> Attempt<Answer> {
        let io = &self.dispatch.session.io;
        let driver = subject.driver;
        subject.intent.operation = None;
        // An intent written ahead of its slot shares a write with others. A create that could
        // not be shown never to have started must not do that.
        let ahead = subject.intent.mutation != Mutation::Create || subject.intent.identity_was_free;
        let start_by = io.now_ms() + START_GRACE_MS;
        if ahead && !self.dispatch.is_halted() {
            self.journal(subject, std::mem::take(&mut with_intent)).await?;
        }
        let slot = driver.slot().await;
        if (!ahead || io.now_ms() > start_by) && !self.dispatch.is_halted() {
            self.journal(subject, with_intent).await?;
        }
        if self.dispatch.is_halted() {
            if !doubtful && subject.intent.deadline_ms > 0 {
                self.commit(subject.close()).await?;
            }
            return Err(Stop::Halted);
        }

        self.changed.set(true);
        let reply = io.until(self.deadline_ms, driver.send(Rights::Write, call(subject, prior)?)).await;
        drop(slot);
        let progress = match reply.unwrap_or_else(|| Err(timed_out())) {
            Ok(Reply::Progress(progress)) => progress,
            Ok(_) => return Ok(Answer::Uncertain(mismatch())),
            Err(error) => return Ok(classify(error, subject.intent.mutation)),
        };
        match progress {
            Progress::Pending { .. } => Box::pin(self.follow(subject, progress)).await,
            finished => Ok(judge(subject, finished)),
        }
    }

    async fn journal(&self, subject: &mut Subject<'_>, mut changes: Vec<Change>) -> Attempt {
        let now_ms = self.dispatch.session.io.now_ms();
        subject.intent.deadline_ms = now_ms + START_GRACE_MS + subject.driver.values.limits.call_ms;
        changes.push(Change::PutIntent(Arc::new(subject.intent.clone())));
        self.commit(changes).await
    }

    /// Polls a pending operation. Where it has to be left, its intent stays open for the next run.
    async fn follow(&self, subject: &mut Subject<'_>, mut progress: Progress) -> Attempt<Answer> {
        let limit_ms = self.dispatch.session.io.now_ms() + PENDING_LIMIT_MS;
        let left =
            |why: &str| Stop::Failed(format!("{why} while the operation was in progress; the next apply waits for it"));
        while let Progress::Pending { operation, retry_after_ms } = progress {
            if subject.intent.operation.as_ref() != Some(&operation) {
                subject.intent.operation = Some(operation.clone());
                self.journal(subject, Vec::new()).await.map_err(|_| left("the state could not be written"))?;
            }
            self.pause(poll_delay_ms(retry_after_ms), "the operation is in progress".to_owned()).await;
            if self.dispatch.is_halted() {
                return Err(left("the run was stopped"));
            } else if self.is_overdue(limit_ms) {
                return Err(left("timed out"));
            }
            progress = match subject.poll(&operation).await {
                Ok(progress) => progress,
                Err(error) if leaves_it_running(&error) => return Err(left(&error.message)),
                Err(error) => return Ok(Answer::Uncertain(error)),
            };
        }
        Ok(judge(subject, progress))
    }
}

fn call(subject: &Subject<'_>, prior: Option<&Prior>) -> Result<Call, DriverError> {
    let Intent { token, mutation, record, .. } = &subject.intent;
    let (type_name, token) = (subject.kind.name(), token.clone());
    Ok(match (mutation, prior.cloned()) {
        (Mutation::Create, _) => Call::Create { type_name, config: record.config.clone(), token },
        (Mutation::Update, Some(prior)) => Call::Update { type_name, prior, config: record.config.clone(), token },
        (Mutation::Replace, Some(prior)) => Call::Replace { type_name, prior, config: record.config.clone(), token },
        (Mutation::Delete, Some(prior)) => Call::Delete { type_name, prior, token },
        (_, None) => return Err(DriverError::new(ErrorKind::Other, "there is no object to change")),
    })
}

fn classify(error: DriverError, mutation: Mutation) -> Answer {
    match (error.kind, mutation) {
        (ErrorKind::NotFound, Mutation::Delete) => Answer::Finished(Done::default(), None),
        (ErrorKind::RateLimited, _) => Answer::Refused(error),
        // A driver's own replace can fail between its halves, whatever kind of error it gives.
        (ErrorKind::Transient | ErrorKind::Crashed, _) | (_, Mutation::Replace) => Answer::Uncertain(error),
        _ => Answer::Refused(error),
    }
}

/// Checks a finished reply. An object with a bad part is still an object.
fn judge(subject: &Subject<'_>, progress: Progress) -> Answer {
    let Subject { driver, kind, intent, .. } = subject;
    let Progress::Finished { object, notes, flaw } = progress else { return Answer::Uncertain(mismatch()) };
    let Some(mut done) = subject.accept(object, notes) else {
        return Answer::Uncertain(driver.bad_reply("it gave no `id` for the object"));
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
