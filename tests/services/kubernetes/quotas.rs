//! Quotas and limit ranges, which refuse an object until they are changed or something else is
//! gone.

use super::{CLAIM, Namespace, named_it, wait_until};

const POD: &str =
    "apiVersion: v1, kind: Pod, spec: { containers: [{ name: a, image: one, args: [first] }] }";
const LIMIT_RANGE: &str = "apiVersion: v1, kind: LimitRange, spec: { limits: [{ type: Container, defaultRequest: { cpu: \
     100m } }] }";

/// Makes a quota of one resource, and waits until its controller has counted `used`.
fn limit(namespace: &Namespace, name: &str, resource: &str, hard: &str, used: &str) {
    namespace
        .kubectl(&format!("create quota {name} --hard {resource}={hard}"))
        .ok();
    let quota = || {
        namespace
            .kubectl(&format!("get quota {name} -o json"))
            .ok()
            .json()
    };
    wait_until("the quota is counted", || {
        quota()["status"]["used"][resource] == used
    });
}

#[test]
fn a_quota_is_raised_in_the_same_apply_as_the_object_that_depends_on_it() {
    let namespace = Namespace::new("exceeded");
    let project = namespace.with_resources(
        "
  quota:
    type: k.object
    config: { apiVersion: v1, kind: ResourceQuota, metadata: { name: it }, spec: { hard: { configmaps: 0 } } }
  it: { type: k.object, when: false, config: { apiVersion: v1, kind: ConfigMap, metadata: { name: it } } }
",
    );
    project.converge(&["create quota"]);
    wait_until("the quota is counted", || {
        namespace.object("quota")["status"]["used"]["configmaps"] == "0"
    });
    project
        .change("when: false", "when: true")
        .change("configmaps: 0", "configmaps: 1");
    project
        .run("plan")
        .exits(1)
        .says("exceeded quota")
        .says("name it in `dependsOn`")
        .lacks("already exists");
    project
        .change("when: true", "dependsOn: [quota]")
        .run("apply --yes")
        .ok();
    assert_eq!(namespace.object("configmap")["metadata"]["name"], "it");
}

#[test]
fn a_pod_applies_with_the_limit_range_that_its_quota_needs_and_settles() {
    let namespace = Namespace::new("ranged");
    limit(&namespace, "cpu", "requests.cpu", "100m", "0");
    let project = namespace.with_resources(&format!(
        "\n  range: {{ type: k.object, config: {} }}\n  it: {{ type: k.object, when: true, \
         config: {} }}\n",
        named_it(LIMIT_RANGE),
        named_it(POD)
    ));
    project
        .run("plan")
        .exits(1)
        .says("must specify requests.cpu")
        .says("name that in `dependsOn`");
    project
        .change("when: true", "dependsOn: [range]")
        .run("apply --yes")
        .ok()
        .lacks("still differs");
    project.run("plan --detailed-exitcode").ok();
    for (old, new) in [("image: one", "image: two"), ("image: two", "image: three")] {
        project.change(old, new).converge(&["update it"]);
        let annotations = &namespace.object("pod")["metadata"]["annotations"];
        assert_eq!(
            annotations.as_object().unwrap().keys().collect::<Vec<_>>(),
            ["kubernetes.io/limit-ranger"]
        );
    }

    // The quota is full, and the new Pod gets the same default as the old one.
    project
        .change("[first]", "[second]")
        .converge(&["replace it"]);
    let uid = namespace.uid("pod");
    project.change("args:", "resources: { requests: { cpu: 200m } }, args:");
    project
        .run("apply --yes --replace it")
        .exits(1)
        .says("exceeded quota");
    assert_eq!(namespace.uid("pod"), uid);
}

#[test]
fn a_replacement_must_fit_every_quota() {
    let namespace = Namespace::new("two-quotas");
    let project = namespace.with_object(CLAIM);
    project.converge(&["create it"]);
    // The server names any one of the quotas that are exceeded, so it nearly always names one of
    // these.
    for number in 0..5 {
        limit(
            &namespace,
            &format!("count-{number}"),
            "persistentvolumeclaims",
            "1",
            "1",
        );
    }
    limit(&namespace, "size", "requests.storage", "4Gi", "2Gi");
    limit(
        &namespace,
        "class",
        "two.storageclass.storage.k8s.io/persistentvolumeclaims",
        "0",
        "0",
    );
    let uid = namespace.uid("pvc");
    project
        .change("ClassName: one", "ClassName: two")
        .run("apply --yes")
        .exits(1)
        .says("the quota `class` has no room");
    project
        .change("ClassName: two", "ClassName: three")
        .change("2Gi", "5Gi");
    project
        .run("apply --yes")
        .exits(1)
        .says("the quota `size` has no room");
    assert_eq!(namespace.uid("pvc"), uid);
    project.change("5Gi", "4Gi").converge(&["replace it"]);
}

#[test]
fn a_rename_under_a_full_quota_is_told_to_destroy_first() {
    let namespace = Namespace::new("full-rename");
    let project = namespace.with_object("apiVersion: v1, kind: ConfigMap");
    project.converge(&["create it"]);
    limit(&namespace, "one", "configmaps", "1", "1");
    project
        .change("name: it", "name: other")
        .run("plan")
        .exits(1)
        .says("first run `caisson destroy --target`");
    project.run("destroy --yes --target it").ok();
    wait_until("the quota is free", || {
        namespace.kubectl("get quota one -o json").json()["status"]["used"]["configmaps"] == "0"
    });
    project.converge(&["create it"]);
}
