//! A rename that would leave a generated value behind gets the `movedFrom` to paste, and pasting it
//! works.

use crate::project::Project;
use crate::stacks::HEADER;

const PASSWORD: &str = "password: { type: random.password, KEYS config: { length: 20 } }";
const FILE: &str =
    "file: { type: fs.file, KEYS config: { path: 'out/${PATH}', content: '${SOURCE.result}' } }";

/// Renames, and pastes the advice in place of the comment in the block that it names.
#[track_caller]
fn check(project: &Project, renames: &[(&str, &str)], block: &str) {
    project.run("apply --yes").ok();
    let contents = || {
        project
            .files("out")
            .iter()
            .map(|file| project.read(&format!("out/{file}")))
            .collect::<Vec<_>>()
    };
    let before = contents();
    for (old, new) in renames {
        project.edit("caisson.yaml", old, new);
    }
    let plan = project.run("plan --json").ok().json();
    let help = plan["warnings"][0]["help"]
        .as_str()
        .unwrap_or_else(|| panic!("no advice in {plan}"));
    let (advice, line) = help.split_once('\n').unwrap();
    assert!(
        advice.ends_with(&format!("add this to `{block}`:")),
        "{advice}"
    );
    project
        .edit("caisson.yaml", "# here", line)
        .run("apply --yes")
        .ok()
        .lacks("made anew");
    assert_eq!(contents(), before);
    project.run("plan --detailed-exitcode").ok();
}

fn with_tenant(stack_block: &str) -> Project {
    let project = Project::new(&format!(
        "{HEADER}stacks:\n  tenant:\n    source: ./tenant\n    # here\n{stack_block}"
    ));
    let file = FILE
        .replace("PATH", "values.site")
        .replace("SOURCE", "password");
    project.write(
        "tenant/caisson.yaml",
        format!("name: tenant\nresources:\n  {PASSWORD}\n  {file}\n").replace("KEYS", ""),
    );
    project
}

#[test]
fn renamed_keys_of_a_nested_stack() {
    let project = with_tenant(
        "    forEach: { red: a, blue: b, green: c }\n    values: { site: '${each.value}' }\n",
    );
    check(
        &project,
        &[("red:", r#""it's \"$${new}\"":"#), ("blue:", "navy:")],
        "tenant",
    );
}

#[test]
fn a_renamed_nested_stack() {
    check(
        &with_tenant("    values: { site: a }\n"),
        &[("  tenant:", "  client:")],
        "client",
    );
}

#[test]
fn a_renamed_key_of_two_resources() {
    let file = FILE
        .replace("PATH", "each.value")
        .replace("SOURCE", "password[each.key]");
    let password = "password:\n    type: random.password\n    forEach: ${values.sites}\n    config: { \
         length: 20 }\n    # here";
    let resources = format!(
        "resources:\n  {password}\n  {}\n",
        file.replace("KEYS", "forEach: '${values.sites}',")
    );
    let project = Project::new(&format!(
        "{HEADER}values: {{ sites: {{ red: a, blue: b }} }}\n{resources}"
    ));
    check(&project, &[("red:", "crimson:")], "password");
}
