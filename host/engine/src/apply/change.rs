//! Creates, updates and takes over objects, and waits for them.

use std::collections::HashMap;
use std::sync::Arc;

use caisson_model::driver::{Difference, DriverError, ErrorKind, Object, Prior};
use caisson_model::state::{Change, Mutation, ObjectKey, Record};
use caisson_model::{Address, Value};

use super::dispatch::{Changed, Stage};
use super::job::{Attempt, Job, Stop};
use super::mutate::Mutated;
use crate::Note;
use crate::compare::{broken_promise, keeping_live, listed};
use crate::plan::advice::lost_output_advice;
use crate::plan::decide::{takeover_advice, triggers};
use crate::plan::entry::{Claim, Entry, Promise, Replace, Work, keep_lasting_doubts};
use crate::plan::order::{Step, step_of};
use crate::plan::planner::read_lookup;
use crate::recovery::{Done, Subject};
use crate::resolve::Instance;

const WAIT_LIMIT_MS: u64 = 600_000;
const FIRST_WAIT_MS: u64 = 100;
const LONGEST_WAIT_MS: u64 = 5000;

/// An instance's config with every reference resolved.
#[derive(Clone)]
pub(super) struct Desired {
    pub config: Value,
    replace_on: Value,
}

impl<'a> Job<'_, '_, 'a> {
    pub(super) async fn make(&self, entry: &Entry<'a>) -> Attempt {
        if let Work::Rewrite { record, .. } = &entry.work {
            return self.commit(vec![Change::PutRecord(record.clone())]).await;
        }
        let (resolver, instance) = (&self.dispatch.round.resolver, &entry.instance);
        let desired = self.substitute(entry)?;
        if instance.lookup {
            let (_, fields) = Box::pin(read_lookup(resolver, instance, &desired.config))
                .await
                .map_err(Stop::Failed)?;
            resolver.set_value(instance.node, fields);
            self.dispatch.ending.borrow_mut().progressed = true;
            return Ok(());
        }
        self.resolve_driver(&instance.driver, &entry.target).await?;
        let record = match entry.work {
            Work::Create => Box::pin(self.create(entry, &desired)).await?,
            Work::Replace(replace) => Box::pin(self.replace(entry, replace, &desired)).await?,
            _ => Box::pin(self.update(entry, &desired)).await?,
        };
        let fields = Box::pin(self.await_condition(instance, record)).await?;
        resolver.set_value(instance.node, fields);
        Ok(())
    }

    pub(super) fn substitute(&self, Entry { instance, .. }: &Entry<'a>) -> Attempt<Desired> {
        let (config, replace_on) = (&instance.config, &instance.directives.settings.replace_on);
        let (config, replace_on) =
            if self.disturbed || config.has_unknown() || replace_on.has_unknown() {
                let substituted = self.dispatch.round.resolver.substitute(instance);
                substituted.map_err(|error| {
                    Stop::Unstarted(format!(
                        "jit substitution: {}",
                        self.advised(instance, error)
                    ))
                })?
            } else {
                (config.clone(), replace_on.clone())
            };
        Ok(Desired { config, replace_on })
    }

    /// Adds the likely cause, where something that the instance refers to has lost an output.
    fn advised(&self, instance: &Instance<'a>, error: String) -> String {
        let (session, graph) = (self.dispatch.session, self.dispatch.round.resolver.graph());
        let state = session.state.borrow();
        let mut records = graph[instance.node]
            .deps
            .iter()
            .filter_map(|dep| state.current(&graph[*dep].address));
        let text = &instance.span(None).file.text;
        match records.find_map(|record| lost_output_advice(session, record, text)) {
            Some(advice) => format!("{error}; {advice}"),
            None => error,
        }
    }

    fn stored(&self, entry: &Entry<'a>) -> Option<Arc<Record>> {
        self.dispatch
            .session
            .state
            .borrow()
            .current(&entry.instance.address)
            .cloned()
    }

