//! `-f` from standard input or a pipe.

use serde_json::json;

use super::{check_no_file_leaks, project, stack};
use crate::project::Project;

fn word_stack() -> Project {
    Project::new(&stack("", "${values.word}"))
}

#[test]
fn each_kind_of_pipe_is_read_once_and_is_no_drift() {
    let project = word_stack();
    let scripts = [
        "echo 'word: 0' | caisson apply --yes --json -f -",
        "echo 'word: 1' | caisson apply --yes --json -f /dev/stdin",
        "echo 'word: 2' | caisson apply --yes --json -f /dev/fd/3 3<&0 </dev/null",
        "mkfifo pipe; echo 'word: 3' >pipe & caisson apply --yes --json -f pipe",
    ];
    for (word, script) in scripts.into_iter().enumerate() {
        let report = project.shell(script).ok().json();
        assert_eq!(report["input_drift_report"], json!([]), "{script}");
        assert_eq!(project.read("out/f"), word.to_string());
    }
}

#[test]
fn a_saved_plan_keeps_what_was_piped_in_sealed() {
    let project = word_stack();
    let values = "word: hush-piped";
    project.run_with_input("plan -f - --out saved", values).ok();
    check_no_file_leaks(&project);
    let refusal = project.run_with_input("apply saved -f -", "word: other");
    refusal.exits(64).says("these differ");
    project.run("apply saved").ok();
    assert_eq!(project.read("out/f"), "hush-piped");

    // The same values may be given again, through a pipe of any name.
    let twice = "echo 'word: again' | caisson plan -f /dev/fd/3 --out saved 3<&0 && \
                 echo 'word: again' | caisson apply saved -f -";
    project.shell(twice).ok();
    assert_eq!(project.read("out/f"), "again");
}

#[test]
fn an_encrypted_file_may_be_piped() {
    let project = project();
    project.write("caisson.yaml", stack("", "${values.PASSWORD}"));
    let applied = project.run_with_input("apply --yes -f -", project.read("app.env"));
    applied.ok().lacks("hush");
    assert_eq!(project.read("out/f"), "hush-password");
}

#[test]
fn piped_values_are_never_taken_for_approval() {
    let project = word_stack();
    let refusal = project.run_with_input("apply -f -", "word: a\nyes\n");
    refusal.exits(64).says("`-f -` takes standard input");
    assert!(!project.exists("out/f"));
}

#[test]
fn an_empty_pipe_is_refused() {
    let refusal = word_stack().shell("false | caisson plan -f -").exits(1);
    refusal.says("the pipe is empty");
}

#[test]
fn an_error_does_not_quote_what_was_piped_in() {
    let project = Project::new("name: a\ninputs: { port: { type: integer, default: 1 } }");
    for values in ["WORD=hush", "{ word: hush", "{ port: 1, word: hush }"] {
        let refusal = project.run_with_input("plan -f -", values);
        refusal.exits(1).lacks("hush");
    }
}

#[test]
fn a_stack_cannot_name_a_pipe() {
    let project = Project::new(&stack("valuesFrom: [{ file: '-' }]", "${values.word}"));
    let refusal = project.run_with_input("plan", "word: a").exits(1);
    refusal.says("no such file");
    project.edit("caisson.yaml", "'-'", "pipe");
    let refusal = project.shell("mkfifo pipe && caisson plan").exits(1);
    refusal.says("not a regular file");
}
