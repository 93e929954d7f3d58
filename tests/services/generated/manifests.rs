//! Stacks that have `manifests`.

use super::{config_map, definition, job, planned, run_with_node, with_stacks};
use crate::clients::{kubectl, kubernetes_object};

#[test]
fn objects_in_any_order_are_installed_checked_dropped_and_destroyed() {
    let project = with_stacks(
        "\n  app:\n    manifests: [k8s, 'more/*.json']\n    namespace: any-order\n    patches:\n      \
         - { target: { kind: ConfigMap, name: second }, protected: true }",
    );
    let thing = "apiVersion: any-order.test/v1\nkind: Thing\nmetadata: { name: it }\nstatus: {}\n";
    let role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\n\
                metadata: { name: any-order, namespace: ignored, annotations: null }\n";
    project
        .write(
            "k8s/a.yaml",
            format!("{thing}---\n{}", config_map("first", "text: ${HOME}")),
        )
        .write("k8s/b.yml", config_map("second", "a: b"))
        .write(
            "k8s/z/last.yaml",
            format!("{role}---\n{}", definition("any-order.test", "Namespaced")),
        )
        .write(
            "more/list.json",
            r#"{"apiVersion": "v1", "kind": "List", "items": [
                {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "any-order"}}]}"#,
        );
    project.converge(&[
        r#"create app/object["ClusterRole.rbac.authorization.k8s.io/any-order"]"#,
        r#"create app/object["ConfigMap/any-order/first"]"#,
        r#"create app/object["ConfigMap/any-order/second"]"#,
        r#"create app/object["CustomResourceDefinition.apiextensions.k8s.io/things.any-order.test"]"#,
        r#"create app/object["Namespace/any-order"]"#,
        r#"create app/object["Thing.any-order.test/any-order/it"]"#,
    ]);
    assert_eq!(
        kubernetes_object("-n any-order configmap first")["data"]["text"],
        "${HOME}"
    );

    kubectl(r#"-n any-order patch configmap first -p '{"data": {"text": "edited"}}'"#).ok();
    project.has_drifted(&[r#"app/object["ConfigMap/any-order/first"]"#]);
    project.converge(&[r#"update app/object["ConfigMap/any-order/first"]"#]);

    let second = r#"app/object["ConfigMap/any-order/second"]"#;
    std::fs::remove_file(project.path("k8s/b.yml")).unwrap();
    project.run("apply --yes").exits(1).says("protected");
    project
        .run(&format!("apply --yes --allow-replace '{second}'"))
        .ok()
        .says("matches no object");
    assert!(kubernetes_object("-n any-order configmap second").is_null());

    project.run("destroy --yes").ok();
    assert!(kubernetes_object("namespace any-order").is_null());
    assert!(kubernetes_object("crd things.any-order.test").is_null());
}

#[test]
fn a_kind_that_a_dependency_defines_is_planned_in_the_first_round() {
    let project = with_stacks(
        "\n  things: { manifests: [thing.yaml], dependsOn: [kinds] }\n  kinds: { manifests: [crd.yaml] }",
    );
    project
        .write("crd.yaml", definition("first-round.test", "Cluster"))
        .write(
            "thing.yaml",
            "apiVersion: first-round.test/v1\nkind: Thing\nmetadata: { name: it }\n",
        );
    let actions = [
        r#"create kinds/object["CustomResourceDefinition.apiextensions.k8s.io/things.first-round.test"]"#,
        r#"create things/object["Thing.first-round.test/it"]"#,
    ];
    assert_eq!(planned(&project, ""), actions);
    project.converge(&actions).run("destroy --yes").ok();
}

#[test]
fn a_failed_job_ends_the_wait_with_its_reason_and_holds_the_dependents() {
    let project = with_stacks(
        "\n  work: { manifests: [job.yaml], namespace: after-job, createNamespace: true, wait: true }\n  \
         later: { manifests: [later.yaml], namespace: after-job, dependsOn: [work] }",
    );
    project
        .write("job.yaml", job("migrate", ""))
        .write("later.yaml", config_map("later", "a: b"));
    let (failed, _) = run_with_node(&project, "apply --yes", "after-job", &["migrate"]);
    failed
        .exits(1)
        .says("BackoffLimitExceeded")
        .says("Job.batch/after-job/migrate");
    assert!(kubernetes_object("-n after-job configmap later").is_null());
    project.run("plan").ok().prints("BackoffLimitExceeded");

    let again = r#"apply --yes --replace 'work/object["Job.batch/after-job/migrate"]'"#;
    let (succeeded, jobs) = run_with_node(&project, again, "after-job", &[]);
    succeeded.ok();
    assert_eq!(jobs, ["migrate"]);
    assert_eq!(
        kubernetes_object("-n after-job configmap later")["data"]["a"],
        "b"
    );
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn an_object_that_is_dropped_stays_if_the_others_cannot_be_applied() {
    kubectl("create namespace dropping").ok();
    let project = with_stacks("\n  app: { manifests: [all.yaml], namespace: dropping }");
    project.write("all.yaml", config_map("old", "a: b"));
    project.run("apply --yes").ok();

    // The plan cannot check an object whose namespace is missing, so only the apply fails.
    let homeless =
        config_map("new", "a: b").replace("name: new", "name: new\n  namespace: missing");
    project
        .write("all.yaml", homeless)
        .run("apply --yes")
        .exits(1);
    assert_eq!(
        kubernetes_object("-n dropping configmap old")["data"]["a"],
        "b"
    );
}

#[test]
fn a_saved_plan_is_stale_once_a_file_of_a_kustomization_changes() {
    kubectl("create namespace overlay").ok();
    let project = with_stacks("\n  app: { manifests: [prod] }");
    project
        .write("base/kustomization.yaml", "resources: [settings.yaml]")
        .write("base/settings.yaml", config_map("settings", "a: b"))
        .write(
            "prod/kustomization.yaml",
            "resources: [../base]\nnamespace: overlay\nnamePrefix: prod-",
        );
    project.run("plan --out first.plan").ok();
    project.edit("base/settings.yaml", "a: b", "a: c");
    project
        .run("apply first.plan")
        .exits(1)
        .says("base/settings.yaml");
    project.converge(&[r#"create app/object["ConfigMap/overlay/prod-settings"]"#]);
}

#[test]
fn a_namespace_or_a_definition_never_takes_along_what_is_to_stay() {
    let project = with_stacks(
        "\n  app:\n    manifests: [around.yaml, thing.yaml]\n    namespace: occupied\n    \
         patches: [{ target: { kind: Thing }, protected: true }]",
    );
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: { name: occupied }\n";
    project
        .write(
            "around.yaml",
            format!(
                "{namespace}---\n{}",
                definition("occupied.test", "Namespaced")
            ),
        )
        .write(
            "thing.yaml",
            "apiVersion: occupied.test/v1\nkind: Thing\nmetadata: { name: it }\n",
        );
    project.run("apply --yes").ok();
    let replace = r#"plan --replace 'app/object["Namespace/occupied"]'"#;
    project
        .run(replace)
        .exits(1)
        .says("which is protected or retained");

    project
        .run("plan --destroy --allow-replace 'app/object[\"Thing.occupied.test/occupied/it\"]'")
        .ok()
        .prints("all its objects go with it");

    project.change("around.yaml, ", "");
    project.run("plan").ok().prints("deleting it would take");
    project.converge(&[
        r#"forget app/object["CustomResourceDefinition.apiextensions.k8s.io/things.occupied.test"]"#,
        r#"forget app/object["Namespace/occupied"]"#,
    ]);
    assert!(!kubernetes_object("-n occupied things.occupied.test it").is_null());
}

#[test]
fn a_plan_warns_of_a_namespace_that_nothing_makes() {
    let project = with_stacks("\n  app: { manifests: [all.yaml], namespace: nowhere }");
    project.write("all.yaml", config_map("it", "a: b"));
    project
        .run("plan")
        .ok()
        .says("the namespace `nowhere` of `app` does not exist");
    project.change("nowhere", "nowhere, createNamespace: true");
    project.run("plan").ok().lacks("warning");
}
