//! `drift` and `lock` on a resource that is itself a tree of stacks, through a scripted driver.

use std::fs;
use std::time::{Duration, Instant};

use expect_test::expect;
use serde_json::{Value, json};

use crate::project::Project;

/// One call at a time keeps to one instance, which counts the looks at each change set.
const STACK: &str = "
name: shop
drivers:
  trees: { source: ./trees.wasm, allow: { write: [world] }, limits: { parallelism: 1 } }
resources:
  app: { type: trees.stack }
";
const LOCKED: [&str; 2] = ["Api.Models.TodoTable", "Api.Orders"];

fn script(project: &Project, mut script: Value) {
    script["stateful"] = json!([["Api", "Models", "TodoTable"], ["Api", "Orders"]]);
    project.write("world/script.json", script.to_string());
}

fn unchanged() -> Value {
    json!({ "pages": { "root": [page("no-changes", [])] } })
}

fn applied(stack: &str) -> Project {
    let project = Project::new(stack);
    project.write(
        "trees.wasm",
        fs::read(caisson_tests::guest("scripted_driver")).unwrap(),
    );
    script(&project, unchanged());
    project.run("apply --yes").ok();
    project
}

fn page<const N: usize>(status: &str, entries: [Value; N]) -> Value {
    json!({ "status": status, "entries": &entries[..] })
}

/// A modified nested stack, whose change set has its name.
fn stack(name: &str) -> Value {
    json!({ "name": name, "is_stack": true, "child": name })
}

fn retained(name: &str) -> Value {
    json!({ "name": name, "scopes": ["retention"] })
}

fn edited(name: &str) -> Value {
    json!({ "name": name, "scopes": ["properties"], "causes": [null] })
}

fn policy(causes: Value) -> Value {
    json!({ "name": "Policy", "scopes": ["properties"], "causes": causes })
}

/// A tree in which all is well down to the entries of `Api/Models`.
fn models<const N: usize>(entries: [Value; N]) -> Value {
    json!({ "root": [page("ready", [stack("Api")])], "Api": [page("ready", [stack("Models")])], "Models": [page("ready", entries)] })
}

/// A root that fails because of its child `Api`.
fn failing(api: Value) -> Value {
    json!({ "root": [page("failed-in-child", [stack("Api")])], "Api": [api] })
}

fn with_sibling(mut pages: Value, looks: Value) -> Value {
    pages["root"][0]["entries"]
        .as_array_mut()
        .unwrap()
        .push(stack("Auth"));
    pages["Auth"] = looks;
    pages
}

/// Locks the stack, and then gives what a rollback finds in these pages and what it does.
#[track_caller]
fn scenario(pages: Value, expected: &str) {
    scenario_in(applied(STACK), json!({ "pages": pages }), expected);
}

/// The short timeout bounds a create and a lock's steps too, so it comes after the one and leaves
/// none of the other.
fn with_short_deadline() -> Project {
    let project = applied(STACK);
    project
        .edit("caisson.yaml", "trees.stack", "trees.stack, timeout: 300ms")
        .run("apply --yes")
        .ok();
    for name in LOCKED {
        project.write(&format!("world/retained/{name}"), "");
    }
    project
}

#[track_caller]
fn scenario_in(project: Project, world: Value, expected: &str) -> String {
    project.run("lock").ok();
    script(&project, world);
    let run = project.run("lock --rollback --json --verbose");
    let (document, mut words) = (run.json(), Vec::new());
    let list = |key: &str| {
        document["drift"][key]
            .as_array()
            .unwrap_or_else(|| panic!("{run}"))
            .iter()
    };
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    for change in list("changes") {
        words.push(format!(
            "{} {}",
            if change["expected"] == true {
                "expected"
            } else {
                "real"
            },
            text(&change["resource"])
        ));
    }
    words.extend(
        list("incomplete_stacks").map(|note| format!("incomplete {}", text(&note["stack"]))),
    );
    words.extend(list("partial_stacks").map(|note| format!("partial {}", text(&note["stack"]))));
    let (verdict, outcome) = (
        text(&document["drift"]["verdict"]),
        text(&document["outcome"]),
    );
    assert_eq!(
        format!("{verdict} [{}] {outcome}", words.join(", ")),
        expected,
        "{run}"
    );
    let is_refused = outcome == "refused";
    assert_eq!(
        project.files("world/retained"),
        LOCKED[..if is_refused { 2 } else { 0 }]
    );
    run.exits(i32::from(is_refused)).stderr
}

