//! Finds out what became of a mutation whose result was never recorded, and records it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::driver::{Call, DriverError, ErrorKind, Object, Progress, Reply, Selector};
use caisson_model::grants::Rights;
use caisson_model::state::{Change, Intent, Mutation, Notes, ObjectKey, Record};
use caisson_model::{Address, Value};
use futures_util::future::join_all;

use crate::compare::keeping_live;
use crate::drivers::{Driver, Kind, mismatch, poll_delay_ms};
use crate::error::shell_word;
use crate::resolve::{Hold, HoldKind, Recorded, Resolver};
use crate::session::Session;
use crate::{Error, Note};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Only reads, and changes only our view of the state.
    Preview,
    Commit,
}

#[derive(Default)]
pub(crate) struct Recovery {
    pub notes: Vec<Note>,
    /// Addresses whose intent stays open, so that nothing may be done to them.
    pub unsettled: BTreeMap<Address, Rc<Hold>>,
}

pub(crate) enum Finding {
    Happened(Done),
    NotHappened,
    /// An object is there, and may be a stranger's.
    InDoubt(String),
    Unreadable(String),
}

/// A mutation that took effect.
#[derive(Default)]
pub(crate) struct Done {
    /// Nothing after a delete.
    pub object: Option<Object>,
    /// Nothing if the reply was lost.
    pub notes: Option<Vec<String>>,
    /// The object that had the address before is gone, so it is not deposed.
    pub old_is_gone: bool,
    /// It is ours by its token, but does not match the config yet.
    pub unfinished: bool,
}

/// An intent, with what is needed to act on it.
pub(crate) struct Subject<'s> {
    pub session: &'s Session,
    pub driver: &'s Driver,
    pub kind: &'s Kind,
    pub intent: Intent,
}

/// Settles every open intent. The stack is evaluated first, to reach its drivers.
pub(crate) async fn recover(session: &Rc<Session>, mode: Mode) -> Result<Recovery, Error> {
    let intents: Vec<_> = session.state.borrow().intents.values().cloned().collect();
    let mut recovery = Recovery::default();
    if intents.is_empty() {
        return Ok(recovery);
    }
    let recorded = Recorded::default();
    let resolver = Resolver::walk(session, &recorded).await?;
    crate::resolve::verdict(session.project.diagnostics().iter().cloned())?;
    let removed = resolver.removed();
    let settled = join_all(intents.iter().map(|intent| async {
        let address = &intent.record.key.address;
        if removed.iter().any(|(outer, _)| outer.contains(address)) {
            return Ok((vec![Change::CloseIntent(intent.token.clone())], "is dropped, as `removed` lists it".into()));
        }
        let takes_over = recorded.declared.borrow().get(address).is_some_and(|declared| declared.takes_over);
        recover_one(&resolver, intent, mode, takes_over).await
    }));

    let mut changes = Vec::new();
    for (intent, settled) in intents.iter().zip(settled.await) {
        let resource = intent.record.key.address.clone();
        let what = format!("an interrupted {}", verb(intent.mutation));
        match settled {
            Ok((more, ending)) => {
                changes.extend(more);
                recovery.notes.push(Note { resource, reason: format!("{what} {ending}") });
            }
            Err((kind, problem)) => {
                let reason = format!("{what} {problem}");
                if kind == HoldKind::Deferred {
                    recovery.notes.push(Note { resource: resource.clone(), reason: reason.clone() });
                }
                recovery.unsettled.insert(resource.clone(), Rc::new(Hold { kind, reason, origin: resource }));
            }
        }
    }
    recovery.notes.sort_by(|a, b| a.resource.cmp(&b.resource));
    match mode {
        Mode::Preview => session.assume(changes),
        Mode::Commit => session.commit(changes, None).await.map_err(Error::unwritable)?,
    }
    Ok(recovery)
}

