//! Manifests as templates leave them, with nulls and with fields for others to fill in.

use serde_json::json;

use super::{DRY_RUN_GRANT, Namespace, workload};
use crate::clients::{kubectl, kubernetes_object};

#[test]
fn a_custom_object_loses_only_the_nulls_that_its_schema_refuses() {
    let namespace = Namespace::new("nulls");
    namespace.define_things(
        "{ type: object, properties: { size: { type: integer }, \
         free: { type: object, x-kubernetes-preserve-unknown-fields: true }, \
         labels: { type: object, additionalProperties: { type: string } }, \
         list: { type: array, items: { type: object, properties: { a: { type: string } } } } } }",
    );
    let project = namespace.with_object(
        "apiVersion: nulls.test/v1, kind: Thing, spec: { size: null, free: { a: null }, \
         labels: { a.test/b: null }, list: [{ a: null }] }",
    );
    let spec = || namespace.object("things.nulls.test")["spec"].clone();
    project.converge(&["create it"]);
    let expected = json!({"free": {"a": null}, "labels": {}, "list": [{}]});
    assert_eq!(spec(), expected);
    project
        .change("size: null", "size: 1")
        .converge(&["update it"]);
    assert_eq!(spec()["size"], 1);
    project
        .change("size: 1", "size: null")
        .converge(&["update it"]);
    assert_eq!(spec(), expected);
}

#[test]
fn a_null_in_a_map_of_text_is_empty_text() {
    let namespace = Namespace::new("null-text");
    let project = namespace.with_object("apiVersion: v1, kind: Secret, stringData: { a: null }");
    project.change(
        "name: it",
        "name: it, labels: { a: null, b: 1 }, annotations: null",
    );
    project.converge(&["create it"]).run("drift").ok();
    let secret = namespace.object("secret");
    assert_eq!(secret["metadata"]["labels"], json!({"a": "", "b": "1"}));
    assert_eq!(secret["data"], json!({"a": ""}));
}

#[test]
fn a_null_leaves_a_field_to_the_controller_that_sets_it() {
    let namespace = Namespace::new("null-replicas");
    let fields = workload(
        "Deployment",
        "replicas: null,",
        "volumes: null,",
        "env: null,",
    );
    let project = namespace.with_object(&fields);
    project.converge(&["create it"]);
    let patch = json!({"spec": {"replicas": 3}});
    namespace
        .kubectl(&format!(
            "patch deployment it --field-manager autoscaler -p '{patch}'"
        ))
        .ok();
    project.run("drift").ok();
    project
        .change("image: one", "image: two")
        .converge(&["update it"]);
    assert_eq!(namespace.object("deployment")["spec"]["replicas"], 3);
    project
        .change(DRY_RUN_GRANT, "")
        .run("plan --detailed-exitcode")
        .ok();
}

#[test]
fn an_empty_ca_bundle_keeps_what_was_injected() {
    let project = super::with_object(
        "{ apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, \
         metadata: { name: injected }, webhooks: [{ name: a.b.test, sideEffects: None, \
         admissionReviewVersions: [v1], rules: [], timeoutSeconds: 5, \
         clientConfig: { caBundle: '', service: { name: a, namespace: absent } } }] }",
    );
    let object = "validatingwebhookconfiguration injected";
    project.converge(&["create it"]);
    let patch = json!({"webhooks": [{"name": "a.b.test", "clientConfig": {"caBundle": "eA=="}}]});
    kubectl(&format!(
        "patch {object} --field-manager injector -p '{patch}'"
    ))
    .ok();
    project.run("drift").ok();
    project
        .change("timeoutSeconds: 5", "timeoutSeconds: 6")
        .converge(&["update it"]);
    assert_eq!(
        kubernetes_object(object)["webhooks"][0]["clientConfig"]["caBundle"],
        "eA=="
    );
    project
        .change(DRY_RUN_GRANT, "")
        .run("plan --detailed-exitcode")
        .ok();
    project.run("destroy --yes").ok();
}
