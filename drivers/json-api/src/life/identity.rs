//! Which settings name an object, and which of them an update can change.

use caisson_sdk::{Path, Result, Segment};
use serde_json::{Value, json};

use super::collection::Collection;
use super::dialect::Fix;
use super::spelling::canonical;
use super::spot::path_of;
use super::values::Settings;
use crate::recipe::{Call, IdSource, OnChange, Read, Spelling};
use crate::wire::{Client, field, template};

impl Collection<'_> {
    /// Returns the settings that the id is made of.
    pub fn id_names(&self) -> Vec<String> {
        match &self.recipe.id {
            IdSource::Reply(_) => Vec::new(),
            IdSource::Settings(id) => template::placeholders(id),
        }
    }

    /// Returns the id, if the settings decide it.
    pub fn chosen_id(&self, settings: &Settings) -> Option<String> {
        match &self.recipe.id {
            IdSource::Reply(place) => text_of(settings, place),
            IdSource::Settings(id) => {
                let mut parts = Settings::new();
                for name in template::placeholders(id) {
                    let mut text = text_of(settings, &name)?;
                    // A list may show the slash that the config leaves out.
                    if self.root().key(&name).rules.spelling == Some(Spelling::Path) {
                        text.truncate(text.trim_end_matches('/').len());
                    }
                    parts.insert(name, text.into());
                }
                template::fill(id, &parts, None).ok()
            }
        }
    }

    /// Returns the fields that tell an object from the others in its list.
    pub(super) fn key_names(&self) -> Vec<String> {
        if !self.recipe.key.is_empty() {
            return self.recipe.key.clone();
        }
        self.own_id_names()
    }

    /// Returns the settings of the id that are not those of the whole list.
    pub(super) fn own_id_names(&self) -> Vec<String> {
        let mut names = self.id_names();
        if let Some(list) = &self.recipe.list {
            let shared = template::placeholders(&list.call.path);
            names.retain(|name| !shared.contains(name) && !list.call.query.contains(name));
        }
        names
    }

    /// Returns the values of the recipe's key as text, or `None` if the object has no key.
    pub fn key_values(&self, settings: &Settings) -> Result<Option<Vec<String>>> {
        let mut values = Vec::new();
        for name in &self.key_names() {
            match text_of(settings, name) {
                Some(value) => values.push(value),
                None if self.is_strict() => {
                    return Err(self.invalid(format!("`{name}` is the key"), Fix::UnsetKey(name)));
                }
                None => return Ok(None),
            }
        }
        Ok(Some(values).filter(|values| !values.is_empty()))
    }

    /// Returns the settings that [`Collection::identity`] is made of.
    pub fn identity_names(&self) -> Vec<String> {
        let mut names = self.recipe.parameters.clone();
        names.extend(self.id_names());
        names.extend(self.recipe.key.iter().cloned());
        names.sort();
        names.dedup();
        names
    }

    pub(super) fn is_identifying(&self, pattern: &str) -> bool {
        self.identity_names().iter().any(|name| name == pattern)
    }

    /// Returns whether some config could find its object.
    pub fn can_search(&self) -> bool {
        match (&self.recipe.read, &self.recipe.id) {
            (Read::Never, _) => false,
            (_, IdSource::Settings(_)) => true,
            _ if self.is_keyed_by_id() => true,
            _ => !self.recipe.key.is_empty() && self.recipe.list.is_some(),
        }
    }

    /// Returns what makes the object unique, if a search can go by it. A singleton has no identity,
    /// since the host would take it to be in the way of its own create.
    pub fn identity(&self, settings: &Settings) -> Option<String> {
        if self.recipe.is_singleton || !self.can_search() {
            return None;
        }
        let mut parts = Vec::new();
        for name in self.identity_names() {
            let rules = self.root().at(&path_of(&name)).spelled_by;
            match text_of(settings, &name) {
                Some(text) => parts.push(json!([name, canonical(rules, &text)])),
                None if self.is_parameter(&name) && !self.id_names().contains(&name) => {}
                None => return None,
            }
        }
        Some(Value::from(parts).to_string())
    }

    pub(super) fn takes(&self, call: &Call, name: &str) -> bool {
        Client::new(self.api, self.recipe, &Settings::new()).takes(call, name)
    }

    /// Returns whether the call gives a new value to a setting that says where the object is. An
    /// upsert that has the name only in its body would make a second object instead.
    pub(super) fn renames(&self, call: &Call, name: &str) -> bool {
        let in_path = template::placeholders(&call.path);
        let finds_by_old_name = call.edits_list
            || in_path.iter().any(|it| it == name)
            || (in_path.iter().any(|it| it == "id") && !self.is_parameter(name));
        // Many bodies repeat the parameters of their URL, only to have them checked or ignored.
        let is_meant =
            !self.is_parameter(name) || call.edits_list || call.send_as.contains_key(name);
        self.takes(call, name) && finds_by_old_name && is_meant
    }

    /// Returns what a change of this top-level setting takes.
    pub fn on_change(&self, name: &str) -> OnChange {
        let stated = self.root().key(name).rules.on_change;
        if stated != OnChange::Update {
            return stated;
        }
        let mut updates = self.recipe.updates.iter();
        if self.is_parameter(name) || self.id_names().iter().any(|it| it == name) {
            return if updates.any(|call| self.renames(call, name)) {
                OnChange::Update
            } else {
                OnChange::Replace
            };
        }
        if matches!(&self.recipe.id, IdSource::Reply(place) if place == name) {
            OnChange::Replace
        } else if updates.any(|call| self.takes(call, name)) || self.is_kept_for_delete(name) {
            OnChange::Update
        } else if self.is_strict() {
            OnChange::Replace
        } else {
            OnChange::Refuse
        }
    }

    /// Such a setting, as a commit's message is, only has to be in the record by the time of the
    /// delete.
    pub(super) fn is_kept_for_delete(&self, name: &str) -> bool {
        let delete = self.recipe.delete.as_ref();
        self.root().key(name).rules.write_only && delete.is_some_and(|call| self.takes(call, name))
    }

    /// Returns what a change at this path takes. The outermost field that says anything decides.
    pub(super) fn on_change_at(&self, path: &Path) -> OnChange {
        let mut spot = self.root();
        for segment in &path.0 {
            spot = spot.step(segment);
            let on_change = match segment {
                Segment::Key(name) if spot.path.0.len() == 1 => self.on_change(name),
                _ => spot.rules.on_change,
            };
            if on_change != OnChange::Update {
                return on_change;
            }
        }
        OnChange::Update
    }
}

/// Returns a scalar among the settings as text.
pub(super) fn text_of(settings: &Settings, pattern: &str) -> Option<String> {
    if let Some(value) = settings.get(pattern) {
        return field::text(value);
    }
    let (first, rest) = pattern.split_once('.')?;
    field::text_at(settings.get(first)?, rest)
}
