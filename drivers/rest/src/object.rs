//! Hands each call on a `rest.object` to the shared implementation, and its result to the host.

use std::time::Duration;

use caisson_json_api::life::{Failure, Outcome, Record, Settings, Snapshot};
use caisson_json_api::wire::Api;
use caisson_sdk::{
    Diff, Draft, Error, IdScope, Object, Path, Prior, Progress, Resource, Result, TypeDescription,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{CreateMethod, Item, Outputs, dotted};
use crate::recipe::{DEFAULT_READ_LAG, mark_write_only};
use crate::{Rest, plan};

/// A poll gets no config, so a pending operation carries it.
#[derive(Serialize, Deserialize)]
struct Pending {
    item: Item,
    operation: String,
}

impl Resource for Item {
    type Driver = Rest;
    type Outputs = Outputs;

    const NAME: &'static str = "object";
    // Nothing tells a repository from a label, so a lock keeps both.
    const STATEFUL: bool = true;
    const UPSERT: bool = true;
    const READ_LAG: Duration = DEFAULT_READ_LAG;

    fn refine_description(description: &mut TypeDescription) {
        description.id_scope = IdScope::UrlPath(vec!["objectPath".into(), "path".into()]);
    }

    fn create(self, rest: &mut Rest, token: &str) -> Result<Progress<Self>> {
        let (recipe, settings) = (self.recipe(), self.settings());
        let collection = self.collection(&rest.api, &recipe);
        let is_put = matches!(self.create_method, CreateMethod::Put);
        if is_put && collection.chosen_id(&settings).is_none() {
            let message = format!("PUT needs `{}` in `body`, or `objectId`", self.id_field);
            return Err(Error::invalid(message).at("createMethod"));
        }
        self.progress(collection.create(&settings, token))
    }

    fn read(rest: &mut Rest, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let (item, recipe) = (&prior.applied, prior.applied.recipe());
        let found = item.collection(&rest.api, &recipe).read(&record(&prior))?;
        Ok(found.map(|snapshot| item.object(snapshot)))
    }

    fn find(rest: &mut Rest, config: &Draft, token: Option<&str>) -> Result<Option<Object<Self>>> {
        let item = Self::to_look_for(config)?;
        let recipe = item.recipe();
        let collection = item.collection(&rest.api, &recipe);
        let found = collection.find(&item.settings(), token)?;
        Ok(found.map(|snapshot| item.object(snapshot)))
    }

    fn import(rest: &mut Rest, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let item = Self::to_look_for(config)?;
        if item.object_id.as_ref().is_some_and(|chosen| chosen != id) {
            let message = format!("the import names the id `{id}`, so `objectId` must be that too");
            return Err(Error::invalid(message).at("objectId"));
        }
        let recipe = item.recipe();
        let collection = item.collection(&rest.api, &recipe);
        let found = collection.import(id, &item.settings())?;
        Ok(found.map(|snapshot| item.object(snapshot)))
    }

    fn update(self, rest: &mut Rest, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        let mut recipe = self.recipe();
        // No read can show that a field has gone which was write-only.
        let mut removed = prior.applied.write_only_body.clone();
        removed.retain(|name, _| !self.body.contains_key(name));
        mark_write_only(&mut recipe, &removed, &self.body);
        let collection = self.collection(&rest.api, &recipe);
        self.progress(collection.update(&record(&prior), &self.settings()))
    }

    fn delete(rest: &mut Rest, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        let (item, recipe) = (&prior.applied, prior.applied.recipe());
        item.progress(item.collection(&rest.api, &recipe).delete(&record(&prior)))
    }

    fn poll(rest: &mut Rest, operation: &str) -> Result<Progress<Self>> {
        if operation.starts_with('/') {
            return await_deletion(&rest.api, operation);
        }
        // The parser's message could quote a secret.
        let Pending { item, operation } = serde_json::from_str(operation)
            .map_err(|_| Error::other("the pending operation was recorded by another driver"))?;
        let recipe = item.recipe();
        item.progress(item.collection(&rest.api, &recipe).poll(&operation))
    }

    fn diff(
        rest: &mut Rest,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        plan::refine(&rest.api, config, prior, diff)
    }
}

/// Earlier versions of the driver journalled a pending delete as the object's path alone.
fn await_deletion(api: &Api, path: &str) -> Result<Progress<Item>> {
    let response = api.request("GET", api.url(path)?).send()?.found();
    match response.map_err(|error| error.context(format_args!("GET {path}")))? {
        Some(_) => Ok(Progress::pending(path, Duration::from_secs(1))),
        None => Ok(Progress::done()),
    }
}

fn record(prior: &Prior<Item>) -> Record {
    Record {
        id: prior.id.clone(),
        applied: prior.applied.settings(),
        live: prior.applied.settings_with(&prior.live.body),
        response: Some(prior.outputs.response.clone()),
        shown_once: prior.outputs.create_response.clone(),
        data: prior.data.clone(),
    }
}

impl Item {
    fn to_look_for(config: &Draft) -> Result<Self> {
        config.require::<String>("path")?;
        let item = Self::drafted(config)?;
        item.check()?;
        Ok(item)
    }

    fn progress(&self, outcome: Result<Outcome, Failure>) -> Result<Progress<Self>> {
        match outcome {
            Ok(Outcome::Made(snapshot)) => Ok(self.object(snapshot).into()),
            Ok(Outcome::Deleted) => Ok(Progress::done()),
            Ok(Outcome::Pending {
                operation,
                retry_after,
            }) => {
                let item = self.clone();
                let pending = serde_json::to_string(&Pending { item, operation })?;
                Ok(Progress::pending(pending, retry_after))
            }
            Err(failure) => Err(match failure.left_behind {
                Some(snapshot) => failure.error.leaving_behind(self.object(*snapshot)),
                None => failure.error,
            }),
        }
    }

    fn object(&self, snapshot: Snapshot) -> Object<Self> {
        let config = Self {
            body: live_body(&snapshot.settings, &self.body, &self.write_only_body),
            ..self.clone()
        };
        let outputs = Outputs {
            response: snapshot.response,
            create_response: snapshot.shown_once,
        };
        let mut object = Object::new(snapshot.id, config, outputs)
            .with_data(snapshot.data)
            .with_token(snapshot.has_token);
        object.secret_config = self.secret_settings();
        for name in &self.secret_fields {
            object.secret_outputs.push(dotted("response", name));
            let source = self.fields.get(name).and_then(|it| it.read_from.as_ref());
            let source = source.map(|source| dotted("response", source));
            object.secret_outputs.extend(source);
        }
        // These often hold passwords, and some servers return them after all.
        let write_only = leaves(&Path::from("response"), &self.write_only_body);
        object.secret_outputs.extend(write_only);
        object
    }
}

/// Takes the fields that `body` declares out of the live settings, which have the write-only ones
/// too.
fn live_body(settings: &Settings, body: &Settings, write_only_body: &Settings) -> Settings {
    let mut live = Settings::new();
    for (name, declared) in body {
        let value = match (settings.get(name), declared, write_only_body.get(name)) {
            (Some(Value::Object(inner)), Value::Object(body), Some(Value::Object(write_only))) => {
                live_body(inner, body, write_only).into()
            }
            (Some(value), Value::Object(_), Some(Value::Object(_))) | (Some(value), _, None) => {
                value.clone()
            }
            _ => declared.clone(),
        };
        live.insert(name.clone(), value);
    }
    live
}

fn leaves(base: &Path, fields: &Settings) -> Vec<Path> {
    let mut paths = Vec::new();
    for (name, value) in fields {
        match value {
            Value::Object(inner) => paths.extend(leaves(&base.key(name), inner)),
            _ => paths.push(base.key(name)),
        }
    }
    paths
}

#[cfg(test)]
mod tests;
