//! Deletes and forgets, on their own or as half of a replace.

use caisson_model::driver::Object;
use caisson_model::state::{Change, Mutation, ObjectKey, Record};
use caisson_model::{FieldPath, Value};

use super::dispatch::Stage;
use super::job::{Attempt, Job, Stop};
use super::mutate::Mutated;
use crate::compare::changed_fields;
use crate::drivers::{Driver, Kind};
use crate::plan::entry::{Claim, Entry, Old, is_same_object};
use crate::plan::saved::changed_since_plan;
use crate::resolve::Instance;

impl<'a> Job<'_, '_, 'a> {
    pub(super) async fn drop_old(&self, entry: &Entry<'a>) -> Attempt {
        let (Some(replace), Some(old)) = (entry.replace(), &entry.old) else {
            return Ok(());
        };
        let key = match self.stage() {
            Some(Stage::NewCreated(deposed)) => deposed,
            _ => {
                // All that can be checked about the new object is, while the old one still stands.
                let desired = if replace.eager {
                    None
                } else {
                    Some(self.substitute(entry)?)
                };
                if let Some(desired) = &desired
                    && !self.still_needs_replacing(entry, desired).await?
                {
                    self.set_stage(Stage::Spared);
                    return Ok(());
                }
                self.resolve_driver(&entry.instance.driver, &entry.target)
                    .await?;
                if let Some(desired) = &desired {
                    Box::pin(self.check_successor(entry, old, &desired.config))
                        .await
                        .map_err(|stop| stop.prefixed("replace: create: "))?;
                }
                let config = desired
                    .as_ref()
                    .map_or(&entry.instance.config, |desired| &desired.config);
                let is_stateful = entry.instance.kind.described.stateful;
                if is_stateful && Box::pin(self.is_obstructed(entry, old, config)).await {
                    return Err(Stop::Failed(
                        "replace: create: the object already exists".to_owned(),
                    ));
                }
                if replace.driver_owned {
                    return Ok(());
                }
                ObjectKey::current(entry.instance.address.clone())
            }
        };
        self.remove(old, Some(key))
            .await
            .map_err(|stop| stop.prefixed("replace: delete: "))?;
        if !replace.create_first {
            self.set_stage(Stage::OldDeleted);
        }
        Ok(())
    }

    /// Lets the driver refuse the new object while the old one still stands. The plan could not ask
    /// about values that were unknown then, nor about a system that this apply has changed since.
    async fn check_successor(&self, entry: &Entry<'a>, old: &Old, config: &Value) -> Attempt {
        let Instance { driver, kind, .. } = &entry.instance;
        if entry.instance.config.has_unknown() {
            driver.diff(kind, None, config).await?;
        }
        let is_same_type =
            old.record.driver == driver.name && old.record.type_name == kind.described.name;
        if kind.behaviour.rehearses_replace
            && is_same_type
            && let (Some(_), Some(live)) = (&old.via, &old.live)
        {
            driver
                .rehearse(kind, &old.record.prior_of(Object::clone(live)), config)
                .await?;
        }
        Ok(())
    }

    /// Whether an object that is here to stay has the identity that the new one needs.
    /// A look that fails is left for the create to report.
    async fn is_obstructed(&self, entry: &Entry<'a>, old: &Old, config: &Value) -> bool {
        let Instance {
            address,
            driver,
            kind,
            ..
        } = &entry.instance;
        let identity = match entry.promise.identity.clone() {
            None if entry.instance.config.has_unknown() && !config.has_unknown() => driver
                .diff(kind, None, config)
                .await
                .ok()
                .and_then(|difference| difference.identity),
            planned => planned,
        };
        let Some(claim) = identity.map(|identity| entry.claim_of(&identity)) else {
            return false;
        };
        let is_deleted = old.via.is_some();
        let is_freed = (is_deleted && Claim::identity_of(&old.record).as_ref() == Some(&claim))
            || (self.other_holder(address, &claim).is_some()
                && !entry.replace().is_some_and(|it| it.obstructed));
        if is_freed {
            return false;
        }
        let Ok(Some(found)) = driver
            .find(kind, config, &self.dispatch.session.token())
            .await
        else {
            return false;
        };
        let is_in_old_scope =
            kind.behaviour.scope_of(config) == kind.behaviour.scope_of(&old.record.config);
        !(is_deleted && found.object.id == old.record.id && is_in_old_scope)
    }

