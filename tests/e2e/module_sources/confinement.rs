//! What a remote module is not given, and what a policy admits.

use caisson_tests::listener::Listener;

use super::{Repository, project_using};
use crate::project::Project;

fn project_with_module(files: &[(&str, &str)]) -> Project {
    let repository = Repository::new();
    for (path, text) in files {
        repository.0.write(path, text);
    }
    repository.release();
    let project = project_using(&repository.source());
    project.run("get").ok();
    project
}

#[test]
fn a_remote_stack_and_those_inside_it_get_only_the_drivers_that_are_bound() {
    let project = project_with_module(&[
        ("web/caisson.yaml", "stacks: { ids: { source: ../ids } }"),
        (
            "ids/caisson.yaml",
            "resources: { a: { type: random.uuid } }",
        ),
    ]);
    project.edit("caisson.yaml", "{ fs: {", "{ random: {}, fs: {");
    project
        .run("validate")
        .exits(1)
        .says("?ref=v1>/ids/caisson.yaml:1:25")
        .says("add `drivers: { random: random }` to the block `web`");
    project.edit("caisson.yaml", "{ fs: fs }", "{ random: random }");
    project.run("validate").ok().prints("1 resource");
}

#[test]
fn a_remote_stack_cannot_choose_another_instance_of_its_driver() {
    let module = r#"resources:
  a: { type: random.uuid, driver: eu }
  b: { type: random.uuid, driver: us }
  c: { type: random.uuid, driver: 'random["us"]' }
"#;
    let project = project_with_module(&[("web/caisson.yaml", module)]);
    let drivers = "{ random: { forEach: [eu, us] }, fs: {";
    project.edit("caisson.yaml", "{ fs: {", drivers);
    project.edit("caisson.yaml", "{ fs: fs }", "{ random: eu }");
    let run = project.run("validate").exits(1).lacks("caisson.yaml:2:");
    let refusals = run.stderr.matches("one instance of `random`, and not `us`");
    assert_eq!(refusals.count(), 2, "{run}");
    project.edit("caisson.yaml", "{ random: eu }", "{ random: random }");
    project.run("validate").ok();
}

#[test]
fn a_remote_stack_reaches_neither_the_users_files_nor_their_records() {
    let module = r#"resources:
  a: { type: fs.file, config: { path: out/a, content: '${file(values.name)}' } }
  b: { type: fs.file, config: { path: out/b, content: '${file("../other.txt")}' } }
  c: { type: fs.file, config: { path: out/c, content: c }, movedFrom: /database }
"#;
    let project = project_with_module(&[("web/caisson.yaml", module), ("other.txt", "hush")]);
    let private = project.write("private.txt", "hush").path("private.txt");
    let values = format!("name: {}", private.display());
    project.edit("caisson.yaml", "name: web", &values);
    let run = project.run("plan").exits(1).lacks("hush");
    let run = run.says("`movedFrom` cannot start with `/`");
    let refusals = run.stderr.matches("outside the stack's own folder");
    assert_eq!(refusals.count(), 2, "{run}");
}

#[test]
fn a_remote_stack_cannot_read_other_stacks() {
    let repository = Repository::new();
    let module = "lookups: { net: { stack: network } }";
    repository.0.write("web/caisson.yaml", module);
    repository.release();
    let project = project_using(&repository.source());
    project.run("get");
    let refusal = "a remote module cannot read the outputs of other stacks";
    project.run("plan").exits(1).says(refusal);
}

#[test]
fn a_policy_is_checked_before_anything_is_fetched() {
    let (server, repository) = (Listener::plain(), Repository::new());
    let inner = repository.serve(&server, "/other/v1.tgz");
    let outer = format!("stacks: {{ a: {{ source: '{inner}' }} }}");
    repository.0.write("web/caisson.yaml", outer);
    repository.release();
    let project = project_using(&repository.serve(&server, "/acme/v1.tgz"));
    let run_under = |sources: &str, command: &str| {
        let drivers = "drivers: [{ source: fs, allow: { write: [out] } }]";
        project.write("../policy.yaml", format!("{drivers}\nsources: [{sources}]"));
        project.run(&format!("{command} --policy ../policy.yaml"))
    };

    let refusal = "v1.tgz`; it is not under `sources`";
    run_under("", "get").exits(1).says(refusal);
    assert_eq!(server.connections(), 0);
    let acme = format!("'{}/acme/*'", server.url);
    run_under(&acme, "get").exits(1).says(refusal);
    assert_eq!(server.requests().len(), 1);
    run_under(&format!("{acme}, '{inner}'"), "get").ok();
    // Being pinned and cached does not admit a module.
    run_under(&acme, "plan").exits(1).says(refusal);
}