/// The changes that close the intent and how it ended, or why it stays open.
async fn recover_one(
    resolver: &Resolver<'_>,
    intent: &Intent,
    mode: Mode,
    takes_over: bool,
) -> Result<(Vec<Change>, String), (HoldKind, String)> {
    let record = &intent.record;
    let unseen = |why: String| (HoldKind::Failed, unreadable(&record.key.address, &why));
    let driver = resolver.driver(&record.driver).ready(&record.driver).map_err(unseen)?;
    let kind = driver.kind_of(record).map_err(|error| unseen(error.message))?;
    if driver.target(Rights::Read).await.map_err(|error| unseen(error.message))? != record.target {
        return Err(unseen(format!("driver `{}` no longer reaches `{}`", driver.name, record.target)));
    }
    let subject = Subject { session: resolver.session, driver: &driver, kind: &kind, intent: intent.clone() };
    let still_running = |why: &str| (HoldKind::Deferred, format!("is still in progress; {why}"));
    let finding = match (&intent.operation, mode) {
        (Some(_), Mode::Preview) => return Err(still_running("the apply waits for it, then plans again")),
        (Some(operation), Mode::Commit) => {
            subject.resume(operation.clone()).await.ok_or_else(|| still_running("the next apply waits for it again"))?
        }
        (None, _) => subject.settle().await,
    };
    if mode == Mode::Commit {
        subject.discard().await;
    }
    match finding {
        Finding::Happened(done) => Ok((subject.conclude(done).0, "took effect, and is recorded".to_owned())),
        Finding::NotHappened => Ok((subject.close(), "did not take effect".to_owned())),
        Finding::InDoubt(_) if takes_over => Ok((subject.close(), "is left to `adopt` or `import`".to_owned())),
        Finding::InDoubt(why) => Err((HoldKind::Failed, in_doubt(&record.key.address, &why))),
        Finding::Unreadable(why) => Err(unseen(why)),
    }
}

pub(crate) fn in_doubt(address: &Address, why: &str) -> String {
    format!(
        "is in doubt: {why}. To take the object over, add `adopt: true` or `import: ID` and run `caisson apply`; \
         to leave it alone, run `caisson state forget {} --unfinished`",
        shell_word(address.as_str())
    )
}

pub(crate) fn unreadable(address: &Address, why: &str) -> String {
    format!(
        "is in doubt: {why}. Run `caisson apply` once that is mended; to give up on whatever it did, run \
         `caisson state forget {} --unfinished`",
        shell_word(address.as_str())
    )
}

pub(crate) fn verb(mutation: Mutation) -> &'static str {
    match mutation {
        Mutation::Create => "create",
        Mutation::Update => "update",
        Mutation::Delete => "delete",
        Mutation::Replace => "replace",
    }
}