#[test]
fn a_root_with_no_changes_is_clean_and_its_change_set_deleted() {
    assert!(
        scenario_in(applied(STACK), unchanged(), "clean [] rolled_back").contains("deleting root")
    );
}

#[test]
fn stack_entries_alone_are_clean() {
    let pages = json!({
        "root": [page("ready", [stack("Api"), stack("Auth")])],
        "Api": [page("no-changes", [edited("Ignored")])],
        "Auth": [page("ready", [])],
    });
    scenario(pages, "clean [] rolled_back");
}

#[test]
fn the_locks_own_change_is_expected_at_any_depth() {
    scenario(
        models([retained("TodoTable")]),
        "clean [expected app/Api/Models/TodoTable] rolled_back",
    );
}

#[test]
fn so_is_its_knock_on() {
    scenario(
        models([
            retained("TodoTable"),
            policy(json!(["TodoTable", "TodoTable"])),
        ]),
        "clean [expected app/Api/Models/Policy, expected app/Api/Models/TodoTable] rolled_back",
    );
}

#[test]
fn a_knock_on_with_any_other_cause_or_none_is_real() {
    // `Orders` was locked, but in another stack.
    for causes in [
        json!(["TodoTable", null]),
        json!(["TodoTable", "Bucket"]),
        json!([]),
        json!(["Orders"]),
    ] {
        scenario(
            models([retained("TodoTable"), policy(causes)]),
            "drifted [real app/Api/Models/Policy, expected app/Api/Models/TodoTable] refused",
        );
    }
}

#[test]
fn retention_together_with_a_property_is_real() {
    let table = json!({ "name": "TodoTable", "scopes": ["retention", "properties"] });
    let log = scenario_in(
        applied(STACK),
        json!({ "pages": models([table]) }),
        "drifted [real app/Api/Models/TodoTable] refused",
    );
    assert!(log.contains("keeping root"));
}

#[test]
fn whatever_is_added_or_removed_is_real() {
    let entries = [
        json!({ "name": "TodoTable", "action": "remove", "scopes": ["retention"] }),
        json!({ "name": "A", "action": "add", "is_stack": true }),
        json!({ "name": "B", "action": "remove", "is_stack": true, "child": "B" }),
    ];
    let mut pages = models(entries);
    pages["B"] = json!([page("ready", [])]);
    scenario(
        pages,
        "drifted [real app/Api/Models/A, real app/Api/Models/B, real app/Api/Models/TodoTable] \
         refused",
    );
}

#[test]
fn a_partial_list_of_expected_changes_is_named_and_does_not_block() {
    scenario(
        failing(page("failed-partly", [retained("Orders")])),
        "incomplete [expected app/Api/Orders, partial app/Api] rolled_back",
    );
}

#[test]
fn real_drift_is_read_out_of_a_recoverable_failure() {
    scenario(
        failing(page("failed-partly", [edited("Function")])),
        "incomplete [real app/Api/Function, partial app/Api] refused",
    );
}

#[test]
fn a_recoverable_failure_that_lists_nothing_is_incomplete() {
    scenario(
        failing(page("failed-partly", [])),
        "incomplete [incomplete app/Api] refused",
    );
}