    fn record_for(&self, entry: &Entry<'a>, desired: Desired, identity: Option<String>) -> Record {
        let mut record = entry.record(
            &self.dispatch.round.resolver.graph(),
            desired.config,
            identity,
        );
        record.settings.replace_on = desired.replace_on;
        record
    }

    /// Takes the live value of each ignored field, and asks how the object differs from the result.
    async fn compare(
        &self,
        instance: &Instance<'a>,
        record: &Record,
        live: Object,
        desired: &mut Desired,
    ) -> Attempt<(Prior, Difference)> {
        let mut prior = record.prior_of(live);
        prior
            .ignored
            .clone_from(&instance.directives.settings.ignore_changes);
        desired.config = keeping_live(&desired.config, &prior.object.config, &prior.ignored);
        let difference = instance
            .driver
            .diff_marking(&instance.kind, Some(&prior), &mut desired.config)
            .await?;
        Ok((prior, difference))
    }

    /// Decides a conditional replace on the real values. A definite one needs no second look.
    pub(super) async fn still_needs_replacing(
        &self,
        entry: &Entry<'a>,
        desired: &Desired,
    ) -> Attempt<bool> {
        let Instance { driver, kind, .. } = &entry.instance;
        let is_conditional = entry.replace().is_some_and(|replace| replace.conditional);
        let (true, Some(record)) = (is_conditional, self.stored(entry)) else {
            return Ok(true);
        };
        let Some(live) = driver.refresh(kind, &record).await? else {
            return Ok(true);
        };
        let (_, difference) = self
            .compare(&entry.instance, &record, live, &mut desired.clone())
            .await?;
        Ok(triggers(&record.settings.replace_on, &desired.replace_on)
            || difference.changes.iter().any(|it| it.force_new))
    }

    async fn replace(
        &self,
        entry: &Entry<'a>,
        replace: Replace,
        desired: &Desired,
    ) -> Attempt<Arc<Record>> {
        if self.stage() == Some(Stage::Spared)
            || (replace.create_first && !self.still_needs_replacing(entry, desired).await?)
        {
            self.set_stage(Stage::Spared);
            return self.update(entry, desired).await;
        }
        let record = match replace.driver_owned {
            true => self.replace_in_one_step(entry, desired).await?,
            false => self
                .create(entry, desired)
                .await
                .map_err(|stop| stop.prefixed("replace: create: "))?,
        };
        let new_ids = &mut self.dispatch.tally.borrow_mut().report.replace_id_map;
        new_ids.insert(entry.instance.address.clone(), record.shown_id().to_owned());
        Ok(record)
    }

    async fn replace_in_one_step(
        &self,
        entry: &Entry<'a>,
        desired: &Desired,
    ) -> Attempt<Arc<Record>> {
        let Instance {
            driver,
            kind,
            directives,
            ..
        } = &entry.instance;
        let stored = self.stored(entry);
        let live = match &stored {
            Some(record) => driver.refresh(kind, record).await?,
            None => None,
        };
        let (Some(old), Some(stored), Some(live)) = (&entry.old, stored, live) else {
            return self
                .create(entry, desired)
                .await
                .map_err(|stop| stop.prefixed("replace: create: "));
        };
        self.check_unchanged(old, &live, &directives.settings.ignore_changes)?;
        self.outlast_earlier_create(driver, &stored).await?;
        let (mut subject, promise) = self.intend_new(entry, desired, Mutation::Replace).await?;
        // An identity that our own old object holds is as good as free.
        subject.intent.identity_was_free = promise.identity.is_some()
            && (promise.identity == stored.identity || self.find(&subject).await?.is_none());
        let error = match self
            .mutate(&mut subject, Some(&stored.prior_of(live)), Vec::new())
            .await
        {
            Ok(Mutated::Done(done, flaw)) => {
                return self
                    .record_result(entry, &subject, done, flaw, &promise)
                    .await;
            }
            Ok(Mutated::Refused(error)) => error.message,
            Err(Stop::Failed(error)) => error,
            Err(stop) => return Err(stop),
        };
        // The driver may have got as far as deleting the old object.
        if let Ok(None) = driver.refresh(kind, &stored).await {
            self.record_deleted(vec![Change::RemoveRecord(stored.key.clone())], stored)
                .await?;
            self.set_stage(Stage::OldDeleted);
        }
        Err(Stop::Failed(if names_a_replace(&error) {
            error
        } else {
            format!("replace: driver: {error}")
        }))
    }

