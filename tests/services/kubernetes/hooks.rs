//! `kubernetes.hooks` and `kubernetes.release`. No pod ever runs here, so the tests say how each
//! one ends.

use std::process::Child;

use serde_json::{Value, json};

use super::{Namespace, wait_until};
use crate::clients::{kubectl, kubernetes_object};
use crate::project::Project;

const SECRET: &str = "correct-horse-battery";

fn metadata(name: &str, policy: &str) -> Value {
    let mut metadata = json!({"name": name, "annotations": {"helm.sh/hook": "pre-install"}});
    if !policy.is_empty() {
        metadata["annotations"]["helm.sh/hook-delete-policy"] = policy.into();
    }
    metadata
}

fn job(name: &str, policy: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": "one"}]});
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata(name, policy),
        "spec": {"backoffLimit": 0, "template": {"spec": pod}},
    })
}

fn plain(kind: &str, name: &str, policy: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata(name, policy)})
}

fn start(project: &Project, command: &str) -> Child {
    project.command(command).spawn().unwrap()
}

/// Returns whether the command succeeded, and all that it printed.
fn finish(child: Child) -> (bool, String) {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success(), text)
}

#[track_caller]
fn succeeds(child: Child) {
    let (is_success, text) = finish(child);
    assert!(is_success, "{text}");
}

impl Namespace {
    fn with_hooks(&self, event: &str, objects: &[Value]) -> Project {
        let config = json!({"event": event, "fingerprint": "first", "objects": objects});
        self.with_resources(&format!(
            "\n  it:\n    type: k.hooks\n    config: {config}\n"
        ))
    }

    fn names(&self, kinds: &str) -> Vec<String> {
        let listed = self.kubectl(&format!("get {kinds} -o name")).ok().stdout;
        listed.lines().map(str::to_owned).collect()
    }

    fn pending_pod(&self) -> String {
        let mut pods = Vec::new();
        wait_until("a pod is pending", || {
            pods = self.names("pods --field-selector status.phase=Pending");
            !pods.is_empty()
        });
        assert_eq!(pods.len(), 1, "hooks run one at a time: {pods:?}");
        pods.remove(0)
    }

    /// Waits for a pod, gives it this phase, and returns its name.
    fn end_pod(&self, phase: &str) -> String {
        let (pod, patch) = (self.pending_pod(), json!({"status": {"phase": phase}}));
        self.kubectl(&format!(
            "patch {pod} --subresource status --type merge -p '{patch}'"
        ))
        .ok();
        pod
    }
}

