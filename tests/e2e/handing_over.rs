//! Taking a whole nested stack over, and letting one go with its data kept.

use crate::project::Project;

const STACK: &str = "name: shop
drivers: { fs: { allow: { write: [out] } } }
environments: { dev: {}, prod: {} }
values: { tenants: [a, b] }
stacks:
  tenant:
    source: ./tenant
    forEach: ${values.tenants}
    values: { name: '${env}-${each.key}' }
";

fn tenants() -> Project {
    let project = Project::new(STACK);
    project.write(
        "tenant/caisson.yaml",
        "stacks: { inner: { source: ./inner, values: { name: '${values.name}' } } }
resources:
  data: { type: fs.file, config: { path: 'out/${values.name}.data', content: data } }
  scratch:
    type: fs.file
    deletionPolicy: delete
    config: { path: 'out/${values.name}.tmp', content: scratch }",
    );
    project.write(
        "tenant/inner/caisson.yaml",
        "resources: { log: { type: fs.file, config: { path: 'out/${values.name}.log', content: x } } }",
    );
    project
}

fn files_of(project: &Project, tenant: &str) -> Vec<String> {
    let mut files = project.files("out");
    files.retain(|file| file.starts_with(tenant));
    files
}

fn set_on_stack(project: &Project, line: &str) {
    project.edit(
        "caisson.yaml",
        "    forEach",
        &format!("    {line}\n    forEach"),
    );
}

#[test]
fn adopt_on_a_stack_takes_over_all_that_is_inside_it() {
    let project = tenants();
    project
        .write("out/dev-a.data", "data")
        .write("out/dev-a.log", "old");
    project.run("plan --env dev").says("already exists");
    set_on_stack(&project, "adopt: true");
    project
        .run("apply --yes --env dev")
        .ok()
        .prints("2 imported");
    assert_eq!(project.read("out/dev-a.log"), "x");
}

#[test]
fn one_edit_lets_a_tenant_go_and_keeps_its_data() {
    for policy in ["retain", r#"'${each.key == "a" ? "retain" : "delete"}'"#] {
        let project = tenants();
        project.run("apply --yes --env dev").ok();
        set_on_stack(&project, &format!("deletionPolicy: {policy}"));
        project.edit("caisson.yaml", "[a, b]", "[b]");
        project.run("apply --yes --env dev").ok();
        // A resource's own key outranks the stack's.
        assert_eq!(files_of(&project, "dev-a"), ["dev-a.data", "dev-a.log"]);
        project.run("state list --env dev").ok().lacks("\"a\"");
    }
}

#[test]
fn the_default_outlasts_the_block_and_holds_in_a_destroy() {
    let project = tenants();
    project.run("apply --yes --env prod").ok();
    set_on_stack(&project, "deletionPolicy: retain");
    project.run("destroy --yes --env prod").ok();
    assert_eq!(files_of(&project, "prod-a"), ["prod-a.data", "prod-a.log"]);

    project.run("apply --yes --env dev").ok();
    project.write("caisson.yaml", STACK.split("stacks:").next().unwrap());
    project.run("apply --yes --env dev").ok();
    assert_eq!(files_of(&project, "dev-b"), ["dev-b.data", "dev-b.log"]);
}

#[test]
fn removed_can_be_for_one_environment() {
    let project = tenants();
    for environment in ["dev", "prod"] {
        project
            .run(&format!("apply --yes --env {environment}"))
            .ok();
    }
    let prod = r#"prod: { values: { tenants: [b] }, removed: ['tenant["a"]'] }"#;
    project.edit("caisson.yaml", "prod: {}", prod);
    project.run("plan --env dev").ok().prints("No changes");
    project.run("apply --yes --env prod").ok();
    assert_eq!(files_of(&project, "prod-a").len(), 3);
    project.run("state list --env prod").ok().lacks("\"a\"");
}

#[test]
fn the_removed_list_of_a_module_covers_an_instance_that_leaves_in_the_same_edit() {
    let project = tenants();
    project.run("apply --yes --env dev").ok();
    project.write("tenant/inner/caisson.yaml", "removed: [log]");
    project.edit("caisson.yaml", "[a, b]", "[b]");
    project.run("apply --yes --env dev").ok();
    assert_eq!(files_of(&project, "dev-a"), ["dev-a.log"]);
}

#[test]
fn an_entry_of_removed_needs_no_keys_and_is_questioned_if_it_matches_nothing() {
    let project = tenants();
    project.run("apply --yes --env dev").ok();
    let without_a = STACK.replace("[a, b]", "[b]");
    project.write("caisson.yaml", without_a + r#"removed: ['tenants["a"]']"#);
    let plan = project.run("plan --env dev").ok();
    plan.says(r#"did you mean `tenant["a"]`, which this plan deletes?"#);

    project.write(
        "caisson.yaml",
        format!("{STACK}removed: [tenant/inner/log]"),
    );
    project
        .run("plan --env dev")
        .exits(1)
        .says("still declared");
    project.write("tenant/inner/caisson.yaml", "resources: {}");
    project.run("apply --yes --env dev").ok().lacks("warning");
    assert_eq!(project.files("out").len(), 6);
}

#[test]
fn a_choice_to_delete_outlasts_its_block_in_a_stack_that_retains() {
    let project = tenants();
    set_on_stack(&project, "deletionPolicy: retain");
    project.run("apply --yes --env dev").ok();
    project.write("tenant/caisson.yaml", "resources: {}");
    project.run("apply --yes --env dev").ok();
    assert_eq!(files_of(&project, "dev-a"), ["dev-a.data", "dev-a.log"]);
}
