//! What a pending mutation waits for.

use std::time::{Duration, SystemTime};

use caisson_sdk::{Error, Progress, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cluster::Cluster;
use crate::conditions;
use crate::manifest::{self, Manifest};
use crate::notes::Notes;
use crate::report::report;

const POLL_INTERVAL: Duration = Duration::from_millis(300);
/// Most finalizers let go at once, and are not worth a warning.
const FINALIZER_PATIENCE: Duration = Duration::from_millis(500);
/// The cluster holds every definition back while it deletes the objects of that kind.
const DEFINITION_PATIENCE: Duration = Duration::from_secs(15);
/// A definition's conditions are still the old ones just after an update.
const NAMING_PATIENCE: Duration = Duration::from_secs(3);

/// What a pending mutation waits for. This is a stored format, since a later run may poll what an
/// earlier one began.
#[derive(Serialize, Deserialize)]
pub(crate) enum Wait {
    /// Finalizers hold the object back.
    Gone {
        path: String,
        uid: Value,
        #[serde(default)]
        since: Duration,
    },
    /// The wait is for a CustomResourceDefinition, which its dependents cannot use until it is
    /// established.
    Established {
        path: String,
        config: Value,
        #[serde(default)]
        notes: Notes,
        #[serde(default)]
        since: Duration,
    },
}

/// Ends a create or an update, which may have to wait first.
pub(crate) fn until_usable(
    path: String,
    live: Value,
    config: Value,
    notes: Notes,
) -> Result<Progress<Manifest>> {
    if manifest::is_definition(&live) && !is_established(&live) {
        return Wait::Established {
            path,
            config,
            notes,
            since: now(),
        }
        .pending();
    }
    report(live, &config, &notes).map(Progress::from)
}

/// Ends a delete that the server has accepted.
pub(crate) fn until_gone(
    cluster: &mut Cluster,
    path: String,
    uid: Value,
) -> Result<Progress<Manifest>> {
    let wait = Wait::Gone {
        path,
        uid,
        since: now(),
    };
    // Whatever goes wrong is reported by the next poll, when the journal holds the operation.
    wait.poll(cluster).or_else(|_| wait.pending())
}

impl Wait {
    pub(crate) fn poll(&self, cluster: &mut Cluster) -> Result<Progress<Manifest>> {
        match self {
            Self::Gone { path, uid, since } => {
                let Some(live) = cluster.get(path)? else {
                    return Ok(Progress::done());
                };
                if live["metadata"]["uid"] != *uid {
                    return Ok(Progress::done());
                }
                if live["metadata"]["deletionTimestamp"].is_null() {
                    return Err(Error::other(
                        "the cluster accepted the delete, but is not deleting the object",
                    ));
                }
                let patience = if manifest::is_definition(&live) {
                    DEFINITION_PATIENCE
                } else {
                    FINALIZER_PATIENCE
                };
                if now().saturating_sub(*since) >= patience
                    && let Some(obstacle) = obstacle_to_delete(&live)
                {
                    let name = |key: &str| live["metadata"][key].as_str().unwrap_or_default();
                    let kind = live["kind"].as_str().unwrap_or_default();
                    cluster.warn_once(format!(
                        "the delete of {kind} `{}` is waiting for {obstacle}",
                        name("name")
                    ));
                }
            }
            Self::Established {
                path,
                config,
                notes,
                since,
            } => {
                let live = cluster
                    .get(path)?
                    .ok_or_else(|| Error::not_found("the definition has been deleted"))?;
                if is_established(&live) {
                    return report(live, config, notes).map(Progress::from);
                }
                if now().saturating_sub(*since) >= NAMING_PATIENCE
                    && let Some(refusal) = conditions::find(&live, "NamesAccepted", "False")
                {
                    let reason = refusal.message();
                    let message =
                        format!("the cluster does not accept the definition's names: {reason}");
                    return Err(Error::invalid(message)
                        .at(["spec", "names"])
                        .after_a_change());
                }
            }
        }
        self.pending()
    }

    fn pending(&self) -> Result<Progress<Manifest>> {
        Ok(Progress::pending(
            serde_json::to_string(self)?,
            POLL_INTERVAL,
        ))
    }
}

fn obstacle_to_delete(live: &Value) -> Option<String> {
    let finalizers = live["metadata"]["finalizers"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let mut obstacles: Vec<_> = finalizers
        .map(|finalizer| format!("the finalizer `{finalizer}`"))
        .collect();
    if manifest::is_kind(live, "", "Namespace") {
        // Every namespace has the finalizer `kubernetes`, whose controller reports what holds it up
        // as conditions.
        let finalizers = live["spec"]["finalizers"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        for finalizer in finalizers.filter(|finalizer| *finalizer != "kubernetes") {
            obstacles.push(format!("the finalizer `{finalizer}`"));
        }
        for kind in [
            "NamespaceFinalizersRemaining",
            "NamespaceDeletionDiscoveryFailure",
        ] {
            if let Some(condition) = conditions::find(live, kind, "True") {
                obstacles.push(format!("what is in it ({})", condition.message()));
            }
        }
    }
    if obstacles.is_empty() {
        None
    } else {
        Some(obstacles.join(" and "))
    }
}

fn is_established(definition: &Value) -> bool {
    conditions::find(definition, "Established", "True").is_some()
        && conditions::find(definition, "NamesAccepted", "False").is_none()
}

pub(crate) fn now() -> Duration {
    SystemTime::now()
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_of_the_first_release_are_still_read() {
        let gone = serde_json::from_str(r#"{"Gone":{"path":"/a","uid":"u"}}"#).unwrap();
        assert!(matches!(gone, Wait::Gone { path, uid, .. } if path == "/a" && uid == "u"));
        let established =
            serde_json::from_str(r#"{"Established":{"path":"/a","config":{}}}"#).unwrap();
        assert!(matches!(established, Wait::Established { path, .. } if path == "/a"));
    }
}