#[test]
fn hooks_run_in_order_and_are_deleted_by_their_policies() {
    let namespace = Namespace::new("hooks-order");
    let mut pod = plain("Pod", "third", "hook-failed, hook-succeeded");
    pod["spec"] = job("", "")["spec"]["template"]["spec"].clone();
    let objects = [
        plain("ConfigMap", "first", "hook-succeeded"),
        job("it", ""),
        pod,
    ];
    let project = namespace.with_hooks("pre-upgrade", &objects);
    project
        .run("plan")
        .ok()
        .prints("pre-upgrade hooks: these run now")
        .prints("Job.batch/it");

    let mut uids = Vec::new();
    for _ in 0..2 {
        let apply = start(&project, "apply --yes");
        namespace.pending_pod();
        namespace.kubectl("get configmap first").ok();
        assert!(namespace.end_pod("Succeeded").starts_with("pod/it-"));
        assert_eq!(namespace.end_pod("Succeeded"), "pod/third");
        succeeds(apply);
        namespace.kubectl("get configmap first").exits(1);
        namespace.kubectl("get pod third").exits(1);
        uids.push(namespace.uid("job"));
        project.run("plan --detailed-exitcode").ok();
        project.run("drift").ok();
        project.change(r#""fingerprint":""#, r#""fingerprint":"next-"#);
    }
    assert_ne!(uids[0], uids[1]);
    // An update names the hooks that have not changed too.
    project
        .run("plan")
        .ok()
        .prints("ConfigMap/first\n")
        .lacks("fingerprint");
    project.run("destroy --yes").ok().prints("nothing runs");
    assert_eq!(namespace.uid("job"), uids[1]);
}

#[test]
fn a_failed_hook_gives_its_reason_and_runs_again() {
    let namespace = Namespace::new("hooks-failure");
    let objects = [
        plain("ConfigMap", "before", "hook-succeeded"),
        job("it", "hook-succeeded"),
        plain("ConfigMap", "after", ""),
    ];
    let project = namespace.with_hooks("post-install", &objects);
    for _ in ["create", "update"] {
        let apply = start(&project, "apply --yes");
        namespace.end_pod("Failed");
        let (is_success, text) = finish(apply);
        let reason =
            "the post-install hook Job.batch/it failed: the Job failed: BackoffLimitExceeded";
        assert!(!is_success && text.contains(reason), "{text}");
        assert!(text.contains("(the Pod failed)"), "{text}");
        namespace.kubectl("get configmap before").exits(1);
        namespace.kubectl("get configmap after").exits(1);
        namespace.kubectl("get job it").ok();

        // The failed Job is still there, and has no policy that would clear it away.
        let apply = start(&project, "apply --yes");
        namespace.end_pod("Succeeded");
        succeeds(apply);
        namespace.kubectl("delete configmap after").ok();
        assert_eq!(namespace.object("job"), Value::Null);
        project.change(r#""fingerprint":""#, r#""fingerprint":"next-"#);
    }
}

#[test]
fn delete_hooks_run_only_at_the_delete_and_hold_it_up_if_they_fail() {
    let namespace = Namespace::new("hooks-delete");
    let project = namespace.with_hooks("pre-delete", &[job("it", "hook-failed")]);
    project
        .run("plan")
        .ok()
        .prints("these run only when this is deleted");
    project.converge(&["create it"]);
    project.change("first", "second").converge(&["update it"]);
    assert_eq!(namespace.object("job"), Value::Null);

    let destroy = start(&project, "destroy --yes");
    namespace.end_pod("Failed");
    let (is_success, text) = finish(destroy);
    assert!(
        !is_success && text.contains("pre-delete hooks: these run now"),
        "{text}"
    );
    assert_eq!(namespace.object("job"), Value::Null);

    let destroy = start(&project, "destroy --yes");
    namespace.end_pod("Succeeded");
    succeeds(destroy);
    project.run("plan").ok().prints("1 to create");
}

#[test]
fn a_failed_delete_hook_runs_once_and_says_how_to_go_on() {
    let namespace = Namespace::new("hooks-forget");
    let project = namespace.with_hooks("pre-delete", &[job("it", "")]);
    project.converge(&["create it"]);
    let destroy = start(&project, "destroy --yes");
    namespace.pending_pod();
    let uid = namespace.uid("job");
    namespace.end_pod("Failed");
    let (is_success, text) = finish(destroy);
    assert!(
        !is_success && text.contains("run `caisson state forget` on this resource"),
        "{text}"
    );

    project.run("state forget it").ok();
    project.run("destroy --yes").ok();
    assert_eq!(namespace.uid("job"), uid);
}

#[test]
fn delete_hooks_are_skipped_where_the_namespace_is_gone_or_going() {
    let going = Namespace::new("hooks-going");
    going.kubectl("create configmap held").ok();
    let hold = json!({"metadata": {"finalizers": ["example.com/hold"]}});
    going
        .kubectl(&format!("patch configmap held --type merge -p '{hold}'"))
        .ok();
    kubectl("delete namespace hooks-going --wait=false").ok();

    let namespace = Namespace::new("hooks-staying");
    let mut objects = [
        job("first", "hook-succeeded"),
        job("second", "hook-succeeded"),
        plain("ConfigMap", "last", ""),
    ];
    objects[0]["metadata"]["namespace"] = "hooks-gone".into();
    objects[1]["metadata"]["namespace"] = "hooks-going".into();
    let project = namespace.with_hooks("pre-delete", &objects);
    project.converge(&["create it"]);
    project
        .run("destroy --yes")
        .ok()
        .says("first is skipped: the namespace `hooks-gone` is gone")
        .says("second is skipped: the namespace `hooks-going` is gone or is being deleted");
    namespace.kubectl("get configmap last").ok();
}

#[test]
fn a_killed_run_is_taken_up_without_running_a_hook_twice_or_storing_a_secret() {
    let namespace = Namespace::new("hooks-kill");
    let mut secret = plain("Secret", "it", "hook-succeeded");
    secret["data"] = json!({"password": "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5"});
    let mut generated = job("", "hook-succeeded");
    generated["metadata"]["generateName"] = "migrate-".into();
    let project = namespace.with_hooks("pre-install", &[secret, generated]);
    project
        .run("plan --verbose")
        .ok()
        .prints("Job.batch/migrate-*")
        .lacks("Y29ycmVjdC");

    let mut apply = start(&project, "apply --yes");
    let pod = namespace.pending_pod();
    apply.kill().unwrap();
    apply.wait().unwrap();
    project
        .run("plan")
        .ok()
        .prints("an interrupted create is still in progress");
    let files = project.files(".caisson");
    assert!(!files.is_empty());
    for file in files {
        let bytes = std::fs::read(project.path(".caisson").join(&file)).unwrap();
        assert!(
            !String::from_utf8_lossy(&bytes).contains("Y29ycmVjdC"),
            "{file}"
        );
    }

    let apply = start(&project, "apply --yes");
    assert_eq!(namespace.end_pod("Succeeded"), pod);
    succeeds(apply);
    assert_eq!(namespace.names("jobs,secrets"), [""; 0]);
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_job_that_vanishes_between_two_polls_counts_as_it_ended() {
    let namespace = Namespace::new("hooks-vanish");
    let project = namespace.with_hooks("pre-install", &[job("it", "")]);
    project.change("type: k.hooks", "type: k.hooks\n    timeout: 3s");
    // The apply gives up waiting, so nothing polls while the Job ends and goes.
    let time_out = || project.run("apply --yes").exits(1).says("timed out");
    let end_and_vanish = |phase: &str, condition: &str| {
        namespace.end_pod(phase);
        namespace
            .kubectl(&format!("wait --for condition={condition} job/it"))
            .ok();
        namespace.kubectl("delete job it").ok();
    };
    time_out();
    end_and_vanish("Failed", "Failed");
    time_out();
    end_and_vanish("Succeeded", "Complete");
    project.run("apply --yes").ok();
    assert_eq!(namespace.object("job"), Value::Null);
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_definition_is_never_deleted_and_serves_the_hooks_after_it() {
    let namespace = Namespace::new("hooks-crd");
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let mut definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata("things.hooks-crd.test", "before-hook-creation,hook-succeeded"),
        "spec": {
            "group": "hooks-crd.test",
            "scope": "Namespaced",
            "names": {"kind": "Thing", "plural": "things"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    definition["metadata"]["namespace"] = "ignored".into();
    let mut thing = plain("Thing", "it", "");
    thing["apiVersion"] = "hooks-crd.test/v1".into();
    let project = namespace.with_hooks("pre-install", &[definition, thing]);
    let uid = || kubernetes_object("crd things.hooks-crd.test")["metadata"]["uid"].clone();
    project.converge(&["create it"]);
    let first = uid();
    project.change("first", "second").converge(&["update it"]);
    assert!(first.is_string() && first == uid());
    kubectl("-n hooks-crd get things.hooks-crd.test it").ok();
}

#[test]
fn a_refused_hook_ends_the_run_and_quotes_no_secret() {
    let namespace = Namespace::new("hooks-refused");
    let mut secret = plain("Secret", "it", "hook-succeeded");
    secret["stringData"] = json!({"password": SECRET});
    let mut invalid = plain("ConfigMap", "second", "");
    invalid["metadata"]["labels"] = json!({"a": format!("{SECRET}!")});
    let project = namespace.with_hooks("pre-install", &[secret, invalid]);
    let refused = project.run("apply --yes").exits(1);
    refused
        .says("hook ConfigMap/second failed: the cluster answered 422")
        .lacks(SECRET);
    assert_eq!(namespace.object("secret"), Value::Null);

    project.change("battery!", "battery");
    namespace.kubectl("create secret generic it").ok();
    let stranger = namespace.uid("secret");
    project
        .run("apply --yes")
        .exits(1)
        .says("an object that is no hook has its name");
    assert_eq!(namespace.uid("secret"), stranger);
    namespace.kubectl("delete secret it").ok();
    project.converge(&["create it"]);

    project.change(r#""name":"second""#, r#""title":"second""#);
    project
        .run("plan")
        .exits(1)
        .says("a hook needs a `name` or a `generateName`");
}

#[test]
fn a_release_and_an_empty_list_of_hooks_are_only_recorded() {
    let project = super::with_resources(&format!(
        "
  none: {{ type: k.hooks, config: {{ event: pre-delete, objects: [] }} }}
  release:
    type: k.release
    config:
      {{ name: a, namespace: absent, chart: shop, version: 1.0.0, revision: 1, fingerprint: f,
        drawn: {SECRET} }}
"
    ));
    project
        .run("plan")
        .ok()
        .prints("(k.release): shop 1.0.0, revision 1\n");
    project.converge(&["create none", "create release"]);
    project.change("1.0.0, revision: 1", "1.1.0, revision: 2");
    let plan = project.run("plan --verbose").ok().lacks(SECRET);
    plan.prints("(k.release): shop 1.0.0 → 1.1.0, revision 1 → 2\n");
    project.converge(&["update release"]).run("drift").ok();
    project.run("destroy --yes").ok().lacks(SECRET);
}
