//! Writes an object that is only an element of its parent's list, by sending the whole list back.

use caisson_sdk::{Error, Result};
use serde_json::Value;

use super::collection::Collection;
use super::dialect::Fix;
use super::fetch::Address;
use super::identity::text_of;
use super::likeness::{Likeness, likeness};
use super::values::{Settings, drop_masks, holds_mask, patch};
use crate::recipe::{Call, IdSource, WriteStyle};
use crate::wire::{Element, Reply, field};

/// One write, with the settings that it carries.
#[derive(Clone, Copy)]
pub(super) enum Edit<'a> {
    Add(&'a Settings),
    Change(&'a Settings),
    Remove(&'a Settings),
}

impl<'a> Edit<'a> {
    pub(super) fn fields(self) -> &'a Settings {
        let (Self::Add(fields) | Self::Change(fields) | Self::Remove(fields)) = self;
        fields
    }
}

/// A read of the parent.
struct Parent {
    whole: Value,
    etag: Option<String>,
    /// Each has its key too, if the list is a map.
    entries: Vec<(Option<String>, Value)>,
    is_map: bool,
}

impl Collection<'_> {
    /// Returns the reply, and the element as the server has it afterwards.
    ///
    /// If somebody else writes between the read and the write, a server with ETags answers 412. The
    /// host then makes the whole call again, which starts from a new read.
    pub(super) fn edit_parent(
        &self,
        call: &Call,
        address: &Address,
        edit: Edit,
    ) -> Result<(Reply, Value)> {
        let mut parent = self.read_parent(address)?;
        let is_ours = |entry: &(Option<String>, Value)| {
            let (object, names) = (self.object_of_entry(entry), self.key_names());
            if !address.id.is_empty() {
                return self.is_at(&object, address);
            }
            !names.is_empty() && self.agrees(&object, &names, &address.settings)
        };
        let position = parent.entries.iter().position(is_ours);
        let ours = position.map(|position| parent.entries.remove(position));
        let siblings: Vec<_> = parent
            .entries
            .iter()
            .map(|it| self.object_of_entry(it))
            .collect();
        let path = self.list_path(&address.settings);
        // A secret may be shown as a mask of any shape.
        let holds_secret = |sibling| !self.secrets_in(&self.readable(sibling)).is_empty();
        if siblings.iter().any(|it| holds_mask(it) || holds_secret(it)) {
            let problem = format!(
                "the list at {path} has secrets or masked values, which a write could spoil"
            );
            return Err(self.invalid(problem, Fix::WholeList));
        }
        match (edit, ours) {
            (Edit::Add(_), Some(_)) => {
                return Err(Error::already_exists(format!(
                    "the list at {path} already has this element"
                )));
            }
            (Edit::Change(_) | Edit::Remove(_), None) => {
                return Err(Error::not_found(format!(
                    "the list at {path} does not have this element"
                )));
            }
            (Edit::Remove(_), Some(_)) => {}
            (Edit::Add(fields) | Edit::Change(fields), old) => {
                let entry = self.new_entry(call, address, fields, old);
                parent
                    .entries
                    .insert(position.unwrap_or(siblings.len()), entry);
            }
        }

        let (client, etag) = (self.client(address), parent.etag.clone());
        let sent = client.write_body(call, &self.parent_body(call, parent)?, etag.as_deref());
        let reply = sent.map_err(|error| self.refusal(error))?;
        if reply.status() == 202 {
            return Ok((reply, Value::Null));
        }
        let element = self
            .check_edit(address, edit, &siblings)
            .map_err(Error::after_a_change)?;
        Ok((reply, element))
    }

    fn read_parent(&self, address: &Address) -> Result<Parent> {
        let (list, path) = (self.the_list()?, self.list_path(&address.settings));
        let Some(page) = self.client(address).page(list, None)? else {
            return Err(Error::not_found(format!("there is no list at {path}")));
        };
        let whole = page.reply.json()?;
        let (entries, is_map): (Vec<_>, _) = match field::get(&whole, &list.call.reply) {
            Some(Value::Array(elements)) => {
                (elements.into_iter().map(|it| (None, it)).collect(), false)
            }
            Some(Value::Object(entries)) => (
                entries
                    .into_iter()
                    .map(|(key, it)| (Some(key), it))
                    .collect(),
                true,
            ),
            _ => (Vec::new(), false),
        };
        if page.next.is_some() || entries.len() != page.elements.len() {
            let problem = format!("one reply does not hold the whole list at {path}");
            return Err(self.invalid(problem, Fix::WholeList));
        }
        Ok(Parent {
            whole,
            etag: page.reply.etag().map(str::to_owned),
            entries,
            is_map,
        })
    }

    fn object_of_entry(&self, (key, value): &(Option<String>, Value)) -> Value {
        self.listed_object(Element {
            id: key.clone().or_else(|| field::text(value)),
            value: value.clone(),
        })
    }

    /// The element keeps the fields that the config does not declare, such as its id.
    fn new_entry(
        &self,
        call: &Call,
        address: &Address,
        fields: &Settings,
        old: Option<(Option<String>, Value)>,
    ) -> (Option<String>, Value) {
        let key = self
            .own_id_names()
            .last()
            .and_then(|name| text_of(fields, name));
        let key = key.or_else(|| Some(address.id.clone()));
        let Value::Object(new) = self.client(address).element(call, fields) else {
            return (key, self.client(address).element(call, fields));
        };
        let mut element = match old {
            Some((_, Value::Object(old))) => old,
            _ => Settings::new(),
        };
        drop_masks(&mut element);
        patch(&mut element, &new);
        (key, element.into())
    }

    fn parent_body(&self, call: &Call, parent: Parent) -> Result<Value> {
        let entries = parent.entries.into_iter();
        let list: Value = if parent.is_map {
            let keyed = entries.map(|(key, value)| (key.unwrap_or_default(), value));
            keyed.collect::<Settings>().into()
        } else {
            entries.map(|(_, value)| value).collect()
        };
        let read_place = &self.the_list()?.call.reply;
        let mut place = call.wrap.trim_end_matches("[]");
        let mut body = Value::Null;
        if call.style == WriteStyle::Full {
            if place.is_empty() {
                place = read_place;
            }
            // The read may have an envelope around the parent, which the write does not take.
            let envelope = read_place.strip_suffix(place).unwrap_or_default();
            body = field::get(&parent.whole, envelope.trim_end_matches('.')).unwrap_or_default();
            if let Value::Object(fields) = &mut body {
                drop_masks(fields);
            }
        }
        field::set(&mut body, place, list);
        Ok(body)
    }

    /// Reads the list again, and returns this object's element, or null after its removal.
    fn check_edit(&self, address: &Address, edit: Edit, siblings: &[Value]) -> Result<Value> {
        let after = self.read_parent(address)?;
        let mut others: Vec<_> = after
            .entries
            .iter()
            .map(|it| self.object_of_entry(it))
            .collect();
        let mut lost = 0;
        for sibling in siblings {
            match others
                .iter()
                .position(|it| self.is_same_element(it, sibling))
            {
                Some(position) => drop(others.remove(position)),
                None => lost += 1,
            }
        }
        let path = self.list_path(&address.settings);
        if lost > 0 {
            return Err(Error::other(format!(
                "the list at {path} lacks {lost} of its other elements after this write. Either \
                 somebody else wrote it at the same time, or the server does not take it whole"
            )));
        }
        // Without an ETag, another writer may have put back the list that it had read.
        let undone = || Error::transient(format!("the list at {path} does not show this write"));
        let names = self.key_names();
        match edit {
            Edit::Remove(_) if others.iter().any(|it| self.is_at(it, address)) => Err(undone()),
            Edit::Remove(_) => Ok(Value::Null),
            Edit::Add(_) | Edit::Change(_) if others.len() == 1 => Ok(others.remove(0)),
            Edit::Add(fields) | Edit::Change(fields) => {
                let is_ours = |it: &Value| {
                    self.is_at(it, address)
                        || (!names.is_empty() && self.agrees(it, &names, fields))
                };
                others.into_iter().find(is_ours).ok_or_else(undone)
            }
        }
    }

    /// A server may give every element a new id when it takes the list.
    fn is_same_element(&self, after: &Value, before: &Value) -> bool {
        let (names, shown) = (self.key_names(), self.readable(before));
        if !names.is_empty() && self.agrees(after, &names, &shown) {
            return true;
        }
        let mut before = before.clone();
        if let IdSource::Reply(place) = &self.recipe.id {
            if field::text_at(after, place)
                .is_some_and(|id| Some(id) == field::text_at(&before, place))
            {
                return true;
            }
            field::remove(&mut before, place);
        }
        likeness(&self.root(), Some(after), &before) <= Likeness::Reordered
    }
}
