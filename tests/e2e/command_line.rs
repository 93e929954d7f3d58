//! What all commands share: usage errors, `--json`, output streams.

use expect_test::expect;
use serde_json::json;

use crate::project::Project;
use crate::stacks::{files_stack, set_resources, statuses};

#[test]
fn wrong_usage_exits_with_64() {
    let project = Project::empty();
    project.run("int").exits(64).says("init");
    project.run("").exits(64).says("Usage:");
    project
        .run("plan --parallelism 0")
        .exits(64)
        .says("1 or more");
    project.run("--help").ok().prints("Usage:");
    assert!(
        project.run("init --json --nope").exits(64).json()["error"]
            .as_str()
            .unwrap()
            .contains("--nope")
    );
}

#[test]
fn init_keeps_what_is_there() {
    let project = Project::empty();
    project
        .write(".gitignore", "target")
        .run("init")
        .ok()
        .prints("caisson.yaml");
    assert_eq!(project.read(".gitignore"), "target\n.caisson/\n");

    project.write("caisson.yaml", "mine");
    assert!(
        project.run("init --json").exits(1).json()["error"]
            .as_str()
            .unwrap()
            .contains("already exists")
    );
    assert_eq!(project.read("caisson.yaml"), "mine");
}

#[test]
fn control_characters_are_made_visible() {
    let run = Project::empty()
        .run("init --json 'a\u{1b}[2J\u{9b}\u{202e}'")
        .exits(64);
    let run = run
        .says(r"a\u{1b}[2J\u{9b}\u{202e}")
        .lacks("\u{1b}")
        .lacks("\u{9b}")
        .lacks("\u{202e}");
    assert!(
        run.json()["error"]
            .as_str()
            .unwrap()
            .contains("a\u{1b}[2J\u{9b}\u{202e}")
    );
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
    Project::empty()
        .shell("caisson completions bash >/dev/full")
        .exits(1)
        .says("cannot write to standard output");
}

#[test]
fn the_documents_of_plan_and_apply_have_their_fields() {
    let project = files_stack("page: { type: fs.file, config: { path: out/old, content: x } }");
    project.run("apply --yes").ok();
    project.edit("caisson.yaml", "out/old", "out/new");
    expect![[r#"
        {
          "actions": [
            {
              "action": "replace",
              "resource": "page",
              "type": "fs.file",
              "changes": [
                {
                  "path": "path",
                  "old": "out/old",
                  "new": "out/new",
                  "force_new": true,
                  "unknown": false,
                  "secret": false
                }
              ],
              "reason": "`path` cannot be changed in place",
              "moved_from": null,
              "create_first": false,
              "conditional": false,
              "deposed": false
            }
          ],
          "deferred": [],
          "held_back": [],
          "failed": [],
          "recovery": [],
          "blocked": [],
          "driver_changes": [],
          "outputs": [],
          "unchanged": 0,
          "warnings": []
        }
    "#]]
    .assert_eq(
        &project
            .run("plan --json --detailed-exitcode")
            .exits(2)
            .stdout,
    );
    expect![[r#"
        {
          "actions": [
            {
              "resource": "page",
              "action": "replace",
              "status": "success",
              "error": null
            }
          ],
          "errors": [],
          "replace_id_map": {
            "page": "out/new"
          },
          "input_drift_report": [],
          "not_converged": [],
          "deferred": [],
          "warnings": [],
          "blocked": [],
          "outputs": {}
        }
    "#]]
    .assert_eq(&project.run("apply --yes --json").ok().stdout);
}

#[test]
fn each_kind_of_failure_has_its_status_and_its_entry_in_errors() {
    let project = files_stack("folder: { type: fs.directory, config: { path: out/folder } }");
    project.run("apply --yes").ok();
    project
        .write("out/folder/theirs", "")
        .write("out/taken", "");
    set_resources(
        &project,
        "id: { type: random.uuid }
         late: { type: random.id, config: { bytes: '${tonumber(id.id)}' } }
         taken: { type: fs.file, config: { path: out/taken, content: x } }",
    );
    let report = project.run("apply --yes --json").exits(1).json();
    let expected = [
        "create id: success",
        "create late: skipped",
        "create taken: error",
        "delete folder: delete_failed",
    ];
    let mut found = statuses(&report);
    found.sort();
    assert_eq!(found, expected);

    let failed = report["actions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|each| each["status"] != "success");
    let errors = failed.map(
        |it| json!({ "resource": it["resource"], "action": it["action"], "error": it["error"] }),
    );
    assert_eq!(report["errors"], errors.collect::<serde_json::Value>());
    assert!(
        report["error"]
            .as_str()
            .unwrap()
            .contains("create late: jit substitution: caisson.yaml:7:"),
        "{report}"
    );
}
