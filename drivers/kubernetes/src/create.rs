//! Makes a new object, and checks one in a dry run.

use caisson_sdk::http::encode;
use caisson_sdk::{Error, ErrorKind, Result};
use serde_json::Value;

use crate::cluster::{ApplyMode, Cluster, Place};
use crate::failure::{Failure, RefusalSource};
use crate::manifest::{self, TOKEN, outgoing};
use crate::{definition, obstacle};

/// A dry run has no token of its own, yet a policy may object to the annotation.
const STAND_IN_TOKEN: &str = "00000000000000000000000000000000";

/// Returns the new object, or the one that an earlier try with this token made.
pub(crate) fn carry_out(
    cluster: &Cluster,
    place: &Place,
    config: &Value,
    token: &str,
) -> Result<Value> {
    // An extension server need not honour the precondition, so look first.
    if let Some(live) = cluster.get(&place.path)? {
        return claim(place, live, token);
    }
    let mut manifest = outgoing(config.clone());
    manifest["metadata"]["annotations"][TOKEN] = token.into();
    manifest::only_if_absent(&mut manifest);
    let failure = match cluster.apply(place, &manifest, ApplyMode::Unforced) {
        Ok(live) => return Ok(live),
        Err(failure) => failure,
    };
    match (failure.source, failure.code) {
        // The precondition's conflict looks like one over a quota's count. A read tells them apart.
        (RefusalSource::Other | RefusalSource::FieldConflict, 409) => {
            match cluster.get(&place.path)? {
                Some(live) => claim(place, live, token),
                None => Err(worth_retrying(failure)),
            }
        }
        // Its namespace may be on its way in the same apply.
        (RefusalSource::Other, 404) => Err(worth_retrying(failure)),
        // A quota takes a moment to notice that the object which this one replaces is gone.
        (RefusalSource::Quota | RefusalSource::QuotaRule, _) => Err(worth_retrying(failure)),
        _ => Err(failure.into()),
    }
}

pub(crate) fn has_token(live: &Value, token: &str) -> bool {
    live["metadata"]["annotations"][TOKEN] == token
}

fn claim(place: &Place, live: Value, token: &str) -> Result<Value> {
    if has_token(&live, token) {
        return Ok(live);
    }
    Err(Error::already_exists(format!("{} already exists", place.name)).changed_nothing())
}

pub(crate) fn worth_retrying(failure: Failure) -> Error {
    let mut error = failure.error.changed_nothing();
    error.kind = ErrorKind::Transient;
    error
}

/// Stores nothing. It fails with 409 if the name is taken.
pub(crate) fn rehearse(
    cluster: &Cluster,
    place: &Place,
    manifest: &Value,
) -> Result<Value, Failure> {
    let mut manifest = with_stand_in_token(manifest);
    manifest::only_if_absent(&mut manifest);
    cluster.apply(place, &manifest, ApplyMode::ForcedDryRun)
}

pub(crate) fn with_stand_in_token(manifest: &Value) -> Value {
    let mut manifest = manifest.clone();
    let annotations = &mut manifest["metadata"]["annotations"];
    if annotations.is_null() || annotations.is_object() {
        annotations[TOKEN] = STAND_IN_TOKEN.into();
    }
    manifest
}

/// Has the cluster check a new object, so that a refusal shows in the plan.
pub(crate) fn validate(cluster: &Cluster, place: &Place, config: &Value) -> Result<()> {
    let Err(failure) = rehearse(cluster, place, &outgoing(config.clone())) else {
        return Ok(());
    };
    // Each of these may be out of the way once the rest of the plan has run.
    if !failure.is_verdict()
        || failure.is_about_taken_allocations()
        || definition::may_come_to_accept(cluster, place, &failure)?
        || (failure.source == RefusalSource::Admission
            && is_pod_with_missing_reference(cluster, place, config))
    {
        return Ok(());
    }
    Err(obstacle::report(
        cluster,
        place,
        obstacle::advise(place, failure),
    ))
}

/// Admission refuses a Pod until the objects that it names exist.
fn is_pod_with_missing_reference(cluster: &Cluster, place: &Place, config: &Value) -> bool {
    if !manifest::is_kind(config, "", "Pod") {
        return false;
    }
    let accounts = format!(
        "/api/v1/namespaces/{}/serviceaccounts",
        encode(place.name.namespace.as_deref().unwrap_or(""))
    );
    let references = [
        ("serviceAccountName", &*accounts),
        (
            "priorityClassName",
            "/apis/scheduling.k8s.io/v1/priorityclasses",
        ),
        ("runtimeClassName", "/apis/node.k8s.io/v1/runtimeclasses"),
    ];
    references
        .into_iter()
        .any(|(field, collection)| match config["spec"][field].as_str() {
            Some(name) => matches!(
                cluster.get(&format!("{collection}/{}", encode(name))),
                Ok(None)
            ),
            None => false,
        })
}

#[cfg(test)]
mod tests {
    use caisson_sdk::http::Response;
    use caisson_sdk::testing::{Harness, mock_http};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_race_over_a_quota_is_tried_again_and_is_not_an_existing_object() {
        let message =
            r#"Operation cannot be fulfilled on resourcequotas "q": the object has been modified"#;
        mock_http(move |request| {
            let kinds = json!({
                "resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}],
            });
            let conflict = json!({"kind": "Status", "reason": "Conflict", "message": message});
            Ok(match &*request.method {
                "PATCH" => Response::new(409, conflict.to_string()),
                _ if request.url.ends_with("/api/v1") => Response::new(200, kinds.to_string()),
                _ => Response::new(404, ""),
            })
        });
        let mut harness =
            Harness::<Cluster>::new(json!({"server": "https://cluster.test"})).unwrap();
        let config = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
        let expected =
            Error::transient(format!("the cluster answered 409: {message}")).changed_nothing();
        assert_eq!(harness.create("object", config).unwrap_err(), expected);
    }
}
