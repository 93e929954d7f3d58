use serde_json::{Value, json};

use super::Readiness;

/// Judges an object in its second generation. `kind` is written as in `apps/v1 Deployment`.
fn judge(kind: &str, spec: Value, status: Value) -> String {
    let (api_version, kind) = kind.split_once(' ').unwrap();
    let readiness = Readiness::of(&json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"generation": 2},
        "spec": spec,
        "status": status,
    }));
    match (readiness.ready, readiness.failed) {
        (true, false) => format!("ready{}", readiness.reason),
        (false, true) => format!("failed: {}", readiness.reason),
        (false, false) => readiness.reason,
        (true, true) => panic!("{readiness:?}"),
    }
}

fn with_condition(condition_type: &str, status: &str, reason: &str) -> Value {
    let condition = json!({"type": condition_type, "status": status, "reason": reason});
    json!({"observedGeneration": 2, "conditions": [condition]})
}

const UNOBSERVED: &str = "its controller has not seen the latest change yet";

#[test]
fn a_deployment_is_ready_once_its_rollout_is_over() {
    let deployment = |status| judge("apps/v1 Deployment", json!({"replicas": 3}), status);
    let counts = |all: u8, updated: u8, available: u8| {
        deployment(json!({
            "observedGeneration": 2,
            "replicas": all,
            "updatedReplicas": updated,
            "availableReplicas": available,
        }))
    };
    assert_eq!(deployment(json!({})), UNOBSERVED);
    assert_eq!(counts(4, 1, 3), "1 of 3 replicas are updated");
    assert_eq!(counts(3, 3, 1), "1 of 3 replicas are available");
    assert_eq!(counts(4, 3, 3), "1 of 4 replicas have yet to stop");
    assert_eq!(counts(3, 3, 3), "ready");
    assert_eq!(
        deployment(with_condition("ReplicaFailure", "True", "FailedCreate")),
        "0 of 3 replicas are updated: FailedCreate"
    );
    assert_eq!(
        judge("apps/v1 Deployment", json!({"paused": true}), json!({})),
        "ready"
    );
}

#[test]
fn the_failure_of_an_earlier_rollout_does_not_count() {
    let deployment = |status| judge("apps/v1 Deployment", json!({}), status);
    let mut status = with_condition("Progressing", "False", "ProgressDeadlineExceeded");
    assert_eq!(
        deployment(status.clone()),
        "failed: the rollout failed: ProgressDeadlineExceeded"
    );
    status["observedGeneration"] = 1.into();
    assert_eq!(deployment(status), UNOBSERVED);
}

#[test]
fn a_set_waits_only_for_the_pods_that_its_strategy_updates() {
    let status = json!({
        "observedGeneration": 2,
        "replicas": 3,
        "readyReplicas": 3,
        "updatedReplicas": 1,
        "desiredNumberScheduled": 3,
        "numberAvailable": 3,
    });
    let set = |kind, strategy| {
        judge(
            kind,
            json!({"replicas": 3, "updateStrategy": strategy}),
            status.clone(),
        )
    };
    let (stateful, daemon) = ("apps/v1 StatefulSet", "apps/v1 DaemonSet");
    assert_eq!(set(stateful, json!({})), "1 of 3 replicas are updated");
    assert_eq!(
        set(stateful, json!({"rollingUpdate": {"partition": 2}})),
        "ready"
    );
    assert_eq!(set(stateful, json!({"type": "OnDelete"})), "ready");
    assert_eq!(set(daemon, json!({})), "0 of 3 pods are updated");
    assert_eq!(set(daemon, json!({"type": "OnDelete"})), "ready");
    assert_eq!(
        set("apps/v1 ReplicaSet", json!({})),
        "0 of 3 replicas are available"
    );
}

#[test]
fn jobs_and_pods_say_why_they_failed() {
    let job = |status| judge("batch/v1 Job", json!({}), status);
    assert_eq!(
        job(json!({"failed": 2})),
        "0 of 1 pods have succeeded, and 2 failed"
    );
    assert_eq!(job(with_condition("Complete", "True", "")), "ready");
    assert_eq!(
        job(with_condition("Failed", "True", "DeadlineExceeded")),
        "failed: the Job failed: DeadlineExceeded"
    );

    let pod = |phase: &str, state: Value| {
        let containers = json!([{"name": "app", "state": state}]);
        judge(
            "v1 Pod",
            json!({}),
            json!({"phase": phase, "containerStatuses": containers}),
        )
    };
    assert_eq!(
        pod("Pending", json!({"waiting": {"reason": "ErrImagePull"}})),
        "the container `app` has not started: ErrImagePull"
    );
    assert_eq!(
        pod("Running", json!({})),
        "the Pod is running, but is not ready"
    );
    assert_eq!(
        pod(
            "Running",
            json!({"waiting": {"reason": "CrashLoopBackOff"}})
        ),
        "failed: the container `app` keeps crashing: CrashLoopBackOff"
    );
    assert_eq!(
        pod(
            "Failed",
            json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}})
        ),
        "failed: the Pod failed, as the container `app` exited with 137: OOMKilled"
    );
    assert_eq!(pod("Succeeded", json!({})), "ready");
}

#[test]
fn claims_services_and_apis_wait_for_what_serves_them() {
    let claim = |phase| {
        judge(
            "v1 PersistentVolumeClaim",
            json!({}),
            json!({"phase": phase}),
        )
    };
    assert_eq!(claim("Pending"), "the claim is not bound to a volume yet");
    assert_eq!(claim("Bound"), "ready");

    let service = |kind, status| judge("v1 Service", json!({"type": kind}), status);
    let address = json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}});
    assert_eq!(service("ClusterIP", json!({})), "ready");
    assert_eq!(
        service("LoadBalancer", json!({})),
        "the load balancer has no address yet"
    );
    assert_eq!(service("LoadBalancer", address), "ready");

    let api = |status| judge("apiregistration.k8s.io/v1 APIService", json!({}), status);
    assert_eq!(
        api(with_condition("Available", "False", "MissingEndpoints")),
        "the API is not available yet: MissingEndpoints"
    );
    let definition = |status| {
        judge(
            "apiextensions.k8s.io/v1 CustomResourceDefinition",
            json!({}),
            status,
        )
    };
    assert_eq!(
        definition(json!({})),
        "the definition is not established yet"
    );
    assert_eq!(
        definition(with_condition("Established", "True", "")),
        "ready"
    );
}

#[test]
fn any_other_kind_goes_by_the_usual_conditions() {
    // Only the built-in kind of this name has replicas to wait for.
    let custom = |status| judge("example.test/v1 Deployment", json!({}), status);
    assert_eq!(custom(Value::Null), "ready");
    assert_eq!(
        custom(json!({"observedGeneration": "a1", "conditions": "none"})),
        "ready"
    );
    assert_eq!(custom(json!({"observedGeneration": 1})), UNOBSERVED);
    assert_eq!(custom(with_condition("Ready", "True", "Issued")), "ready");
    assert_eq!(
        custom(with_condition("Ready", "Unknown", "Pending")),
        "it is not ready: Pending"
    );
    assert_eq!(
        custom(with_condition("Reconciling", "True", "")),
        "it is being reconciled"
    );
    assert_eq!(
        custom(with_condition("Stalled", "True", "BadURL")),
        "failed: it has stalled: BadURL"
    );
    let stale = json!({"type": "Ready", "status": "True", "observedGeneration": 1});
    assert_eq!(custom(json!({"conditions": [stale]})), UNOBSERVED);
}
