//! One type from a document, as the host sees it. The life of its objects is that of
//! `caisson_json_api::life`, and this module puts it into the terms of the type's schemas.

mod advice;
mod description;
mod dialect;
mod fitting;
mod moves;
mod object;
#[cfg(test)]
mod tests;
mod trace;

use caisson_json_api::life::{Collection, Failure, Outcome, Record, Settings, merge};
use caisson_json_api::recipe::{IdSource, Read};
use caisson_json_api::wire::{Api, field};
use caisson_sdk::{
    Change, Diff, Draft, Driver, DynamicResource, Error, Listed, Listing, Object, Prior, Progress,
    Result, TypeDescription, log,
};
use serde_json::Value;

use self::description::ID_FIELD;
use self::moves::moved_by_hand;
use crate::definition::Definition;
use crate::driver::OpenApi;

impl Definition {
    fn collection<'a>(&'a self, api: &'a Api) -> Collection<'a> {
        Collection {
            api,
            recipe: &self.recipe,
            dialect: self,
            read_lag: self.read_lag(),
        }
    }

    fn progress(&self, result: Result<Outcome, Failure>) -> Result<Progress<Value>> {
        match result {
            Ok(Outcome::Made(snapshot)) => Ok(self.object(snapshot).into()),
            Ok(Outcome::Deleted) => Ok(Progress::done()),
            Ok(Outcome::Pending {
                operation,
                retry_after,
            }) => Ok(Progress::pending(operation, retry_after)),
            Err(Failure { error, left_behind }) => Err(match left_behind {
                Some(snapshot) => error.leaving_behind(self.object(*snapshot)),
                None => error,
            }),
        }
    }

    /// Returns a config's settings, with each shorthand written out.
    fn settings(&self, config: &Value) -> Settings {
        let mut declared = settings_of(config);
        let mut settings = Settings::new();
        for (name, shorthands) in &self.shorthands {
            let word = declared.get(name).and_then(Value::as_str);
            if let Some(meant) = word.and_then(|word| shorthands.get(word)) {
                merge(&mut settings, meant);
                if meant.contains_key(name) {
                    declared.remove(name);
                }
            }
        }
        merge(&mut settings, &declared);
        settings
    }

    /// Returns the record for an update or a delete. A plan may be old, so this makes sure again
    /// that the record leads to its own object, and notes where that is now.
    fn record_to_change(&self, driver: &mut OpenApi, prior: &Prior<Value>) -> Result<Record> {
        let mut record = self.record(prior);
        self.check_place(&driver.target()?, &record)?;
        if !self.knows_remote_id(&record) {
            return Ok(record);
        }
        let api = driver.api_for(self);
        let collection = self.collection(&api);
        if let Some(object) = collection.object_at(&record)? {
            if let Some(reason) = self.why_it_is_another(&record, &object) {
                return Err(Error::not_found(reason).changed_nothing());
            }
            for name in &self.recipe.parameters {
                if let Some(value) = record.applied.get(name) {
                    record.live.insert(name.clone(), value.clone());
                }
            }
            let parents = self.other_parents(collection, &object, &record.applied);
            record.live.extend(parents);
        }
        Ok(record)
    }

    /// Gives what the config alone decides: the identity, and the id if no server can respell it.
    fn name_the_object(&self, collection: Collection, config: &Draft, diff: &mut Diff) {
        let settings = self.settings(config.json());
        let is_plain = |name: &String| {
            let name = field::top(name);
            config.is_known(name) && !config.is_secret(name)
        };
        if !collection.identity_names().iter().all(is_plain) {
            return;
        }
        // With an identity, a plan searches, and it may not send a POST without a further grant.
        let searches_by_post = matches!(self.recipe.id, IdSource::Reply(_))
            && self.recipe.read != Read::FromList
            && self
                .recipe
                .list
                .as_ref()
                .is_some_and(|list| list.call.method != "GET");
        if !searches_by_post {
            diff.identity = collection.identity(&settings);
        }
        let names = collection.id_names();
        let is_all_parameters = names.iter().all(|it| self.recipe.parameters.contains(it));
        let is_certain =
            !names.is_empty() && is_all_parameters && self.recipe.read != Read::FromList;
        if self.recipe.is_singleton || is_certain {
            diff.id = collection.chosen_id(&settings);
        }
    }

