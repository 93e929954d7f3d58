//! Brings an object to its settings, with as many calls as that takes.

use std::collections::BTreeSet;

use caisson_sdk::{Error, ErrorKind, Path, Result};
use serde_json::Value;

use super::collection::{Collection, Failure, Outcome, Record};
use super::dialect::Fix;
use super::fetch::{Address, Fetched};
use super::parent_list::Edit;
use super::poll::is_worth_retrying;
use super::spot::Spot;
use super::values::{Settings, drop_masks, holds_mask, is_blank, merge, patch, value_of};
use super::work::{Goal, Step, Work};
use crate::recipe::{Call, IdSource, OnChange, WriteStyle};
use crate::wire::{Reply, field};

impl Collection<'_> {
    pub fn update(&self, record: &Record, wanted: &Settings) -> Result<Outcome, Failure> {
        let memory = self.memory_of(record);
        let old = self.old_settings(record, &memory);
        let changed = self.changed_names(&old, wanted, &[], &memory);
        for name in &changed {
            if !self.is_strict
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
            let declared = if self.is_strict {
                &record.applied
            } else {
                &old
            };
            work.expectations =
                self.expectations(names, [declared, wanted, &self.readable(&before)]);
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

    /// Sends the last of the remaining updates. `fresh` is a read that was made just now.
    pub(super) fn send_next_update(
        &self,
        work: &mut Work,
        mut fresh: Option<Fetched>,
    ) -> Result<()> {
        let Some(&index) = work.remaining.last() else {
            return Ok(());
        };
        let call = &self.recipe.updates[index];
        if fresh.is_none() && self.needs_fresh_read(call) {
            fresh = self.fetch(&work.address)?;
            if fresh.is_none() && !self.recipe.is_singleton {
                let request = self.read_request(&work.address);
                return Err(Error::transient(format!(
                    "{request} does not find the object"
                )));
            }
        }
        let fresh = fresh.unwrap_or_default();
        let fields = self.fields_for(call, work, &fresh.object);
        let etag = fresh.etag.as_deref().filter(|_| self.recipe.uses_etag);
        let mut sent = self.send(call, &work.address, Edit::Change(&fields), etag);

        // Null is only a guess at what removes a field, and many servers refuse it.
        let mut without_nulls = Settings::new();
        patch(&mut without_nulls, &fields);
        let is_refused = matches!(&sent, Err(error) if error.kind == ErrorKind::Invalid);
        if is_refused && !self.is_strict && without_nulls != fields {
            sent = self.send(call, &work.address, Edit::Change(&without_nulls), etag);
        }
        let (reply, object) = sent?;

        work.remaining.pop();
        work.just_sent.push(index);
        let carried = work.wanted.keys().filter(|name| self.takes(call, name));
        work.sent.extend(carried.cloned());
        self.note_acceptance(work, &reply)?;
        self.follow_rename(work, call, &reply, &object);
        if work.operation.is_none() {
            self.note_reply(work, object);
        }
        Ok(())
    }

    pub(super) fn needs_fresh_read(&self, call: &Call) -> bool {
        let needs_fields = call.style == WriteStyle::Full || !self.borrowed_names(call).is_empty();
        !call.edits_list && (self.recipe.uses_etag || needs_fields)
    }

    /// Returns what the call takes beside the settings, such as a version that it has to quote.
    fn borrowed_names<'c>(&self, call: &'c Call) -> Vec<&'c String> {
        let names = call.fields.iter().flatten().chain(&call.query);
        names
            .filter(|name| !self.dialect.is_setting(name))
            .collect()
    }

    pub(super) fn borrowed_fields(&self, call: &Call, object: &Value) -> Settings {
        let mut fields = self.readable(object);
        let names = self.borrowed_names(call);
        fields.retain(|name, value| names.contains(&name) && !holds_mask(value));
        fields
    }

    fn fields_for(&self, call: &Call, work: &Work, object: &Value) -> Settings {
        let mut fields = self.borrowed_fields(call, object);
        match call.style {
            WriteStyle::Full if !call.edits_list => {
                let mut others = self.dialect.writable(self.readable(object));
                drop_masks(&mut others);
                merge(&mut fields, &others);
                patch(&mut fields, &work.to_send);
            }
            WriteStyle::Declared if !call.edits_list => merge(&mut fields, &work.wanted),
            _ => merge(&mut fields, &work.to_send),
        }
        fields
    }

    /// Sends one write. Returns the reply, and the object that it tells of, or null.
    pub(super) fn send(
        &self,
        call: &Call,
        address: &Address,
        edit: Edit,
        etag: Option<&str>,
    ) -> Result<(Reply, Value)> {
        if call.edits_list {
            return self.edit_parent(call, address, edit);
        }
        // The client hides the secrets among its settings if the server's error quotes them.
        let mut with_secrets = address.clone();
        for (name, value) in edit.fields() {
            with_secrets
                .settings
                .entry(name)
                .or_insert_with(|| value.clone());
        }
        let sent = self.client(&with_secrets).write(call, edit.fields(), etag);
        let reply = sent.map_err(|error| self.refusal(error))?;
        let object = self.object_in(&reply, call, edit.fields());
        Ok((reply, object.unwrap_or_default()))
    }

    fn follow_rename(&self, work: &mut Work, call: &Call, reply: &Reply, object: &Value) {
        let former = work.address.clone();
        let mut is_key_changed = false;
        for name in &work.changed {
            if let (true, Some(value)) = (self.takes(call, name), work.wanted.get(name)) {
                work.address.settings.insert(name.clone(), value.clone());
                is_key_changed |= self.is_identifying(name);
            }
        }
        let new_id = match &self.recipe.id {
            _ if !is_key_changed || self.is_strict => None,
            IdSource::Settings(_) => self.chosen_id(&work.address.settings),
            // An id such as a slug is made anew from the name.
            IdSource::Reply(place) => {
                let is_the_object =
                    reply.status() != 202 && self.agrees(object, &self.key_names(), &work.wanted);
                field::text_at(object, place).filter(|_| is_the_object)
            }
        };
        if let Some(id) = new_id {
            work.address.id = id;
            work.former_address = Some(former);
        }
    }

    /// Some servers empty the fields that a merge leaves out. This puts them back, and returns the
    /// object as it is then.
    pub(super) fn with_blanks_mended(&self, work: &mut Work, after: Value) -> Value {
        let Some(before) = work.before.take() else {
            return after;
        };
        let mut earlier = self.dialect.writable(self.readable(&before));
        drop_masks(&mut earlier);
        let mut object = after;
        for index in std::mem::take(&mut work.just_sent) {
            let call = &self.recipe.updates[index];
            let lost = self.blanked(work, call, &earlier, &object);
            if call.style != WriteStyle::Merge || call.edits_list || lost.is_empty() {
                continue;
            }
            let paths: Vec<_> = lost.keys().map(|it| Path::from(it.as_str())).collect();
            let fate = match self.put_back(work, call, &lost, &object) {
                Ok(mended) => {
                    object = mended;
                    if self.blanked(work, call, &earlier, &object).is_empty() {
                        "and that was put back".to_owned()
                    } else {
                        "and that could not be put back".to_owned()
                    }
                }
                Err(error) => format!("and that could not be put back ({error})"),
            };
            let (names, id) = (self.listed(&paths), &work.address.id);
            let problem = format!(
                "the update emptied {names} of the object {id:?}, which the config leaves out, {fate}"
            );
            self.warn(problem, Fix::Blanked);
        }
        object
    }

    fn blanked(&self, work: &Work, call: &Call, earlier: &Settings, object: &Value) -> Settings {
        let now = self.readable(object);
        let mut lost = earlier.clone();
        lost.retain(|name, value| {
            let is_undeclared = !work.to_send.contains_key(name) && !work.wanted.contains_key(name);
            is_undeclared
                && self.takes(call, name)
                && !is_blank(value)
                && is_blank(value_of(&now, name))
        });
        lost
    }

    fn put_back(
        &self,
        work: &mut Work,
        call: &Call,
        lost: &Settings,
        after: &Value,
    ) -> Result<Value> {
        let declared = self.view_of_work(work, after).settings;
        let mended = self.send_again(work, call, lost)?;
        // The server may have emptied them for a reason, since they rule a declared value out.
        if self.view_of_work(work, &mended).settings != declared {
            return self.send_again(work, call, &Settings::new());
        }
        Ok(mended)
    }

    fn send_again(&self, work: &mut Work, call: &Call, others: &Settings) -> Result<Value> {
        let gone = || Error::other("the object cannot be found");
        let fresh = self.fetch(&work.address)?.ok_or_else(gone)?;
        let mut fields = others.clone();
        patch(&mut fields, &self.fields_for(call, work, &fresh.object));
        let etag = fresh.etag.as_deref().filter(|_| self.recipe.uses_etag);
        let (_, object) = self.send(call, &work.address, Edit::Change(&fields), etag)?;
        self.note_reply(work, object);
        Ok(self.fetch(&work.address)?.ok_or_else(gone)?.object)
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
