//! What the examples tell a newcomer to do.

use std::collections::BTreeMap;

use crate::project::{Project, repository};
use crate::stacks::statuses;

#[test]
fn the_embedding_page_shows_the_example_that_is_compiled() {
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    assert!(read("docs/embedding.md").contains(&read("host/runtime/examples/audit.rs")));
}

#[test]
fn the_tenant_module_is_valid_and_passes_its_tests() {
    let project = Project::copy_of("examples/tenants/tenant");
    project.run("validate").ok().lacks("warning");
    let tested = project.run("test").ok().lacks("warning");
    tested.prints("5 passed, 0 failed");
}

#[test]
fn the_aws_service_is_valid_and_passes_its_tests() {
    let project = Project::copy_of("examples/aws-service");
    project.run("validate").ok().lacks("warning");
    let tested = project.run("test").ok().lacks("warning");
    tested.prints("6 passed, 0 failed");
}

#[test]
fn retiring_one_tenant_of_a_fleet_touches_nothing_else() {
    let project = Project::copy_of("examples/fleet");
    project.run("plan").exits(1).says("--env");
    for environment in ["dev", "prod"] {
        project
            .run(&format!("apply --yes --env {environment}"))
            .ok()
            .prints("40 created");
        assert_eq!(
            ["east", "west"]
                .map(|region| project.files(&format!("out/{environment}/{region}")).len()),
            [10, 10]
        );
    }
    assert!(
        project
            .read("out/prod/west/t02/app.conf")
            .ends_with("replicas = 3\n")
    );

    let stamp = |file: String| {
        let path = format!("out/{file}");
        (
            file,
            (
                project.read(&path),
                project.path(&path).metadata().unwrap().modified().unwrap(),
            ),
        )
    };
    let stamps = || {
        project
            .files("out")
            .into_iter()
            .map(stamp)
            .collect::<BTreeMap<_, _>>()
    };
    let mut expected = stamps();
    expected.remove("prod/east/t07/app.conf").unwrap();
    let report = project
        .run("apply --yes --json --env prod --set tenants.t07.retired=true")
        .ok()
        .json();
    assert_eq!(
        statuses(&report),
        [
            r#"delete tenant["t07"]/config: success"#,
            r#"delete tenant["t07"]/id: success"#
        ]
    );
    assert_eq!(stamps(), expected);
    project.run("plan --detailed-exitcode --env dev").ok();
}