    /// The intent for a new object, and what the driver promises of it.
    async fn intend_new<'s>(
        &'s self,
        entry: &'s Entry<'a>,
        desired: &Desired,
        mutation: Mutation,
    ) -> Attempt<(Subject<'s>, Promise)> {
        let Instance {
            driver,
            kind,
            config,
            ..
        } = &entry.instance;
        let (mut desired, planned) = (desired.clone(), &entry.promise);
        // The driver may be able to tell the identity only once what came before is applied.
        let is_current =
            desired.config.same_data(config) && (planned.identity.is_some() || !self.disturbed);
        let promise = if is_current && !matches!(entry.work, Work::Update) {
            Promise {
                outputs: planned.outputs.clone(),
                id: planned.id.clone(),
                identity: planned.identity.clone(),
            }
        } else {
            driver
                .diff_marking(kind, None, &mut desired.config)
                .await?
                .into()
        };
        let record = self.record_for(entry, desired, promise.identity.clone());
        let mut subject = self.subject(driver, kind, mutation, record);
        if let Some(lapsed) = &entry.lapsed_create {
            let mut doubts = subject.intent.record.doubts();
            doubts.earlier_create = Some(lapsed.token.clone());
            subject.intent.record.set_doubts(&doubts);
            // A server that replays tokens knows of the earlier create, even if no read finds its
            // object.
            if subject.is_repeatable() && entry.would_repeat(lapsed) {
                subject.intent.token.clone_from(&lapsed.token);
            }
        }
        Ok((subject, promise))
    }

    pub(super) async fn find(&self, subject: &Subject<'_>) -> Result<Option<Object>, DriverError> {
        let found = subject
            .driver
            .find(
                subject.kind,
                &subject.intent.record.config,
                &subject.intent.token,
            )
            .await?;
        Ok(found.map(|found| found.object))
    }

    async fn create(&self, entry: &Entry<'a>, desired: &Desired) -> Attempt<Arc<Record>> {
        let (mut subject, promise) = self.intend_new(entry, desired, Mutation::Create).await?;
        let keeps_old = entry.replace().is_some_and(|replace| replace.create_first);
        let stored = self.stored(entry);
        if let Some(identity) = &promise.identity {
            let claim = entry.claim_of(identity);
            if keeps_old && stored.as_deref().and_then(Claim::identity_of).as_ref() == Some(&claim)
            {
                let error = "the new object would have the old one's identity; change its name, or remove \
                     `createBeforeDestroy`";
                return Err(Stop::Failed(error.to_owned()));
            }
            self.reserve(&entry.instance.address, claim)?;
            // What a repeated create would find there is most likely its own object.
            if self.repeated(Mutation::Create).is_none() {
                if let Some(found) = self.find_lasting(&subject).await? {
                    let conflict =
                        DriverError::new(ErrorKind::AlreadyExists, "the object already exists");
                    return self
                        .upsert(entry, desired, conflict, Some(found), &subject)
                        .await;
                }
                subject.intent.identity_was_free = true;
            }
        }

        // A record whose object has vanished must not be deposed by the new one.
        let vanished = stored
            .filter(|_| !keeps_old)
            .map(|record| Change::RemoveRecord(record.key.clone()));
        match self
            .mutate(&mut subject, None, vanished.into_iter().collect())
            .await?
        {
            Mutated::Done(done, flaw) => {
                self.record_result(entry, &subject, done, flaw, &promise)
                    .await
            }
            Mutated::Refused(error) if error.kind == ErrorKind::AlreadyExists => {
                self.upsert(entry, desired, error, None, &subject).await
            }
            Mutated::Refused(error) => Err(error.into()),
        }
    }

    /// An identity that was unknown to the plan may turn out to be another resource's.
    fn reserve(&self, address: &Address, claim: Claim) -> Attempt {
        if let Some(holder) = self.other_holder(address, &claim) {
            return Err(Stop::Postponed(format!(
                "`{holder}` still has the identity that it needs"
            )));
        }
        match self
            .dispatch
            .reserved
            .borrow_mut()
            .entry(claim)
            .or_insert_with(|| address.clone())
        {
            first if first == address => Ok(()),
            first => Err(Stop::Failed(format!(
                "`{first}` and `{address}` would manage the same object"
            ))),
        }
    }

    /// A record that has had the identity since the round began, other than the address's current
    /// one.
    pub(super) fn other_holder(&self, address: &Address, claim: &Claim) -> Option<Address> {
        let state = self.dispatch.session.state.borrow();
        let index = || {
            let mut holders: HashMap<_, Vec<_>> = HashMap::new();
            for record in state.records.values() {
                Claim::identity_of(record).into_iter().for_each(|it| {
                    holders
                        .entry(it)
                        .or_default()
                        .push(record.key.address.clone())
                });
            }
            holders
        };
        let earlier = self
            .dispatch
            .holders
            .get_or_init(index)
            .get(claim)
            .into_iter()
            .flatten();
        let at = |holder: &Address| {
            let from = ObjectKey::current(holder.clone());
            let holder = holder.clone();
            state
                .records
                .range(from..)
                .take_while(move |(key, _)| key.address == holder)
                .map(|(_, record)| record)
        };
        let mut others = earlier
            .flat_map(at)
            .filter(|record| record.key != ObjectKey::current(address.clone()));
        others
            .find(|record| Claim::identity_of(record).as_ref() == Some(claim))
            .map(|it| it.key.address.clone())
    }

    /// Recovers from a conflict by taking the object over. It runs once, and never inside a
    /// replace.
    async fn upsert(
        &self,
        entry: &Entry<'a>,
        desired: &Desired,
        conflict: DriverError,
        found: Option<Object>,
        subject: &Subject<'_>,
    ) -> Attempt<Arc<Record>> {
        let Instance {
            address,
            kind,
            directives,
            ..
        } = &entry.instance;
        if entry.replace().is_some() || (found.is_none() && !kind.described.upsert) {
            return Err(conflict.into());
        } else if !(directives.adopt && kind.described.upsert) {
            return Err(Stop::Failed(format!(
                "{conflict}; {}",
                takeover_advice(kind)
            )));
        }
        let found = match found {
            Some(found) => Some(found),
            None => self.find(subject).await.map_err(|error| {
                Stop::Failed(format!("upsert: read after conflict: {conflict}\n{error}"))
            })?,
        };
        let live = found
            .filter(|object| !object.id.is_empty())
            .ok_or_else(|| {
                Stop::Failed(format!(
                    "upsert: `{address}` conflicts with an object that the driver cannot find: \
                 {conflict}"
                ))
            })?;
        let existing = entry.record_of_existing(&self.dispatch.round.resolver.graph(), &live);
        Box::pin(self.bring_in_line(entry, &existing, live, desired.clone())).await
    }

    async fn update(&self, entry: &Entry<'a>, desired: &Desired) -> Attempt<Arc<Record>> {
        let Instance {
            driver,
            kind,
            directives,
            ..
        } = &entry.instance;
        let Some(old) = &entry.old else {
            return self.create(entry, desired).await;
        };
        let record = self.stored(entry).unwrap_or_else(|| old.record.clone());
        let (record, live) = driver.refresh_for(kind, &record, &desired.config).await?;
        match live {
            Some(live) => {
                self.check_unchanged(old, &live, &directives.settings.ignore_changes)?;
                self.bring_in_line(entry, &record, live, desired.clone())
                    .await
            }
            None if self.disturbed && !matches!(entry.work, Work::Import) => {
                self.note_restored(entry);
                Box::pin(self.create(entry, desired)).await
            }
            None => Err(Stop::Failed(
                "the object was deleted since the plan (run caisson plan again)".to_owned(),
            )),
        }
    }

    /// What depended on it may be gone as well. A run that stops after this round has to say so.
    fn note_restored(&self, Entry { instance, .. }: &Entry<'a>) {
        let (round, mut ending) = (self.dispatch.round, self.dispatch.ending.borrow_mut());
        ending.wants_another_round = true;
        let is_instance = |step| matches!(round.order.graph[step], Step::Node(node) if round.entry(node).is_some());
        if round
            .order
            .graph
            .neighbors(step_of(instance.node))
            .any(is_instance)
        {
            let reason =
                "it went with its parent, so what depends on it has to be read again".to_owned();
            ending.postponed.push(Note {
                resource: instance.address.clone(),
                reason,
            });
        }
    }

    /// Updates the object if it differs, and records it either way.
    async fn bring_in_line(
        &self,
        entry: &Entry<'a>,
        known: &Record,
        live: Object,
        mut desired: Desired,
    ) -> Attempt<Arc<Record>> {
        let Instance { driver, kind, .. } = &entry.instance;
        let (prior, difference) = self
            .compare(&entry.instance, known, live, &mut desired)
            .await?;
        let forcing: Vec<_> = difference
            .changes
            .iter()
            .filter(|change| change.force_new)
            .map(|it| &it.path)
            .collect();
        if !forcing.is_empty() {
            let reason = format!(
                "{} turned out to need a replace, which the plan did not show",
                listed(forcing)
            );
            return Err(if self.stored(entry).is_some() {
                Stop::Postponed(reason)
            } else {
                Stop::Failed(reason)
            });
        }
        let mut record = self.record_for(entry, desired, difference.identity.clone());
        kind.record_object(&mut record, prior.object.clone());
        keep_lasting_doubts(known, &mut record, kind, self.dispatch.session.io.now_ms());
        if difference.changes.is_empty() {
            let record = Arc::new(record);
            // An update that was to be sent again has turned up meanwhile.
            let mut changes = self.close_repeated(Mutation::Update);
            changes.push(Change::PutRecord(record.clone()));
            self.record_applied(changes, record.clone()).await?;
            self.note_made(entry, &record);
            return Ok(record);
        }
        if record.identity != known.identity {
            self.outlast_earlier_create(driver, known).await?;
        }
        let mut subject = self.subject(driver, kind, Mutation::Update, record);
        match self.mutate(&mut subject, Some(&prior), Vec::new()).await? {
            Mutated::Done(done, flaw) => {
                let promise = Promise {
                    id: None,
                    ..difference.into()
                };
                self.record_result(entry, &subject, done, flaw, &promise)
                    .await
            }
            Mutated::Refused(error) => Err(error.into()),
        }
    }

    /// Records first and complains second, so that a bad reply loses no object.
    async fn record_result(
        &self,
        entry: &Entry<'a>,
        subject: &Subject<'_>,
        done: Done,
        flaw: Option<DriverError>,
        promise: &Promise,
    ) -> Attempt<Arc<Record>> {
        let Instance {
            address,
            driver,
            kind,
            ..
        } = &entry.instance;
        let unfinished = done.object.clone().filter(|_| done.unfinished);
        let (changes, record) = subject.conclude(done);
        self.record_applied(changes, record.clone()).await?;
        self.note_made(entry, &record);
        if subject.intent.mutation != Mutation::Update {
            self.dispatch
                .tally
                .borrow_mut()
                .renewed
                .insert(address.clone());
            let deposed = ObjectKey {
                address: address.clone(),
                deposed: Some(subject.intent.token.clone()),
            };
            if self
                .dispatch
                .session
                .state
                .borrow()
                .records
                .contains_key(&deposed)
            {
                self.set_stage(Stage::NewCreated(deposed));
            }
        }
        if let Some(flaw) = flaw {
            return Err(flaw.into());
        }
        let changed = Changed {
            driver: driver.clone(),
            kind: kind.clone(),
            at_ms: self.dispatch.session.io.now_ms(),
        };
        self.dispatch
            .tally
            .borrow_mut()
            .changed
            .insert(address.clone(), changed);
        if let Some(live) = unfinished {
            let desired = Desired {
                config: record.config.clone(),
                replace_on: record.settings.replace_on.clone(),
            };
            return Box::pin(self.bring_in_line(entry, &record, live, desired)).await;
        }
        let wrong_id = promise
            .id
            .as_ref()
            .filter(|id| **id != record.id)
            .map(|_| "id".to_owned());
        match wrong_id.or_else(|| {
            broken_promise(&promise.outputs, &record.outputs).map(|path| path.to_string())
        }) {
            Some(field) => Err(driver
                .bad_reply(&format!("`{field}` is not what its diff had promised"))
                .into()),
            None => Box::pin(self.await_readable(driver, kind, record)).await,
        }
    }

    fn note_made(&self, entry: &Entry<'a>, record: &Record) {
        let order = &self.dispatch.round.order;
        if !(order.drops.is_empty() && order.removals.is_empty()) {
            let claim = Claim::id_of(record, Some(&entry.instance.kind));
            self.dispatch
                .made
                .borrow_mut()
                .entry(claim)
                .or_default()
                .push(record.identity.clone());
        }
    }

    /// Gives the instance's fields once its `waitFor` holds.
    async fn await_condition(
        &self,
        instance: &Instance<'a>,
        mut record: Arc<Record>,
    ) -> Attempt<Value> {
        let Instance { driver, kind, .. } = instance;
        let Some(condition) = &instance.wait_for else {
            return Ok(kind.fields_of_record(&record));
        };
        let limit_ms = self.dispatch.session.io.now_ms() + WAIT_LIMIT_MS;
        let mut delay_ms = FIRST_WAIT_MS;
        loop {
            let fields = kind.fields_of_record(&record);
            // A field that the condition names may not exist yet, so an error only means "not yet".
            let last_error = match self
                .dispatch
                .round
                .resolver
                .holds(condition, fields.clone())
            {
                Ok(true) => return Ok(fields),
                Ok(false) => String::new(),
                Err(errors) => format!(" ({})", crate::resolve::first_text(&errors)),
            };
            if self.dispatch.is_halted() || self.is_overdue(limit_ms) {
                let why = if self.dispatch.is_halted() {
                    "the run was stopped"
                } else {
                    "timed out"
                };
                return Err(Stop::Failed(format!(
                    "{why} before `waitFor` held{last_error}"
                )));
            }
            self.pause(delay_ms, format!("`waitFor` does not hold yet{last_error}"))
                .await;
            delay_ms = LONGEST_WAIT_MS.min(delay_ms * 2);
            let gone = || Stop::Failed("the object was deleted before `waitFor` held".to_owned());
            let live = driver.refresh(kind, &record).await?.ok_or_else(gone)?;
            if live.outputs != record.outputs {
                kind.record_object(Arc::make_mut(&mut record), live);
                self.commit(vec![Change::PutRecord(record.clone())]).await?;
            }
        }
    }
}

/// Whether a driver's error already says that it comes from a replace, as `vpc replace "a": x`
/// does.
fn names_a_replace(error: &str) -> bool {
    let subject = error.split_once(" replace ").map(|(subject, _)| subject);
    error.starts_with("replace:")
        || subject.is_some_and(|it| !it.is_empty() && !it.contains([' ', ':']))
}
