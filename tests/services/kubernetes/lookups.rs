//! `kubernetes.cluster` and `kubernetes.query`.

use serde_json::{Value, json};

use super::Namespace;
use crate::project::Project;

fn with_lookup(namespace: &Namespace, type_name: &str, config: &str) -> Project {
    let project = namespace.with_resources(" {}\n");
    let lookup = format!("lookups:\n  it: {{ type: k.{type_name}, config: {config} }}\n");
    project.change(
        "resources:",
        &format!("{lookup}outputs: {{ it: '${{it}}' }}\nresources:"),
    );
    project
}

#[track_caller]
fn outputs(project: &Project) -> Value {
    project.run("apply --yes").ok();
    project.run("output it --json").ok().json()
}

#[test]
fn the_cluster_lists_what_it_serves() {
    let cluster = outputs(&with_lookup(&Namespace::new("capable"), "cluster", "{}"));
    assert!(cluster["version"].as_str().unwrap().starts_with("v1.34."));
    assert_eq!(cluster["namespace"], "capable");
    let list = |name: &str| serde_json::from_value::<Vec<String>>(cluster[name].clone()).unwrap();
    let (versions, kinds) = (list("apiVersions"), list("clusterKinds"));
    assert!(versions.is_sorted() && kinds.is_sorted());
    for version in [
        "v1",
        "v1/Pod",
        "apps/v1",
        "apps/v1/Deployment",
        "apps/v1/Scale",
    ] {
        assert!(versions.contains(&version.to_owned()), "{version}");
    }
    let has_kind = |kind: &str| kinds.contains(&kind.to_owned());
    assert!(has_kind("Namespace") && has_kind("ClusterRole.rbac.authorization.k8s.io"));
    assert!(!has_kind("Pod") && !has_kind("NodeProxyOptions"));
}

#[test]
fn a_query_finds_an_object_or_nothing() {
    let namespace = Namespace::new("queried");
    namespace
        .kubectl("create configmap it --from-literal a=one")
        .ok();
    let found = |config: &str| {
        outputs(&with_lookup(
            &namespace,
            "query",
            &format!("{{ {config} }}"),
        ))["found"]
            .clone()
    };
    let config_map = "apiVersion: v1, kind: ConfigMap";
    assert_eq!(
        found(&format!("{config_map}, namespace: queried, name: it"))["data"],
        json!({"a": "one"})
    );
    assert_eq!(
        found("apiVersion: v1, kind: Namespace, namespace: ignored, name: queried")["kind"],
        "Namespace"
    );
    for absent in [
        &format!("{config_map}, namespace: queried, name: other"),
        &format!("{config_map}, name: it"),
        &format!("{config_map}, namespace: queried, name: '..'"),
        "apiVersion: v1, kind: Nothing",
        "apiVersion: absent.test/v1, kind: Thing",
        "apiVersion: 'v1?a', kind: Pod",
    ] {
        assert_eq!(found(absent), json!({}), "{absent}");
    }
}

#[test]
fn a_list_has_every_page_and_shows_no_secret() {
    let namespace = Namespace::new("paged");
    let secret = |index| {
        let metadata = json!({"name": format!("s{index:03}")});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"a": "eA=="}})
    };
    let items: Vec<_> = (1..260).map(secret).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    namespace.send("create", &list.to_string());
    namespace.send("apply", &secret(0).to_string());

    let config = "{ apiVersion: v1, kind: Secret, namespace: paged, name: '' }";
    let mut project = with_lookup(&namespace, "query", config);
    let found = outputs(&project)["found"].clone();
    assert_eq!(found["items"].as_array().unwrap().len(), 260);
    let last = &found["items"][259];
    assert_eq!(
        [&last["kind"], &last["metadata"]["name"], &last["data"]["a"]],
        ["Secret", "s259", "(secret)"]
    );
    assert!(!found.to_string().contains("eA=="), "{}", found["items"][0]);

    namespace.confine(&mut project, "--verb get,patch --resource configmaps");
    project
        .run("plan")
        .exits(1)
        .prints("the cluster answered 403");
}

#[test]
fn neither_is_a_resource() {
    for (type_name, config) in [
        ("cluster", "{}"),
        ("query", "{ apiVersion: v1, kind: Pod }"),
    ] {
        let resource = format!("\n  it: {{ type: k.{type_name}, config: {config} }}\n");
        let planned = super::with_resources(&resource).run("plan");
        planned
            .exits(1)
            .says("move it from `resources` to `lookups`");
    }
}