    /// The host does not assume that a type which can be renamed keeps its id. If the id were
    /// unknown in the plan, all that lies within the object would be replaced.
    fn id_after_update(
        &self,
        collection: Collection,
        record: &Record,
        config: &Draft,
        diff: &Diff,
    ) -> Option<String> {
        let is_made_by_server = matches!(self.recipe.id, IdSource::Reply(_));
        let renaming = self.renaming_setting(collection);
        if is_made_by_server && renaming.is_some_and(|name| diff.touches(name.as_str())) {
            return None;
        }
        let mut changed = Settings::new();
        for name in collection.id_names() {
            if diff.touches(name.as_str()) {
                let is_plain = !config.is_secret(name.as_str());
                let value = config.json().get(&name).filter(|_| is_plain)?.clone();
                changed.insert(name, value);
            }
        }
        collection.id_after(record, changed)
    }
}

/// A null says that a setting is not declared, as a condition in the stack file may.
fn settings_of(config: &Value) -> Settings {
    let mut settings = config.as_object().cloned().unwrap_or_default();
    settings.retain(|_, value| !value.is_null());
    settings
}

impl DynamicResource for Definition {
    type Driver = OpenApi;

    fn describe(&self) -> TypeDescription {
        self.description()
    }

    fn create(&self, driver: &mut OpenApi, config: Value, token: &str) -> Result<Progress<Value>> {
        let api = driver.api_for(self);
        let collection = self.collection(&api);
        let result = collection.create(&self.settings(&config), token);
        self.undo_if_misplaced(collection, &result)?;
        let made = match &result {
            Ok(Outcome::Made(snapshot)) => Some(snapshot),
            Ok(_) => None,
            Err(failure) => failure.left_behind.as_deref(),
        };
        if let Some(snapshot) = made {
            self.warn_of_missing_outputs(snapshot);
        }
        self.progress(result)
    }

    fn read(&self, driver: &mut OpenApi, prior: Prior<Value>) -> Result<Option<Object<Value>>> {
        let api = driver.api_for(self);
        let (collection, record) = (self.collection(&api), self.record(&prior));
        let unless_found = self.check_place(&driver.target()?, &record)?;
        let Some(mut snapshot) = collection.read(&record)? else {
            return unless_found.map_or(Ok(None), Err);
        };
        if let Some(reason) = self.why_it_is_another(&record, &snapshot.response) {
            log::warn(reason);
            return unless_found.map_or(Ok(None), Err);
        }
        if self.remote_id_field().is_some()
            && let Some(id) = collection.id_after_redirect(&record, &snapshot)
        {
            snapshot.id = id;
        }
        let parents = self.other_parents(collection, &snapshot.response, &record.applied);
        snapshot.settings.extend(parents);
        Ok(Some(self.object(snapshot)))
    }