#[test]
fn a_failed_child_leaves_its_siblings_drift_standing() {
    scenario(
        with_sibling(
            failing(page("access denied", [])),
            json!([page("ready", [edited("Pool")])]),
        ),
        "incomplete [real app/Auth/Pool, incomplete app/Api] refused",
    );
}

#[test]
fn a_sibling_still_being_built_is_waited_for() {
    let looks = json!([
        page("building", []),
        page("building", []),
        page("ready", [edited("Pool")])
    ]);
    scenario(
        with_sibling(failing(page("failed-partly", [retained("Orders")])), looks),
        "incomplete [expected app/Api/Orders, real app/Auth/Pool, partial app/Api] refused",
    );
}

#[test]
fn a_child_that_never_finishes_is_gone_or_cannot_be_described_is_incomplete() {
    let pages = json!({
        "root": [page("ready", [stack("Slow"), stack("Gone"), stack("Mute")])],
        "Slow": [page("building", [])],
        "Gone": [page("deleted", [])],
    });
    let expected =
        "incomplete [incomplete app/Gone, incomplete app/Mute, incomplete app/Slow] refused";
    scenario_in(with_short_deadline(), json!({ "pages": pages }), expected);
}

#[test]
fn a_failed_grandchild_is_named_at_the_root() {
    let mut pages = models([]);
    pages["Models"] = json!([page("", [])]);
    scenario(pages, "incomplete [incomplete app/Api/Models] refused");
}

#[test]
fn a_root_that_fails_or_never_finishes_is_not_checked() {
    for status in ["access denied", "building"] {
        let world = json!({ "pages": { "root": [page(status, [])] } });
        scenario_in(
            with_short_deadline(),
            world,
            "incomplete [incomplete app] refused",
        );
    }
}

#[test]
fn clean_children_do_not_excuse_a_failed_root() {
    for status in ["access denied", "failed-in-child"] {
        let pages = json!({ "root": [page(status, [stack("Api")])], "Api": [page("ready", [])] });
        scenario(pages, "incomplete [incomplete app] refused");
    }
}

#[test]
fn every_page_is_read() {
    let mut pages = models([retained("TodoTable")]);
    pages["Models"][0]["next"] = "more".into();
    pages["more"] = json!([page(
        "ready",
        [json!({ "name": "Queue", "action": "remove" })]
    )]);
    scenario(
        pages,
        "drifted [real app/Api/Models/Queue, expected app/Api/Models/TodoTable] refused",
    );
}

#[test]
fn a_modified_stack_with_no_change_set_is_incomplete() {
    let pages = json!({ "root": [page("ready", [json!({ "name": "Api", "is_stack": true })])] });
    scenario(pages, "incomplete [incomplete app/Api] refused");
}

#[test]
fn retention_that_the_lock_did_not_set_is_real() {
    scenario(
        models([retained("OtherTable")]),
        "drifted [real app/Api/Models/OtherTable] refused",
    );
}

#[test]
fn a_failed_clean_up_does_not_alter_the_verdict() {
    let mut world = unchanged();
    world["clean_up_fails"] = true.into();
    assert!(
        scenario_in(applied(STACK), world, "clean [] rolled_back")
            .contains("cannot clean up the change sets of `app`")
    );
}

