//! The life of a `kubernetes.object`.

use std::time::Duration;

use caisson_sdk::{Diff, Draft, Error, Object, Prior, Progress, Resource, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cluster::{Cluster, Mode, Place};
use crate::failure::Failure;
use crate::manifest::{self, Manifest, Name, Outputs, TOKEN, outgoing};
use crate::{compare, ownership, view};

const POLL_INTERVAL: Duration = Duration::from_millis(300);

/// What a pending mutation waits for.
#[derive(Serialize, Deserialize)]
enum Wait {
    /// Finalizers hold the object back.
    Gone { path: String, uid: Value },
    /// A CustomResourceDefinition is of no use to its dependents until then.
    Established { path: String, config: Value },
}

impl Resource for Manifest {
    type Driver = Cluster;
    type Outputs = Outputs;

    const NAME: &'static str = "object";
    // A volume claim or a custom resource may stand for data, and deleting a namespace deletes both.
    const STATEFUL: bool = true;
    const UPSERT: bool = true;

    fn create(self, cluster: &mut Cluster, token: &str) -> Result<Progress<Self>> {
        let place = served(cluster, &Name::of(&self)?)?;
        let config = serde_json::to_value(self)?;
        let mut manifest = outgoing(config.clone());
        manifest["metadata"]["annotations"][TOKEN] = token.into();
        manifest::only_if_absent(&mut manifest);
        let taken = || Error::already_exists(format!("{} already exists", place.name));
        // An extension server need not honour the precondition.
        let live = match cluster.get(&place.path)? {
            Some(live) if has_token(&live, token) => live,
            Some(_) => return Err(taken()),
            None => cluster.apply(&place, &manifest, Mode::Politely).map_err(|failure| match failure.code {
                409 => taken(),
                // Its namespace may be on its way in the same apply.
                404 => Error::transient(failure.error.message),
                _ => failure.into(),
            })?,
        };
        finish(place.path, live, config)
    }

    fn read(cluster: &mut Cluster, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let live = fetch(cluster, &Name::recorded(&prior.applied, &prior.outputs)?)?;
        live.map(|live| object(live, &serde_json::to_value(prior.applied)?)).transpose()
    }

    fn find(cluster: &mut Cluster, config: &Draft, token: Option<&str>) -> Result<Option<Object<Self>>> {
        let name = Name::drafted(config)?.ok_or_else(|| Error::invalid("the object's name is not known yet"))?;
        let Some(live) = fetch(cluster, &name)? else { return Ok(None) };
        let has_token = token.is_some_and(|token| has_token(&live, token));
        Ok(Some(object(live, config.json())?.with_token(has_token)))
    }

    fn import(cluster: &mut Cluster, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        match Self::find(cluster, config, None)? {
            Some(object) if object.id != id => {
                Err(Error::invalid(format!("the config names `{}`, so that must be the id to import", object.id)))
            }
            found => Ok(found),
        }
    }

    fn update(self, cluster: &mut Cluster, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        let place = served(cluster, &Name::recorded(&self, &prior.outputs)?)?;
        let live = cluster.get(&place.path)?.ok_or_else(|| Error::not_found(format!("{} is gone", place.name)))?;
        let mode = if self.force_conflicts == Some(true) { Mode::Forcibly } else { Mode::Politely };
        let config = serde_json::to_value(self)?;
        let mut manifest = outgoing(config.clone());
        ownership::disclaim(&mut manifest, &prior.ignored, &live, &cluster.field_manager);
        // With a UID, an apply cannot bring back an object that has just been deleted.
        manifest["metadata"]["uid"] = live["metadata"]["uid"].clone();
        let applied = match cluster.apply(&place, &manifest, mode) {
            Err(failure) if failure.is_conflict_with_hand_edits() => cluster.apply(&place, &manifest, Mode::Forcibly),
            applied => applied,
        };
        finish(place.path, applied.map_err(refused_update)?, config)
    }

    fn delete(cluster: &mut Cluster, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        let name = Name::recorded(&prior.applied, &prior.outputs)?;
        let Some(place) = cluster.place_in_any_version(&name)? else { return Ok(Progress::done()) };
        let Some(live) = cluster.get(&place.path)? else { return Ok(Progress::done()) };
        let uid = live["metadata"]["uid"].clone();
        if live["metadata"]["deletionTimestamp"].is_null() {
            // Some kinds, such as Job, would otherwise leave their pods behind.
            let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": uid}});
            match cluster.delete(&place, &options) {
                Err(failure) if failure.code != 404 => return Err(refused_update(failure)),
                _ => {}
            }
        }
        let wait = serde_json::to_string(&Wait::Gone { path: place.path, uid })?;
        Self::poll(cluster, &wait).or_else(|_| Ok(Progress::pending(wait, POLL_INTERVAL)))
    }

    fn diff(cluster: &mut Cluster, config: &Draft, prior: Option<&Prior<Self>>, diff: &mut Diff) -> Result<()> {
        compare::diff(cluster, config, prior, diff)
    }

    fn poll(cluster: &mut Cluster, operation: &str) -> Result<Progress<Self>> {
        match serde_json::from_str(operation)? {
            Wait::Gone { path, uid } => Ok(match cluster.get(&path)? {
                Some(live) if live["metadata"]["uid"] == uid => Progress::pending(operation, POLL_INTERVAL),
                _ => Progress::done(),
            }),
            Wait::Established { path, config } => {
                let live = cluster.get(&path)?.ok_or_else(|| Error::not_found("the definition has been deleted"))?;
                finish(path, live, config)
            }
        }
    }
}

fn served(cluster: &mut Cluster, name: &Name) -> Result<Place> {
    cluster.place(name)?.ok_or_else(|| name.unserved())
}

fn fetch(cluster: &mut Cluster, name: &Name) -> Result<Option<Value>> {
    cluster.place_in_any_version(name)?.map_or(Ok(None), |place| cluster.get(&place.path))
}

fn has_token(live: &Value, token: &str) -> bool {
    live["metadata"]["annotations"][TOKEN] == token
}

fn refused_update(failure: Failure) -> Error {
    match failure.code {
        409 if failure.is_conflict() => failure.explain_conflict(),
        409 => Error::transient(failure.error.message),
        _ => failure.into(),
    }
}

fn finish(path: String, live: Value, config: Value) -> Result<Progress<Manifest>> {
    let has_condition = |kind: &str, status: &str| {
        let mut conditions = live["status"]["conditions"].as_array().into_iter().flatten();
        conditions.any(|condition| condition["type"] == kind && condition["status"] == status)
    };
    let is_definition = live["kind"] == "CustomResourceDefinition" && live["apiVersion"] == "apiextensions.k8s.io/v1";
    if is_definition && !has_condition("Established", "True") && !has_condition("NamesAccepted", "False") {
        return Ok(Progress::pending(serde_json::to_string(&Wait::Established { path, config })?, POLL_INTERVAL));
    }
    object(live, &config).map(Progress::from)
}

fn object(live: Value, config: &Value) -> Result<Object<Manifest>> {
    let manifest: Manifest = serde_json::from_value(view::as_config(&live, config))?;
    let text = |field: &str| live["metadata"][field].as_str().unwrap_or_default().to_owned();
    let (name, namespace, uid) = (text("name"), text("namespace"), text("uid"));
    let status = live["status"].as_object().cloned().unwrap_or_default();
    let is_secret = manifest::is_secret(&live);
    let outputs = Outputs { name, namespace, uid, status, object: view::without_bookkeeping(live) };
    let mut object = Object::new(Name::recorded(&manifest, &outputs)?.to_string(), manifest, outputs);
    if is_secret {
        object.secret_config.push("data".into());
        object.secret_outputs.push(["object", "data"].into());
    }
    Ok(object)
}
