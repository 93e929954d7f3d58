//! Brings an object to its settings, with as many calls as that takes.

use std::collections::BTreeSet;

use caisson_sdk::{Error, ErrorKind, Path, Result};
use serde_json::Value;

use super::collection::{Collection, Failure, Outcome, Record};
use super::dialect::Fix;
use super::fetch::{Address, Fetched};
use super::poll::is_worth_retrying;
use super::spot::Spot;
use super::values::Settings;
use super::work::{Goal, Step, Work};
use crate::recipe::OnChange;

impl Collection<'_> {
    pub fn update(&self, record: &Record, wanted: &Settings) -> Result<Outcome, Failure> {
        let memory = self.memory_of(record);
        let old = self.old_settings(record, &memory);
        let changed = self.changed_names(&old, wanted, &[], &memory);
        for name in &changed {
            if !self.is_strict()
                && !self
                    .recipe
                    .updates
                    .iter()
                    .any(|call| self.takes(call, name))
            {
                self.check_needs_no_call(record, wanted, name)?;
            }
        }
        let mut work = Work {
            goal: Goal::Update,
            address: self.address_for_writes(record, wanted)?,
            wanted: wanted.clone(),
            to_send: self.with_removals(wanted, &old, &changed),
            remaining: self.updates_for(&changed),
            changed,
            memory,
            shown_once: record.shown_once.clone(),
            ..Work::default()
        };
        if !work.remaining.is_empty() {
            let fresh = match &record.response {
                Some(_) => None,
                None => self.fetch(&work.address)?,
            };
            let before = fresh
                .as_ref()
                .map(|it| &it.object)
                .or(record.response.as_ref());
            let before = before.cloned().unwrap_or_default();
            let mut names = work.changed.clone();
            names.retain(|name| {
                self.recipe
                    .updates
                    .iter()
                    .any(|call| self.takes(call, name))
            });
            let declared = if self.is_strict() {
                &record.applied
            } else {
                &old
            };
            work.expectations =
                self.expectations(names, [declared, wanted, &self.readable(&before)]);
            let applied = Value::from(record.applied.clone());
            for expected in &mut work.expectations {
                expected.note_applied(&applied);
            }
            work.before = Some(before);
            self.send_next_update(&mut work, fresh)?;
        }
        self.carry_on(work)
    }

    /// The plan may have found that a field which no update takes is as it should be.
    fn check_needs_no_call(&self, record: &Record, wanted: &Settings, name: &str) -> Result<()> {
        let path = Path::from(name);
        let changes = self.changes(record, wanted, &[])?;
        if !self.is_kept_for_delete(name) && changes.iter().any(|it| it.path.starts_with(&path)) {
            return Err(self.unchangeable(&path));
        }
        Ok(())
    }

    /// Somebody may have renamed the object, and a server that redirects reads need not redirect
    /// writes.
    pub(super) fn address_for_writes(&self, record: &Record, wanted: &Settings) -> Result<Address> {
        let found = self.address_of(record)?;
        let mut address = Address {
            id: found.id,
            settings: wanted.clone(),
        };
        let mut names = self.identity_names();
        names.extend(self.names_in_paths());
        for name in names {
            if let Some(value) = found.settings.get(&name) {
                address.settings.insert(name, value.clone());
            }
        }
        if self.redirects_reads() {
            for name in self.id_names() {
                if self.is_another_name(&name, &record.live, &address.settings) {
                    address
                        .settings
                        .insert(name.clone(), record.live[&name].clone());
                }
            }
        }
        Ok(address)
    }

    /// Returns the updates that carry these settings, the last one first. That is the one that
    /// renames, so that a failure before it leaves the object where its record says.
    pub(super) fn updates_for(&self, changed: &BTreeSet<String>) -> Vec<usize> {
        let updates = &self.recipe.updates;
        let mut indexes: Vec<usize> = (0..updates.len()).collect();
        indexes.retain(|index| {
            changed
                .iter()
                .any(|name| self.takes(&updates[*index], name))
        });
        let renames = |index: &usize| {
            let mut names = changed.iter();
            names.any(|name| self.is_identifying(name) && self.takes(&updates[*index], name))
        };
        indexes.sort_by_key(renames);
        indexes.reverse();
        indexes
    }

    fn with_removals(
        &self,
        wanted: &Settings,
        old: &Settings,
        changed: &BTreeSet<String>,
    ) -> Settings {
        let mut fields = wanted.clone();
        fields.retain(|name, _| {
            self.root().key(name).rules.on_change != OnChange::Ignore
                || self.is_named_by_an_update(name)
        });
        let mut old = old.clone();
        old.retain(|name, _| changed.contains(name));
        add_removals(&self.root(), &mut fields, &old);
        fields
    }

    fn is_named_by_an_update(&self, name: &str) -> bool {
        let mut updates = self.recipe.updates.iter();
        updates.any(|call| call.fields.is_some() && self.takes(call, name))
    }

    pub(super) fn step_of_update(&self, work: &mut Work) -> Result<Step, Failure> {
        if !work.remaining.is_empty() {
            return match self.send_next_update(work, None) {
                Ok(()) => Ok(Step::Next),
                Err(error) if is_worth_retrying(&error) => Err(error.after_a_change().into()),
                Err(error) => Err(final_failure(work, error.after_a_change())),
            };
        }
        let Some(Fetched { object, .. }) = self.fetch(&work.address)? else {
            if work.is_patient() {
                return Ok(work.pause());
            }
            let error = self.vanished(work)?;
            return Err(final_failure(work, error));
        };
        let object = self.with_blanks_mended(work, object);
        let view = self.view_of_work(work, &object);
        let settings = [&work.wanted, &view.settings, &self.readable(&object)];
        let kept = match self.check_update_took(&work.expectations, settings) {
            Ok(kept) => kept,
            Err(_) if work.is_patient() => return Ok(work.pause()),
            Err(error) => return Err(final_failure(work, error)),
        };
        if work.is_briefly_patient() && (view.has_unshown_fields() || !kept.is_empty()) {
            return Ok(work.pause());
        }
        if let Some(first) = kept.first() {
            let names = self.listed(&kept);
            let problem =
                format!("the server keeps its value for {names}, which is no longer managed");
            self.warn(problem, Fix::NotRemoved(first));
        }
        self.warn_of_fields_on_trust(&work.address.id, &view);
        Ok(Step::Done(Outcome::Made(
            self.snapshot_of_work(work, view, object),
        )))
    }

    fn vanished(&self, work: &Work) -> Result<Error> {
        if let Some(former) = &work.former_address
            && self.fetch(former)?.is_some()
            && let Some(name) = work.changed.iter().find(|it| self.is_identifying(it))
        {
            let spot = self.root().key(name);
            return Ok(self.not_taken(&spot, "is as it was", Fix::Unchanged(&spot.path)));
        }
        Ok(Error::other("the object cannot be found after its update"))
    }
}

