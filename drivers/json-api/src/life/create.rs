//! Makes an object, and then sends it the settings that only an update takes.

use std::collections::BTreeSet;

use caisson_sdk::{Error, ErrorKind, Path, Result};
use serde_json::Value;

use super::collection::{Collection, Failure, Outcome, Record, Snapshot};
use super::dialect::Fix;
use super::fetch::Address;
use super::memory::Memory;
use super::parent_list::Edit;
use super::poll::is_worth_retrying;
use super::search::Fallback;
use super::shown_once;
use super::update::final_failure;
use super::values::Settings;
use super::view::spelled_like;
use super::work::{Goal, Step, Work};
use crate::recipe::{Call, IdSource, OnChange, Read};
use crate::wire::{field, template};

/// An update that follows a create is tried this often, since its failure costs the new object.
const TRIES_OF_A_FOLLOWING_UPDATE: u32 = 5;

impl Collection<'_> {
    pub fn create(&self, settings: &Settings, token: &str) -> Result<Outcome, Failure> {
        if self.recipe.is_singleton && !self.recipe.updates.is_empty() {
            return self.take_singleton(settings);
        }
        let Some(call) = &self.recipe.create else {
            let problem =
                "no call creates these objects, so they can only be imported or looked up";
            return Err(self.invalid(problem, Fix::NoCreate).into());
        };
        self.check_before_create(call, settings)?;

        let mut fields = Value::from(settings.clone());
        if let Some(place) = &self.recipe.token_field {
            field::set(&mut fields, place, token.into());
        }
        let fields = fields.as_object().cloned().unwrap_or_default();
        let address = Address {
            id: self.chosen_id(settings).unwrap_or_default(),
            settings: settings.clone(),
        };
        let sent = self.send(call, &address, Edit::Add(&fields), None);
        let mut work = Work {
            goal: Goal::Create,
            address,
            wanted: settings.clone(),
            to_send: settings.clone(),
            token: token.to_owned(),
            ..Work::default()
        };
        // The object exists by now, so no failure may be of a kind that has the create sent again.
        let not_to_repeat = |failure: Failure| Failure {
            error: Error::other(failure.error.message),
            ..failure
        };
        match sent {
            Ok((reply, object)) => self
                .note_creation(&mut work, &reply, object)
                .map_err(|error| not_to_repeat(error.into()))?,
            Err(error) => work.address.id = self.made_despite(&error, &work).ok_or(error)?,
        }
        self.carry_on(work).map_err(not_to_repeat)
    }

    /// Returns the id of the object that a create with a lost reply has made, if updates have to
    /// follow. The host would find the object too, but would leave those for its next run.
    fn made_despite(&self, error: &Error, work: &Work) -> Option<String> {
        let left = self.left_for_updates(&work.wanted);
        if error.kind != ErrorKind::Transient || left.is_empty() {
            return None;
        }
        let found = self.find(&work.wanted, Some(&work.token)).ok()??;
        (found.has_token || found.settings == work.wanted).then_some(found.id)
    }

    fn take_singleton(&self, settings: &Settings) -> Result<Outcome, Failure> {
        let Some(id) = self.chosen_id(settings).filter(|id| !id.is_empty()) else {
            return Err(self.invalid("the settings give no id", Fix::Id).into());
        };
        let mut place = settings.clone();
        place.retain(|name, _| self.is_parameter(name) || self.id_names().contains(name));
        let record = Record {
            id,
            applied: place.clone(),
            live: place,
            ..Record::default()
        };
        self.update(&record, settings)
    }

    /// Many APIs would make a second object, or write over the first.
    fn check_before_create(&self, call: &Call, settings: &Settings) -> Result<()> {
        for name in self.left_for_updates(settings) {
            if !self.recipe.updates.iter().any(|it| self.takes(it, &name)) {
                return Err(self.unchangeable(&Path::from(name.as_str())));
            }
        }
        if self.recipe.is_singleton || self.recipe.read == Read::Never {
            return Ok(());
        }
        let mut is_taken =
            self.has_key(settings)? && self.search(settings, Fallback::BeforeCreate)?.is_some();
        let is_at_its_id = template::placeholders(&call.path)
            .iter()
            .any(|it| it == "id");
        let is_key_the_id =
            matches!(self.recipe.id, IdSource::Settings(_)) || self.is_keyed_by_id();
        // A strict recipe's key is the user's word on what makes the object unique.
        if let (false, true, Some(id)) = (
            is_taken || is_key_the_id || self.is_strict(),
            is_at_its_id,
            self.chosen_id(settings),
        ) {
            is_taken = self.fetch(&self.address(&id, settings)?)?.is_some();
        }
        if !is_taken {
            return Ok(());
        }
        let mut key = self.key_names();
        if key.is_empty() {
            key.push("id".into());
        }
        let address = Address {
            id: self.chosen_id(settings).unwrap_or_default(),
            settings: settings.clone(),
        };
        let (key, path) = (key.join("`, `"), self.client(&address).path(call)?);
        Err(Error::already_exists(format!(
            "an object with this `{key}` is already at {path}"
        )))
    }

    /// Returns the settings that the create does not take.
    pub(super) fn left_for_updates(&self, settings: &Settings) -> BTreeSet<String> {
        let Some(create) = &self.recipe.create else {
            return BTreeSet::new();
        };
        let in_path = template::placeholders(&create.path);
        let id_names = self.id_names();
        let is_left = |name: &&String| {
            let is_in_urls =
                self.is_parameter(name) || in_path.contains(name) || id_names.contains(name);
            let is_for_delete = self.is_kept_for_delete(name)
                && !self.recipe.updates.iter().any(|it| self.takes(it, name));
            !is_in_urls && !is_for_delete && !self.takes(create, name)
        };
        settings.keys().filter(is_left).cloned().collect()
    }

    pub(super) fn step_of_create(&self, work: &mut Work) -> Result<Step, Failure> {
        if !work.remaining.is_empty() {
            return self.send_following_update(work);
        }
        let looked = self.look_for_new(work);
        let has_id = !work.address.id.is_empty();
        let object = match looked {
            Ok(Some(object)) => object,
            Err(error) if work.is_misaddressed => return Err(final_failure(work, error)),
            Err(error) if work.is_polled && is_worth_retrying(&error) => return Err(error.into()),
            Ok(None) if work.is_patient() => return Ok(work.pause()),
            Err(error) if work.is_patient() && is_worth_retrying(&error) => return Ok(work.pause()),
            Ok(None) if work.is_in_doubt && !work.is_planned => {
                return Err(self.never_made(work).into());
            }
            // The settings that are still to be sent do not depend on the read.
            _ if has_id && !work.is_planned => Value::Null,
            // Recorded although it cannot be read yet, or else it would be lost.
            _ if has_id => return Ok(Step::Done(Outcome::Made(self.unread(work)))),
            Err(error) => return Err(error.into()),
            Ok(None) => return Err(self.nameless(work).into()),
        };
        if !work.is_planned {
            work.is_planned = true;
            self.plan_following_updates(work, &object);
            if !work.remaining.is_empty() {
                return Ok(Step::Next);
            }
            if object.is_null() && !work.has_been_read {
                return Ok(Step::Done(Outcome::Made(self.unread(work))));
            }
        }
        let object = self.with_blanks_mended(work, object);
        let view = self.view_of_work(work, &object);
        if work.is_briefly_patient() && view.has_unshown_fields() {
            return Ok(work.pause());
        }
        let mut unlike = work
            .wanted
            .keys()
            .filter(|it| view.settings.get(*it) != work.wanted.get(*it));
        if let (false, Some(name)) = (self.is_strict(), unlike.next()) {
            if work.is_patient() && !work.sent.is_empty() {
                return Ok(work.pause());
            }
            let path = Path::from(name.as_str());
            let problem = format!(
                "the new object's {} is not as it was sent",
                self.listed(std::slice::from_ref(&path))
            );
            self.warn(problem, Fix::Unchanged(&path));
        }
        self.warn_of_fields_on_trust(&work.address.id, &view);
        Ok(Step::Done(Outcome::Made(
            self.snapshot_of_work(work, view, object),
        )))
    }

    /// Besides the settings that the create does not take, those that it ignored are sent again.
    fn plan_following_updates(&self, work: &mut Work, object: &Value) {
        work.changed = self.left_for_updates(&work.wanted);
        if !self.is_strict() && !object.is_null() {
            let view = self.view_of_work(work, object);
            for (name, wanted) in &work.wanted {
                let is_updatable =
                    self.on_change(name) == OnChange::Update && !self.is_identifying(name);
                if is_updatable && view.settings.get(name) != Some(wanted) {
                    work.changed.insert(name.clone());
                }
            }
        }
        work.remaining = self.updates_for(&work.changed);
        work.before = Some(object.clone());
        (work.patience, work.pauses) = Default::default();
    }

    fn send_following_update(&self, work: &mut Work) -> Result<Step, Failure> {
        let Err(error) = self.send_next_update(work, None) else {
            return Ok(Step::Next);
        };
        work.failed_tries += 1;
        if is_worth_retrying(&error) && work.failed_tries < TRIES_OF_A_FOLLOWING_UPDATE {
            return Ok(match error.retry_after {
                Some(delay) => Step::Wait(delay),
                None => work.pause(),
            });
        }
        // An update that only repeats what the create ignored is not worth the object.
        let left = self.left_for_updates(&work.wanted);
        let call = work
            .remaining
            .last()
            .map(|index| &self.recipe.updates[*index]);
        if call.is_some_and(|call| !left.iter().any(|name| self.takes(call, name))) {
            work.remaining.pop();
            return Ok(Step::Next);
        }
        let error = error.context("the object was made, but the update that completes it failed");
        Err(self.failed_create(work, error))
    }

    /// Reports the object that a failed create has left, if there is one.
    pub(super) fn failed_create(&self, work: &mut Work, error: Error) -> Failure {
        let (was_made, had_id) = (work.is_planned, !work.address.id.is_empty());
        work.is_planned = true;
        let left_behind = match self.look_for_new(work) {
            Ok(Some(object)) if was_made || self.recipe.read != Read::Never => {
                Some(self.snapshot_of_work(work, self.view_of_work(work, &object), object))
            }
            _ if was_made && had_id => Some(self.unread(work)),
            _ => None,
        };
        Failure {
            error,
            left_behind: left_behind.map(Box::new),
        }
    }

    /// What was sent is no secret of the reply's. The rest is taken for one until the first read
    /// shows otherwise.
    pub(super) fn unread(&self, work: &Work) -> Snapshot {
        let mut sent = work.wanted.clone();
        sent.retain(|name, _| self.is_compared(name));
        let mut known = spelled_like(&self.root(), &work.replied, &sent.into());
        if let IdSource::Reply(place) = &self.recipe.id
            && let Some(id) = field::get(&work.replied, place)
        {
            field::set(&mut known, place, id);
        }
        let memory = Memory {
            is_unread: true,
            ..Memory::default()
        };
        Snapshot {
            id: work.address.id.clone(),
            settings: work.wanted.clone(),
            shown_once: shown_once::beside(&work.replied, &known),
            response: if self.is_strict() {
                known
            } else {
                work.replied.clone()
            },
            replied: work.replied.clone(),
            data: memory.to_data(),
            ..Snapshot::default()
        }
    }
}