    fn find(
        &self,
        driver: &mut OpenApi,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Value>>> {
        let api = driver.api_for(self);
        let (collection, mut settings) = (self.collection(&api), self.settings(config.json()));
        let mut id = None;
        if self.is_looked_up_by_id() {
            id = settings.remove(ID_FIELD).as_ref().and_then(field::text);
        }
        let snapshot = match id {
            Some(id) => collection.import(&id, &settings)?,
            None => {
                if token.is_none() {
                    for name in collection.id_names() {
                        config.require::<Value>(name.as_str())?;
                    }
                }
                collection.find(&settings, token)?
            }
        };
        Ok(snapshot.map(|snapshot| self.object(snapshot)))
    }

    fn import(
        &self,
        driver: &mut OpenApi,
        id: &str,
        config: &Draft,
    ) -> Result<Option<Object<Value>>> {
        let api = driver.api_for(self);
        let settings = self.settings(config.json());
        let snapshot = self.collection(&api).import(id, &settings)?;
        let mut key = self.recipe.key.iter();
        if let (None, IdSource::Reply(place)) = (&snapshot, &self.recipe.id)
            && let Some(name) = key.find(|it| *it != place && config.json()[it] == id)
        {
            return Err(Error::invalid(format!(
                "`import` takes the `{place}` that the server gave the object, and not its \
                 `{name}`; to find it by `{name}`, write `adopt: true` in place of `import`"
            )));
        }
        Ok(snapshot.map(|snapshot| self.object(snapshot)))
    }

    fn update(
        &self,
        driver: &mut OpenApi,
        prior: Prior<Value>,
        config: Value,
        _token: &str,
    ) -> Result<Progress<Value>> {
        let api = driver.api_for(self);
        let (collection, wanted) = (self.collection(&api), self.settings(&config));
        let mut record = self.record_to_change(driver, &prior)?;
        self.follow_config(collection, &mut record, &wanted)?;
        if let Some(name) = self.changed_by_hand(collection, &record, &wanted).first() {
            return Err(moved_by_hand(name, &record.live).at(name.as_str()));
        }
        self.progress(collection.update(&record, &wanted))
    }

    fn delete(
        &self,
        driver: &mut OpenApi,
        prior: Prior<Value>,
        _token: &str,
    ) -> Result<Progress<Value>> {
        let api = driver.api_for(self);
        let collection = self.collection(&api);
        let record = self.record_to_change(driver, &prior)?;
        // What has been handed to another owner may no longer be the stack's to delete.
        for name in self.changed_by_hand(collection, &record, &record.applied) {
            if self.recipe.parameters.contains(&name) {
                return Err(moved_by_hand(&name, &record.live));
            }
        }
        self.progress(collection.delete(&record))
    }

    fn diff(
        &self,
        driver: &mut OpenApi,
        config: &Draft,
        prior: Option<&Prior<Value>>,
        diff: &mut Diff,
    ) -> Result<()> {
        if self.is_looked_up_by_id()
            && (!config.json()[ID_FIELD].is_null() || !config.is_known(ID_FIELD))
        {
            let message = "`id` is for lookups; to manage an object that exists, give its id \
                 under `import`, beside `config`";
            return Err(Error::invalid(message).at(ID_FIELD));
        }
        let api = driver.api_for(self);
        let collection = self.collection(&api);
        self.name_the_object(collection, config, diff);
        diff.secret_config = object::unmarked_secrets(config.json(), &self.config_schema);
        let Some(prior) = prior else { return Ok(()) };
        let (mut record, wanted) = (self.record(prior), self.settings(config.json()));
        self.follow_config(collection, &mut record, &wanted)?;
        diff.changes = collection.changes(&record, &wanted, config.unknown())?;
        for name in self.changed_by_hand(collection, &record, &wanted) {
            log::warn(moved_by_hand(&name, &record.live).message);
            for change in &mut diff.changes {
                change.force_new &= change.path != name.as_str().into();
            }
        }
        diff.id = self.id_after_update(collection, &record, config, diff);
        let shows_secret = |change: &&Change| self.shows_unmarked_secret(change);
        let secret_changes = diff.changes.iter().filter(shows_secret);
        diff.secret_config
            .extend(secret_changes.map(|change| change.path.clone()));
        Ok(())
    }

    fn poll(&self, driver: &mut OpenApi, operation: &str) -> Result<Progress<Value>> {
        let api = driver.api_for(self);
        let collection = self.collection(&api);
        let result = collection.poll(operation);
        self.undo_if_misplaced(collection, &result)
            .map_err(Error::ending_the_operation)?;
        self.progress(result)
    }

    fn list(
        &self,
        driver: &mut OpenApi,
        filter: &Draft,
        page: Option<&str>,
    ) -> Result<Listing<Listed<Value>>> {
        let api = driver.api_for(self);
        // A filter comes without defaults, but that of a parameter says where the list is.
        let (mut filter, mut defaults) = (settings_of(filter.json()), Settings::new());
        for name in &self.recipe.parameters {
            if let Some(default) = self.config_schema["properties"][name].get("default")
                && !filter.contains_key(name)
            {
                defaults.insert(name.clone(), default.clone());
            }
        }
        filter.extend(defaults.clone());
        let mut listing = self.collection(&api).list(&filter, page)?;
        // The host takes an object's scope from its config as that is written.
        for snapshot in &mut listing.items {
            let settings = &mut snapshot.settings;
            settings.retain(|name, value| defaults.get(name) != Some(value));
        }
        let items = listing.items.into_iter().map(|it| self.listed(it));
        Ok(Listing::new(items.collect(), listing.next))
    }
}
