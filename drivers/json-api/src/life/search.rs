//! Finds an object by its key, by the token of its create, or in its list.

use std::time::{Duration, Instant};

use caisson_sdk::{Error, ErrorKind, Result};
use serde_json::Value;

use super::collection::Collection;
use super::dialect::Fix;
use super::fetch::{Address, Fetched};
use super::identity::text_of;
use super::likeness::{Likeness, likeness};
use super::spelling::{is_respelling, plainest};
use super::values::{Settings, id_for_number, reference_in, value_of};
use crate::recipe::{IdSource, List, Read};
use crate::wire::{Client, Element, field};

pub(super) const READ_AGAIN_AFTER: Duration = Duration::from_millis(500);

pub(super) struct Found {
    pub address: Address,
    pub fetched: Fetched,
}

/// What a search takes for the object, if none has its very key.
#[derive(Clone, Copy)]
pub(super) enum Fallback<'a> {
    Nothing,
    /// Nothing either, and if nothing is found, a create follows.
    BeforeCreate,
    /// A create has been sent with this token. The server may have stored its key in a spelling of
    /// its own.
    Created(&'a str),
}

impl Collection<'_> {
    /// Returns whether the settings are enough to search by.
    pub(super) fn has_key(&self, settings: &Settings) -> Result<bool> {
        let has_id =
            !matches!(self.recipe.id, IdSource::Reply(_)) && self.chosen_id(settings).is_some();
        Ok(self.can_search() && (has_id || self.key_values(settings)?.is_some()))
    }

    pub(super) fn has_token(&self, object: &Value, token: &str) -> bool {
        let place = self.recipe.token_field.as_ref();
        place.is_some_and(|place| text_of(&self.readable(object), place).as_deref() == Some(token))
    }

    pub(super) fn search(&self, settings: &Settings, fallback: Fallback) -> Result<Option<Found>> {
        if (matches!(self.recipe.id, IdSource::Settings(_)) || self.is_keyed_by_id())
            && matches!(self.recipe.read, Read::Call(_))
            && let Some(id) = self.chosen_id(settings)
        {
            let found = self.found_at(self.address(&id, settings)?)?;
            return Ok(found.filter(|found| !self.is_redirected(found)));
        }
        let Some(address) = self.search_list(settings, fallback)? else {
            return Ok(None);
        };
        // The list and the object's own path may lag by different amounts, in either direction.
        let started = Instant::now();
        loop {
            if let Some(found) = self.found_at(address.clone())? {
                return Ok(Some(found));
            }
            // The list may leave out the field that marks an object as deleted.
            if !self.recipe.gone_when.is_empty() {
                return Ok(None);
            }
            if started.elapsed() >= self.read_lag {
                let request = self.read_request(&address);
                let problem = format!("the object is listed, but {request} does not find it");
                return Err(self.invalid(problem, Fix::ReadPath));
            }
            std::thread::sleep(READ_AGAIN_AFTER);
            if self.search_list(settings, fallback)?.is_none() {
                return Ok(None);
            }
        }
    }

    pub(super) fn is_keyed_by_id(&self) -> bool {
        match &self.recipe.id {
            IdSource::Reply(place) => self.recipe.key == std::slice::from_ref(place),
            IdSource::Settings(_) => false,
        }
    }

    /// A server that can rename objects may answer for an old name with the renamed object. If the
    /// create goes to that same path, it would be redirected too, so there the name counts as
    /// taken.
    pub(super) fn redirects_reads(&self) -> bool {
        match (&self.recipe.read, &self.recipe.create) {
            (Read::Call(read), Some(create)) => create.method == "POST" && create.path != read.path,
            _ => false,
        }
    }

    fn is_redirected(&self, found: &Found) -> bool {
        let shown = self.readable(&found.fetched.object);
        let is_another =
            |name: &String| self.is_another_name(name, &shown, &found.address.settings);
        self.redirects_reads() && self.id_names().iter().any(is_another)
    }

    /// Some servers show a name in full, as `projects/shop/topics/orders`.
    pub(super) fn is_another_name(&self, name: &str, shown: &Settings, asked: &Settings) -> bool {
        let (Some(live), Some(asked)) = (text_of(shown, name), text_of(asked, name)) else {
            return false;
        };
        let is_in_full = live.ends_with(&format!("/{asked}"));
        let likeness = likeness(&self.root().key(name), Some(&live.into()), &asked.into());
        self.is_compared(name) && !is_in_full && likeness > Likeness::Masked
    }

    /// Reads an object. The id that the server shows wins over the one that found it.
    pub(super) fn found_at(&self, mut address: Address) -> Result<Option<Found>> {
        let Some(fetched) = self.fetch(&address)? else {
            return Ok(None);
        };
        if let IdSource::Reply(place) = &self.recipe.id
            && let Some(id) = field::text_at(&fetched.object, place)
        {
            address.id = id;
        }
        Ok(Some(Found { address, fetched }))
    }

    fn search_list(&self, settings: &Settings, fallback: Fallback) -> Result<Option<Address>> {
        let objects = self.all_listed(settings)?;
        // A list at a wrong path would never show the objects that are there.
        if objects.is_none()
            && self.is_strict()
            && matches!(
                (fallback, &self.recipe.id),
                (Fallback::BeforeCreate, IdSource::Reply(_))
            )
        {
            let problem = format!(
                "listing {}: there is no such list",
                self.list_path(settings)
            );
            return Err(self.advise(ErrorKind::NotFound, problem, Fix::NoList));
        }
        let objects = objects.unwrap_or_default();
        let has_key = self.has_key(settings)?;
        let names = self.key_names();
        let mut matches = Vec::new();
        if has_key {
            matches.extend(
                objects
                    .iter()
                    .filter(|it| self.agrees(it, &names, settings)),
            );
        }
        if matches.is_empty() {
            let is_it = |object: &&Value| match fallback {
                Fallback::Created(token) if self.has_token(object, token) => true,
                _ if has_key && self.may_write_over() => self.is_near(object, &names, settings),
                Fallback::Created(_) => has_key && self.is_respelled(object, &names, settings),
                Fallback::Nothing | Fallback::BeforeCreate => false,
            };
            matches.extend(objects.iter().filter(is_it));
        }
        let mut addresses = Vec::new();
        for object in matches {
            addresses.push(self.address_of_listed(object, settings)?);
        }
        // Pages that shift while they are read can show one object twice.
        addresses.sort_by(|one, other| one.id.cmp(&other.id));
        addresses.dedup_by(|one, other| one.id == other.id);
        if addresses.len() > 1 {
            let ids: Vec<_> = addresses.iter().map(|it| it.id.as_str()).collect();
            let (count, path) = (ids.len(), self.list_path(settings));
            let problem = format!(
                "{count} objects at {path} have this key (ids {})",
                ids.join(", ")
            );
            return Err(self.invalid(problem, Fix::NarrowerKey));
        }
        Ok(addresses.pop())
    }

    /// A create that is no POST, and has no read of its own to try the name with, writes over an
    /// object whose name the server takes for the same.
    fn may_write_over(&self) -> bool {
        let create = self.recipe.create.as_ref();
        self.recipe.read == Read::FromList
            && create.is_some_and(|call| call.method != "POST" && !call.edits_list)
    }

    /// Returns whether a listed object has the values that the settings have for these names.
    pub(super) fn agrees(&self, object: &Value, names: &[String], settings: &Settings) -> bool {
        let shown = self.readable(object);
        names.iter().all(|name| {
            let wanted = text_of(settings, name);
            let listed = self.listed_text(&shown, name, settings);
            let without_slash = wanted.as_deref().and_then(|it| it.strip_suffix('/'));
            (self.is_parameter(name) && listed.is_some() && listed.as_deref() == without_slash)
                || self.is_same_text(name, listed, wanted)
        })
    }

    fn is_near(&self, object: &Value, names: &[String], settings: &Settings) -> bool {
        let shown = self.readable(object);
        names.iter().all(|name| {
            let wanted = text_of(settings, name);
            let listed = self.listed_text(&shown, name, settings);
            listed.is_some() && is_respelling(&listed.into(), &wanted.into())
        })
    }

    /// Returns whether a listed object is this one but for the spelling. Where case matters to a
    /// server, `Bug` and `bug` are two objects, so the key has to be in one case throughout and
    /// every other listed field has to agree.
    fn is_respelled(&self, object: &Value, names: &[String], settings: &Settings) -> bool {
        let shown = self.readable(object);
        let is_plain = |name: &String| {
            let listed = self.listed_text(&shown, name, settings);
            listed.is_some_and(|key| {
                key == plainest(&key) || (!self.is_strict() && key == key.to_uppercase())
            })
        };
        let farthest = if self.is_strict() {
            Likeness::Respelled
        } else {
            Likeness::Reordered
        };
        let is_alike = |(name, wanted): (&String, &Value)| match shown.get(name) {
            Some(live) if self.is_compared(name) => {
                likeness(&self.root().key(name), Some(live), wanted) <= farthest
            }
            _ => true,
        };
        self.is_near(object, names, settings)
            && names.iter().all(is_plain)
            && settings.iter().all(is_alike)
    }

    /// Returns a listed object's value for a setting. The settings pick among the names of a
    /// reference.
    pub(super) fn listed_text(
        &self,
        shown: &Settings,
        name: &str,
        settings: &Settings,
    ) -> Option<String> {
        if let Some(text) = text_of(shown, name) {
            return Some(text);
        }
        // A membership's list has whole users, where its path has only a `username`.
        let holder = match shown.get(name) {
            _ if self.is_strict() => return None,
            Some(Value::Object(reference)) => reference,
            None if self.is_parameter(name) => shown,
            _ => return None,
        };
        if let Some(id) = id_for_number(holder, value_of(settings, name)) {
            return field::text(id);
        }
        // A user who is called `7` is not the one whose id is 7.
        let takes_name = name.to_lowercase().ends_with("name");
        let wanted = text_of(settings, name);
        let is_wanted = |value: &Value| {
            wanted.is_some() && field::text(value) == wanted && (value.is_string() || !takes_name)
        };
        let is_usual = |value: &Value| {
            let takes_id = name.to_lowercase().ends_with("id");
            value.is_string() && value != "" || (takes_id && value.is_number())
        };
        field::text(reference_in(holder, is_wanted).or_else(|| reference_in(holder, is_usual))?)
    }

    pub(super) fn address_of_listed(&self, object: &Value, settings: &Settings) -> Result<Address> {
        let shown = self.readable(object);
        let mut settings = settings.clone();
        let missing = |name: &str| {
            let path = self.list_path(&Settings::new());
            self.invalid(format!("the objects at {path} have no `{name}`"), Fix::Id)
        };
        if let IdSource::Reply(place) = &self.recipe.id {
            let id = field::text_at(object, place).ok_or_else(|| missing(place))?;
            for name in self.names_in_paths() {
                if let (false, Some(value)) = (self.is_parameter(&name), shown.get(&name)) {
                    settings.insert(name, value.clone());
                }
            }
            return Ok(Address { id, settings });
        }
        for name in self.own_id_names() {
            let wanted = text_of(&settings, &name);
            let listed = self.listed_text(&shown, &name, &settings);
            if listed.is_some() && !self.is_same_text(&name, listed.clone(), wanted) {
                settings.insert(name, listed.into());
            }
        }
        match self.chosen_id(&settings) {
            Some(id) => Ok(Address { id, settings }),
            None => Err(missing(&self.own_id_names().join("`, `"))),
        }
    }

    pub(super) fn is_at(&self, object: &Value, address: &Address) -> bool {
        match &self.recipe.id {
            IdSource::Reply(place) => field::text_at(object, place).as_ref() == Some(&address.id),
            IdSource::Settings(_) => self.agrees(object, &self.own_id_names(), &address.settings),
        }
    }

    /// Returns whether a listed object certainly is not the one at this address.
    pub(super) fn is_another(&self, object: &Value, address: &Address) -> bool {
        let is_near = self.is_near(object, &self.own_id_names(), &address.settings);
        match (
            &self.recipe.id,
            self.address_of_listed(object, &self.parent_of(address)),
        ) {
            (_, Err(_)) => false,
            (IdSource::Reply(_), Ok(listed)) => listed.id != address.id,
            (IdSource::Settings(_), Ok(_)) => !is_near && !self.is_at(object, address),
        }
    }

    fn parent_of(&self, address: &Address) -> Settings {
        let (mut settings, own) = (address.settings.clone(), self.own_id_names());
        settings.retain(|name, _| !own.contains(name));
        settings
    }

    pub(super) fn fetch_from_list(&self, address: &Address) -> Result<Option<Fetched>> {
        let objects = self.all_listed(&address.settings)?.unwrap_or_default();
        let object = objects.into_iter().find(|it| self.is_at(it, address));
        Ok(object.map(|object| Fetched { object, etag: None }))
    }

    /// Returns `None` if the list is not there, as it is not before its parent is.
    pub(super) fn all_listed(&self, settings: &Settings) -> Result<Option<Vec<Value>>> {
        let client = Client::new(self.api, self.recipe, settings);
        let Some(elements) = client.elements(self.the_list()?)? else {
            return Ok(None);
        };
        let objects = elements.into_iter().map(|it| self.listed_object(it));
        Ok(Some(
            objects.filter(|it| !self.counts_as_gone(it)).collect(),
        ))
    }

    /// Gives the object the id that a scalar element, or the key of a map, stands for.
    pub(super) fn listed_object(&self, element: Element) -> Value {
        let Element { id, value } = element;
        let Some(id) = id else { return value };
        let place = match &self.recipe.id {
            IdSource::Reply(place) => Some(place.clone()),
            IdSource::Settings(_) => self.own_id_names().pop().map(|name| {
                let source = self.root().key(&name).rules.read_from.clone();
                source.filter(|it| !it.is_empty()).unwrap_or(name)
            }),
        };
        let (mut object, id) = match value {
            // A key that is a path may end in a slash, which the object's URL need not have.
            Value::Object(_) => (value, id.strip_suffix('/').unwrap_or(&id).into()),
            _ if field::text(&value).as_ref() == Some(&id) => (Settings::new().into(), value),
            _ => (serde_json::json!({ "value": value }), id.into()),
        };
        if let Some(place) = place {
            field::set(&mut object, &place, id);
        }
        object
    }

    pub(super) fn the_list(&self) -> Result<&List> {
        let missing = || -> Error { self.invalid("no call lists these objects", Fix::NoList) };
        self.recipe.list.as_ref().ok_or_else(missing)
    }

    pub(super) fn list_path(&self, settings: &Settings) -> String {
        let Some(list) = &self.recipe.list else {
            return String::new();
        };
        let path = Client::new(self.api, self.recipe, settings).path(&list.call);
        path.unwrap_or_else(|_| list.call.path.clone())
    }
}
