//! What a stack may read from the disk and the environment.

use std::os::unix::fs::symlink;

use crate::project::Project;
use crate::stacks::{HEADER, files_stack};

#[test]
fn values_flags_count_before_and_after_the_command() {
    let project = Project::empty();
    project
        .write("sub/a.yaml", "a: 1\nb: 1\n")
        .write("sub/b.yaml", "b: 2\nc: 2\n");
    let values = project
        .run("-C sub -f a.yaml --set c=3 eval values -f b.yaml --set d=4 --json")
        .ok()
        .json();
    assert_eq!(
        values,
        serde_json::json!({ "a": 1, "b": 2, "c": 3, "d": 4 })
    );
    assert_eq!(project.run("eval '-1 + 3'").ok().stdout, "2\n");
}

#[test]
fn state_and_its_key_cannot_be_read() {
    let mut project = files_stack("id: { type: random.uuid }");
    project
        .set("CAISSON_STATE", "team.db")
        .run("apply --yes")
        .ok();
    symlink(".caisson/key", project.path("link")).unwrap();
    let key = project.read(".caisson/key");
    for path in [
        ".caisson/key",
        "link",
        "./out/../.caisson/missing",
        "team.db",
    ] {
        project
            .run(&format!("eval 'file(\"{path}\")'"))
            .exits(1)
            .says(".caisson")
            .lacks(key.trim());
        project
            .run(&format!("validate -f {path}"))
            .exits(1)
            .lacks(key.trim());
    }
    project.set("CAISSON_KEY", key.trim()).write(
        "caisson.yaml",
        format!("{HEADER}variables: [CAISSON_KEY]\n"),
    );
    project
        .run("validate")
        .exits(1)
        .says("no stack may read")
        .lacks(key.trim());
}

#[test]
fn a_nested_stack_cannot_leave_its_folder_through_a_link() {
    let project = Project::new("name: test\nstacks: { inner: { source: ./inner } }\n");
    project
        .write(
            "inner/caisson.yaml",
            "valuesFrom: [{ file: values.yaml }]\n",
        )
        .write("private.yaml", "a: 1\n");
    symlink("../private.yaml", project.path("inner/values.yaml")).unwrap();
    project
        .run("validate")
        .exits(1)
        .says("outside the stack's own folder");
}

#[test]
fn only_regular_files_within_the_size_limit_are_read() {
    let project = Project::new("name: test\n");
    project
        .shell("mkfifo pipe && caisson validate -f pipe")
        .exits(1)
        .says("not a regular file");
    project.run("validate -f .").exits(1).says("it is a folder");
    std::fs::File::create(project.path("large"))
        .unwrap()
        .set_len((64 << 20) + 1)
        .unwrap();
    project
        .run("validate -f large")
        .exits(1)
        .says("limit of 64 MiB");
}

#[test]
fn a_folder_cannot_supply_its_own_policy() {
    let project = Project::empty();
    project
        .write("request/caisson.yaml", "name: test\n")
        .write("request/policy.yaml", "{}\n");
    project
        .run("-C request --policy policy.yaml validate")
        .exits(1)
        .says("stack/policy.yaml");
}
