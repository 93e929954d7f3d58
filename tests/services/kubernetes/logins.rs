//! Logins of several kinds, and which cluster they reach.

use super::{Namespace, config_map, wait_until};
use crate::clients::{kubectl, kubernetes_object};
use crate::servers::variable;

#[test]
fn a_client_certificate_works_and_a_wrong_token_does_not() {
    let mut project = config_map("certified");
    project
        .change(
            r#""${TEST_KUBECONFIG}" }"#,
            r#""${TEST_KUBECONFIG}", context: certificate }"#,
        )
        .converge(&["create it"]);
    let kubeconfig = std::fs::read_to_string(variable("TEST_KUBECONFIG")).unwrap();
    project.write(
        "wrong",
        kubeconfig.replace(&variable("TEST_KUBERNETES_TOKEN"), "wrong-token"),
    );
    let wrong = project.path("wrong");
    project
        .set("TEST_KUBECONFIG", wrong)
        .change("context: certificate", "context: token");
    project.run("destroy --yes").exits(1).says("401");
    assert_ne!(
        kubernetes_object("configmap certified"),
        serde_json::Value::Null
    );
}

const SETTINGS: &str = "apiVersion: v1, kind: ConfigMap, data: { a: one }";

#[test]
fn an_administrator_can_work_on_what_a_confined_login_made() {
    let namespace = Namespace::new("confined-first");
    let mut project = namespace.with_object(SETTINGS);
    namespace.confine(
        &mut project,
        "--verb get,create,patch --resource configmaps",
    );
    project
        .converge(&["create it"])
        .run("plan")
        .ok()
        .says("add `identifyByUrl: true`");
    project
        .change("{ namespace:", "{ identifyByUrl: true, namespace:")
        .run("plan")
        .ok()
        .lacks("warning");
    project
        .set("TEST_KUBECONFIG", variable("TEST_KUBECONFIG"))
        .change("a: one", "a: two")
        .converge(&["update it"]);
}

#[test]
fn a_confined_login_is_told_how_to_work_on_what_an_administrator_made() {
    let namespace = Namespace::new("confined-later");
    let mut project = namespace.with_object(SETTINGS);
    project.converge(&["create it"]);
    namespace.confine(
        &mut project,
        "--verb get,create,patch --resource configmaps",
    );
    let refused = project.run("plan").exits(1).stderr;
    let between = |start: &str, end: char| {
        refused
            .split_once(start)
            .unwrap()
            .1
            .split(end)
            .next()
            .unwrap()
    };
    let uid = kubernetes_object("namespace kube-system")["metadata"]["uid"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(refused.contains(&format!("`cluster {uid}`")), "{refused}");
    let setting = format!(
        "clusterUids:{}",
        between("add `clusterUids:", '`').replace("UID", &uid)
    );

    project
        .change("{ namespace:", &format!("{{ {setting}, namespace:"))
        .change("a: one", "a: two");
    project
        .converge(&["update it"])
        .run("drift")
        .ok()
        .lacks("warning");
    // The UID vouches for no other server than the one that it is given with.
    project
        .change("{ \"https://", "{ \"https://other-")
        .run("plan")
        .exits(1)
        .says("reaches `https://");
    project
        .set("TEST_KUBECONFIG", variable("TEST_KUBECONFIG"))
        .run("plan --detailed-exitcode")
        .ok();
}

#[test]
fn nothing_is_replaced_by_a_login_that_may_delete_but_not_create() {
    let namespace = Namespace::new("no-create");
    let mut project = namespace.with_object(&format!("immutable: true, {SETTINGS}"));
    project
        .change("{ namespace:", "{ identifyByUrl: true, namespace:")
        .converge(&["create it"]);
    namespace.confine(
        &mut project,
        "--verb get,patch,delete --resource configmaps",
    );
    project
        .change("a: one", "a: two")
        .run("apply --yes")
        .exits(1)
        .says("cannot create resource");
    assert_eq!(namespace.object("configmap")["data"]["a"], "one");
}

#[test]
fn a_login_that_is_confined_to_one_name_replaces_only_once_it_may_try_out_the_twin() {
    let namespace = Namespace::new("one-name");
    let mut project = namespace.with_object(&format!("immutable: true, {SETTINGS}"));
    namespace.confine(
        &mut project,
        "--verb get,create,patch,delete --resource configmaps --resource-name it",
    );
    project.converge(&["create it"]);
    let uid = namespace.uid("configmap");
    project
        .run("apply --yes --replace it")
        .exits(1)
        .says("add `it0` to them");
    project
        .change("a: one", "a: two")
        .run("plan")
        .exits(1)
        .says("add `it0` to them")
        .says("destroy --target");
    assert_eq!(namespace.uid("configmap"), uid);

    let patch = r#"[{"op": "add", "path": "/rules/0/resourceNames/-", "value": "it0"}]"#;
    namespace
        .kubectl(&format!("patch role confined --type json -p '{patch}'"))
        .ok();
    let question = "auth can-i patch configmaps/it0 --as system:serviceaccount:one-name:confined";
    wait_until("the role has the name", || {
        namespace.kubectl(question).code == Some(0)
    });
    // Such a login may not send a `POST`, which names no object.
    super::grant_dry_run_of_creates(&project);
    project.converge(&["replace it"]);
}

#[test]
fn a_confined_login_learns_of_an_immutable_custom_field_from_the_published_schema() {
    let namespace = Namespace::new("published");
    namespace
        .define_things("{ type: string, x-kubernetes-validations: [{ rule: self == oldSelf }] }");
    let mut project =
        namespace.with_object("apiVersion: published.test/v1, kind: Thing, spec: one");
    namespace.confine(
        &mut project,
        "--verb get,create,patch,delete --resource things.published.test",
    );
    let schema = || kubectl("get --raw /openapi/v3/apis/published.test/v1").stdout;
    wait_until("the schema is published", || schema().contains("oldSelf"));
    project
        .converge(&["create it"])
        .change("spec: one", "spec: two")
        .converge(&["replace it"]);
}

#[test]
fn a_kubeconfig_that_now_points_at_another_cluster_is_refused() {
    let mut project = config_map("pinned");
    project.converge(&["create it"]);
    // All that the driver asks of another cluster is who it is.
    let other = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", other.server_addr());
    std::thread::spawn(move || {
        for request in other.incoming_requests() {
            assert_eq!(request.url(), "/api/v1/namespaces/kube-system");
            request
                .respond(tiny_http::Response::from_string(
                    r#"{"metadata": {"uid": "another"}}"#,
                ))
                .unwrap();
        }
    });
    let kubeconfig = std::fs::read_to_string(variable("TEST_KUBECONFIG")).unwrap();
    project.write(
        "other",
        kubeconfig.replace(&variable("TEST_KUBERNETES_URL"), &url),
    );
    let path = project.path("other");
    project
        .set("TEST_KUBECONFIG", path)
        .set("TEST_KUBERNETES_URL", url);
    for command in ["plan", "apply --yes", "destroy --yes"] {
        project.run(command).exits(1).says("cluster another");
    }
}