    /// `key` is where the record is now, if that is not where the plan found it.
    pub(super) async fn remove(&self, old: &Old, key: Option<ObjectKey>) -> Attempt {
        let key = key.unwrap_or_else(|| old.record.key.clone());
        let Some(record) = self
            .dispatch
            .session
            .state
            .borrow()
            .records
            .get(&key)
            .cloned()
        else {
            return Ok(());
        };
        let mut forget = self.close_repeated(Mutation::Delete);
        forget.push(Change::RemoveRecord(key));
        let Some((driver, kind)) = &old.via else {
            // Whoever has the object next may delete it, and an earlier create would then make it
            // again.
            if let Ok(driver) = self
                .dispatch
                .round
                .resolver
                .driver(&record.driver)
                .ready(&record.driver)
            {
                Box::pin(self.outlast_earlier_create(&driver, &record)).await?;
            }
            return self.commit(forget).await;
        };
        self.resolve_driver(driver, &record.target).await?;
        Box::pin(self.outlast_earlier_create(driver, &record)).await?;
        let Some(mut live) = driver.refresh(kind, &record).await? else {
            return self.record_deleted(forget, record).await;
        };
        if self
            .was_made_in_this_round(driver, kind, &record, &live)
            .await?
        {
            return self.record_deleted(forget, record).await;
        }
        let ignored = self.dispatch.ignored_by(&record);
        self.check_unchanged(old, &live, &ignored)?;
        if kind.behaviour.data_lists_parents {
            live.data = self.dispatch.without_managed_parents(&record, live.data);
        }

        let prior = record.prior_of(live);
        let mut subject = self.subject(driver, kind, Mutation::Delete, Record::clone(&record));
        match self.mutate(&mut subject, Some(&prior), Vec::new()).await? {
            Mutated::Done(done, _) => self.record_deleted(subject.conclude(done).0, record).await,
            Mutated::Refused(error) => Err(error.into()),
        }
    }

    /// Whether the record's id has passed to an object that another resource has just made or taken
    /// over.
    async fn was_made_in_this_round(
        &self,
        driver: &Driver,
        kind: &Kind,
        record: &Record,
        live: &Object,
    ) -> Attempt<bool> {
        let identities = self
            .dispatch
            .made
            .borrow()
            .get(&Claim::id_of(record, Some(kind)))
            .cloned();
        for identity in identities.unwrap_or_default() {
            if is_same_object(driver, kind, record, live, identity.as_deref()).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Refuses an object that someone else changed since the plan.
    pub(super) fn check_unchanged(
        &self,
        old: &Old,
        live: &Object,
        ignored: &[FieldPath],
    ) -> Attempt {
        let fields = match &old.live {
            _ if self.disturbed => return Ok(()),
            // The plan read other fields than this read did, so the two cannot be compared.
            _ if !old.record.doubts().possibly_written.is_empty() => return Ok(()),
            Some(seen) => changed_fields(&seen.config, &live.config, ignored),
            None => {
                return Err(Stop::Failed(
                    "the object appeared since the plan (run caisson plan again)".to_owned(),
                ));
            }
        };
        if fields.is_empty() {
            Ok(())
        } else {
            Err(Stop::Failed(changed_since_plan(&fields)))
        }
    }
}

impl super::dispatch::Dispatch<'_, '_> {
    /// An object's list of the parents that go with it, less those that have become resources of
    /// their own.
    fn without_managed_parents(&self, record: &Record, data: String) -> String {
        let Ok(mut parents) = serde_json::from_str::<Vec<String>>(&data) else {
            return data;
        };
        let managed = self.managed_ids.get_or_init(|| self.round.recorded_ids());
        parents.retain(|id| !managed.contains(&(record.target.as_str(), id.as_str())));
        serde_json::Value::from(parents).to_string()
    }

    /// The fields that the record or its resource's block ignores.
    fn ignored_by(&self, record: &Record) -> Vec<FieldPath> {
        let entry = self
            .round
            .resolver
            .graph()
            .find(&record.key.address)
            .and_then(|node| self.round.entry(node));
        let declared = entry
            .into_iter()
            .flat_map(|entry| &entry.instance.directives.settings.ignore_changes);
        declared
            .chain(&record.settings.ignore_changes)
            .cloned()
            .collect()
    }
}
