//! The stack file through the real binary: its documented example, its schema and its confinement.

use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::project::{Project, repository};

fn types(schema: &Value) -> Vec<&str> {
    schema["definitions"]["type"]["anyOf"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|each| each["const"].as_str())
        .collect()
}

#[test]
fn the_documented_example_applies() {
    let page = std::fs::read_to_string(repository().join("docs/stack-file.md")).unwrap();
    let project = Project::new(page.split("```").nth(1).unwrap().strip_prefix("yaml").unwrap());
    project.run("apply --yes").ok();
    project.run("output eu").ok().prints("out/eu.conf");
}

#[test]
fn the_schema_has_the_stacks_own_drivers_whatever_else_is_wrong() {
    let project = Project::new("drivers: { disk: { source: fs }, lost: { source: ./lost.wasm } }\nresorces: {}\n");
    let schema = project.run("schema").ok().says("driver `lost` are left out").prints("contentBase64").json();
    assert_eq!(types(&schema), ["disk.file", "disk.directory"]);
}

#[test]
fn with_no_stack_the_schema_has_the_built_ins() {
    let project = Project::empty();
    let schema = project.run("schema").ok().json();
    for name in ["fs.file", "random.password", "postgres.role"] {
        assert!(types(&schema).contains(&name), "{name}");
    }
    assert_eq!(project.files("."), [""; 0]);
}

#[test]
fn a_link_does_not_lead_a_nested_stack_out_of_its_folder() {
    let project = Project::new("name: shop\nstacks: { db: { source: my db } }\n");
    project.write("private.yaml", "a: 1").write("other/caisson.yaml", "outputs: {}");
    project.write("my db/caisson.yaml", "valuesFrom: [{ file: link.yaml }]\nstacks: { s: { source: link } }");
    symlink("../private.yaml", project.path("my db/link.yaml")).unwrap();
    symlink("../other", project.path("my db/link")).unwrap();
    project
        .run("validate")
        .exits(1)
        .says("cannot read `my db/link.yaml`")
        .says("cannot read `my db/link/caisson.yaml`");
}

#[test]
fn a_password_in_the_state_url_stays_out_of_excerpts() {
    let url = "postgres://ci:hunter2@127.0.0.1:1/x";
    let evaluated = format!(r#"{{"name": "a", "state": "{url}", "outputs": {{"a": "${{nowhere}}"}}}}"#);
    for stack in [format!("name: a\nstat: {url}\n"), format!("name: a\nstate: {url}\n oops: 1\n"), evaluated] {
        Project::new(&stack).run("validate").exits(1).lacks("hunter2");
    }
}

const TOO_MANY: &str = "the stack would pass the limit of 1000000 instances";

#[test]
fn instances_are_counted_over_all_blocks() {
    let project = Project::new(
        "
name: shop
drivers: { random: {} }
resources:
  few: { type: random.uuid, forEach: '${range(10)}' }
  many: { type: random.uuid, forEach: '${range(999995)}' }
",
    );
    project.run("validate").exits(1).says(TOO_MANY).says("caisson.yaml:6:");
}

#[test]
fn stacks_that_double_at_each_level_are_refused_unopened() {
    let doubling = "stacks: { a: { source: s }, b: { source: s } }\n";
    let project = Project::new(&format!("name: shop\n{doubling}"));
    for depth in 1..=30 {
        project.write(&format!("{}caisson.yaml", "s/".repeat(depth)), if depth < 30 { doubling } else { "stacks: {}" });
    }
    project.run("validate").exits(1).says(TOO_MANY);
    // What is switched off does not count.
    project.write("s/caisson.yaml", doubling.replace("source: s", "source: s, when: false")).run("validate").ok();
}
