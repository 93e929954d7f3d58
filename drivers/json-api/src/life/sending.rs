//! Puts together what one write has to carry, and sends it.

use caisson_sdk::{Error, ErrorKind, Result};
use serde_json::Value;

use super::collection::Collection;
use super::fetch::{Address, Fetched};
use super::parent_list::Edit;
use super::values::{Settings, holds_mask, merge, patch};
use super::work::Work;
use crate::recipe::{Call, IdSource, WriteStyle};
use crate::wire::{Reply, field};

/// A server may name only one missing field at a time.
const TRIES_AFTER_A_REFUSAL: usize = 4;

impl Collection<'_> {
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
        if fresh.is_none() && (self.needs_fresh_read(call) || self.sends_partial_map(call, work)) {
            fresh = self.fetch(&work.address)?;
            if fresh.is_none() && !self.recipe.is_singleton {
                let request = self.read_request(&work.address);
                return Err(Error::transient(format!(
                    "{request} does not find the object"
                )));
            }
        }
        let fresh = fresh.unwrap_or_default();
        self.check_keeps_secrets(call, work, &fresh.object)?;
        let mut fields = self.fields_for(call, work, &fresh.object);
        let extras = self.extras(call, work, &fields, &fresh.object);
        let etag = fresh.etag.as_deref().filter(|_| self.recipe.uses_etag);
        let mut sent = self.send_with_extras(call, &work.address, &fields, &extras, etag);
        for _ in 0..TRIES_AFTER_A_REFUSAL {
            let Some(amended) = sent
                .as_ref()
                .err()
                .and_then(|error| self.amended(call, work, &fields, error))
            else {
                break;
            };
            fields = amended;
            sent = self.send_with_extras(call, &work.address, &fields, &extras, etag);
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

    /// Sends an update with its extras, and again without them if the server refuses it.
    pub(super) fn send_with_extras(
        &self,
        call: &Call,
        address: &Address,
        fields: &Settings,
        extras: &Settings,
        etag: Option<&str>,
    ) -> Result<(Reply, Value)> {
        if extras.is_empty() {
            return self.send(call, address, Edit::Change(fields), etag);
        }
        let (mut wider, mut all) = (call.clone(), extras.clone());
        if let Some(names) = &mut wider.fields {
            names.extend(extras.keys().cloned());
        }
        merge(&mut all, fields);
        match self.send(&wider, address, Edit::Change(&all), etag) {
            Err(error) if error.kind == ErrorKind::Invalid => {}
            sent => return sent,
        }
        self.send(call, address, Edit::Change(fields), etag)
    }

    /// Returns other fields to try after a refusal. They ask for nothing that the first did not.
    fn amended(
        &self,
        call: &Call,
        work: &Work,
        fields: &Settings,
        refusal: &Error,
    ) -> Option<Settings> {
        if self.is_strict() || refusal.kind != ErrorKind::Invalid {
            return None;
        }
        // Null is only a guess at what removes a field, and many servers refuse it.
        let mut amended = Settings::new();
        patch(&mut amended, fields);
        if amended != *fields {
            return Some(amended);
        }
        if call.style != WriteStyle::Merge || call.edits_list {
            return None;
        }
        // A server may insist on a field that its document calls optional. Its words only pick
        // which of the present values are sent back.
        let is_separator =
            |character: char| !character.is_alphanumeric() && !"_-".contains(character);
        let words: Vec<_> = refusal.message.split(is_separator).collect();
        let object = self.fetch(&work.address).ok()??.object;
        let shown = self.dialect.writable(self.readable(&object));
        for (name, value) in self.without_secrets(shown.clone()) {
            let is_whole = shown.get(&name) == Some(&value);
            if words.contains(&name.as_str()) && self.takes(call, &name) && is_whole {
                amended.entry(name).or_insert(value);
            }
        }
        (amended != *fields).then_some(amended)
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

    pub(super) fn fields_for(&self, call: &Call, work: &Work, object: &Value) -> Settings {
        let mut fields = self.borrowed_fields(call, object);
        match call.style {
            WriteStyle::Full if !call.edits_list => {
                let others = self.without_secrets(self.dialect.writable(self.readable(object)));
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
            _ if !is_key_changed || self.is_strict() => None,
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
}
