//! Which refusals of an update lead to a replacement, and which must not.

use serde_json::Value;

use super::{CLAIM, Namespace, config_map, planned_changes, wait_until, with_object, workload};
use crate::clients::kubernetes_object;

/// Manifests in which `one` cannot be changed in place, each with the change that the plan shows.
const UNCHANGEABLE: [(&str, &str); 8] = [
    (
        "apiVersion: v1, kind: ConfigMap, immutable: true, data: { a: one }",
        "data.a!",
    ),
    (
        "apiVersion: v1, kind: Secret, immutable: true, stringData: { a: one }",
        "stringData.a!",
    ),
    (
        "apiVersion: batch/v1, kind: Job, spec: { template: { spec: { restartPolicy: Never, \
         containers: [{ name: a, image: one }] } } }",
        r#"spec.template.spec.containers[name="a"].image!"#,
    ),
    (
        "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: { kind: \
         ClusterRole, name: one }",
        "roleRef.name!",
    ),
    (
        "apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: a, parameters: { a: one }",
        "parameters.a!",
    ),
    ("apiVersion: v1, kind: Secret, type: one", "type!"),
    (CLAIM, "spec.storageClassName!"),
    (
        "apiVersion: v1, kind: PersistentVolume, spec: { accessModes: [ReadWriteOnce], capacity: \
         { storage: 1Gi }, csi: { driver: a, volumeHandle: one } }",
        "spec.csi.volumeHandle!",
    ),
];

#[test]
fn an_immutable_field_forces_a_replacement() {
    for (manifest, change) in UNCHANGEABLE {
        let project = with_object(&format!("{{ metadata: {{ name: fixed }}, {manifest} }}"));
        project.converge(&["create it"]).change(": one", ": two");
        assert_eq!(planned_changes(&project), [change]);
        project.converge(&["replace it"]).run("destroy --yes").ok();
    }
}

#[test]
fn an_object_is_not_deleted_for_a_replacement_that_would_be_refused() {
    let project = config_map("spared");
    project.converge(&["create it"]);
    project
        .change("ConfigMap", "ConfigMop")
        .run("apply --yes")
        .exits(1)
        .says("no kind ConfigMop in v1");
    project
        .change("ConfigMop", "ConfigMap")
        .change("spared", "Not_A_Name")
        .run("apply --yes")
        .exits(1)
        .says("RFC 1123");
    assert_ne!(kubernetes_object("configmap spared"), Value::Null);
}

#[test]
fn only_the_immutable_part_of_a_stateful_set_forces_its_replacement() {
    let namespace = Namespace::new("stateful");
    let claim = "{ metadata: { name: d }, spec: { accessModes: [ReadWriteOnce], resources: { requests: { \
         storage: 1Gi } } } }";
    let project = namespace.with_object(&workload(
        "StatefulSet",
        &format!("volumeClaimTemplates: [{claim}],"),
        "",
        "",
    ));
    project
        .converge(&["create it"])
        .change("1Gi", "2Gi")
        .change("image: one", "image: two");
    let image = r#"spec.template.spec.containers[name="app"].image"#;
    assert_eq!(
        planned_changes(&project),
        [
            image,
            "spec.volumeClaimTemplates[0].spec.resources.requests.storage!"
        ]
    );
    project.converge(&["replace it"]);
}

