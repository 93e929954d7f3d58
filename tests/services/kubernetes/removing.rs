//! Fields that are taken out of the config, whoever holds them.

use serde_json::{Value, json};

use super::{DRY_RUN_GRANT, Namespace, named_it, planned_changes, workload};
use crate::project::Project;

const SETTINGS: &str = "apiVersion: v1, kind: ConfigMap, data: { a: one, debug: loud }";

fn adopting(namespace: &Namespace, fields: &str) -> Project {
    let project = namespace.with_object(fields);
    project
        .change("type: k.object", "type: k.object\n    adopt: true")
        .converge(&["import it"]);
    project
}

#[test]
fn a_field_goes_after_adopting_whoever_made_the_object() {
    let namespace = Namespace::new("adopted");
    for command in [
        "apply",
        "apply --server-side",
        "create --field-manager helm",
    ] {
        namespace.send(
            command,
            &named_it(&SETTINGS.replace("a: one", "a: one, theirs: kept")),
        );
        let project = adopting(&namespace, SETTINGS);
        project.change(", debug: loud", "");
        assert_eq!(planned_changes(&project), ["data.debug"], "{command}");
        project.converge(&["update it"]);
        assert_eq!(
            namespace.object("configmap")["data"],
            json!({"a": "one", "theirs": "kept"}),
            "{command}"
        );
        project
            .change(", data: { a: one }", "")
            .change(DRY_RUN_GRANT, "")
            .converge(&["update it"]);
        assert_eq!(
            namespace.object("configmap")["data"],
            json!({"theirs": "kept"}),
            "{command}"
        );
        project.run("destroy --yes").ok();
    }
}

#[test]
fn a_field_goes_that_had_its_value_before_the_config_gained_it() {
    let namespace = Namespace::new("recorded");
    let project = namespace.with_object(SETTINGS);
    project.converge(&["create it"]);
    namespace
        .kubectl(r#"patch configmap it --field-manager tool -p '{"data": {"b": "two"}}'"#)
        .ok();
    project
        .change("a: one", "a: one, b: two")
        .converge(&["record it"]);
    project.change(", b: two", "").converge(&["update it"]);
    assert_eq!(
        namespace.object("configmap")["data"],
        json!({"a": "one", "debug": "loud"})
    );
}

#[test]
fn structures_and_elements_go_with_their_defaults_in_one_write() {
    let (probe, variable) = (
        "livenessProbe: { httpGet: { port: 80 } },",
        "{ name: B, value: b }, ",
    );
    let fields = workload(
        "Deployment",
        "replicas: 2,",
        "",
        &format!("{probe} env: [{variable}{{ name: A }}],"),
    );
    for (name, has_managers) in [("structures", true), ("restored", false)] {
        let namespace = Namespace::new(name);
        let with_sidecar =
            fields.replace("image: one }", "image: one }, { name: sidecar, image: a }");
        namespace.send("create --field-manager helm", &named_it(&with_sidecar));
        if !has_managers {
            namespace.kubectl(r#"patch deployment it --type merge -p '{"metadata": {"managedFields": [{}]}}'"#).ok();
        }
        let project = if has_managers {
            adopting(&namespace, &fields)
        } else {
            adopting(&namespace, &with_sidecar)
        };
        project
            .change(probe, "")
            .change(variable, "")
            .change("replicas: 2,", "")
            .converge(&["update it"]);
        let deployment = namespace.object("deployment");
        let containers = &deployment["spec"]["template"]["spec"]["containers"];
        assert_eq!(
            (&containers[0]["livenessProbe"], &containers[0]["env"]),
            (&Value::Null, &json!([{"name": "A"}]))
        );
        assert_eq!(
            (&containers[1]["name"], &deployment["spec"]["replicas"]),
            (&json!("sidecar"), &json!(1))
        );
        assert_eq!(deployment["metadata"]["generation"], 2, "{name}");
    }
}

#[test]
fn a_field_stays_that_another_manager_has_changed_or_shares() {
    let namespace = Namespace::new("handed-over");
    let project = namespace.with_object(SETTINGS);
    project.converge(&["create it"]);
    namespace
        .kubectl(r#"patch configmap it --field-manager helm -p '{"data": {"debug": "theirs"}}'"#)
        .ok();
    project
        .run("apply --yes")
        .exits(1)
        .says("take them out of the config");
    project
        .change(", debug: loud", "")
        .run("plan")
        .ok()
        .says(r#"keeps `data.debug`, which "helm" manages"#);
    project.converge(&["record it"]);
    let shared = named_it("apiVersion: v1, kind: ConfigMap, data: { a: one }");
    namespace.send("apply --server-side --field-manager partner", &shared);
    project.change("a: one", "b: two").converge(&["update it"]);
    assert_eq!(
        namespace.object("configmap")["data"],
        json!({"a": "one", "b": "two", "debug": "theirs"})
    );
}

#[test]
fn an_ignored_field_stays_when_it_leaves_the_config() {
    let namespace = Namespace::new("let-go");
    let project = namespace.with_object(&workload("Deployment", "replicas: 2,", "", ""));
    let ignoring = "type: k.object\n    ignoreChanges: [spec.replicas]";
    project
        .change("type: k.object", ignoring)
        .converge(&["create it"]);
    namespace
        .kubectl(r#"patch deployment it --field-manager autoscaler -p '{"spec": {"replicas": 3}}'"#)
        .ok();
    project
        .change("image: one", "image: two")
        .converge(&["update it"]);
    project
        .change(ignoring, "type: k.object")
        .change("replicas: 2,", "")
        .change("image: two", "image: three");
    project.converge(&["update it"]);
    assert_eq!(namespace.object("deployment")["spec"]["replicas"], 3);
}
