//! The readiness of the kinds that run containers.

use serde_json::Value;

use super::Readiness;
use crate::conditions::{self, explain};

pub(super) fn deployment(deployment: &Value) -> Readiness {
    // A paused rollout goes no further, so there is nothing to wait for.
    if deployment["spec"]["paused"] == true {
        return Readiness::ready();
    }
    if !is_observed(deployment) {
        return Readiness::unobserved();
    }
    if let Some(progress) = conditions::of_type(deployment, "Progressing")
        && progress.json()["reason"] == "ProgressDeadlineExceeded"
    {
        return Readiness::failed(progress.explain("the rollout failed"));
    }
    let wanted = wanted_replicas(deployment);
    let awaited = shortfall(
        deployment,
        "updatedReplicas",
        wanted,
        "replicas are updated",
    )
    .or_else(|| {
        shortfall(
            deployment,
            "availableReplicas",
            wanted,
            "replicas are available",
        )
    })
    .or_else(|| surplus(deployment, wanted));
    unless_awaiting(deployment, awaited)
}

pub(super) fn stateful_set(set: &Value) -> Readiness {
    let strategy = &set["spec"]["updateStrategy"];
    if !is_observed(set) {
        return Readiness::unobserved();
    }
    let wanted = wanted_replicas(set);
    // Replicas below the partition keep their version, and under `OnDelete` all of them do.
    let to_update = if strategy["type"] == "OnDelete" {
        0
    } else {
        wanted - strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0)
    };
    let awaited = shortfall(set, "readyReplicas", wanted, "replicas are ready")
        .or_else(|| shortfall(set, "updatedReplicas", to_update, "replicas are updated"))
        .or_else(|| surplus(set, wanted));
    unless_awaiting(set, awaited)
}

pub(super) fn daemon_set(set: &Value) -> Readiness {
    if !is_observed(set) {
        return Readiness::unobserved();
    }
    let wanted = count(set, "desiredNumberScheduled");
    let to_update = if set["spec"]["updateStrategy"]["type"] == "OnDelete" {
        0
    } else {
        wanted
    };
    let awaited = shortfall(set, "updatedNumberScheduled", to_update, "pods are updated")
        .or_else(|| shortfall(set, "numberAvailable", wanted, "pods are available"));
    unless_awaiting(set, awaited)
}

pub(super) fn replica_set(set: &Value) -> Readiness {
    if !is_observed(set) {
        return Readiness::unobserved();
    }
    let wanted = wanted_replicas(set);
    let awaited = shortfall(set, "availableReplicas", wanted, "replicas are available")
        .or_else(|| surplus(set, wanted));
    unless_awaiting(set, awaited)
}

pub(super) fn job(job: &Value) -> Readiness {
    if conditions::find(job, "Complete", "True").is_some() {
        return Readiness::ready();
    }
    if let Some(failure) = conditions::find(job, "Failed", "True") {
        return Readiness::failed(failure.explain("the Job failed"));
    }
    if job["spec"]["suspend"] == true {
        return Readiness::waiting("the Job is suspended");
    }
    let wanted = job["spec"]["completions"].as_i64().unwrap_or(1);
    let mut reason = format!(
        "{} of {wanted} pods have succeeded",
        count(job, "succeeded")
    );
    if count(job, "failed") > 0 {
        reason += &format!(", and {} failed", count(job, "failed"));
    }
    Readiness::waiting(reason)
}

pub(super) fn pod(pod: &Value) -> Readiness {
    if pod["status"]["phase"] == "Running" && conditions::find(pod, "Ready", "True").is_some() {
        return Readiness::ready();
    }
    for (name, state) in container_states(pod) {
        if state["waiting"]["reason"] == "CrashLoopBackOff" {
            let summary = format!("the container `{name}` keeps crashing");
            return Readiness::failed(explain(&summary, &state["waiting"]));
        }
    }
    pod_in_phase(pod, "the Pod is running, but is not ready")
}

pub(super) fn pod_in_phase(pod: &Value, reason_while_running: &str) -> Readiness {
    match pod["status"]["phase"].as_str() {
        Some("Succeeded") => Readiness::ready(),
        Some("Failed") => Readiness::failed(why_pod_failed(pod)),
        Some("Running") => Readiness::waiting(reason_while_running),
        _ => Readiness::waiting(why_pod_is_pending(pod)),
    }
}

fn why_pod_failed(pod: &Value) -> String {
    for (name, state) in container_states(pod) {
        let ending = &state["terminated"];
        if let Some(code) = ending["exitCode"].as_i64().filter(|code| *code != 0) {
            let summary = format!("the Pod failed, as the container `{name}` exited with {code}");
            return explain(&summary, ending);
        }
    }
    explain("the Pod failed", &pod["status"])
}

fn why_pod_is_pending(pod: &Value) -> String {
    if let Some(scheduling) = conditions::find(pod, "PodScheduled", "False") {
        return scheduling.explain("the Pod has no node yet");
    }
    for (name, state) in container_states(pod) {
        if state["waiting"].is_object() {
            let summary = format!("the container `{name}` has not started");
            return explain(&summary, &state["waiting"]);
        }
    }
    "the Pod has not started yet".to_owned()
}

/// Returns the name and the state of each container, in the order in which they start.
fn container_states(pod: &Value) -> Vec<(&str, &Value)> {
    let mut states = Vec::new();
    for list in ["initContainerStatuses", "containerStatuses"] {
        for container in pod["status"][list].as_array().into_iter().flatten() {
            let name = container["name"].as_str().unwrap_or_default();
            states.push((name, &container["state"]));
        }
    }
    states
}

/// Until the controller has written a status, its counts are all zero and mean nothing.
fn is_observed(workload: &Value) -> bool {
    count(workload, "observedGeneration") > 0
}

fn wanted_replicas(workload: &Value) -> i64 {
    workload["spec"]["replicas"].as_i64().unwrap_or(1)
}

fn count(workload: &Value, field: &str) -> i64 {
    workload["status"][field].as_i64().unwrap_or(0)
}

fn shortfall(workload: &Value, field: &str, wanted: i64, predicate: &str) -> Option<String> {
    let actual = count(workload, field);
    (actual < wanted).then(|| format!("{actual} of {wanted} {predicate}"))
}

fn surplus(workload: &Value, wanted: i64) -> Option<String> {
    let actual = count(workload, "replicas");
    (actual > wanted).then(|| format!("{} of {actual} replicas have yet to stop", actual - wanted))
}

fn unless_awaiting(workload: &Value, awaited: Option<String>) -> Readiness {
    let Some(reason) = awaited else {
        return Readiness::ready();
    };
    // A quota or a policy that refuses the pods shows nowhere else.
    match conditions::find(workload, "ReplicaFailure", "True") {
        Some(failure) => Readiness::waiting(failure.explain(&reason)),
        None => Readiness::waiting(reason),
    }
}