#[test]
fn a_service_is_replaced_with_the_port_that_it_holds_but_not_with_anothers() {
    let namespace = Namespace::new("ports");
    // The server gives out no address below 10.0.0.16 and no port below 30086 while it has others.
    let service = |address: u8, port: u16| {
        let spec = format!(
            "{{ type: NodePort, clusterIP: 10.0.0.{address}, ports: [{{ port: 80, nodePort: \
             {port} }}] }}"
        );
        format!("apiVersion: v1, kind: Service, spec: {spec}")
    };
    namespace.send(
        "create",
        &format!("{{ metadata: {{ name: other }}, {} }}", service(5, 30005)),
    );
    let project = namespace.with_object(&service(6, 30006));
    project
        .converge(&["create it"])
        .change("10.0.0.6", "10.0.0.7")
        .converge(&["replace it"]);
    let uid = namespace.uid("service");
    project
        .change("10.0.0.7", "10.0.0.5")
        .run("apply --yes")
        .exits(1)
        .says("another Service has the address");
    project
        .change("10.0.0.5", "10.9.9.9")
        .run("apply --yes")
        .exits(1)
        .says("not in the valid range");
    project
        .change("10.9.9.9", "10.0.0.7")
        .change("30006", "30005")
        .change("name: it", "name: renamed");
    project
        .run("apply --yes")
        .exits(1)
        .says("already allocated");
    assert_eq!(namespace.uid("service"), uid);
}

#[test]
fn a_headless_service_is_replaced_to_get_an_address() {
    let namespace = Namespace::new("headless");
    let project = namespace.with_object(
        "apiVersion: v1, kind: Service, spec: { clusterIP: None, ports: [{ port: 80 }] }",
    );
    project
        .converge(&["create it"])
        .change("clusterIP: None, ", "")
        .converge(&["replace it"]);
    assert!(
        namespace.object("service")["spec"]["clusterIP"]
            .as_str()
            .unwrap()
            .starts_with("10.0.0.")
    );
}

#[test]
fn a_claim_is_not_replaced_for_its_size_unless_it_is_destroyed_first() {
    let namespace = Namespace::new("shrunk");
    let project = namespace.with_object(CLAIM);
    project.converge(&["create it"]).change("2Gi", "1Gi");
    let uid = namespace.uid("pvc");
    project
        .run("apply --yes")
        .exits(1)
        .says("spec is immutable");
    let bound = r#"{"status": {"phase": "Bound", "capacity": {"storage": "2Gi"}}}"#;
    namespace
        .kubectl(&format!(
            "patch pvc it --subresource status --type merge -p '{bound}'"
        ))
        .ok();
    project
        .run("apply --yes")
        .exits(1)
        .says("can not be less than")
        .says("`caisson destroy --target`");
    assert_eq!(namespace.uid("pvc"), uid);

    project.run("destroy --yes --target it").ok();
    project.converge(&["create it"]);
    assert_eq!(
        namespace.object("pvc")["spec"]["resources"]["requests"]["storage"],
        "1Gi"
    );
}

#[test]
fn a_claim_is_not_replaced_for_a_value_that_the_cluster_gave_it() {
    let namespace = Namespace::new("bound");
    let project = namespace.with_object(CLAIM);
    project
        .change("storageClassName: one", "volumeName: ''")
        .converge(&["create it"]);
    let uid = namespace.uid("pvc");
    namespace
        .kubectl(r#"patch pvc it --field-manager binder -p '{"spec": {"volumeName": "disk"}}'"#)
        .ok();
    project.change("name: it", "name: it, labels: { a: b }");
    project
        .run("apply --yes")
        .exits(1)
        .says("list `spec.volumeName` under `ignoreChanges`");
    project
        .change(
            "type: k.object",
            "type: k.object\n    ignoreChanges: [spec.volumeName]",
        )
        .converge(&["update it"]);
    assert_eq!(namespace.uid("pvc"), uid);
}

#[test]
fn an_object_that_was_made_again_with_another_immutable_value_is_replaced() {
    let namespace = Namespace::new("remade");
    let frozen = "apiVersion: v1, kind: ConfigMap, immutable: true, data: { a: one }";
    let project = namespace.with_object(frozen);
    project.converge(&["create it"]);
    namespace.send(
        "replace --force",
        &super::named_it(&frozen.replace("one", "two")),
    );
    project.has_drifted(&["it"]).converge(&["replace it"]);
}

#[test]
fn a_custom_object_is_replaced_only_for_a_field_that_its_schema_freezes() {
    let namespace = Namespace::new("rules");
    namespace.define_things(
        r#"{ type: object, x-kubernetes-validations: [{ rule: self.zone == oldSelf.zone }], properties: {
            zone: { type: string, maxLength: 9 },
            size: { type: integer,
                x-kubernetes-validations: [{ rule: self >= oldSelf, message: is immutable downwards }] },
            host: { type: string, maxLength: 9,
                x-kubernetes-validations: [{ rule: self != 'any', message: wildcards are forbidden }] }
        } }"#,
    );
    let project = namespace.with_object(
        "apiVersion: rules.test/v1, kind: Thing, spec: { zone: one, size: 2, host: a }",
    );
    project.converge(&["create it"]);
    let uid = namespace.uid("things.rules.test");
    project
        .change("size: 2", "size: 1")
        .run("plan")
        .exits(1)
        .says("is immutable downwards");
    project
        .change("size: 1, host: a", "size: 2, host: any")
        .run("plan")
        .exits(1)
        .says("wildcards are forbidden");
    project
        .change("zone: one", "zone: two")
        .run("apply --yes")
        .exits(1)
        .says("wildcards are forbidden");
    project
        .change("name: it", "name: renamed")
        .run("apply --yes")
        .exits(1)
        .says("wildcards are forbidden");
    assert_eq!(namespace.uid("things.rules.test"), uid);

    project
        .change("name: renamed", "name: it")
        .change("host: any", "host: b");
    assert_eq!(planned_changes(&project), ["spec.host", "spec.zone!"]);
    project.converge(&["replace it"]);
}

