//! The life of a `kubernetes.object`.

use std::time::Duration;

use caisson_sdk::{Diff, Draft, Error, Object, Prior, Progress, Resource, Result};
use serde_json::{Value, json};

use crate::cluster::{Cluster, Place};
use crate::failure::RefusalSource;
use crate::manifest::{Manifest, Name, Outputs};
use crate::notes::Notes;
use crate::report::report;
use crate::secrets::Secrets;
use crate::update::Update;
use crate::wait::{self, Wait};
use crate::{compare, create, obstacle};

impl Resource for Manifest {
    type Driver = Cluster;
    type Outputs = Outputs;

    const NAME: &'static str = "object";
    // A volume claim or a custom resource may stand for data, and deleting a namespace deletes
    // both.
    const STATEFUL: bool = true;
    const UPSERT: bool = true;
    // A name holds one object, and a second create knows the first one's object by its token.
    const REPEATABLE_CREATE: bool = true;
    // A read that names no `resourceVersion` gets the latest write.
    const READ_LAG: Duration = Duration::ZERO;
    const REHEARSES_REPLACE: bool = true;

    fn create(self, cluster: &mut Cluster, token: &str) -> Result<Progress<Self>> {
        let place = served(cluster, &Name::of(&self)?)?;
        let config = serde_json::to_value(self)?;
        let live = create::carry_out(cluster, &place, &config, token)
            .map_err(|error| Secrets::of_unmarked(&config).hide(error))?;
        wait::until_usable(place.path, live, config, Notes::made_here())
    }

    fn read(cluster: &mut Cluster, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let found = fetch(cluster, &Name::recorded(&prior.applied, &prior.outputs)?);
        let Some(live) = found.map_err(|error| Secrets::default().and_prior(&prior).hide(error))?
        else {
            return Ok(None);
        };
        let notes = Notes::after_read(&prior, &live);
        report(live, &serde_json::to_value(prior.applied)?, &notes).map(Some)
    }

    fn find(
        cluster: &mut Cluster,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        let name = Name::drafted(config)?
            .ok_or_else(|| Error::invalid("the object's name is not known yet"))?;
        let Some(live) =
            fetch(cluster, &name).map_err(|error| Secrets::of_draft(config).hide(error))?
        else {
            return Ok(None);
        };
        let has_token = token.is_some_and(|token| create::has_token(&live, token));
        let notes = if has_token {
            Notes::made_here()
        } else {
            Notes::only_found()
        };
        Ok(Some(
            report(live, config.json(), &notes)?.with_token(has_token),
        ))
    }

    fn import(cluster: &mut Cluster, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        match Self::find(cluster, config, None)? {
            Some(object) if object.id != id => Err(Error::invalid(format!(
                "the config names `{}`, so that must be the id to import",
                object.id
            ))),
            found => Ok(found),
        }
    }

    fn update(
        self,
        cluster: &mut Cluster,
        prior: Prior<Self>,
        _token: &str,
    ) -> Result<Progress<Self>> {
        let place = served(cluster, &Name::recorded(&self, &prior.outputs)?)?;
        let live = cluster
            .get(&place.path)?
            .ok_or_else(|| Error::not_found(format!("{} is gone", place.name)))?;
        let config = serde_json::to_value(self)?;
        let updated = Update::new(cluster, &place, &live, &config, &prior)?
            .carry_out()
            .map_err(|error| Secrets::of_unmarked(&config).and_prior(&prior).hide(error))?;
        wait::until_usable(place.path, updated, config, Notes::after_update(&prior))
    }

    fn delete(cluster: &mut Cluster, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        let name = Name::recorded(&prior.applied, &prior.outputs)?;
        delete(cluster, &name).map_err(|error| Secrets::default().and_prior(&prior).hide(error))
    }

    fn diff(
        cluster: &mut Cluster,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        cluster.was_create_denied = false;
        let answer = obstacle::with_second_try(|| match prior {
            Some(prior) if diff.is_last_check => compare::last_check(cluster, config, prior),
            _ => compare::diff(cluster, config, prior, diff),
        });
        let Err(error) = answer else { return Ok(()) };
        let error = match prior {
            Some(prior) => Secrets::of_draft(config).and_prior(prior).hide(error),
            None => Secrets::of_draft(config).hide(error),
        };
        // The host will show the missing grant in this error's place.
        if cluster.was_create_denied {
            cluster.warn_once(error.message.clone());
        }
        Err(error)
    }

    fn poll(cluster: &mut Cluster, operation: &str) -> Result<Progress<Self>> {
        serde_json::from_str::<Wait>(operation)?.poll(cluster)
    }
}

fn served(cluster: &mut Cluster, name: &Name) -> Result<Place> {
    cluster
        .place(name)?
        .ok_or_else(|| name.unserved().changed_nothing())
}

fn fetch(cluster: &mut Cluster, name: &Name) -> Result<Option<Value>> {
    cluster
        .place_in_any_version(name)?
        .map_or(Ok(None), |place| cluster.get(&place.path))
}

fn delete(cluster: &mut Cluster, name: &Name) -> Result<Progress<Manifest>> {
    let Some(place) = cluster.place_in_any_version(name)? else {
        return Ok(Progress::done());
    };
    let Some(live) = cluster.get(&place.path)? else {
        return Ok(Progress::done());
    };
    let uid = live["metadata"]["uid"].clone();
    if live["metadata"]["deletionTimestamp"].is_null() {
        // Some kinds, such as Job, would otherwise leave their pods behind.
        let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": uid}});
        match cluster.delete(&place, &options) {
            Ok(_) => {}
            // A gateway may answer so for a method that it does not pass on.
            Err(failure) if failure.code == 404 && failure.source == RefusalSource::Other => {
                if cluster.get(&place.path)?.is_none() {
                    return Ok(Progress::done());
                }
                let message = format!(
                    "{} is still there, although to its delete {}",
                    place.name, failure.error
                );
                return Err(Error::other(message).changed_nothing());
            }
            Err(failure) => return Err(failure.into()),
        }
    }
    wait::until_gone(cluster, place.path, uid)
}

#[cfg(test)]
mod tests {
    use caisson_sdk::http::Response;
    use caisson_sdk::testing::{Harness, mock_http};

    use super::*;

    /// Deletes an object from a server that gives this status to the `DELETE`, and keeps the object
    /// or not.
    fn delete_answered(status: u16, is_kept: bool) -> Result<()> {
        let config = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}});
        let mut live = Some(config.clone());
        mock_http(move |request| {
            if request.method == "DELETE" {
                live.take_if(|_| !is_kept);
                return Ok(Response::new(status, "{}"));
            }
            if request.url.ends_with("/api/v1") {
                return Ok(Response::new(
                    200,
                    r#"{"resources": [{"name": "nodes", "kind": "Node"}]}"#,
                ));
            }
            Ok(live.as_ref().map_or(Response::new(404, ""), |live| {
                Response::new(200, live.to_string())
            }))
        });
        let mut harness = Harness::<Cluster>::new(json!({"server": "https://cluster.test"}))?;
        let record = harness.find("object", config, None)?.unwrap();
        harness.delete(&record)
    }

    #[test]
    fn a_delete_is_believed_only_when_a_read_agrees() {
        assert_eq!(delete_answered(404, false), Ok(()));
        assert!(
            delete_answered(404, true)
                .unwrap_err()
                .message
                .starts_with("Node/a is still there")
        );
        assert!(
            delete_answered(200, true)
                .unwrap_err()
                .message
                .ends_with("is not deleting the object")
        );
    }
}
