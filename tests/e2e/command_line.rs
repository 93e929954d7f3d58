//! What all commands share: usage errors, `--json`, output streams.

use crate::project::Project;

#[test]
fn wrong_usage_exits_with_64() {
    let project = Project::empty();
    project.run("int").exits(64).says("init");
    project.run("").exits(64).says("Usage:");
    project.run("--help").ok().prints("Usage:");
    assert!(project.run("init --json --nope").exits(64).json()["error"].as_str().unwrap().contains("--nope"));
}

#[test]
fn init_keeps_what_is_there() {
    let project = Project::empty();
    project.write(".gitignore", "target").run("init").ok().prints("caisson.yaml");
    assert_eq!(project.read(".gitignore"), "target\n.caisson/\n");

    project.write("caisson.yaml", "mine");
    assert!(project.run("init --json").exits(1).json()["error"].as_str().unwrap().contains("already exists"));
    assert_eq!(project.read("caisson.yaml"), "mine");
}

#[test]
fn control_characters_are_made_visible() {
    let run = Project::empty().run("init --json 'a\u{1b}[2J\u{9b}\u{202e}'").exits(64);
    let run = run.says(r"a\u{1b}[2J\u{9b}\u{202e}").lacks("\u{1b}").lacks("\u{9b}").lacks("\u{202e}");
    assert!(run.json()["error"].as_str().unwrap().contains("a\u{1b}[2J\u{9b}\u{202e}"));
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let project = Project::empty();
    project.run("completions bash").ok().prints("--policy");
    project.run("manual man").ok();
    assert!(project.read("man/caisson-init.1").contains("Start a stack"));
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_a_failure() {
    Project::empty().shell("caisson completions bash >/dev/full").exits(1).says("cannot write to standard output");
}
