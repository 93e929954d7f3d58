//! A mutation whose intent is open, and the changes to the state that close it.

use std::sync::Arc;

use caisson_model::Value;
use caisson_model::contract::{Call, DriverError, ErrorKind, Object};
use caisson_model::ids::ObjectId;
use caisson_model::records::{Change, Doubts, Intent, Mutation, Notes, Record, RecordKey};
use caisson_model::setup::Rights;

use super::token::YOUNG_OBJECT_MS;
use crate::drivers::client::Client;
use crate::drivers::marks::mark_object;
use crate::drivers::rename::Rename;

/// How long a pending operation is waited for where the resource sets no `timeout`.
pub(crate) const PENDING_LIMIT_MS: u64 = 3_600_000;

pub(crate) struct OpenMutation {
    pub client: Client,
    pub intent: Intent,
    /// If any try so far may have had an effect, this is the Unix time in milliseconds by which all
    /// of them are over.
    pub uncertain_until_ms: Option<u64>,
    /// Some try was not seen to end, so the server may finish it later.
    pub was_left_under_way: bool,
}

/// What a mutation that took effect has left.
#[derive(Default)]
pub(crate) struct MutationResult {
    /// A delete leaves no object.
    pub object: Option<Object>,
    pub completeness: Completeness,
    /// The notes in the driver's reply. This is `None` if the result was found by reading.
    pub notes_in_reply: Option<Vec<String>>,
    /// The object that had the address before is gone, so it does not become a deposed one.
    pub old_object_is_gone: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Completeness {
    #[default]
    Complete,
    /// The object is ours by its token, but does not match the config yet. An update finishes it.
    NeedsUpdate,
    /// The driver says that the create failed and left the object. It has to be replaced.
    HalfMade,
}

impl OpenMutation {
    pub(crate) fn new(client: Client, intent: Intent) -> Self {
        Self {
            client,
            intent,
            uncertain_until_ms: None,
            was_left_under_way: false,
        }
    }

    /// Makes this a mutation that has never been sent. Its earlier intent must have been closed.
    pub(crate) fn start_afresh(&mut self) {
        self.intent.token = self.client.session().new_token();
        self.intent.operation = None;
        self.intent.deadline_ms = 0;
        self.intent.first_sent_ms = None;
        self.uncertain_until_ms = None;
        self.was_left_under_way = false;
    }

    /// Returns whether it was the poll that failed, which says nothing about the operation itself.
    pub(crate) fn is_failure_of_poll_alone(&self, error: &DriverError) -> bool {
        use ErrorKind::{Crashed, Forbidden, Internal, RateLimited, Transient, Unauthorized};
        if error.ends_operation || error.left_behind.is_some() {
            return false;
        }
        // The operation may be the only trace of the object, so only the server's word ends it.
        if self.is_replayed_create() {
            return error.kind != ErrorKind::NotFound;
        }
        matches!(
            error.kind,
            Crashed | Forbidden | Internal | RateLimited | Transient | Unauthorized
        )
    }

    /// Returns whether sending the mutation twice does no more than sending it once, at any time.
    pub(crate) fn is_repeatable(&self) -> bool {
        match self.intent.mutation {
            Mutation::Create if self.is_replayed_create() => false,
            Mutation::Create => self.client.description().repeatable_create,
            Mutation::Update | Mutation::Delete => true,
            Mutation::Replace => false,
        }
    }

    /// Returns the record that the intent's key has now, from before the mutation.
    pub(super) fn old_record(&self) -> Option<Arc<Record>> {
        self.client
            .session()
            .state()
            .records
            .get(&self.intent.record.key)
            .cloned()
    }

    /// Returns the rename that the mutation makes, if any. Ask before its result is recorded.
    pub(crate) fn rename(&self) -> Option<Rename> {
        if self.intent.mutation != Mutation::Update {
            return None;
        }
        let (old, new) = (self.old_record()?, &self.intent.record);
        Rename::between(&self.client, &new.target, &old.config, &new.config)
    }

    /// Returns whether `other` is a record of the object that has this id and the intent's config.
    pub(super) fn is_record_of(&self, other: &Record, id: &ObjectId) -> bool {
        let own = &self.intent.record;
        if other.id != *id || other.type_name != own.type_name || other.target != own.target {
            return false;
        }
        let resource_type = &self.client.resource_type;
        if resource_type.states_its_scope() {
            return resource_type.is_same_scope(&other.config, &own.config);
        }
        other.identity.is_none() || own.identity.is_none() || other.identity == own.identity
    }

    /// Looks for the object that this create would make, or has made.
    pub(crate) async fn find_object(&self) -> Result<Option<Object>, DriverError> {
        let found = self
            .client
            .find(&self.intent.record.config, &self.intent.token)
            .await?;
        Ok(found.map(|found| found.object))
    }

    /// Reads a reply that says that the mutation has finished. Returns `None` if the reply should
    /// name an object and does not.
    pub(crate) fn result_of_reply(
        &self,
        object: Option<Object>,
        notes: Vec<String>,
    ) -> Option<MutationResult> {
        let mut result = MutationResult {
            notes_in_reply: Some(notes),
            old_object_is_gone: self.intent.mutation == Mutation::Replace,
            ..MutationResult::default()
        };
        if self.intent.mutation != Mutation::Delete {
            result.object = Some(self.marked(object?)?);
        }
        Some(result)
    }

