//! The `state` commands.

use std::fs;

use serde_json::json;

use crate::project::Project;
use crate::stacks::files_stack;

const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const STACK: &str = r#"name: shop
drivers:
  fs: { allow: { write: [out] } }
  random: {}
resources:
  password: { type: random.password, config: { length: 24 }, protected: true }
  site:
    type: fs.file
    forEach: [eu, "u,s"]
    config: { path: "out/${each.key}", content: "${password.result}" }
"#;

fn applied() -> Project {
    let project = Project::new(STACK);
    project.run("apply --yes").ok();
    project
}

fn addresses(project: &Project) -> Vec<String> {
    let rows = project.run("state list --json").ok().json();
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row["address"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn list_and_show_mask_secrets() {
    assert_eq!(
        Project::new(STACK).run("state list --json").ok().json(),
        json!([])
    );
    let project = applied();
    let secret = project.read("out/eu");
    let listed = project.run(r#"state list 'site["eu"]' --json"#).ok().json();
    assert_eq!(
        listed,
        json!([{"address": r#"site["eu"]"#, "type": "fs.file", "id": "out/eu"}])
    );
    project
        .run("state list")
        .ok()
        .prints(r#"site["eu"]   fs.file          out/eu"#)
        .lacks(&secret);

    project
        .run(r#"state show 'site["eu"]'"#)
        .ok()
        .prints("content = (secret)")
        .lacks(&secret);
    let shown = project
        .run("state show password --json")
        .ok()
        .lacks(&secret)
        .json();
    assert_eq!(
        (&shown["protected"], &shown["outputs"]["result"]),
        (&json!(true), &json!("(secret)"))
    );
    assert_eq!(
        project
            .run("state show password --json --show-secrets")
            .ok()
            .json()["outputs"]["result"],
        secret
    );

    project
        .run("state show pasword")
        .exits(1)
        .says("did you mean `password`?");
    project
        .run("state show site")
        .exits(1)
        .says(r#"such as `site["eu"]`"#);
    project
        .run("state show site[eu]")
        .exits(64)
        .says("quote an address");
}

#[test]
fn a_move_renames_records_and_their_dependents_even_under_a_lock() {
    let project = applied();
    project
        .run("state move password 'site[\"eu\"]'")
        .exits(1)
        .says("already recorded");
    project
        .run("state move site 'page[\"a\"]'")
        .exits(1)
        .says("two keys");
    project.run("lock").ok();
    project
        .run("state move password token")
        .ok()
        .prints("Moved password to token");
    project.run("state move site page").ok();
    assert_eq!(
        addresses(&project),
        [r#"page["eu"]"#, r#"page["u,s"]"#, "token"]
    );
    assert_eq!(
        project.run(r#"state show 'page["eu"]' --json"#).ok().json()["dependencies"],
        json!(["token"])
    );

    project
        .edit("caisson.yaml", "  password:", "  token:")
        .edit("caisson.yaml", "${password", "${token");
    project
        .edit("caisson.yaml", "site:", "page:")
        .run("lock --rollback")
        .ok();
    project
        .run(r#"state show 'page["eu"]'"#)
        .ok()
        .prints("on deletion  delete");
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn forgetting_leaves_the_object_and_passes_the_gate() {
    let project = applied();
    project
        .run("state forget site nothing")
        .exits(1)
        .says("nothing is recorded at `nothing`");
    project
        .run("state forget site password")
        .exits(1)
        .says("password (forget)")
        .says("--allow-replace=password");
    project
        .run("state forget site --unfinished")
        .exits(1)
        .says("no action is unfinished");
    assert_eq!(addresses(&project).len(), 3);

    let forgotten = project
        .run(r#"state forget 'site["u,s"]' password --allow-replace=password --json"#)
        .ok()
        .json();
    assert_eq!(
        forgotten,
        json!({"forgotten": ["password", r#"site["u,s"]"#]})
    );
    project.run("destroy --yes").ok();
    assert_eq!(project.files("out"), ["u,s"]);
}

#[test]
fn forgetting_drops_unfinished_actions() {
    let project = applied();
    let mut export = project.run("state export").ok().json();
    let record = |address: &str| {
        json!({"key": {"address": address}, "driver": "fs", "type_name": "file",
            "schema_version": 1,
               "target": "local", "id": "", "config": {"path": "out/x"}, "outputs": {}})
    };
    for (token, address) in [("t1", "lost"), ("t2", r#"site["eu"]"#)] {
        let intent = json!({"token": token, "mutation": "create", "record": record(address),
                            "identity_was_free": false, "operation": null, "deadline_ms": 0});
        export["entries"]
            .as_array_mut()
            .unwrap()
            .push(json!({"key": format!("intent:{token}"), "value": intent}));
    }
    project
        .run_with_input("state import - --force", export.to_string())
        .ok();
    project
        .run("state list")
        .ok()
        .says("an action on `lost` is under way or was cut short");
    project
        .run("state show lost")
        .ok()
        .prints("lost (unfinished create)");
    project.run("state forget lost").ok();
    project.run("state forget site --unfinished").ok();
    project.run("state list").ok().lacks("cut short");
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn an_export_moves_state_to_another_store() {
    let project = applied();
    project
        .run("state export caisson.yaml")
        .exits(1)
        .says("something other than an export");
    project.run("state export backup.json").ok();
    project.run("state export backup.json").ok();
    let export = project.read("backup.json");
    assert!(!export.contains(&project.read("out/eu")));

    project
        .run_with_input(
            "--state other.db state import -",
            &export[..export.len() / 2],
        )
        .exits(1)
        .says("truncated");
    assert!(!project.exists("other.db"));
    let utf16: Vec<_> = format!("\u{feff}{export}")
        .replace('\n', "\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    project
        .run_with_input("--state other.db state import -", utf16)
        .ok()
        .prints("Imported 3 resources into other.db");
    project
        .run("--state other.db plan --detailed-exitcode")
        .ok();

    project.run("state forget site").ok();
    project
        .run("state import backup.json")
        .exits(1)
        .says("--force");
    project.run("state import backup.json --force").ok();
    project.run("plan --detailed-exitcode").ok();
    project.edit("caisson.yaml", "name: shop", "name: market");
    project
        .run("--state third.db state import backup.json")
        .exits(1)
        .says("the export is of stack `shop`");
}

#[test]
fn a_changed_name_is_refused_with_a_command_that_works() {
    let project = applied();
    project.edit("caisson.yaml", "name: shop", "name: market");
    let refusal = project.run("apply --yes").exits(1).stderr;
    project
        .shell(refusal.split_once("over with: ").unwrap().1)
        .ok();
    project.run("plan --detailed-exitcode").ok();

    project.edit(
        "caisson.yaml",
        "drivers:",
        "environments: { prod: {} }\ndrivers:",
    );
    project
        .run("--env prod state move --from-name market --from-env ''")
        .ok();
    project.run("--env prod plan --detailed-exitcode").ok();
}

#[test]
fn rekeying_changes_the_key_that_opens_the_state() {
    let mut project = applied();
    let first = project.read(".caisson/key");
    project
        .run("state rekey")
        .ok()
        .prints("Delete .caisson/key.old");
    fs::remove_file(project.path(".caisson/key.old")).unwrap();
    project.run("plan --detailed-exitcode").ok();
    project
        .set("CAISSON_KEY", &first)
        .run("apply --yes")
        .exits(1)
        .says("wrong key");

    let both = format!("{KEY},{}", project.read(".caisson/key"));
    project.set("CAISSON_KEY", both).run("state rekey").ok();
    project
        .set("CAISSON_KEY", KEY)
        .run("plan --detailed-exitcode")
        .ok();
}

#[test]
fn the_history_lists_runs_newest_first() {
    let project = applied();
    project.run("plan").ok();
    project.run("state forget site").ok();
    let runs = project.run("state history --json").ok().json();
    let told: Vec<_> = runs
        .as_array()
        .unwrap()
        .iter()
        .map(|run| json!([run["command"], run["outcome"]]))
        .collect();
    assert_eq!(
        told,
        [
            json!(["state forget", "succeeded"]),
            json!(["apply", "succeeded"])
        ]
    );
    project
        .run("state history --limit 1")
        .ok()
        .prints("forgot 2 resources")
        .lacks("apply");
}

#[test]
fn a_truncated_state_or_a_missing_key_stops_every_command_and_overwrites_nothing() {
    let project = applied();
    let (secret, state) = (
        project.read("out/eu"),
        fs::read(project.path(".caisson/state.db")).unwrap(),
    );
    let check = |complaint: &str| {
        let before = fs::read(project.path(".caisson/state.db")).unwrap();
        for command in [
            "plan",
            "apply --yes",
            "destroy --yes",
            "state list",
            "state rekey",
            "state export",
        ] {
            project.run(command).exits(1).says(complaint);
        }
        assert_eq!(fs::read(project.path(".caisson/state.db")).unwrap(), before);
        assert_eq!(project.read("out/eu"), secret);
    };
    for length in [0, state.len() / 2] {
        project.write(".caisson/state.db", &state[..length]);
        check("truncated or damaged");
    }
    project.write(".caisson/state.db", &state);
    fs::remove_file(project.path(".caisson/key")).unwrap();
    check("there is no key");
    assert!(!project.exists(".caisson/key"));
}

#[test]
fn state_in_format_1_still_opens_and_applies() {
    const PASSWORD: &str = "vfcW9IWJuCvayAJbi10QYBIv";
    for restore in [
        "mkdir .caisson && mv state.db .caisson/",
        "caisson state import export.json",
    ] {
        let mut project = Project::copy_of("tests/fixtures/format-1");
        project.set("CAISSON_KEY", KEY).shell(restore).ok();
        project
            .write("out/readme", "hello")
            .write("out/eu", PASSWORD)
            .write("out/us", PASSWORD);
        project.shell("chmod 644 out/*").ok();
        project.run("state history").ok().prints("succeeded");
        project
            .run("output password --show-secrets")
            .ok()
            .prints(PASSWORD);
        assert_eq!(project.run("plan --json").ok().json()["actions"], json!([]));

        project
            .edit("caisson.yaml", "[eu, us]", "[eu, asia]")
            .run("apply --yes")
            .ok();
        assert_eq!(project.files("out"), ["asia", "eu", "readme"]);
        assert_eq!(project.read("out/asia"), PASSWORD);
        project
            .run("destroy --yes")
            .exits(1)
            .says("--allow-replace=password");
    }
}

#[test]
fn a_run_that_the_gate_refuses_is_not_recorded_as_failed() {
    let project = files_stack("a: { type: random.uuid, protected: true }");
    project.run("apply --yes").ok();
    project.run("destroy --yes").exits(1);
    project
        .run("state history")
        .ok()
        .prints("abandoned")
        .prints("refused by the protected gate");
    assert_eq!(
        project
            .run("state history --json")
            .ok()
            .stdout
            .matches("\"failed\"")
            .count(),
        0
    );
}
