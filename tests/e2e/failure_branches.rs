//! Each way that an upsert or a replace can fail, through a real component.

use caisson_tests::guest;

use crate::project::Project;

fn stack(driver_config: &str, resource: &str) -> String {
    let source = serde_json::Value::from(guest("flaky_driver").to_str());
    format!(
        "name: test\ndrivers: {{ flaky: {{ source: {source}, config: {{ {driver_config} }} }} }}\n\
         resources: {{ a: {{ {resource} }} }}\n"
    )
}

#[track_caller]
fn error_of(project: &Project) -> String {
    let report = project.run("apply --yes --json").exits(1).json();
    assert_eq!(
        report["actions"].as_array().unwrap().last().unwrap()["status"],
        "error"
    );
    report["errors"][0]["error"].as_str().unwrap().to_owned()
}

/// The flavor is unknown to the plan, which therefore cannot look for the object, so the create
/// meets it.
fn conflicting(type_name: &str, adopt: bool, driver_config: &str) -> Project {
    let resource =
        format!("type: flaky.{type_name}, adopt: {adopt}, config: {{ flavor: '${{id.hex}}' }}");
    let stack = stack(driver_config, &resource).replace("drivers: {", "drivers: { random: {},");
    Project::new(&stack.replace(
        "resources: {",
        "resources: { id: { type: random.id, config: { bytes: 2 } },",
    ))
}

#[test]
fn upsert_fails_in_each_of_its_branches() {
    let cases = [
        ("plain", true, "finds: x, fail: { create: taken }", "taken"),
        (
            "thing",
            false,
            "finds: x, fail: { create: taken }",
            "taken; add `adopt: true` to take it over",
        ),
        (
            "thing",
            true,
            "fail: { create: taken, find: blind }",
            "upsert: read after conflict: taken\nblind",
        ),
        (
            "thing",
            true,
            "fail: { create: taken }",
            "upsert: `a` conflicts with an object that the driver cannot find: taken",
        ),
        (
            "thing",
            true,
            "finds: x, fail: { create: taken, update: taken again }",
            "taken again",
        ),
    ];
    for (type_name, adopt, driver_config, error) in cases {
        let project = conflicting(type_name, adopt, driver_config);
        assert_eq!(error_of(&project), error);
        project.run("state list").ok().lacks("flaky");
    }
}

#[test]
fn upsert_records_the_object_that_it_updated() {
    let project = conflicting("thing", true, "finds: found, fail: { create: taken }");
    project.run("apply --yes").ok();
    assert_eq!(
        project.run("state list --json").ok().json()[0]["id"],
        "found"
    );
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_replace_fails_in_each_of_its_steps_and_the_next_apply_completes_it() {
    let cases = [
        ("fail: { delete: busy }", "replace: delete: busy"),
        ("fail: { create: full }", "replace: create: full"),
        (
            "finds: x, fail: { create: taken }",
            "replace: create: taken",
        ),
        (
            "ownsReplace: true, fail: { replace: full }",
            "replace: driver: full",
        ),
        (
            "ownsReplace: true, fail: { replace: 'vpc replace \"a\": x' }",
            "vpc replace \"a\": x",
        ),
    ];
    let resource =
        |flavor| format!("type: flaky.thing, adopt: true, config: {{ flavor: {flavor} }}");
    for (driver_config, error) in cases {
        let project = Project::new(&stack("", &resource("old")));
        project.run("apply --yes").ok();
        assert_eq!(
            error_of(project.write("caisson.yaml", stack(driver_config, &resource("new")))),
            error
        );
        project
            .write("caisson.yaml", stack("", &resource("new")))
            .run("apply --yes")
            .ok();
        assert_eq!(
            project.run("state list --json").ok().json()[0]["id"],
            "id-new"
        );
    }
}
