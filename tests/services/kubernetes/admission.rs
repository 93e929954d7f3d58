//! Policies, quotas and definitions, which refuse an object or let it through unchanged.

use serde_json::Value;

use super::{CLAIM, DRY_RUN_GRANT, Namespace, definition_of_things, named_it, wait_until};

const SETTINGS: &str = "apiVersion: v1, kind: ConfigMap, data: { a: one }";

#[test]
fn a_policy_that_refuses_a_label_costs_no_volume() {
    for (name, reason) in [
        ("label-invalid", "Invalid"),
        ("label-forbidden", "Forbidden"),
    ] {
        let namespace = Namespace::new(name);
        let project = namespace.with_object(CLAIM);
        project.converge(&["create it"]);
        let uid = namespace.uid("pvc");
        let validation = format!(
            "{{ expression: '!has(object.metadata.labels)', message: labels are immutable, \
             reason: {reason} }}"
        );
        namespace.enforce("UPDATE", &validation, "label pvc it a=b");
        project.change("name: it", "name: it, labels: { a: b }");
        project.run("plan").exits(1).says("labels are immutable");
        project
            .run("apply --yes")
            .exits(1)
            .says("labels are immutable");
        assert_eq!(namespace.uid("pvc"), uid);
    }
}

#[test]
fn a_policy_on_new_objects_stops_a_create_and_a_replacement_in_the_plan() {
    let namespace = Namespace::new("no-new");
    let project = namespace.with_object(&format!("immutable: true, {SETTINGS}"));
    project.converge(&["create it"]);
    let validation = "{ expression: '!has(object.data.a)', message: no more, reason: Forbidden }";
    namespace.enforce(
        "CREATE",
        validation,
        "create configmap offence --from-literal a=b",
    );
    project
        .change("a: one", "a: two")
        .run("apply --yes")
        .exits(1)
        .says("is not replaced either")
        .says("no more");
    assert_eq!(namespace.object("configmap")["data"]["a"], "one");
    project
        .change("name: it", "name: other")
        .run("plan")
        .exits(1)
        .says("no more");
}

#[test]
fn a_policy_that_freezes_an_object_does_not_fail_a_plan_that_leaves_it_alone() {
    let namespace = Namespace::new("frozen");
    let project = namespace.with_object(SETTINGS);
    project.converge(&["create it"]);
    namespace.enforce(
        "UPDATE",
        "{ expression: 'false' }",
        "label configmap it a=b",
    );
    project.run("plan --detailed-exitcode").ok();
    project.run("drift").ok();
}

#[test]
fn a_pod_and_its_priority_class_apply_in_one_run() {
    let project = Namespace::new("priority").with_resources(
        r#"
  class:
    type: k.object
    config: { apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: { name: late }, value: 1 }
  pod:
    type: k.object
    config:
      apiVersion: v1
      kind: Pod
      metadata: { name: it }
      spec: { priorityClassName: "${class.name}", containers: [{ name: a, image: a }] }
"#,
    );
    project.converge(&["create class", "create pod"]);
}

#[test]
fn a_definition_and_its_object_gain_a_field_in_one_run() {
    let namespace = Namespace::new("growing");
    let definition = definition_of_things(
        "growing",
        "{ type: object, properties: { size: { type: integer } } }",
    );
    let thing = named_it("apiVersion: growing.test/v1, kind: Thing, spec: { size: 1 }");
    let project = namespace.with_resources(&format!(
        "\n  definition: {{ type: k.object, config: {definition} }}\
         \n  it: {{ type: k.object, dependsOn: [definition], config: {thing} }}\n"
    ));
    project.converge(&["create definition", "create it"]);
    project
        .change("{ size: {", "{ shape: { type: string }, size: {")
        .change("size: 1", "size: 1, shape: round");
    project.converge(&["update definition", "update it"]);
    assert_eq!(
        namespace.object("things.growing.test")["spec"]["shape"],
        "round"
    );
}