#[test]
fn the_report_is_a_tree_with_links_and_unverifiable_fields() {
    let project =
        applied(&STACK.replace("trees.stack", "trees.stack, config: { password: hunter2 }"));
    project.run("drift").ok().prints("Unverifiable");
    project.run("lock").ok();
    let api = page(
        "failed-partly",
        [retained("Orders"), edited("Evil\u{1b}[2J\nNo drift")],
    );
    script(
        &project,
        json!({ "pages": with_sibling(failing(api), json!([page("hunter2 is wrong", [])])) }),
    );
    expect![[r#"
          app/
            Api/
              ? partial
                  its change set failed, and may not list every change: failed-partly
              ~ Evil\u{1b}[2J\nNo drift  Thing  definition: changed
                  edited
                  https://console.example/Api
              = Orders  Thing  expected: changed by the lock
            Auth/
              ? not fully checked
                  its change set failed: (secret) is wrong

        Unverifiable, as these fields cannot be read back:
          app  password

        Incomplete: 1 stack not fully checked, 1 stack read only in part, 1 definition change, 1 expected change, 1 object read.
    "#]].assert_eq(&project.run("drift").exits(3).stdout);
}

#[test]
fn a_driver_that_traps_hangs_or_reaches_another_target_leaves_its_stack_incomplete() {
    let project = applied(STACK);
    let stack = STACK.replace(
        "drivers:\n",
        "drivers:\n  fs: { allow: { write: [out] } }\n",
    );
    project.write(
        "caisson.yaml",
        stack + "stacks: { side: { source: side } }\n",
    );
    project.write(
        "side/caisson.yaml",
        "resources: { note: { type: fs.file, config: { path: out/note, content: a } } }",
    );
    project.run("apply --yes").ok();
    project.write("out/note", "edited");
    let check = |world, reason| {
        script(&project, world);
        let report = project.run("drift --json").exits(3).prints(reason).json();
        assert_eq!(report["incomplete_stacks"].as_array().unwrap().len(), 1);
        assert_eq!(report["incomplete_stacks"][0]["stack"], ".");
        assert_eq!(report["changes"][0]["resource"], "side/note");
    };
    check(
        json!({ "read": "trap" }),
        "driver `trees` crashed: scripted to trap",
    );
    check(json!({ "target": "elsewhere" }), "now reaches `elsewhere`");
    project.edit("caisson.yaml", "parallelism: 1", "timeout: 1s");
    check(
        json!({ "read": "hang" }),
        "driver `trees` did not answer within its time limit",
    );
}

/// Kills the command once its first step is made, and lets later ones through.
fn kill_half_way(project: &Project, command: &str) {
    project.write("world/hold", "");
    let mut child = project.command(command).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while project.files("world/retained").len() != 1
        && Instant::now() < deadline
        && child.try_wait().unwrap().is_none()
    {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(project.files("world/retained").len(), 1);
    fs::remove_file(project.path("world/hold")).unwrap();
}

#[test]
fn a_killed_lock_or_rollback_is_finished_by_running_it_again() {
    let project = applied(STACK);
    kill_half_way(&project, "lock --reason first");
    project.run("apply --yes").exits(1).says("locked by");
    let locked = project.run("lock --json").ok().json();
    assert_eq!(
        (&locked["reason"], locked["steps"].as_array().unwrap().len()),
        (&json!("first"), 2)
    );
    assert_eq!(project.files("world/retained"), LOCKED);

    kill_half_way(&project, "lock --rollback");
    project.run("apply --yes").exits(1).says("locked by");
    project.run("lock").exits(1).says("cut short");
    // A check now would refuse: what is half undone can look like anything.
    script(&project, json!({}));
    project.run("lock --rollback").ok();
    assert_eq!(project.files("world/retained"), [""; 0]);
    project.run("apply --yes").ok();
}

#[test]
fn an_apply_that_was_cut_short_leaves_its_stack_incomplete() {
    let project = applied(STACK);
    project.write(
        "caisson.yaml",
        format!("{STACK}stacks: {{ more: {{ source: more }} }}\n"),
    );
    project.write(
        "more/caisson.yaml",
        "resources: { new: { type: trees.stack } }",
    );
    kill_half_way(&project, "apply --yes");
    let report = project
        .run("drift --json")
        .exits(3)
        .prints("cut short")
        .json();
    assert_eq!(
        (&report["incomplete_stacks"][0]["stack"], &report["checked"]),
        (&json!("more"), &json!(1))
    );
    project
        .run("lock")
        .exits(1)
        .says("`more/new`: an apply is changing it");
}

#[test]
fn a_killed_lock_can_be_rolled_back_instead() {
    let project = applied(STACK);
    kill_half_way(&project, "lock");
    project.run("lock --rollback").ok();
    assert_eq!(project.files("world/retained"), [""; 0]);
}

#[test]
fn what_was_retained_beforehand_stays_so() {
    let project = applied(STACK);
    project
        .write("world/retained/Api.Orders", "")
        .run("lock")
        .ok();
    project.run("lock --rollback").ok();
    assert_eq!(project.files("world/retained"), ["Api.Orders"]);
}

#[test]
fn a_failed_rollback_keeps_the_lock_until_it_is_given_up() {
    let project = applied(STACK);
    project
        .write("world/fail", "")
        .run("lock")
        .exits(1)
        .says("scripted to fail")
        .says("partly locked");
    project
        .run("lock --rollback --force")
        .exits(1)
        .says("still locked");
    project.run("lock --rollback").exits(1).says("still locked");
    let given_up = project
        .run("lock --rollback --force")
        .ok()
        .says("cannot undo the lock inside `app`");
    let given_up = given_up
        .says("app/Api/Models/TodoTable: retain")
        .says("app/Api/Orders: retain");
    assert_eq!(
        given_up.stdout,
        "Rolled back 0 changes. The lock is lifted.\n"
    );
    project.run("apply --yes").ok();
}

/// A stack whose driver has this login for writing. It makes no request.
fn with_login(token: &str) -> String {
    let login = format!(
        "allow: {{ write: [world], http: ['http://127.0.0.1:1'] }}, readCredentials: [], \
         credentials: [{{ for: 'http://127.0.0.1:1', headers: {{ Authorization: '{token}' }} }}]"
    );
    STACK.replace("allow: { write: [world] }", &login)
}

#[test]
fn a_killed_lock_or_rollback_is_finished_with_a_login_from_a_lookup() {
    let project = applied(STACK);
    let stack = with_login("${token.content}")
        .replace("drivers:\n", "drivers:\n  fs: { allow: { read: [in] } }\n");
    project.write(
        "caisson.yaml",
        stack + "lookups: { token: { type: fs.file, config: { path: in/token } } }\n",
    );
    project.write("in/token", "open-sesame");
    for (command, retained) in [("lock", &LOCKED[..]), ("lock --rollback", &[])] {
        kill_half_way(&project, command);
        project.run(command).ok();
        assert_eq!(project.files("world/retained"), retained);
    }
}

#[test]
fn a_rollback_with_no_write_login_does_not_use_up_its_check() {
    let mut project = applied(STACK);
    project.write("caisson.yaml", with_login("${TOKEN}"));
    project.set("TOKEN", "open-sesame").run("lock").ok();
    project
        .unset("TOKEN")
        .run("lock --rollback")
        .exits(1)
        .says("TOKEN")
        .says("nothing was changed");

    script(&project, json!({ "pages": models([edited("Function")]) }));
    project
        .set("TOKEN", "open-sesame")
        .run("lock --rollback")
        .exits(1)
        .says("is refused");
    assert_eq!(project.files("world/retained"), LOCKED);
}

#[test]
fn a_driver_built_for_the_first_contract_still_drifts_and_locks() {
    let project = Project::new(
        "name: old\ndrivers: { old: { source: ./old.wasm } }\n\
         resources: { a: { type: old.echo, config: { text: one } } }",
    );
    project.write(
        "old.wasm",
        fs::read(caisson_tests::guest("compatibility_0_1_0")).unwrap(),
    );
    project.run("apply --yes").ok();
    project.run("drift").ok().prints("No drift: 1 object read.");
    assert_eq!(project.run("lock --json").ok().json()["outcome"], "locked");
    assert_eq!(
        project.run("lock --rollback --json").ok().json()["outcome"],
        "rolled_back"
    );
}
