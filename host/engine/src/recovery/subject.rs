//! One intent with its driver: polling its operation, and the changes to the state that end it.

use std::sync::Arc;

use caisson_model::Value;
use caisson_model::driver::{Call, DriverError, ErrorKind, Object, Progress, Reply};
use caisson_model::grants::Rights;
use caisson_model::state::{Change, Intent, Mutation, Notes, ObjectKey, Record};

use super::{Done, Finding};
use crate::drivers::{Driver, Kind, mismatch, poll_delay_ms};
use crate::session::Session;

/// How long a pending operation is waited for where the resource sets no `timeout`.
pub(crate) const PENDING_LIMIT_MS: u64 = 3_600_000;

/// An intent, with what is needed to act on it.
pub(crate) struct Subject<'s> {
    pub session: &'s Session,
    pub driver: &'s Driver,
    pub kind: &'s Kind,
    pub intent: Intent,
    /// Unix milliseconds by which every try so far is over, if any of them may have had an effect.
    pub uncertain_until_ms: Option<u64>,
    /// Some try was not seen to end, so the server may finish it later.
    pub was_left_under_way: bool,
}

impl<'s> Subject<'s> {
    pub(crate) fn new(
        session: &'s Session,
        driver: &'s Driver,
        kind: &'s Kind,
        intent: Intent,
    ) -> Self {
        Self {
            session,
            driver,
            kind,
            intent,
            uncertain_until_ms: None,
            was_left_under_way: false,
        }
    }

    /// Whether sending the mutation twice does no more than sending it once.
    pub(crate) fn is_repeatable(&self) -> bool {
        match self.intent.mutation {
            Mutation::Create => self.kind.behaviour.has_repeatable_create,
            Mutation::Update | Mutation::Delete => true,
            Mutation::Replace => false,
        }
    }

    /// The record that the intent's key has now.
    pub(super) fn old_record(&self) -> Option<Arc<Record>> {
        self.session
            .state
            .borrow()
            .records
            .get(&self.intent.record.key)
            .cloned()
    }

    /// Whether another record is of the object that has this id, and the intent's config.
    pub(super) fn is_object_of(&self, other: &Record, id: &str) -> bool {
        let (own, behaviour) = (&self.intent.record, &self.kind.behaviour);
        if other.id != id || other.type_name != own.type_name || other.target != own.target {
            return false;
        }
        if behaviour.has_scope() {
            return behaviour.scope_of(&other.config) == behaviour.scope_of(&own.config);
        }
        other.identity.is_none() || own.identity.is_none() || other.identity == own.identity
    }

    pub(crate) async fn poll(&self, operation: &str) -> Result<Progress, DriverError> {
        let call = || Call::Poll {
            type_name: self.kind.name(),
            operation: operation.to_owned(),
        };
        match self.driver.call(Rights::Write, call).await? {
            Reply::Progress(progress) => Ok(progress),
            _ => Err(mismatch()),
        }
    }

    /// Waits for an operation that an earlier run began. Nothing means that it is still running.
    pub(super) async fn resume(&self, mut operation: String) -> Option<Finding> {
        let io = &self.session.io;
        let deadline_ms = io.now_ms()
            + self
                .intent
                .record
                .settings
                .timeout_ms
                .unwrap_or(PENDING_LIMIT_MS);
        let resource = self.intent.record.key.address.clone();
        io.report(crate::Progress::Waiting {
            resource,
            reason: "an operation that an earlier run began".to_owned(),
        });
        loop {
            if io.is_interrupted() || io.now_ms() >= deadline_ms {
                return None;
            }
            match self.poll(&operation).await {
                Ok(Progress::Pending {
                    operation: next,
                    retry_after_ms,
                }) => {
                    operation = next;
                    io.pause(poll_delay_ms(retry_after_ms)).await;
                }
                Ok(Progress::Finished { object, notes, .. }) => match self.accept(object, notes) {
                    Some(done) => return Some(Finding::Happened(done)),
                    None => break,
                },
                Err(error) if leaves_it_running(&error) => return None,
                Err(_) => break,
            }
        }
        // The operation is over, but reads may not show yet what it left.
        match self
            .watch_until(io.now_ms() + self.driver.read_lag_ms(self.kind))
            .await
        {
            Finding::NotSeen if io.is_interrupted() => None,
            finding => Some(finding),
        }
    }

