//! The mistakes that a stack with `chart` or `manifests` can have, as `validate` reports them.

use crate::project::Project;

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: it }\n";

/// One stack, `app`, with these keys. It has a chart and a manifest to name.
fn with_keys(keys: &str) -> Project {
    let project = Project::new(&format!(
        "name: test\ndrivers: {{ kubernetes: {{}} }}\nstacks:\n  app: {{ {keys} }}\n"
    ));
    project
        .write("it.yaml", CONFIG_MAP)
        .write("blank.yaml", "\n")
        .write(
            "chart/Chart.yaml",
            "apiVersion: v2\nname: app\nversion: 1.0.0\n",
        )
        .write("chart/templates/it.yaml", CONFIG_MAP);
    project
}

#[test]
fn each_wrong_key_is_reported_with_its_fix() {
    for (keys, message) in [
        (
            "chart: ./chart, source: ./db",
            "`chart` does not go with `source`",
        ),
        (
            "manifests: [it.yaml], values: { a: b }",
            "change manifests with `patches`",
        ),
        (
            "source: ./db, wait: true",
            "`wait` does not go with `source`",
        ),
        ("chrat: ./chart", "did you mean `chart`?"),
        ("chart: ./missing", "there is no chart at `missing`"),
        ("chart: '${env}'", "so that `caisson get` can pin it"),
        (
            "chart: { repo: 'https://charts.example.com' }",
            "`name` is missing",
        ),
        ("chart: ./chart, release: Big_Name", "`release` cannot be"),
        (
            "chart: ./chart, createNamespace: true",
            "`createNamespace` needs a `namespace`",
        ),
        (
            "chart: ./chart, patches: [{ protected: true }]",
            "`target` is missing",
        ),
        (
            "chart: ./chart, patches: [{ target: {}, protectd: true }]",
            "did you mean `protected`?",
        ),
        (
            "chart: ./chart, patches: [{ target: {}, protected: maybe }]",
            "`protected` cannot be",
        ),
        (
            "manifests: [it.yaml], drivers: { kubernets: kubernetes }",
            "did you mean `kubernetes`?",
        ),
        ("manifests: ", "`manifests` has no value"),
        ("manifests: [blank.yaml]", "`blank.yaml` is empty"),
        ("manifests: [missing.yaml]", "cannot read `missing.yaml`"),
        ("manifests: ['k8s/*.yaml']", "`k8s/*.yaml` has no manifests"),
        (
            "manifests: ['https://example.com/install.yaml']",
            "download the file",
        ),
    ] {
        with_keys(keys)
            .run("validate")
            .exits(1)
            .says(message)
            .says("caisson.yaml:4:");
    }
}

#[test]
fn an_object_may_come_twice_only_if_it_is_the_same() {
    let project = with_keys("manifests: [it.yaml, again.yaml]");
    project.write("again.yaml", CONFIG_MAP);
    project.run("validate").ok().prints("1 resource");
    project.write(
        "again.yaml",
        format!("# A comment.\n{CONFIG_MAP}data: {{ a: b }}\n"),
    );
    let refused = project.run("validate").exits(1).says("again.yaml:2:1");
    refused.says("`ConfigMap/default/it` comes from both `it.yaml` and `again.yaml`");
}

#[test]
fn a_value_that_the_schema_refuses_is_shown_where_it_was_written() {
    let project = with_keys("chart: ./chart, valuesFrom: [{ file: mine.yaml }]");
    project
        .write(
            "chart/values.schema.json",
            r#"{"properties": {"replicas": {"type": "integer"}}}"#,
        )
        .write("mine.yaml", "other: 1\nreplicas: many\n");
    let refused = project.run("validate").exits(1);
    refused
        .says("`replicas` must be of type integer")
        .says("mine.yaml:2:");
}

#[test]
fn a_secret_cannot_become_part_of_an_address() {
    let project =
        with_keys(r#"chart: ./chart, values: { name: '${sensitive(lower("HUNTER2"))}' }"#);
    project.edit(
        "chart/templates/it.yaml",
        "name: it",
        "name: {{ .Values.name }}",
    );
    project
        .run("validate")
        .exits(1)
        .says("made from a secret")
        .lacks("hunter2");
}

#[test]
fn a_module_reads_no_manifest_outside_its_folder() {
    let project = with_keys("source: ./module");
    project.write("module/kustomization.yaml", "resources: [../it.yaml]");
    for entry in ["../it.yaml", "."] {
        project.write(
            "module/caisson.yaml",
            format!("stacks: {{ inner: {{ manifests: [{entry}] }} }}"),
        );
        project.run("validate").exits(1).says("outside");
    }
}

#[test]
fn yamldecode_points_to_manifests_for_several_documents() {
    let project = Project::empty();
    project
        .run(r#"eval 'yamldecode("a: 1\n---\nb: 2")'"#)
        .exits(1)
        .says("`manifests`");
}