#[test]
fn a_definition_with_rules_and_its_object_gain_a_value_in_one_run() {
    let namespace = Namespace::new("widening");
    let schema =
        "{ type: string, enum: [a], x-kubernetes-validations: [{ rule: size(self) < 9 }] }";
    let definition = definition_of_things("widening", schema);
    let thing = named_it("apiVersion: widening.test/v1, kind: Thing, spec: a");
    let project = namespace.with_resources(&format!(
        "\n  definition: {{ type: k.object, config: {definition} }}\
         \n  it: {{ type: k.object, dependsOn: [definition], config: {thing} }}\n"
    ));
    project.converge(&["create definition", "create it"]);
    project
        .change("spec: a", "spec: b")
        .run("plan")
        .exits(1)
        .says("Unsupported value");
    project
        .change("enum: [a]", "enum: [a, b]")
        .run("apply --yes")
        .ok();
    assert_eq!(namespace.object("things.widening.test")["spec"], "b");
}

#[test]
fn a_policy_fails_the_plan_even_if_a_dependency_is_about_to_change() {
    let namespace = Namespace::new("not-deferred");
    let validation = "{ expression: '!has(object.data)', message: no data }";
    namespace.enforce(
        "CREATE",
        validation,
        "create configmap offence --from-literal a=b",
    );
    let project = namespace.with_resources(&format!(
        "\n  first: {{ type: k.object, config: {{ apiVersion: v1, kind: ConfigMap, metadata: {{ \
         name: first }} }} }}\n  it: {{ type: k.object, dependsOn: [first], config: {} }}\n",
        named_it(SETTINGS)
    ));
    project.run("plan").exits(1).says("no data");
}

#[test]
fn a_definition_whose_names_are_taken_fails() {
    let namespace = Namespace::new("clashing");
    namespace.define_things("{ type: string }");
    let twin = definition_of_things("clashing", "{ type: string }").replace("things", "others");
    let project =
        namespace.with_resources(&format!("\n  it: {{ type: k.object, config: {twin} }}\n"));
    project
        .run("apply --yes")
        .exits(1)
        .says("does not accept the definition's names")
        .says("already in use");
    project
        .change(
            "kind: Thing",
            "kind: Other, listKind: OtherList, singular: other",
        )
        .converge(&["update it"]);
}

#[test]
fn a_change_that_the_cluster_accepts_and_drops_fails() {
    let namespace = Namespace::new("dropped");
    let project = namespace.with_object(&super::workload("Deployment", "", "", ""));
    project.converge(&["create it"]);
    // The server drops this field, as its feature is off by default.
    project
        .change("name: app", "lifecycle: { stopSignal: SIGINT }, name: app")
        .change("image: one", "image: two");
    project
        .run("plan")
        .exits(1)
        .says("does not take the new value of")
        .says("lifecycle.stopSignal");
    project
        .change(DRY_RUN_GRANT, "")
        .run("apply --yes")
        .exits(1)
        .says("does not take the new value of");
    project
        .change("lifecycle: { stopSignal: SIGINT }, ", "")
        .change("image: two", "image: three");
    project.converge(&["update it"]);
}

#[test]
fn an_aggregated_role_leaves_its_rules_to_the_controller() {
    let namespace = Namespace::new("aggregated");
    let header = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole";
    let rules = "rules: [{ apiGroups: [''], resources: [pods], verbs: [get] }]";
    namespace.send(
        "create",
        &format!("{{ {header}, metadata: {{ name: part, labels: {{ part: a }} }}, {rules} }}"),
    );
    let aggregation =
        "aggregationRule: { clusterRoleSelectors: [{ matchLabels: { part: a } }] }, rules: []";
    let project = namespace.with_object(&format!("{header}, {aggregation}"));
    let verbs = || namespace.object("clusterrole")["rules"][0]["verbs"][0].clone();
    project.converge(&["create it"]);
    wait_until("the rules are gathered", || verbs() == "get");
    project.run("drift").ok();
    project
        .change("name: it", "name: it, labels: { a: b }")
        .converge(&["update it"]);
    assert_eq!(verbs(), "get");

    let own_rules = rules.replace("get", "list");
    project
        .change(aggregation, &own_rules)
        .converge(&["update it"]);
    assert_eq!(verbs(), "list");
    project
        .change(&own_rules, aggregation)
        .converge(&["update it"]);
    wait_until("the rules are gathered again", || verbs() == "get");
    project
        .change(&format!(", {aggregation}"), "")
        .converge(&["update it"]);
    assert_eq!(verbs(), Value::Null);
}