    /// What a finished reply amounts to; nothing if it does not say which object it made.
    pub(crate) fn accept(&self, object: Option<Object>, notes: Vec<String>) -> Option<Done> {
        let object = match self.intent.mutation {
            Mutation::Delete => None,
            _ => {
                let mut object = object.filter(|object| !object.id.is_empty())?;
                self.kind
                    .mark_object(&mut object, &self.intent.record.config);
                Some(object)
            }
        };
        Some(Done {
            object,
            notes: Some(notes),
            old_is_gone: self.intent.mutation == Mutation::Replace,
            unfinished: false,
        })
    }

    /// A failure here only leaves litter, which must not hold up the settling of the object itself.
    pub(crate) async fn discard(&self) {
        let Intent { record, token, .. } = &self.intent;
        let call = || Call::Discard {
            type_name: self.kind.name(),
            config: record.config.clone(),
            token: token.clone(),
        };
        self.driver.call(Rights::Write, call).await.ok();
    }

    /// Ends a mutation that had no effect.
    pub(crate) fn close(&self) -> Vec<Change> {
        vec![Change::CloseIntent(self.intent.token.clone())]
    }

    /// Ends a mutation that was not seen to take effect. What an update carried counts as possibly
    /// written.
    pub(crate) fn close_unconfirmed(&self) -> Vec<Change> {
        let mut changes = self.close();
        if let (Mutation::Update, Some(old)) = (self.intent.mutation, self.old_record()) {
            let mut doubts = old.doubts();
            if !doubts.possibly_written.contains(&self.intent.record.config) {
                doubts
                    .possibly_written
                    .push(self.intent.record.config.clone());
            }
            let mut record = Record::clone(&old);
            record.set_doubts(&doubts);
            changes.push(Change::PutRecord(Arc::new(record)));
        }
        changes
    }

    /// The one transaction that records the result, and the record that it writes or removes.
    pub(crate) fn conclude(&self, done: Done) -> (Vec<Change>, Arc<Record>) {
        let Intent {
            token, mutation, ..
        } = &self.intent;
        let mut record = self.intent.record.clone();
        let mut changes = self.close();
        let comes_from_a_reply = done.notes.is_some();
        // With the reply, any notes were lost; the driver is still told to flush.
        if self.driver.code.loaded.abilities.finalize
            && done.notes.as_ref().is_none_or(|notes| !notes.is_empty())
        {
            let notes = Notes {
                driver: self.driver.name.clone(),
                notes: done.notes.unwrap_or_default(),
            };
            changes.push(Change::PutNotes(token.clone(), notes));
        }
        let Some(mut object) = done.object else {
            changes.push(Change::RemoveRecord(record.key.clone()));
            return (changes, Arc::new(record));
        };
        for path in object.outputs.unknown_paths() {
            object.outputs.set(&path.0, Value::Null);
        }
        self.kind.record_object(&mut record, object);

        if *mutation != Mutation::Update {
            let read_lag_ms = self.driver.read_lag_ms(self.kind);
            if comes_from_a_reply && read_lag_ms > 0 {
                let mut doubts = record.doubts();
                doubts.unseen_until_ms = Some(self.session.io.now_ms() + read_lag_ms);
                record.set_doubts(&doubts);
            }
            if let Some(old) = self.old_record()
                && !done.old_is_gone
                && !self.is_object_of(&old, &record.id)
            {
                let mut deposed = Record::clone(&old);
                deposed.key = ObjectKey {
                    address: old.key.address.clone(),
                    deposed: Some(token.clone()),
                };
                deposed.settings.retain |= record.settings.retain;
                changes.push(Change::PutRecord(Arc::new(deposed)));
            }
        }
        let record = Arc::new(record);
        changes.push(Change::PutRecord(record.clone()));
        (changes, record)
    }
}

/// Whether a failed poll says nothing about the operation itself.
pub(crate) fn leaves_it_running(error: &DriverError) -> bool {
    use ErrorKind::{Crashed, Forbidden, RateLimited, Transient, Unauthorized};
    matches!(
        error.kind,
        Crashed | Forbidden | RateLimited | Transient | Unauthorized
    )
}