#[test]
fn a_full_quota_stops_only_a_replacement_that_needs_more() {
    let namespace = Namespace::new("full");
    let project = namespace.with_object(CLAIM);
    project.converge(&["create it"]);
    namespace
        .kubectl("create quota it --hard persistentvolumeclaims=1,requests.storage=2Gi")
        .ok();
    wait_until("the claim is counted", || {
        namespace.object("quota")["status"]["used"]["requests.storage"] == "2Gi"
    });
    let uid = namespace.uid("pvc");
    project
        .change("storageClassName: one", "storageClassName: two")
        .change("2Gi", "3Gi");
    project.run("apply --yes").exits(1).says("exceeded quota");
    assert_eq!(namespace.uid("pvc"), uid);
    project.change("3Gi", "2Gi").converge(&["replace it"]);
}

#[test]
fn an_unknown_value_neither_hides_a_replacement_nor_excuses_a_refusal() {
    let namespace = Namespace::new("unknown");
    let project = namespace.with_resources(
        r#"
  source:
    type: k.object
    config: { apiVersion: v1, kind: ConfigMap, metadata: { name: first } }
  it:
    type: k.object
    config:
      apiVersion: v1
      kind: ConfigMap
      metadata: { name: it, labels: { source: "${source.uid}" } }
      immutable: true
      data: { a: one }
"#,
    );
    project.converge(&["create it", "create source"]);
    project
        .change("name: first", "name: second")
        .change("a: one", "a: two")
        .converge(&["replace it", "replace source"]);
    project
        .change("name: second", "name: third")
        .change("a: two", "not a key: two");
    project
        .run("apply --yes")
        .exits(1)
        .says("a valid config key");
    assert_eq!(namespace.object("configmap")["data"]["a"], "two");
}

#[test]
fn a_clash_with_another_managers_field_is_no_reason_to_replace() {
    let namespace = Namespace::new("clash");
    let project = namespace.with_object(&workload(
        "Deployment",
        "",
        "",
        "resources: { limits: { cpu: 2 } },",
    ));
    project.converge(&["create it"]);
    namespace
        .kubectl("set resources deployment it --requests cpu=2 --field-manager tuner")
        .ok();
    let uid = namespace.uid("deployment");
    project
        .change("cpu: 2", "cpu: 1")
        .run("apply --yes")
        .exits(1)
        .says("must be less than or equal to cpu limit");
    assert_eq!(namespace.uid("deployment"), uid);
}
