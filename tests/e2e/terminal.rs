//! The prompt, colour and closed pipes. `script` supplies a terminal.

use crate::project::Project;
use crate::running::Running;
use crate::stacks::files_stack;

fn one_file() -> Project {
    files_stack("page: { type: fs.file, config: { path: out/page, content: x } }")
}

fn on_terminal(project: &Project, arguments: &str) -> Running {
    let mut script = project.program("script");
    script.env("TERM", "xterm").args([
        "--quiet",
        "--return",
        "--command",
        &format!("exec caisson {arguments}"),
        "/dev/null",
    ]);
    Running::start(script)
}

#[test]
fn without_a_terminal_approval_must_be_given_beforehand() {
    let project = one_file();
    project
        .run_with_input("apply", "yes\n")
        .exits(64)
        .says("--yes");
    assert_eq!(
        project.run("destroy --json").exits(64).json()["actions"],
        serde_json::json!([])
    );
    assert_eq!(project.files("."), ["caisson.yaml"]);
}

#[test]
fn only_yes_goes_ahead() {
    let project = one_file();
    for (answer, code) in [
        ("\n", 1),
        ("no\n", 1),
        ("\u{4}", 1),
        ("\u{3}", 130),
        ("yes\n", 0),
    ] {
        assert!(!project.exists("out/page"));
        on_terminal(&project, "apply")
            .until("[y/N]")
            .type_in(answer)
            .finish()
            .exits(code);
    }
    assert!(project.exists("out/page"));
    on_terminal(&project, "apply").finish().ok().lacks("[y/N]");
}

#[test]
fn each_round_asks_again() {
    let project = files_stack(
        "id: { type: random.uuid }
         page: { type: fs.file, forEach: ['${id.id}'], config: { path: 'out/${each.key}', content: x } }",
    );
    on_terminal(&project, "apply")
        .until("[y/N]")
        .type_in("y\n")
        .until("Round 2")
        .type_in("n\n")
        .finish()
        .exits(1);
    project
        .run("plan")
        .ok()
        .prints("Plan: 1 to create; 1 unchanged.");
}

#[test]
fn a_terminal_shows_what_is_running_and_a_bar() {
    let project = files_stack("id: { type: random.uuid, waitFor: '${self.id == \"never\"}' }");
    let mut apply = on_terminal(&project, "apply --yes");
    apply
        .until("id: create running for ")
        .until("`waitFor` does not hold yet")
        .until("] 0/1");
    apply
        .type_in("\u{3}")
        .finish()
        .exits(130)
        .prints("Apply stopped: 1 failed.");
}

#[test]
fn colour_needs_a_terminal_and_honours_no_color() {
    let mut project = one_file();
    project.run("plan").ok().lacks("\u{1b}");
    on_terminal(&project, "plan")
        .finish()
        .ok()
        .prints("\u{1b}[32m");
    on_terminal(project.set("NO_COLOR", "1"), "plan")
        .finish()
        .ok()
        .lacks("\u{1b}");
}

#[test]
fn a_closed_pipe_neither_stops_an_apply_nor_fails_it() {
    let project = one_file();
    for arguments in ["plan --json", "graph", "apply --yes"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = project
            .command(arguments)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status()
            .unwrap();
        assert_eq!(status.code(), Some(0), "{arguments}");
    }
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn four_gibibytes_of_address_space_are_enough() {
    let project = files_stack(
        "id: { type: random.uuid, forEach: '${[for n in range(100): tostring(n)]}' }
         page: { type: fs.file, forEach: '${id}', config: { path: 'out/${each.key}', content: '${each.value.id}' } }",
    );
    project
        .shell("ulimit -v 4194304 && caisson apply --yes && caisson plan --detailed-exitcode")
        .ok()
        .prints("200 created");
}
