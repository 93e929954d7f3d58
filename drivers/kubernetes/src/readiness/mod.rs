//! Judges from an object's status whether it is ready, by the conventions that kstatus and Helm
//! follow.

mod workloads;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::conditions::{self, Condition};
use crate::manifest::group_of;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Readiness {
    /// The object has come to match its config, or has no status that would say otherwise.
    pub ready: bool,
    /// The object's controller has given up.
    pub failed: bool,
    /// What is awaited, or why it failed. Empty once the object is ready.
    pub reason: String,
}

impl Readiness {
    pub(crate) fn of(object: &Value) -> Self {
        if object["metadata"]["deletionTimestamp"].is_string() {
            return Self::waiting("it is being deleted");
        }
        if is_outdated(&object["status"], object) {
            return Self::unobserved();
        }
        let kind = object["kind"].as_str().unwrap_or_default();
        match (group_of(object), kind) {
            ("apps", "Deployment") => workloads::deployment(object),
            ("apps", "StatefulSet") => workloads::stateful_set(object),
            ("apps", "DaemonSet") => workloads::daemon_set(object),
            ("apps", "ReplicaSet") | ("", "ReplicationController") => {
                workloads::replica_set(object)
            }
            ("batch", "Job") => workloads::job(object),
            ("", "Pod") => workloads::pod(object),
            ("", "PersistentVolumeClaim") => volume_claim(object),
            ("", "Service") => service(object),
            ("apiextensions.k8s.io", "CustomResourceDefinition") => definition(object),
            ("apiregistration.k8s.io", "APIService") => api_service(object),
            _ => by_usual_conditions(object),
        }
    }

    /// Judges a hook, which is ready once it has run to its end. Only Jobs and Pods run.
    pub(crate) fn of_hook(object: &Value) -> Self {
        match (group_of(object), object["kind"].as_str()) {
            ("batch", Some("Job")) => workloads::job(object),
            ("", Some("Pod")) => Self::of_finishing_pod(object),
            _ => Self::ready(),
        }
    }

    /// Judges a Pod that is ready only once it has succeeded.
    pub(crate) fn of_finishing_pod(pod: &Value) -> Self {
        workloads::pod_in_phase(pod, "the Pod is still running")
    }

    pub(crate) fn ready() -> Self {
        Self {
            ready: true,
            ..Self::default()
        }
    }

    fn waiting(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            ..Self::default()
        }
    }

    fn failed(reason: impl Into<String>) -> Self {
        Self {
            failed: true,
            ..Self::waiting(reason)
        }
    }

    fn unobserved() -> Self {
        Self::waiting("its controller has not seen the latest change yet")
    }
}

/// Returns whether a status or a condition says that it is about an earlier version of the object.
fn is_outdated(report: &Value, object: &Value) -> bool {
    // A few custom kinds keep a hash here, which cannot be compared.
    let observed = report["observedGeneration"].as_i64();
    match (observed, object["metadata"]["generation"].as_i64()) {
        (Some(observed), Some(generation)) => observed < generation,
        _ => false,
    }
}

fn volume_claim(claim: &Value) -> Readiness {
    match claim["status"]["phase"].as_str() {
        Some("Bound") => Readiness::ready(),
        Some("Lost") => Readiness::failed("the claim has lost its volume"),
        _ => Readiness::waiting("the claim is not bound to a volume yet"),
    }
}

fn service(service: &Value) -> Readiness {
    let has_address = service["status"]["loadBalancer"]["ingress"]
        .get(0)
        .or(service["spec"]["externalIPs"].get(0))
        .is_some();
    if service["spec"]["type"] == "LoadBalancer" && !has_address {
        return Readiness::waiting("the load balancer has no address yet");
    }
    Readiness::ready()
}

fn definition(definition: &Value) -> Readiness {
    if let Some(refusal) = conditions::find(definition, "NamesAccepted", "False") {
        return Readiness::failed(refusal.explain("its names are not accepted"));
    }
    if conditions::find(definition, "Established", "True").is_none() {
        return Readiness::waiting("the definition is not established yet");
    }
    Readiness::ready()
}

fn api_service(service: &Value) -> Readiness {
    let summary = "the API is not available yet";
    match conditions::of_type(service, "Available") {
        Some(available) if available.is("True") => Readiness::ready(),
        Some(available) => Readiness::waiting(available.explain(summary)),
        None => Readiness::waiting(summary),
    }
}

fn by_usual_conditions(object: &Value) -> Readiness {
    let is_current = |condition: &Condition| !is_outdated(condition.json(), object);
    if let Some(stalled) = conditions::find(object, "Stalled", "True").filter(is_current) {
        return Readiness::failed(stalled.explain("it has stalled"));
    }
    if let Some(reconciling) = conditions::find(object, "Reconciling", "True") {
        return Readiness::waiting(reconciling.explain("it is being reconciled"));
    }
    match conditions::of_type(object, "Ready") {
        Some(ready) if !is_current(&ready) => Readiness::unobserved(),
        Some(ready) if !ready.is("True") => Readiness::waiting(ready.explain("it is not ready")),
        _ => Readiness::ready(),
    }
}

#[cfg(test)]
mod tests;
