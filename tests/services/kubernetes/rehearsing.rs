//! The proof that a new object would be accepted, without which the old one is not deleted.

use super::{DRY_RUN_GRANT, Namespace, definition_of_things, grant_dry_run_of_creates, named_it};
use crate::project::Project;

const FROZEN: &str = "apiVersion: v1, kind: ConfigMap, immutable: true, data: { a: one }";

fn with_frozen_object(namespace: &Namespace) -> Project {
    let project = namespace.with_object(FROZEN);
    project.converge(&["create it"]);
    project
}

/// Runs an apply that must fail for this reason, and leave the ConfigMap `it` as it is.
#[track_caller]
fn assert_kept(namespace: &Namespace, project: &Project, command: &str, reason: &str) {
    let uid = namespace.uid("configmap");
    project.run(command).exits(1).says(reason);
    assert_eq!(namespace.uid("configmap"), uid);
}

#[test]
fn an_object_is_not_deleted_to_move_it_to_a_missing_namespace() {
    let namespace = Namespace::new("stays-put");
    let project = with_frozen_object(&namespace);
    project.change("name: it", "name: it, namespace: nowhere");
    assert_kept(
        &namespace,
        &project,
        "apply --yes",
        r#"namespaces "nowhere" not found"#,
    );
}

#[test]
fn an_object_is_not_deleted_for_a_kind_that_is_not_served() {
    let namespace = Namespace::new("stays-served");
    let project = with_frozen_object(&namespace);
    project.change("apiVersion: v1", "apiVersion: nowhere.test/v1");
    assert_kept(
        &namespace,
        &project,
        "apply --yes",
        "no kind ConfigMap in nowhere.test/v1",
    );
}