impl Subject<'_> {
    /// Reads, and changes nothing.
    pub(crate) async fn settle(&self) -> Finding {
        let finding = match self.intent.mutation {
            Mutation::Create => self.find_new(None).await,
            Mutation::Update => self.find_update().await,
            Mutation::Delete => self.driver.refresh(self.kind, &self.intent.record).await.map(|live| match live {
                Some(_) => Finding::NotHappened,
                None => Finding::Happened(Done::default()),
            }),
            Mutation::Replace => self.find_replacement().await,
        };
        finding.unwrap_or_else(|error| Finding::Unreadable(format!("it could not be read ({error})")))
    }

    fn old_record(&self) -> Option<Arc<Record>> {
        self.session.state.borrow().records.get(&self.intent.record.key).cloned()
    }

    async fn matches(&self, applied: &Record, object: &Object) -> Result<bool, DriverError> {
        let mut prior = applied.prior_of(object.clone());
        prior.object.config = keeping_live(&object.config, &applied.config, &self.kind.described.write_only);
        Ok(self.driver.diff(self.kind, Some(&prior), &self.intent.record.config).await?.changes.is_empty())
    }

    /// `replacing` is the old record where the driver replaces in place, so that the new object may have its id.
    async fn find_new(&self, replacing: Option<&Record>) -> Result<Finding, DriverError> {
        let Intent { record, token, identity_was_free, .. } = &self.intent;
        let search = Selector::ByConfig { config: record.config.clone(), token: Some(token.clone()) };
        let Some(found) = self.driver.read(self.kind, search).await? else { return Ok(Finding::NotHappened) };
        let is_old = self.old_record().is_some_and(|old| is_same_object(&old, record, &found.object.id));
        if !found.has_token && !is_old && self.is_recorded(&found.object.id) {
            return Ok(Finding::NotHappened);
        }
        let matches = self.matches(replacing.filter(|_| is_old).unwrap_or(record), &found.object).await?;
        let shown_id = self.kind.id_field(Some(&found.object.id), &record.config, &found.object.outputs);
        Ok(if found.has_token || (matches && *identity_was_free && !is_old) {
            Finding::Happened(Done { object: Some(found.object), unfinished: !matches, ..Done::default() })
        } else if is_old {
            // A replace in place that left no token is simply planned again if it is still needed.
            Finding::NotHappened
        } else {
            Finding::InDoubt(format!("an object with id {shown_id} exists, but nothing shows that this create made it"))
        })
    }

    /// While an intent stays open, another resource may make an object at its identity.
    fn is_recorded(&self, id: &str) -> bool {
        self.session.state.borrow().records.values().any(|other| is_same_object(other, &self.intent.record, id))
    }

    async fn find_update(&self) -> Result<Finding, DriverError> {
        let Some(old) = self.old_record() else { return Ok(Finding::NotHappened) };
        Ok(match self.driver.refresh(self.kind, &old).await? {
            Some(live) if self.matches(&old, &live).await? => {
                Finding::Happened(Done { object: Some(live), ..Done::default() })
            }
            _ => Finding::NotHappened,
        })
    }

    async fn find_replacement(&self) -> Result<Finding, DriverError> {
        let Some(old) = self.old_record() else { return self.find_new(None).await };
        let old_is_gone = self.driver.refresh(self.kind, &old).await?.is_none();
        Ok(match self.find_new(Some(&old)).await? {
            Finding::Happened(done) => Finding::Happened(Done { old_is_gone, ..done }),
            other => other,
        })
    }

    pub(crate) async fn poll(&self, operation: &str) -> Result<Progress, DriverError> {
        let call = || Call::Poll { type_name: self.kind.name(), operation: operation.to_owned() };
        match self.driver.call(Rights::Write, call).await? {
            Reply::Progress(progress) => Ok(progress),
            _ => Err(mismatch()),
        }
    }

    /// Waits for an operation that an earlier run began. Nothing means that it is still running.
    async fn resume(&self, mut operation: String) -> Option<Finding> {
        let io = &self.session.io;
        let deadline_ms = io.now_ms() + self.intent.record.settings.timeout_ms.unwrap_or(PENDING_LIMIT_MS);
        let resource = self.intent.record.key.address.clone();
        io.report(crate::Progress::Waiting { resource, reason: "an operation that an earlier run began".to_owned() });
        while !io.is_interrupted() && io.now_ms() < deadline_ms {
            match self.poll(&operation).await {
                Ok(Progress::Pending { operation: next, retry_after_ms }) => {
                    operation = next;
                    io.pause(poll_delay_ms(retry_after_ms)).await;
                }
                Ok(Progress::Finished { object, notes, .. }) => {
                    return Some(match self.accept(object, notes) {
                        Some(done) => Finding::Happened(done),
                        None => self.settle().await,
                    });
                }
                Err(error) if leaves_it_running(&error) => return None,
                Err(_) => return Some(self.settle().await),
            }
        }
        None
    }

    /// What a finished reply amounts to; nothing if it does not say which object it made.
    pub(crate) fn accept(&self, object: Option<Object>, notes: Vec<String>) -> Option<Done> {
        let object = match self.intent.mutation {
            Mutation::Delete => None,
            _ => {
                let mut object = object.filter(|object| !object.id.is_empty())?;
                self.kind.mark_object(&mut object, &self.intent.record.config);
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
        let call =
            || Call::Discard { type_name: self.kind.name(), config: record.config.clone(), token: token.clone() };
        self.driver.call(Rights::Write, call).await.ok();
    }

    pub(crate) fn close(&self) -> Vec<Change> {
        vec![Change::CloseIntent(self.intent.token.clone())]
    }

    /// The one transaction that records the result, and the record that it writes or removes.
    pub(crate) fn conclude(&self, done: Done) -> (Vec<Change>, Arc<Record>) {
        let Intent { token, mutation, .. } = &self.intent;
        let mut record = self.intent.record.clone();
        let mut changes = self.close();
        // With the reply, any notes were lost; the driver is still told to flush.
        if self.driver.code.loaded.abilities.finalize && done.notes.as_ref().is_none_or(|notes| !notes.is_empty()) {
            let notes = Notes { driver: self.driver.name.clone(), notes: done.notes.unwrap_or_default() };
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
        let displaced = self.old_record().filter(|_| *mutation != Mutation::Update && !done.old_is_gone);
        if let Some(old) = displaced.filter(|old| !is_same_object(old, &record, &record.id)) {
            let mut deposed = Record::clone(&old);
            deposed.key = ObjectKey { address: old.key.address.clone(), deposed: Some(token.clone()) };
            deposed.settings.retain |= record.settings.retain;
            changes.push(Change::PutRecord(Arc::new(deposed)));
        }
        let record = Arc::new(record);
        changes.push(Change::PutRecord(record.clone()));
        (changes, record)
    }
}

/// How long a pending operation is waited for where the resource sets no `timeout`.
pub(crate) const PENDING_LIMIT_MS: u64 = 3_600_000;

/// Whether a failed poll says nothing about the operation itself.
pub(crate) fn leaves_it_running(error: &DriverError) -> bool {
    use ErrorKind::{Crashed, Forbidden, RateLimited, Transient, Unauthorized};
    matches!(error.kind, Crashed | Forbidden | RateLimited | Transient | Unauthorized)
}

fn is_same_object(old: &Record, new: &Record, id: &str) -> bool {
    old.id == id && old.type_name == new.type_name && old.target == new.target
}
