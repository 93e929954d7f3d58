//! Switching a union whose old arm is not ours to remove by leaving it out.

use serde_json::{Value, json};

use super::{DRY_RUN_GRANT, Namespace, named_it, planned_changes, workload};

#[test]
fn an_arm_that_the_server_defaulted_makes_way() {
    let namespace = Namespace::new("defaulted");
    for (kind, field, new_type) in [
        ("Deployment", "strategy", "Recreate"),
        ("StatefulSet", "updateStrategy", "OnDelete"),
    ] {
        let project = namespace.with_object(&workload(kind, "", "volumes: [{ name: v }],", ""));
        project.converge(&["create it"]);
        let strategy = format!("{field}: {{ type: {new_type} }}, selector:");
        project
            .change("selector:", &strategy)
            .change("name: v", "name: v, configMap: { name: a }");
        let volume = r#"spec.template.spec.volumes[name="v"]"#;
        let mut expected = [
            format!("spec.{field}.rollingUpdate"),
            format!("spec.{field}.type"),
            format!("{volume}.configMap"),
            format!("{volume}.emptyDir"),
        ];
        expected.sort();
        assert_eq!(planned_changes(&project), expected);
        project.converge(&["update it"]);
        let object = namespace.object(kind);
        assert_eq!(
            (&object["spec"][field], &object["metadata"]["generation"]),
            (&json!({"type": new_type}), &json!(2))
        );

        project
            .change(&strategy, "selector:")
            .converge(&["update it"]);
        assert_eq!(
            namespace.object(kind)["spec"][field]["type"],
            "RollingUpdate"
        );
        project
            .change(DRY_RUN_GRANT, "")
            .change("selector:", &strategy)
            .converge(&["update it"]);
    }
}

#[test]
fn a_daemon_set_and_a_service_change_their_types() {
    let namespace = Namespace::new("types");
    let project = namespace.with_object(&workload("DaemonSet", "", "", ""));
    project
        .converge(&["create it"])
        .change("selector:", "updateStrategy: { type: OnDelete }, selector:");
    project.converge(&["update it"]);
    assert_eq!(
        namespace.object("daemonset")["spec"]["updateStrategy"]["type"],
        "OnDelete"
    );

    let mut spec = "type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [{ \
         port: 80 }]";
    let service = format!("apiVersion: v1, kind: Service, spec: {{ {spec} }}");
    namespace.send("apply", &named_it(&service));
    let project = namespace.with_object(&service);
    project
        .change("type: k.object", "type: k.object\n    adopt: true")
        .converge(&["import it"]);
    for (next, expected) in [
        ("ports: [{ port: 80 }]", "ClusterIP"),
        ("type: ExternalName, externalName: a.test", "ExternalName"),
        ("type: NodePort, ports: [{ port: 80 }]", "NodePort"),
    ] {
        project.change(spec, next).converge(&["update it"]);
        assert_eq!(namespace.object("service")["spec"]["type"], expected);
        spec = next;
    }
}

#[test]
fn another_managers_arm_makes_way_if_it_was_set_by_hand_or_is_forced() {
    let old = "livenessProbe: { exec: { command: [a] } }, env: [{ name: A, value: a }],";
    let new = "livenessProbe: { tcpSocket: { port: 80 } }, \
        env: [{ name: A, valueFrom: { fieldRef: { fieldPath: metadata.name } } }],";
    for (name, manager) in [("arm-by-hand", "kubectl-edit"), ("arm-by-helm", "helm")] {
        let namespace = Namespace::new(name);
        namespace.send(
            &format!("create --field-manager {manager}"),
            &named_it(&workload("Deployment", "", "", old)),
        );
        let project = namespace.with_object(&workload("Deployment", "", "", new));
        project.change("type: k.object", "type: k.object\n    adopt: true");
        if manager == "helm" {
            project
                .run("plan")
                .exits(1)
                .says(r#"is in the way, and "helm" manages it"#)
                .says("forceConflicts: true");
            project.change("kind:", "forceConflicts: true, kind:");
        }
        project.converge(&["import it"]);
        let container =
            &namespace.object("deployment")["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(
            (
                &container["livenessProbe"]["exec"],
                &container["env"][0]["value"]
            ),
            (&Value::Null, &Value::Null)
        );
        assert_eq!(container["livenessProbe"]["tcpSocket"]["port"], 80);
    }
}
