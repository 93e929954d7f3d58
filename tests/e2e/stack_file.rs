//! The stack file through the real binary: its schema, its confinement and its mistakes.

use std::net::TcpListener;
use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::project::Project;

fn types(schema: &Value) -> Vec<&str> {
    schema["definitions"]["type"]["anyOf"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|each| each["const"].as_str())
        .collect()
}

#[test]
fn the_schema_has_the_stacks_own_drivers_whatever_else_is_wrong() {
    let project = Project::new(
        "drivers: { disk: { source: fs }, lost: { source: ./lost.wasm } }\nresorces: {}\n",
    );
    let schema = project
        .run("schema")
        .ok()
        .says("driver `lost` are left out")
        .prints("contentBase64")
        .json();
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
    project
        .write("private.yaml", "a: 1")
        .write("other/caisson.yaml", "outputs: {}");
    project.write(
        "my db/caisson.yaml",
        "valuesFrom: [{ file: link.yaml }]\nstacks: { s: { source: link } }",
    );
    symlink("../private.yaml", project.path("my db/link.yaml")).unwrap();
    symlink("../other", project.path("my db/link")).unwrap();
    project
        .run("validate")
        .exits(1)
        .says("cannot read `my db/link.yaml`")
        .says("cannot read `my db/link/caisson.yaml`");
}

#[test]
fn a_password_in_the_state_url_stays_out_of_mistakes() {
    let url = "postgres://ci:hunter2@db.invalid/x";
    for stack in [
        format!("name: a\nstat: {url}\n"),
        format!("name: a\nstate: {url}\n oops: 1\n"),
        format!("name: a\nstate: {url}\nstate: {url}\n"),
        format!("name: a\nstate: {url}?sslmode=never\n"),
        format!("name: a\nenvironments: {{ prod: {{ state: '{url}' }} }}\n"),
        format!(
            "name: a\nenvironments: {{ prod: {{ state: {} }} }}\n",
            url.replace("ci:", "ci:1,")
        ),
        format!(r#"{{"name": "a", "state": "{url}", "outputs": {{"a": "${{nowhere}}"}}}}"#),
    ] {
        let project = Project::new(&stack);
        for command in ["validate", "validate --json"] {
            project.run(command).exits(1).lacks("hunter2");
        }
    }
    let unclosed = Project::new(&format!("name: a\nstate: \"{url}\n"));
    unclosed
        .run("driver add fs")
        .exits(1)
        .says("caisson.yaml:2:8")
        .lacks("hunter2");
    unclosed
        .run("values merge caisson.yaml")
        .exits(1)
        .lacks("hunter2");
}

#[test]
fn a_password_in_the_state_url_stays_out_of_a_failed_connection() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let place = format!("{}/x", server.local_addr().unwrap());
    std::thread::spawn(move || server.incoming().for_each(drop));
    let project = Project::new(&format!(
        "name: a\nstate: postgres://ci:hunter2@{place}?password=hunter2\n"
    ));
    for command in [
        "plan --markdown",
        "apply --yes --json",
        "drift --verbose",
        "lock",
        "state export",
    ] {
        project
            .run(command)
            .exits(1)
            .says(&format!("postgres://ci@{place}"))
            .lacks("hunter2");
    }
}

#[test]
fn common_slips_are_named_with_their_line() {
    for (resources, message, place) in [
        (
            "\ta: { type: random.uuid }",
            "indented with a tab",
            "caisson.yaml:4:1",
        ),
        (
            "  a: { type: random.uuid }\n  a: { type: random.id }",
            "duplicate key `a`",
            "caisson.yaml:5:3",
        ),
        (
            "  a: { type: random.uuid, depends_on: [] }",
            "did you mean `dependsOn`?",
            "caisson.yaml:4:27",
        ),
    ] {
        let project = Project::new(&format!(
            "name: a\ndrivers: {{ random: {{}} }}\nresources:\n{resources}\n"
        ));
        project
            .run("apply --yes")
            .exits(1)
            .says(message)
            .says(place);
    }
}
