//! Lookups that read the outputs of another root stack.

use crate::project::Project;

const NETWORK: &str = "name: network
drivers: { random: {} }
environments: { prod: {} }
values: { cidr: 10.0.0.0/16 }
resources: { key: { type: random.password, config: { length: 24 } } }
outputs: { cidr: '${values.cidr}', key: '${key.result}' }
";

const APP: &str = "name: app
drivers: { fs: { allow: { write: [out] } } }
lookups:
  net: { stack: network, env: prod, state: ../network }
resources:
  plain: { type: fs.file, config: { path: out/cidr, content: '${net.cidr}' } }
";

const SECRET_FILE: &str =
    "  secret: { type: fs.file, config: { path: out/key, content: '${net.key}' } }\n";

fn beside_network() -> Project {
    let project = Project::new(APP);
    project.write("../network/caisson.yaml", NETWORK);
    project.run("-C ../network apply --yes --env prod").ok();
    project
}

fn change_cidr(project: &Project) {
    let apply = "-C ../network apply --yes --env prod --set cidr=10.1.0.0/16";
    project.run(apply).ok();
}

#[test]
fn outputs_are_read_with_their_secret_marks() {
    let project = beside_network();
    project.write("caisson.yaml", format!("{APP}{SECRET_FILE}"));
    let apply = project.run("apply --yes").ok();
    assert_eq!(project.read("out/cidr"), "10.0.0.0/16");
    let key = project.read("out/key");
    assert_eq!(key.len(), 24);
    apply.lacks(&key);
    project.run("state show secret").ok().lacks(&key);

    project.run("drift").ok();
    change_cidr(&project);
    project.run("drift").exits(2).prints("10.1.0.0/16");
}

#[test]
fn with_no_state_key_it_reads_the_same_store() {
    let mut project = Project::new(&APP.replace(", state: ../network", ""));
    project.write(
        "../network/caisson.yaml",
        NETWORK.replace(", key: '${key.result}'", ""),
    );
    project.set("CAISSON_STATE", project.path("../common.db"));
    project.run("-C ../network apply --yes --env prod").ok();
    // The two stacks have keys of their own, and outputs with no secret need none.
    project.run("apply --yes").ok();
    assert_eq!(project.read("out/cidr"), "10.0.0.0/16");

    project.write("../network/caisson.yaml", NETWORK);
    project.run("-C ../network apply --yes --env prod").ok();
    project.run("apply --yes").exits(1).says("CAISSON_KEY");
}

#[test]
fn a_folder_is_not_read_once_its_stack_keeps_its_state_elsewhere() {
    let project = beside_network();
    let moved = NETWORK.replace("prod: {}", "prod: { state: moved.db }");
    project.write("../network/caisson.yaml", moved);
    let plan = project.run("plan").exits(1);
    assert!(plan.to_string().contains("has a `state` key"), "{plan}");
}

#[test]
fn a_saved_plan_goes_stale_when_the_outputs_change() {
    let project = beside_network();
    project.run("plan --out saved.plan");
    change_cidr(&project);
    let stale = "the outputs of stack `network` in environment `prod` changed";
    project.run("apply saved.plan").exits(1).says(stale);
    project.run("plan --out saved.plan");
    project.run("apply saved.plan").ok();
    assert_eq!(project.read("out/cidr"), "10.1.0.0/16");
}

#[test]
fn a_stack_that_cannot_be_read_fails_only_what_reads_it_and_deletes_nothing() {
    let project = beside_network();
    project.run("apply --yes").ok();
    project.edit("caisson.yaml", "env: prod", "env: prdo");
    project.run("validate").ok();
    let apply = project.run("apply --yes").exits(1);
    assert!(apply.to_string().contains("holds no state"), "{apply}");
    assert!(project.exists("out/cidr"));
    project.run("destroy --yes").ok();

    project.write("caisson.yaml", APP.replace("net.cidr", "net.cdir"));
    project.run("plan").exits(1).says("did you mean `cidr`?");
    project.write(
        "caisson.yaml",
        APP.replace("network, env: prod, state: ../network", "app"),
    );
    project.run("validate").exits(1).says("its own outputs");
}

#[test]
fn an_export_has_the_outputs_and_none_of_the_secrets() {
    let mut project = beside_network();
    let inputs = "inputs:
  db: { default: {}, properties: { pin: { secret: true, default: hush1 }, salt: { secret: true } } }
values: { db: { salt: hush2 } }
";
    project.write("caisson.yaml", format!("{APP}{SECRET_FILE}{inputs}"));
    project.write("site/index.html", "<p>the page</p>");
    project.set("CAISSON_SITE", "site");
    project.run("apply --yes").ok();
    change_cidr(&project);
    project.run("simulate --export export").ok();
    let shipped = project.read("export/stack.json");
    assert!(shipped.contains("10.1.0.0/16"), "{shipped}");
    for secret in ["hush", &project.read("out/key")] {
        assert!(!shipped.contains(secret), "{secret} is in {shipped}");
    }
}

#[test]
fn a_policy_lists_the_stacks_that_may_be_read() {
    let project = beside_network();
    let plan_under = |rules: &str| {
        let drivers = "drivers: [{ source: fs, allow: { write: [out] } }]";
        project.write("../policy.yaml", format!("{drivers}\n{rules}"));
        project.run("plan --policy ../policy.yaml").to_string()
    };
    for (rules, refusal) in [
        ("state: [../network]", "is not under `stacks`"),
        (
            "state: [../network]\nstacks: [network/dev]",
            "is not under `stacks`",
        ),
        ("stacks: [network]", "list it under `state`"),
    ] {
        let output = plan_under(rules);
        assert!(
            output.contains(refusal) && !output.contains("10.0.0.0"),
            "{output}"
        );
    }
    let allowed = "state: [../network]\nstacks: [network/prod]";
    assert!(plan_under(allowed).contains("10.0.0.0/16"));
    project.write("caisson.yaml", format!("{APP}{SECRET_FILE}"));
    assert!(plan_under(allowed).contains("refuses to hand a stored secret"));
}