/// Gives each field that only `old` has the value that removes it. That is null (RFC 7396), unless
/// the recipe knows better.
fn add_removals(spot: &Spot, fields: &mut Settings, old: &Settings) {
    for (name, old) in old {
        let spot = spot.key(name);
        match (fields.get_mut(name), old) {
            (Some(Value::Object(inner)), Value::Object(old)) => add_removals(&spot, inner, old),
            (Some(_), _) => {}
            (None, _) => drop(fields.insert(name.clone(), removal(&spot, old))),
        }
    }
}

fn removal(spot: &Spot, old: &Value) -> Value {
    if let Some(value) = &spot.rules.removed_as {
        return value.clone();
    }
    // A server that ignores null may still know how to remove the map's fields one by one.
    let mut inner = Settings::new();
    if let Value::Object(old) = old {
        add_removals(spot, &mut inner, old);
    }
    if inner.values().all(Value::is_null) {
        Value::Null
    } else {
        inner.into()
    }
}

/// A poll has to say that the operation is over. The host would begin it again after a kind that it
/// retries, and a poll has already waited for lagging reads.
pub(super) fn final_failure(work: &Work, mut error: Error) -> Failure {
    if !work.is_polled {
        return error.into();
    }
    if is_worth_retrying(&error) {
        error.kind = ErrorKind::Other;
    }
    error.ending_the_operation().into()
}
