//! Keeps a rename or a move that somebody made by hand from costing the object.
//!
//! A name or a parent that differs from the config's would usually call for a replace. Here the
//! object is the very one that the config means, so its delete could only lose data.

use caisson_json_api::life::{Collection, Failure, Outcome, Record, Settings};
use caisson_json_api::recipe::{IdSource, OnChange};
use caisson_json_api::wire::field;
use caisson_sdk::{Error, ErrorKind, Result};
use serde_json::Value;

use crate::definition::Definition;

impl Definition {
    /// Returns the settings that say which object is meant, and that no update changes.
    fn fixed_names(&self, collection: Collection) -> Vec<String> {
        let mut names = collection.identity_names();
        names.retain(|name| !name.contains('.') && collection.on_change(name) == OnChange::Replace);
        names
    }

    /// Returns the parents that the object shows otherwise than the settings have them. Only an
    /// overlay's `readFrom` says where an object shows a parent.
    pub(super) fn other_parents(
        &self,
        collection: Collection,
        object: &Value,
        settings: &Settings,
    ) -> Settings {
        let (mut parents, in_id) = (Settings::new(), collection.id_names());
        for name in &self.recipe.parameters {
            let rules = self.recipe.fields.get(name);
            if let Some(place) = rules.and_then(|it| it.read_from.as_ref())
                && let Some(shown) = field::get(object, place).filter(|it| !it.is_null())
                && settings.contains_key(name)
                && !in_id.contains(name)
            {
                parents.insert(name.clone(), shown);
            }
        }
        let shown = parents.clone();
        parents.retain(|name, _| !collection.may_have_same(name, &shown, settings));
        parents
    }

    /// Returns the fixed settings that have changed on the server, but not in the config.
    pub(super) fn changed_by_hand(
        &self,
        collection: Collection,
        record: &Record,
        wanted: &Settings,
    ) -> Vec<String> {
        let mut names = self.fixed_names(collection);
        names.retain(|name| {
            record.live.get(name).and_then(field::text).is_some()
                && wanted.contains_key(name)
                && !collection.have_same(name, &record.live, wanted)
                && collection.have_same(name, &record.applied, wanted)
        });
        names
    }

    /// Gives the record the config's names and parents, if those lead to the same object.
    pub(super) fn follow_config(
        &self,
        collection: Collection,
        record: &mut Record,
        wanted: &Settings,
    ) -> Result<()> {
        let mut edited = Settings::new();
        for name in self.fixed_names(collection) {
            if collection.have_same(&name, &record.applied, wanted) {
                continue;
            }
            let Some(value) = wanted.get(&name) else {
                return Ok(());
            };
            if collection.have_same(&name, &record.live, wanted) {
                if self.recipe.parameters.contains(&name) {
                    record.applied.insert(name, value.clone());
                }
            } else {
                edited.insert(name, value.clone());
            }
        }
        if edited.is_empty() {
            return Ok(());
        }
        match self.leads_to_same_object(collection, record, &edited) {
            Ok(true) => {
                record.applied.extend(edited.clone());
                record.live.extend(edited);
            }
            Err(error) if matches!(error.kind, ErrorKind::Transient | ErrorKind::RateLimited) => {
                return Err(error);
            }
            // The new place may not be there yet, or may be closed to a plan.
            Ok(false) | Err(_) => {}
        }
        Ok(())
    }

    fn leads_to_same_object(
        &self,
        collection: Collection,
        record: &Record,
        edited: &Settings,
    ) -> Result<bool> {
        let mut new_parents = Vec::new();
        for (name, value) in edited {
            if collection.may_have_same(name, &record.applied, edited) {
                continue;
            }
            if !self.recipe.parameters.contains(name) || collection.id_names().contains(name) {
                return Ok(false);
            }
            new_parents.push(value);
        }
        let Some(old) = collection.object_at(record)? else {
            return Ok(false);
        };
        let Some(old_id) = self.server_id_in(&old) else {
            return Ok(false);
        };
        let mut moved = record.clone();
        moved.applied.extend(edited.clone());
        moved.live.extend(edited.clone());
        if matches!(self.recipe.id, IdSource::Settings(_)) {
            moved.id = collection.chosen_id(&moved.applied).unwrap_or(moved.id);
        }
        let Some(new) = collection.object_at(&moved)? else {
            return Ok(false);
        };
        if self.server_id_in(&new) != Some(old_id) {
            return Ok(false);
        }
        // Each parent may count its own ids, and one user may be a member of two teams. So across
        // parents, the same id is not enough.
        let is_made_by_server = matches!(self.recipe.id, IdSource::Reply(_));
        let is_membership = !is_made_by_server && !self.is_stateful;
        let is_named = |parent: &&Value| !is_membership && is_named_in(&old, parent);
        let names_new_parents = new_parents.iter().all(is_named);
        Ok(names_new_parents || (is_made_by_server && old == new && has_creation_time(&old)))
    }

    /// A create whose path lacks a parent may put the object under another one, where no call of
    /// this config would ever find it.
    pub(super) fn undo_if_misplaced(
        &self,
        collection: Collection,
        result: &Result<Outcome, Failure>,
    ) -> Result<()> {
        let made = match result {
            Ok(Outcome::Made(snapshot)) => Some(snapshot),
            Ok(_) => None,
            Err(failure) => failure.left_behind.as_deref(),
        };
        let Some(snapshot) = made.filter(|it| it.is_unread()) else {
            return Ok(());
        };
        let parents = self.other_parents(collection, &snapshot.replied, &snapshot.settings);
        let Some((name, value)) = parents.iter().next() else {
            return Ok(());
        };
        let mut settings = snapshot.settings.clone();
        settings.extend(parents.clone());
        let record = Record {
            id: snapshot.id.clone(),
            applied: settings.clone(),
            live: settings,
            ..Record::default()
        };
        let fate = match collection.delete(&record) {
            Ok(_) if self.recipe.delete.is_some() => "so it has been deleted again".to_owned(),
            Ok(_) => "and no call deletes it".to_owned(),
            Err(failure) => format!("and it could not be deleted again ({})", failure.error),
        };
        let message = format!(
            "the server made the object with {value} as its `{name}`, {fate}: write that value, or \
             use another login"
        );
        Err(Error::invalid(message).at(name.as_str()))
    }
}

/// Tells what to do about a setting that has changed by hand.
pub(super) fn moved_by_hand(name: &str, live: &Settings) -> Error {
    let value = &live[name];
    Error::invalid(format!(
        "somebody has changed the object's `{name}` to {value}, and no call is known to change it \
         back: write that value in the config and apply it, or undo the change on the server"
    ))
}

/// Returns whether a text in the object is this name, or has it as a segment of a path.
fn is_named_in(object: &Value, name: &Value) -> bool {
    match (object, name) {
        (Value::String(text), Value::String(name)) => {
            let is_number = name.parse::<u64>().is_ok();
            !is_number && text.split('/').any(|part| part.eq_ignore_ascii_case(name))
        }
        (Value::Object(fields), _) => fields.values().any(|it| is_named_in(it, name)),
        _ => false,
    }
}

fn has_creation_time(object: &Value) -> bool {
    let mut fields = object.as_object().into_iter().flatten();
    fields.any(|(name, value)| {
        let is_time = value.as_str().is_some_and(|text| text.contains(':'));
        name.starts_with("creat") && is_time
    })
}