#[test]
fn an_object_moves_to_a_new_namespace_only_if_it_is_valid_there() {
    let namespace = Namespace::new("moving");
    let project = with_frozen_object(&namespace);
    let home = "  home: { type: k.object, config: { apiVersion: v1, kind: Namespace, metadata: { name: \
         moved } } }";
    project.change("resources:", &format!("resources:\n{home}"));
    project
        .change("name: it", r#"name: it, namespace: "${home.name}""#)
        .change("a: one", "not a key: one");
    assert_kept(&namespace, &project, "apply --yes", "a valid config key");
    project.change("not a key", "a").converge(&["replace it"]);
}

#[test]
fn a_policy_stops_a_forced_replacement_and_one_whose_name_was_unknown() {
    let namespace = Namespace::new("forced");
    let project = with_frozen_object(&namespace);
    let validation = "{ expression: '!has(object.data)', message: no more }";
    namespace.enforce(
        "CREATE",
        validation,
        "create configmap offence --from-literal a=b",
    );
    assert_kept(&namespace, &project, "apply --yes --replace it", "no more");

    let source = "  source: { type: k.object, config: { apiVersion: v1, kind: ConfigMap, metadata: { name: \
         a } } }";
    project
        .change("resources:", &format!("resources:\n{source}"))
        .change("name: it", r#"name: "it-${source.uid}""#);
    assert_kept(&namespace, &project, "apply --yes", "no more");
}

#[test]
fn without_any_dry_run_a_replacement_goes_unchecked() {
    let project = with_frozen_object(&Namespace::new("unchecked"));
    project
        .change(DRY_RUN_GRANT, "")
        .change("a: one", "a: two")
        .converge(&["replace it"]);
}

#[test]
fn a_definition_that_is_tightened_in_the_same_apply_stops_a_replacement() {
    let namespace = Namespace::new("tightened");
    let schema =
        "{ type: string, maxLength: 9, x-kubernetes-validations: [{ rule: self == oldSelf }] }";
    let definition = definition_of_things("tightened", schema);
    let thing = named_it("apiVersion: tightened.test/v1, kind: Thing, spec: one");
    let project = namespace.with_resources(&format!(
        "\n  definition: {{ type: k.object, config: {definition} }}\
         \n  it: {{ type: k.object, dependsOn: [definition], config: {thing} }}\n"
    ));
    project.converge(&["create definition", "create it"]);
    let uid = namespace.uid("things.tightened.test");
    project
        .change("maxLength: 9", "maxLength: 3")
        .change("spec: one", "spec: three");
    project
        .run("apply --yes")
        .exits(1)
        .says("create: the old object is kept")
        .says("Thing.tightened.test");
    assert_eq!(namespace.uid("things.tightened.test"), uid);
}

#[test]
fn the_dry_run_has_the_annotation_of_the_real_create() {
    let namespace = Namespace::new("annotated");
    let project = with_frozen_object(&namespace);
    let validation = "{ expression: '!has(object.metadata.annotations)', message: no annotations }";
    namespace.enforce(
        "CREATE",
        validation,
        "create configmap offence --save-config",
    );
    assert_kept(
        &namespace,
        project.change("a: one", "a: two"),
        "apply --yes",
        "no annotations",
    );
}

#[test]
fn a_policy_on_the_real_name_stops_a_replacement() {
    let namespace = Namespace::new("by-name");
    let project = with_frozen_object(&namespace);
    let validation = r#"{ expression: "object.metadata.name != 'it' || object.data.a != 'two'", message: not two }"#;
    namespace.enforce(
        "CREATE",
        validation,
        "create configmap it --from-literal a=two",
    );
    project
        .change("a: one", "a: two")
        .run("plan")
        .ok()
        .says("POST")
        .says("dryRun");
    grant_dry_run_of_creates(&project);
    assert_kept(&namespace, &project, "apply --yes", "not two");
    project
        .change("a: two", "a: three")
        .run("plan")
        .ok()
        .lacks("warning");
    project.converge(&["replace it"]);
}

#[test]
fn the_twin_is_no_proof_where_a_policy_lists_the_real_name() {
    let namespace = Namespace::new("listed");
    let project = namespace.with_object(FROZEN);
    project
        .change("name: it", "name: listed")
        .converge(&["create it"]);
    let rule = "{ apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps], \
         resourceNames: [listed] }";
    let spec = format!(
        "{{ matchConstraints: {{ resourceRules: [{rule}] }}, validations: [{{ expression: 'true' \
         }}] }}"
    );
    let header = "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy";
    namespace.send(
        "create",
        &format!("{{ {header}, metadata: {{ name: listed }}, spec: {spec} }}"),
    );
    project
        .change("a: one", "a: two")
        .run("plan")
        .exits(1)
        .says("picks the object by its name")
        .says("POST");
    grant_dry_run_of_creates(&project);
    project.converge(&["replace it"]);
}

#[test]
fn a_policy_that_refuses_only_the_twin_leaves_two_ways_out() {
    let namespace = Namespace::new("only-it");
    let project = with_frozen_object(&namespace);
    let validation = r#"{ expression: "object.metadata.name == 'it'", message: only it }"#;
    namespace.enforce("CREATE", validation, "create configmap offence");
    project
        .change("a: one", "a: two")
        .run("plan")
        .exits(1)
        .says("only it")
        .says("destroy --target")
        .says("POST");
    project.run("destroy --yes --target it").ok();
    project.converge(&["create it"]);

    grant_dry_run_of_creates(&project);
    project
        .change("a: two", "a: three")
        .converge(&["replace it"]);
}

#[test]
fn the_default_priority_class_does_not_stand_in_the_way_of_its_replacement() {
    let namespace = Namespace::new("default-class");
    // Other tests' Pods get this class while it exists, so it has the priority that they would have
    // without it.
    let project = namespace.with_object(
        "apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, globalDefault: true, value: 0",
    );
    project
        .converge(&["create it"])
        .change("value: 0", "value: 1");
    assert_eq!(super::planned_changes(&project), ["value!"]);
    project.run("destroy --yes").ok();
}
