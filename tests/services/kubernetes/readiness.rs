//! The output `readiness`, from what the real controllers report.

use serde_json::json;

use super::{Namespace, wait_until, workload};

const WAIT: &str = "type: k.object
    waitFor: ${self.readiness.ready}
    failWhen: ${self.readiness.failed}";

#[test]
fn a_rollout_is_ready_once_its_pods_are() {
    let namespace = Namespace::new("ready");
    let project = namespace.with_object(&workload("Deployment", "replicas: 2,", "", ""));
    project.change(
        "resources:",
        "outputs: { readiness: '${it.readiness}' }\nresources:",
    );
    project.run("apply --yes").ok();
    wait_until("the pods are awaited", || {
        project.run("apply --yes").ok();
        project.run("output readiness").ok().json()["reason"] == "0 of 2 replicas are available"
    });

    let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    let patch = json!({"status": ready});
    for pod in namespace.kubectl("get pods -o name").ok().stdout.lines() {
        namespace
            .kubectl(&format!(
                "patch {pod} --subresource status --type merge -p '{patch}'"
            ))
            .ok();
    }
    project
        .change("type: k.object", WAIT)
        .run("apply --yes")
        .ok();
    assert_eq!(
        project.run("output readiness").ok().json(),
        json!({"ready": true, "failed": false, "reason": ""})
    );
}

#[test]
fn a_rollout_that_passes_its_deadline_has_failed() {
    let namespace = Namespace::new("unready");
    let fields = workload("Deployment", "progressDeadlineSeconds: 1,", "", "");
    let project = namespace.with_object(&fields);
    project.change("type: k.object", WAIT);
    project.run("apply --yes").exits(1).says("failWhen");
    let reason = project.run("state show it").ok();
    reason.prints("the rollout failed: ProgressDeadlineExceeded");
}
