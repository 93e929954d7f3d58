//! Works out the id of the object that a create has made, and finds that object.

use std::time::Instant;

use caisson_sdk::{Error, ErrorKind, Result};
use serde_json::Value;

use super::collection::Collection;
use super::dialect::Fix;
use super::identity::text_of;
use super::likeness::{Likeness, likeness};
use super::search::{Fallback, Found, READ_AGAIN_AFTER};
use super::values::{Settings, is_named_as_id, value_of};
use super::work::Work;
use crate::recipe::{IdSource, Read};
use crate::wire::{Reply, field};

/// In a longer reply, a field such as `owner_id` is more likely the id of something else.
const FIELDS_OF_A_SHORT_REPLY: usize = 3;

impl Collection<'_> {
    pub(super) fn note_creation(
        &self,
        work: &mut Work,
        reply: &Reply,
        object: Value,
    ) -> Result<()> {
        self.note_acceptance(work, reply)?;
        work.is_in_doubt = work.is_patient();
        // The body of a 202 may describe the operation, whose id is not the object's.
        if work.operation.is_some() || (work.is_patient() && self.has_key(&work.wanted)?) {
            if self.is_about(&object, &work.wanted) {
                work.address.id = self.id_in_reply(work, &object).unwrap_or_default();
                self.note_reply(work, object);
            }
            return Ok(());
        }
        let id = self.id_in_reply(work, &object).or_else(|| {
            let in_location = self.client(&work.address).id_in_location(reply);
            in_location.filter(|_| matches!(self.recipe.id, IdSource::Reply(_)))
        });
        work.address.id = id
            .or_else(|| self.guessed_id(work, &object))
            .unwrap_or_default();
        self.note_reply(work, object);
        Ok(())
    }

    /// Returns whether a reply has the key that was sent.
    fn is_about(&self, object: &Value, settings: &Settings) -> bool {
        let names = self.key_names();
        !names.is_empty() && self.agrees(object, &names, settings)
    }

    fn id_in_reply(&self, work: &mut Work, object: &Value) -> Option<String> {
        match &self.recipe.id {
            IdSource::Reply(place) => {
                field::text_at(object, place).or_else(|| self.chosen_id(&work.wanted))
            }
            IdSource::Settings(_) => {
                // The server makes up a name that the config leaves out.
                let shown = self.readable(object);
                for name in self.id_names() {
                    if text_of(&work.address.settings, &name).is_none() {
                        let value = value_of(&shown, &name).clone();
                        work.address.settings.insert(name, value);
                    }
                }
                self.chosen_id(&work.address.settings)
            }
        }
    }

    /// Takes a short reply such as `{"silenceID": "…"}` at its word.
    fn guessed_id(&self, work: &Work, object: &Value) -> Option<String> {
        if self.is_strict() || work.is_patient() || !matches!(self.recipe.id, IdSource::Reply(_)) {
            return None;
        }
        // With no field that the type knows, an envelope has not been recognised as one.
        if object["data"].is_object() {
            return self.guessed_id(work, &object["data"]);
        }
        let Value::Object(fields) = object else {
            return object.is_number().then(|| object.to_string());
        };
        let mut ids = fields.iter().filter(|(name, _)| {
            is_named_as_id(name) && !work.wanted.contains_key(*name) && !name.starts_with("request")
        });
        match (ids.next(), ids.next()) {
            (Some((_, id)), None) if fields.len() <= FIELDS_OF_A_SHORT_REPLY => field::text(id),
            _ => None,
        }
    }

    /// Reads the new object, and notes its id. Reads may not show it yet.
    pub(super) fn look_for_new(&self, work: &mut Work) -> Result<Option<Value>> {
        let has_id = !work.address.id.is_empty();
        if self.recipe.read == Read::Never {
            work.has_been_read = has_id;
            return Ok(has_id.then(|| work.replied.clone()));
        }
        let is_searchable = self.has_key(&work.wanted)?
            || (self.recipe.token_field.is_some() && self.recipe.list.is_some());
        // With an id, the host can do the waiting, unless updates have to follow.
        let has_to_wait = !work.is_patient()
            && !work.is_planned
            && (!has_id && is_searchable
                || has_id && !self.left_for_updates(&work.wanted).is_empty());
        let started = Instant::now();
        loop {
            let mut found = None;
            if has_id {
                found = self.read_new(work)?;
                found = found.filter(|it| !self.may_be_a_stranger(work, &it.fetched.object));
            }
            let may_be_respelled = matches!(self.recipe.id, IdSource::Settings(_));
            if found.is_none() && is_searchable && (!has_id || may_be_respelled) {
                let mut settings = work.address.settings.clone();
                self.take_names_from_reply(&mut settings, &work.replied);
                found = self.search(&settings, Fallback::Created(&work.token))?;
            }
            if let Some(found) = found {
                work.address.id = found.address.id;
                for name in self.id_names() {
                    let value = value_of(&found.address.settings, &name).clone();
                    work.address.settings.insert(name, value);
                }
                work.has_been_read = true;
                return Ok(Some(found.fetched.object));
            }
            if !has_to_wait || started.elapsed() >= self.read_lag {
                return Ok(None);
            }
            std::thread::sleep(READ_AGAIN_AFTER);
        }
    }

    /// No read may overrule the id that the reply to the create has given.
    fn read_new(&self, work: &mut Work) -> Result<Option<Found>> {
        let is_from_reply = match &self.recipe.id {
            IdSource::Reply(place) => field::text_at(&work.replied, place).is_some(),
            IdSource::Settings(_) => false,
        };
        if !is_from_reply || work.is_in_doubt || self.is_strict() {
            return self.found_at(work.address.clone());
        }
        let address = work.address.clone();
        let Some(fetched) = self.fetch_unchecked(&address)? else {
            return Ok(None);
        };
        if let Some(id) = self.other_id(&address, &fetched.object) {
            work.is_misaddressed = true;
            let error = self.wrong_object(&address, &id);
            return Err(
                error.context("the object was made, but is not recorded, so import it later")
            );
        }
        Ok(Some(Found { address, fetched }))
    }

    /// The id in a 202 may be that of a job, and some other object may have the same. One that has
    /// none of the values that were sent is not taken for the new one.
    fn may_be_a_stranger(&self, work: &Work, object: &Value) -> bool {
        if !work.is_in_doubt || !matches!(self.recipe.id, IdSource::Reply(_)) {
            return false;
        }
        let (shown, mut likenesses) = (self.readable(object), Vec::new());
        for (name, wanted) in &work.wanted {
            if let (true, Some(live)) = (self.is_compared(name), shown.get(name)) {
                likenesses.push(likeness(&self.root().key(name), Some(live), wanted));
            }
        }
        likenesses.into_iter().min() == Some(Likeness::Different)
    }

    /// The server may have made a name of its own out of the one that it was given.
    fn take_names_from_reply(&self, settings: &mut Settings, replied: &Value) {
        let shown = self.readable(replied);
        for name in self.id_names() {
            if !self.is_parameter(&name) && text_of(&shown, &name).is_some() {
                settings.insert(name.clone(), shown[&name].clone());
            }
        }
    }

    /// After this kind of error from a poll, the host looks for the object by itself.
    pub(super) fn never_made(&self, work: &Work) -> Error {
        if work.address.id.is_empty() && !self.can_search() {
            return self.nameless(work);
        }
        let problem = "the server accepted the create, but no read finds the object";
        self.advise(ErrorKind::NotFound, problem, Fix::ReadPath)
    }

    pub(super) fn nameless(&self, work: &Work) -> Error {
        let name = match &self.recipe.id {
            IdSource::Reply(place) => place.clone(),
            IdSource::Settings(_) => self.id_names().join("`, `"),
        };
        let problem = format!("the object was made, but the reply has no `{name}`");
        // After this kind of error from a poll, the host looks for the object by itself.
        let kind = if work.is_polled {
            ErrorKind::NotFound
        } else {
            ErrorKind::Other
        };
        self.advise(kind, problem, Fix::Id)
    }
}
