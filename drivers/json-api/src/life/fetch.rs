//! Reads the object that an id names.

use caisson_sdk::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::collection::{Collection, Record};
use super::dialect::Fix;
use super::identity::text_of;
use super::likeness::{Likeness, likeness};
use super::spelling::{canonical, is_respelling};
use super::spot::path_of;
use super::values::{Settings, is_blank, merge, value_of};
use crate::recipe::{Call, IdSource, Read};
use crate::wire::{Client, Reply, field, template};

/// Where an object is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Address {
    /// This is empty while a new object's id is not known.
    pub id: String,
    /// These fill the placeholders of the calls.
    pub settings: Settings,
}

/// An object as the server has it.
#[derive(Debug, Clone, Default)]
pub(super) struct Fetched {
    pub object: Value,
    pub etag: Option<String>,
}

impl<'a> Collection<'a> {
    pub(super) fn client<'b>(&self, address: &'b Address) -> Client<'b>
    where
        'a: 'b,
    {
        let client = Client::new(self.api, self.recipe, &address.settings);
        if address.id.is_empty() {
            client
        } else {
            client.with_id(&address.id)
        }
    }

    /// Where the id and the settings disagree, the id says which object is meant.
    pub(super) fn address(&self, id: &str, settings: &Settings) -> Result<Address> {
        let mut address = Address {
            id: id.to_owned(),
            settings: settings.clone(),
        };
        let IdSource::Settings(form) = &self.recipe.id else {
            return Ok(address);
        };
        if self.chosen_id(settings).as_deref() == Some(id) {
            return Ok(address);
        }
        let Some(parts) = template::parse(form, id) else {
            return Err(Error::invalid(format!(
                "{id:?} is no id of this type, whose ids have the form `{form}`"
            )));
        };
        for (name, part) in parts {
            if !self.is_same_text(&name, text_of(settings, &name), field::text(&part)) {
                address.settings.insert(name, part);
            }
        }
        Ok(address)
    }

    pub(super) fn address_of(&self, record: &Record) -> Result<Address> {
        // A path may have a field that somebody has changed since the apply.
        let mut settings = record.applied.clone();
        for name in self.names_in_paths() {
            if field::text(value_of(&record.live, &name)).is_some() && !self.is_parameter(&name) {
                settings.insert(name.clone(), record.live[&name].clone());
            }
        }
        let mut address = self.address(&record.id, &settings)?;
        // When a parent is renamed, the host puts its new name into the record, but not into the
        // id.
        for (name, applied) in &record.applied {
            let in_id = value_of(&address.settings, name);
            if self.is_parameter(name) && in_id != applied && !is_respelling(in_id, applied) {
                address.settings.insert(name.clone(), applied.clone());
                address.id = self.chosen_id(&address.settings).unwrap_or(address.id);
            }
        }
        Ok(address)
    }

    /// Returns the id that an object has once these of its settings are changed.
    pub fn id_after(&self, record: &Record, changed: Settings) -> Option<String> {
        let mut address = self.address_of(record).ok()?;
        if !self.id_names().iter().any(|it| changed.contains_key(it)) {
            return Some(address.id);
        }
        address.settings.extend(changed);
        self.chosen_id(&address.settings)
    }

    /// Returns the settings that the paths of an existing object's calls may have.
    pub(super) fn names_in_paths(&self) -> Vec<String> {
        let recipe = self.recipe;
        let mut calls: Vec<&Call> = recipe.updates.iter().chain(&recipe.delete).collect();
        calls.extend(&recipe.further_reads);
        if let Read::Call(read) = &recipe.read {
            calls.push(read);
        }
        let in_paths = calls.iter().map(|call| template::placeholders(&call.path));
        in_paths.flatten().filter(|name| name != "id").collect()
    }

    /// Returns whether two texts are the same value of this setting.
    pub(super) fn is_same_text(
        &self,
        name: &str,
        one: Option<String>,
        other: Option<String>,
    ) -> bool {
        let rules = self.root().at(&path_of(name)).spelled_by;
        match (one, other) {
            (Some(one), Some(other)) => canonical(rules, &one) == canonical(rules, &other),
            _ => false,
        }
    }

    /// Returns `None` only if the server says that the object is not there.
    pub(super) fn fetch(&self, address: &Address) -> Result<Option<Fetched>> {
        let fetched = self.fetch_unchecked(address)?;
        if let Some(fetched) = &fetched {
            self.check_id(address, &fetched.object)?;
        }
        Ok(fetched)
    }

    /// Returns the id that a read shows, if it is not the one that was asked for.
    pub(super) fn other_id(&self, address: &Address, object: &Value) -> Option<String> {
        let (IdSource::Reply(place), false) = (&self.recipe.id, self.is_strict()) else {
            return None;
        };
        let shown = field::text_at(object, place)?;
        // Some servers show an id in full, as `projects/shop/topics/orders`.
        let is_same = is_respelling(&shown.as_str().into(), &address.id.as_str().into())
            || shown.ends_with(&format!("/{}", address.id));
        (!is_same && !shown.is_empty()).then_some(shown)
    }

    /// A server may know an object by a second name, and then its own id leads to it too. If that
    /// does not, the path takes some other field than the id, and has led to another object.
    fn check_id(&self, address: &Address, object: &Value) -> Result<()> {
        let Some(id) = self.other_id(address, object) else {
            return Ok(());
        };
        let own = Address {
            id,
            ..address.clone()
        };
        match self.fetch_unchecked(&own)? {
            Some(again) if self.other_id(&own, &again.object).is_none() => Ok(()),
            _ => Err(self.wrong_object(address, &own.id)),
        }
    }

    pub(super) fn wrong_object(&self, address: &Address, shown_id: &str) -> Error {
        let problem = format!(
            "{} gives another object, whose id is {shown_id:?}, so its path must take some other \
             field",
            self.read_request(address)
        );
        self.invalid(problem, Fix::Id)
    }

    pub(super) fn fetch_unchecked(&self, address: &Address) -> Result<Option<Fetched>> {
        let fetched = match &self.recipe.read {
            Read::Never => return Ok(Some(Fetched::default())),
            Read::Call(call) => self.fetch_by(call, address)?,
            Read::FromList => self.fetch_from_list(address)?,
        };
        match fetched {
            Some(fetched) => self.completed(address, fetched),
            None => Ok(None),
        }
    }

    /// Adds what the further reads show. Returns `None` if the object counts as gone.
    pub(super) fn completed(
        &self,
        address: &Address,
        mut fetched: Fetched,
    ) -> Result<Option<Fetched>> {
        if self.counts_as_gone(&fetched.object) {
            return Ok(None);
        }
        for call in &self.recipe.further_reads {
            if let Some(further) = self.fetch_by(call, address)? {
                match (&mut fetched.object, further.object) {
                    (Value::Object(object), Value::Object(further)) => merge(object, &further),
                    (_, Value::Null) => {}
                    (object, further) => *object = further,
                }
            }
        }
        Ok(Some(fetched))
    }

    pub(super) fn counts_as_gone(&self, object: &Value) -> bool {
        let signs = &self.recipe.gone_when;
        let has_sign = |(place, value): (&String, &Value)| {
            let live = field::get(object, place);
            if value == "*" {
                // Some servers write a time that is not set as the start of their calendar.
                let text = live
                    .filter(|it| !is_blank(it))
                    .and_then(|it| field::text(&it));
                let is_never = |it: &str| {
                    ["0000-", "0001-", "1970-01-01"]
                        .iter()
                        .any(|start| it.starts_with(start))
                };
                return text.is_some_and(|it| !is_never(&it));
            }
            likeness(&self.root(), live.as_ref(), value) == Likeness::Same
        };
        !signs.is_empty() && object.is_object() && signs.iter().all(has_sign)
    }

    fn fetch_by(&self, call: &Call, address: &Address) -> Result<Option<Fetched>> {
        let reply = match self.client(address).read(call) {
            Ok(Some(reply)) => reply,
            Ok(None) => return Ok(None),
            Err(error) => return self.unless_unlisted(error, address).map(|()| None),
        };
        let etag = reply.etag().map(str::to_owned);
        // For a membership, the status says all, whatever the body is.
        let compares_nothing = !address.settings.keys().any(|name| self.is_compared(name));
        let is_membership = compares_nothing && matches!(self.recipe.id, IdSource::Settings(_));
        let may_lack_object = is_membership || !self.is_strict();
        let shows_nothing = may_lack_object && compares_nothing && call.reply.is_empty();
        let object = match self.object_in(&reply, call, &address.settings) {
            Err(_) if shows_nothing && is_membership => {
                return self.unless_a_page(&reply, etag);
            }
            object => object?,
        };
        if object.is_null()
            && let Some(list) = call.reply.strip_suffix("[]")
            && field::get(&reply.json()?, list) == Some(Value::Array(Vec::new()))
        {
            return Ok(None);
        }
        let mut rules = self.recipe.fields.values();
        let is_one_setting =
            !object.is_null() && rules.any(|it| it.read_from.as_deref() == Some(""));
        let has_no_body = may_lack_object && reply.response.body.is_empty();
        if object.is_object() || is_one_setting || has_no_body || shows_nothing {
            return Ok(Some(Fetched { object, etag }));
        }
        reply.require_body()?;
        Err(self.invalid("the reply holds no JSON object", Fix::ReplyPlace))
    }

    /// Some servers call it a bad request to read what is not there. Their words are no proof of
    /// that, but a list without the object is.
    fn unless_unlisted(&self, mut error: Error, address: &Address) -> Result<()> {
        if self.is_strict() || error.kind != ErrorKind::Invalid || error.path.is_some() {
            return Err(error);
        }
        match self.all_listed(&address.settings) {
            Ok(Some(objects)) if objects.iter().all(|it| self.is_another(it, address)) => Ok(()),
            Ok(Some(_)) => Err(error),
            Ok(None) | Err(_) => {
                error.message += ". If the server says so of what is not there, give the type \
                     `absent: [{ status: STATUS, contains: WORDS }]` in the overlay";
                Err(error)
            }
        }
    }

    /// A login page, or a web app that answers every path, does not say that an object exists.
    fn unless_a_page(&self, reply: &Reply, etag: Option<String>) -> Result<Option<Fetched>> {
        if reply.response.text().trim_start().starts_with('<') {
            return Err(self.invalid("the reply is a web page, and not JSON", Fix::ReadPath));
        }
        let object = Value::Null;
        Ok(Some(Fetched { object, etag }))
    }

    pub(super) fn object_in(
        &self,
        reply: &Reply,
        call: &Call,
        settings: &Settings,
    ) -> Result<Value> {
        let object = reply.object(call)?;
        if call.reply.is_empty() {
            return Ok(self.dialect.unwrapped(object, settings));
        }
        Ok(object)
    }

    /// Returns how a message names the read of an object.
    pub(super) fn read_request(&self, address: &Address) -> String {
        let call = match (&self.recipe.read, &self.recipe.list) {
            (Read::Call(call), _) => call,
            (_, Some(list)) => &list.call,
            (_, None) => return "a read".to_owned(),
        };
        let path = self.client(address).path(call);
        format!("{} {}", call.method, path.as_ref().unwrap_or(&call.path))
    }
}