    /// Returns the object that a failed create says it left, if it says so.
    pub(crate) fn result_of_failure(&self, error: &DriverError) -> Option<MutationResult> {
        if !self.intent.mutation.makes_an_object() || self.may_have_met_a_stranger() {
            return None;
        }
        let object = self.marked(error.left_behind.as_deref()?.clone())?;
        // This learns the object's secrets. A flaw in it adds nothing to the failure itself.
        self.client.check_object(&object).ok();
        Some(MutationResult {
            object: Some(object),
            completeness: Completeness::HalfMade,
            ..MutationResult::default()
        })
    }

    fn marked(&self, mut object: Object) -> Option<Object> {
        if object.id.as_str().is_empty() {
            return None;
        }
        mark_object(
            self.client.description(),
            &mut object,
            &self.intent.record.config,
        );
        Some(object)
    }

    /// Has the driver remove the temporary things that a call which was cut short may have left.
    pub(crate) async fn discard_temporaries(&self) {
        let Intent { record, token, .. } = &self.intent;
        let call = |type_name| Call::Discard {
            type_name,
            config: record.config.clone(),
            token: token.clone(),
        };
        // A failure only leaves litter, which must not hold up the settling of the object itself.
        self.client.call::<()>(Rights::Write, call).await.ok();
    }

    /// Returns the changes that end a mutation which had no effect.
    pub(crate) fn close_without_effect(&self) -> Vec<Change> {
        vec![Change::CloseIntent(self.intent.token.clone())]
    }

    /// Returns the changes that end a mutation which was not seen to take effect. Whatever an
    /// update carried counts from then on as possibly written.
    pub(crate) fn close_unconfirmed(&self) -> Vec<Change> {
        let mut changes = self.close_without_effect();
        if self.intent.mutation == Mutation::Update
            && let Some(old) = self.old_record()
        {
            let mut record = Record::clone(&old);
            let sent_config = &self.intent.record.config;
            if !record.doubts.possibly_written.contains(sent_config) {
                record.doubts.possibly_written.push(sent_config.clone());
            }
            changes.push(Change::PutRecord(Arc::new(record)));
        }
        changes
    }

    /// Returns the one transaction that records the result, and the record that it writes or
    /// removes.
    pub(crate) fn close_with_result(&self, result: MutationResult) -> (Vec<Change>, Arc<Record>) {
        let mut changes = self.close_without_effect();
        changes.extend(self.notes_to_journal(&result));
        let mut record = self.intent.record.clone();
        let Some(mut object) = result.object else {
            // While the intent of a delete stayed open, a replace may have deposed its object and
            // given the key to the new one.
            if self.old_record().is_some_and(|old| old.id == record.id) {
                changes.push(Change::RemoveRecord(record.key.clone()));
            }
            return (changes, Arc::new(record));
        };
        // A bad reply is recorded too, but a record cannot hold an unknown.
        for path in object.outputs.unknown_paths() {
            object.outputs.set(&path.0, Value::Null);
        }
        self.client.resource_type.record_object(&mut record, object);

        if self.intent.mutation.makes_an_object() {
            let is_half_made = result.completeness == Completeness::HalfMade;
            record.doubts.is_half_made = is_half_made;
            // If no read has shown the object yet, then for a while one that misses it proves
            // nothing.
            let read_lag_ms = self.client.read_lag_ms();
            let is_known_only_from_reply = is_half_made || result.notes_in_reply.is_some();
            let now_ms = self.client.session().io.now_ms();
            if read_lag_ms > 0 && self.is_replayed_create() {
                record.doubts.unseen_until_ms = Some(now_ms + read_lag_ms.max(YOUNG_OBJECT_MS));
            } else if read_lag_ms > 0 && is_known_only_from_reply {
                record.doubts.unseen_until_ms = Some(now_ms + read_lag_ms);
            }
            if let Some(old) = self.old_record()
                && !result.old_object_is_gone
                && !self.is_record_of(&old, &record.id)
            {
                // The address now has two objects. One is deposed, for this or the next apply to
                // delete. That is the old one, unless the new one does not work.
                let deposed_key =
                    RecordKey::deposed(old.address().clone(), self.intent.token.clone());
                if is_half_made {
                    record.key = deposed_key;
                } else {
                    let mut deposed = Record::clone(&old);
                    deposed.key = deposed_key;
                    deposed.settings.retain |= record.settings.retain;
                    changes.push(Change::PutRecord(Arc::new(deposed)));
                }
            }
        }
        let record = Arc::new(record);
        changes.push(Change::PutRecord(record.clone()));
        (changes, record)
    }

    fn notes_to_journal(&self, result: &MutationResult) -> Option<Change> {
        let driver = &self.client.driver;
        if !driver.code.loaded.abilities.finalize {
            return None;
        }
        let notes = match &result.notes_in_reply {
            Some(notes) if notes.is_empty() => return None,
            Some(notes) => notes.clone(),
            // Any notes were lost with the reply, so the driver is told to flush all the same.
            None => Vec::new(),
        };
        Some(Change::PutNotes(
            self.intent.token.clone(),
            Notes {
                driver: driver.name.clone(),
                notes,
            },
        ))
    }
}

/// Returns the doubts about an object that remain after it has been read or updated successfully.
pub(crate) fn lasting_doubts(client: &Client, old: &Doubts) -> Doubts {
    let now_ms = client.session().io.now_ms();
    let mut doubts = Doubts::default();
    doubts.earlier_create_until_ms = old
        .earlier_create_until_ms
        .filter(|until_ms| now_ms < *until_ms);
    // This stays after its time, since dropping it would cost a write of the record.
    if client.description().token_lifetime_ms.is_some() {
        doubts.unseen_until_ms = old.unseen_until_ms;
    }
    // A create that is safe to repeat cannot have made a twin.
    if !client.description().repeatable_create {
        doubts.earlier_create.clone_from(&old.earlier_create);
    }
    doubts
}
