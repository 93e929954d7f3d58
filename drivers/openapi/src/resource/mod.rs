//! One type from a document, as the host sees it. The life of its objects is that of
//! `caisson_json_api::life`, and this module puts it into the terms of the type's schemas.

mod advice;
mod description;
mod dialect;
mod fitting;
mod object;
#[cfg(test)]
mod tests;

use caisson_json_api::life::{Collection, Failure, Outcome, Record, Settings};
use caisson_json_api::recipe::{IdSource, Read};
use caisson_json_api::wire::{Api, field};
use caisson_sdk::{
    Change, Diff, Draft, DynamicResource, Error, Listed, Listing, Object, Prior, Progress, Result,
    TypeDescription,
};
use serde_json::Value;

use self::description::ID_FIELD;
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

    /// Gives what the config alone decides: the identity, and the id if no server can respell it.
    fn name_the_object(&self, collection: Collection, config: &Draft, diff: &mut Diff) {
        let settings = settings_of(config.json());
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
        self.progress(self.collection(&api).create(&settings_of(&config), token))
    }

    fn read(&self, driver: &mut OpenApi, prior: Prior<Value>) -> Result<Option<Object<Value>>> {
        let api = driver.api_for(self);
        let snapshot = self.collection(&api).read(&self.record(&prior))?;
        Ok(snapshot.map(|snapshot| self.object(snapshot)))
    }

    fn find(
        &self,
        driver: &mut OpenApi,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Value>>> {
        let api = driver.api_for(self);
        let (collection, mut settings) = (self.collection(&api), settings_of(config.json()));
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
        let snapshot = self
            .collection(&api)
            .import(id, &settings_of(config.json()))?;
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
        self.progress(
            self.collection(&api)
                .update(&self.record(&prior), &settings_of(&config)),
        )
    }

    fn delete(
        &self,
        driver: &mut OpenApi,
        prior: Prior<Value>,
        _token: &str,
    ) -> Result<Progress<Value>> {
        let api = driver.api_for(self);
        self.progress(self.collection(&api).delete(&self.record(&prior)))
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
        let (record, wanted) = (self.record(prior), settings_of(config.json()));
        diff.changes = collection.changes(&record, &wanted, config.unknown())?;
        diff.id = self.id_after_update(collection, &record, config, diff);
        let shows_secret = |change: &&Change| self.shows_unmarked_secret(change);
        let secret_changes = diff.changes.iter().filter(shows_secret);
        diff.secret_config
            .extend(secret_changes.map(|change| change.path.clone()));
        Ok(())
    }

    fn poll(&self, driver: &mut OpenApi, operation: &str) -> Result<Progress<Value>> {
        let api = driver.api_for(self);
        self.progress(self.collection(&api).poll(operation))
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
