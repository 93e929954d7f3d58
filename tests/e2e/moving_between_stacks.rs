//! `caisson state move --into`, on SQLite.

mod pair;

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use self::pair::{KEY, MOVE, MOVE_BACK, OTHER_KEY, Pair, Place, serve_as_worker};
use crate::project::Project;

fn in_one_file() -> [Place; 2] {
    [KEY, OTHER_KEY].map(|key| Place {
        state: "../state/shared.db".to_owned(),
        key: key.to_owned(),
    })
}

/// Makes the stack `shop`, applies it, and makes the stack `other` beside it.
fn two_stacks(here: &str, there: &str) -> Project {
    let project = Project::new(&format!("name: shop\n{here}"));
    project.write("../other/caisson.yaml", format!("name: other\n{there}"));
    project.run("apply --yes").ok();
    project
}

const UUID: &str = "drivers: { random: {} }\nresources: { a: { type: random.uuid } }\n";

#[test]
fn a_kill_after_any_commit_loses_nothing_and_blocks_what_could_do_harm() {
    serve_as_worker();
    Pair::new(Default::default()).check_every_commit();
}

#[test]
fn a_move_within_one_file_is_killed_until_it_is_done() {
    Pair::new(in_one_file()).check_kills_of_the_binary();
}

#[test]
fn a_nested_stack_becomes_a_root_stack_and_comes_back() {
    let pair = Pair::new(Default::default());
    let before = pair.store(0).read_state().unwrap().records;
    let moved = pair.here(&format!("{MOVE} --json")).ok();
    let report = moved.lacks(&pair.password).json();
    let expected = json!([
        { "from": "tenant/file", "to": "file" },
        { "from": "tenant/password", "to": "password" },
    ]);
    assert_eq!(report["moved"], expected);
    assert_eq!(report["warnings"], json!([]));
    pair.assert_is_moved();
    pair.there("drift").ok();
    pair.there("destroy --yes").exits(1).says("protected");

    // The secret opens with the other stack's own key, and is nowhere in the clear.
    let key = |folder| pair.project.read(&format!("{folder}/.caisson/key"));
    assert_ne!(key("."), key("../other"));
    let shown = pair.there("state show password --show-secrets").ok();
    shown.prints(&pair.password);
    for file in pair.project.files("../other") {
        let bytes = fs::read(pair.project.path("../other").join(file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(&pair.password));
    }
    let history = pair.here("state history").ok();
    history.prints("moved 2 resources to stack `other`");
    let history = pair.there("state history").ok();
    history.prints("moved 2 resources from stack `shop`");

    let back = pair.there(MOVE_BACK).ok();
    back.says("this stack still declares `file`, `password`")
        .says("the destination does not declare `tenant/file`, `tenant/password`");
    assert_eq!(pair.store(0).read_state().unwrap().records, before);
}

#[test]
fn an_unfinished_move_goes_on_only_with_the_same_two_states() {
    serve_as_worker();
    let pair = Pair::new(Default::default());
    pair.kill_after(2, false);
    let listed = pair.there("state list").ok().prints("password");
    listed.says("a move of `.` here from stack `shop`");
    let another = pair.here("state move stays x --into ../other");
    another.exits(1).says("was cut short");
    pair.there(MOVE_BACK).exits(1).says("was cut short");

    // The destination's state is lost.
    let state = pair.project.path("../other/.caisson");
    let kept = state.with_extension("kept");
    fs::rename(&state, &kept).unwrap();
    for arguments in [MOVE, &format!("{MOVE} --undo")] {
        pair.here(arguments).exits(1).says("is now another one");
    }
    pair.here("state move --unblock").ok().says("same records");
    pair.here("state show tenant/file").ok().lacks("cut short");

    // It turns up again, and must not take the move for finished.
    fs::remove_dir_all(&state).unwrap();
    fs::rename(&kept, &state).unwrap();
    pair.here(MOVE).exits(1).says("restored or unblocked");
    pair.there("apply --yes").exits(1).says("was cut short");
}

#[test]
fn the_command_that_a_blocked_stack_prints_finishes_the_move() {
    let project = two_stacks(UUID, UUID);
    project.run("state move a b").ok();
    // The destination's store takes the lease and a first commit, and then refuses any record.
    project.run("-C ../other state forget x").exits(1);
    let file = project.path("../other/.caisson/state.db");
    let store = |sql| Connection::open(&file).unwrap().execute_batch(sql).unwrap();
    store("CREATE TRIGGER full BEFORE INSERT ON entries BEGIN SELECT raise(FAIL, 'full'); END");
    let cut = project.run("state move b 'a[\"x y\"]' --into ../other");
    cut.exits(1).says("has lost nothing");
    project.run("state history --limit 1").ok().prints("failed");
    store("DROP TRIGGER full");

    let refusal = project.run("plan --json").exits(1).json();
    let (_, command) = refusal["error"]
        .as_str()
        .unwrap()
        .split_once("before: ")
        .unwrap();
    project.shell(&format!("cd / && {command}")).ok();
    project
        .run("-C ../other state list")
        .ok()
        .prints("a[\"x y\"]");
}

#[test]
fn a_move_that_would_do_harm_is_refused_and_changes_nothing() {
    let file = |name, path| {
        format!(
            "  {name}: {{ type: fs.file, adopt: true, config: {{ path: {path}, content: x }} }}\n"
        )
    };
    let head = "drivers: { random: {}, fs: { allow: { write: [../files] } } }\nresources:\n";
    let project = two_stacks(
        &format!(
            "{head}{}{}",
            file("a", "../files/a"),
            file("b", "../files/b")
        ),
        &format!("{head}{}", file("twin", "../files/a")),
    );
    project.run("-C ../other apply --yes").ok();
    let uuid = "resources:\n  uuid: { type: random.uuid }\n";
    project.edit("../other/caisson.yaml", "resources:\n", uuid);
    let states = || ["state export", "-C ../other state export"].map(|it| project.run(it).stdout);
    let before = states();
    for (arguments, complaint) in [
        ("b twin --into ../other", "`twin` is already recorded there"),
        ("a a --into ../other", "the same object as `twin`"),
        (
            "b uuid --into ../other",
            "declared there as a `random.uuid`",
        ),
        ("b . --into ../other", "`b` is not one nested stack"),
        ("bb twin --into ../other", "did you mean `b`?"),
        ("b c --into .", "leave `--into` out"),
        ("b c --into ../files", "cannot use the destination"),
        ("b c --into ../nowhere", "cannot use the destination"),
        ("b c --into ../other --into-env prod", "has no environments"),
    ] {
        let refused = project.run(&format!("state move {arguments}"));
        refused.exits(1).says(complaint);
    }
    project.run("state move . a").exits(64).says("`--into`");
    project.run("state move --unblock").exits(1);

    let options = caisson_state::Options::new(project.path("../other"), "other");
    let store = caisson_state::Store::open(options).unwrap();
    let lease = store.acquire("apply").unwrap();
    let refused = project.run("state move b b --into ../other").exits(1);
    refused.says("the lease on stack `other` is held");
    drop(lease);
    assert_eq!(states(), before);

    for folder in [".", "../other"] {
        project.run(&format!("-C {folder} lock --force")).ok();
        let refused = project.run("state move b b --into ../other").exits(1);
        refused.says("lock --rollback");
        project
            .run(&format!("-C {folder} lock --rollback --force"))
            .ok();
    }
}

#[test]
fn a_relative_path_goes_on_naming_the_same_file() {
    let stack = |driver: &str, folder: &str| {
        format!(
            "drivers: {{ {driver}: {{ source: fs, allow: {{ write: [{folder}] }} }} }}\nresources:
  page:
    type: {driver}.file
    forEach: [a, b]
    config: {{ path: '{folder}/new/${{each.key}}', content: x }}\n"
        )
    };
    let project = two_stacks(&stack("fs", "out"), &stack("disk", "out"));
    project.write("../other/out/new/a", "a stranger's");
    let moved = project.run(r#"state move 'page["a"]' 'page["a"]' --into ../other"#);
    moved.ok().says("is not granted the folder");
    project.run("-C ../other destroy --yes").exits(1);

    let granted = format!("name: other\n{}", stack("disk", "../stack/out"));
    project.write("../other/caisson.yaml", granted);
    let moved = project.run("state move page page --into ../other").ok();
    moved.lacks("not granted");
    project.run("-C ../other drift").ok();
    project.run("-C ../other plan --detailed-exitcode").ok();
    project.run("-C ../other destroy --yes").ok();
    assert!(!project.exists("out/new"));
    assert_eq!(project.read("../other/out/new/a"), "a stranger's");
}

#[test]
fn each_side_has_its_own_environment_store_and_key() {
    let environments = format!("environments: {{ dev: {{}}, prod: {{}} }}\n{UUID}");
    let mut project = Project::new(&format!("name: shop\n{environments}"));
    project.write(
        "../other/caisson.yaml",
        format!("name: other\n{environments}"),
    );
    project.write(
        "../plain/caisson.yaml",
        format!("name: plain\nstate: own.db\n{UUID}"),
    );
    project.run("apply --yes --env dev").ok();
    let into = |project: &Project, arguments: &str| {
        let report = project.run(&format!("state move a a --json {arguments}"));
        let into = &report.ok().json()["into"];
        format!("{} {} {}", into["name"], into["environment"], into["state"]).replace('"', "")
    };
    let promoted = into(&project, "--env dev --into . --into-env prod");
    assert_eq!(promoted, "shop prod .caisson/state.db");
    let moved = into(&project, "--env prod --into ../other");
    assert_eq!(moved, "other prod .caisson/state.db");

    let onwards = "-C ../other --env prod --state .caisson/state.db --into ../plain";
    let refused = project.run(&format!("state move a a {onwards}")).exits(64);
    refused.says("names a store of its own");
    project.set("CAISSON_INTO_KEY", KEY);
    let moved = into(&project, &format!("{onwards} --into-state ''"));
    assert_eq!(moved, "plain null own.db");

    project.unset("CAISSON_INTO_KEY").set("CAISSON_KEY", KEY);
    let back = "-C ../plain state move a a --into ../stack";
    project.run(back).exits(1).says("`--into-env`");
    let back = format!("{back} --into-env dev");
    project.run(&back).exits(1).says("CAISSON_INTO_KEY");
    project.set("CAISSON_INTO_KEY", "").run(&back).ok();
    project.unset("CAISSON_KEY");
    project.run("plan --env dev --detailed-exitcode").ok();
}

#[test]
fn a_finished_move_does_not_pass_for_one_to_another_stack() {
    let project = two_stacks(UUID, UUID);
    project.write("../third/caisson.yaml", format!("name: third\n{UUID}"));
    project.run("-C ../third apply --yes").ok();
    for _ in 0..2 {
        project.run("state move a a --into ../other").ok();
        project.run("state move a a --into ../third").exits(1);
    }
}

#[test]
fn a_destination_without_the_driver_is_warned_of() {
    let project = two_stacks(UUID, "");
    let moved = project.run("state move a a --into ../other").ok();
    moved.says("the destination has no driver `random`");
    project.run("-C ../other apply --yes").exits(1);
    project
        .run("-C ../other state list")
        .ok()
        .prints("random.uuid");
}

#[test]
fn no_stack_may_read_the_destination_s_key() {
    let mut project = Project::new("name: shop\nvariables: [CAISSON_INTO_KEY]\n");
    project.set("CAISSON_INTO_KEY", KEY);
    let refused = project.run("eval CAISSON_INTO_KEY").exits(1);
    refused.says("which no stack may read").lacks(KEY);
}
