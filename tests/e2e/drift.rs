//! `drift` and `lock` on real files, three stacks deep.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use expect_test::expect;
use serde_json::{Value, json};

use crate::project::Project;

const ROOT: &str = "
name: shop
drivers:
  fs: { allow: { write: [out] } }
  random: {}
resources:
  motd: { type: fs.file, config: { path: out/motd, content: hello } }
  kept: { type: fs.file, config: { path: out/kept, content: kept }, deletionPolicy: retain }
  salt: { type: random.id, config: { bytes: 4 } }
stacks:
  app: { source: app }
  side: { source: side }
";
const APP: &str = "
resources:
  config: { type: fs.file, config: { path: out/config, content: port=1 } }
stacks:
  db: { source: db }
";
const DB: &str =
    "resources:\n  key: { type: fs.file, config: { path: out/key, content: k, mode: 0600 } }\n";
const SIDE: &str =
    "resources:\n  note: { type: fs.file, config: { path: out/note, content: n } }\n";

fn applied() -> Project {
    let project = Project::new(ROOT);
    project
        .write("app/caisson.yaml", APP)
        .write("app/db/caisson.yaml", DB)
        .write("side/caisson.yaml", SIDE);
    project.run("apply --yes").ok();
    project
}

fn tamper(project: &Project) {
    project.write("out/motd", "edited");
    fs::remove_file(project.path("out/config")).unwrap();
    fs::set_permissions(project.path("out/key"), fs::Permissions::from_mode(0o666)).unwrap();
}

fn changes(report: &Value) -> Vec<String> {
    let line = |each: &Value| {
        ["resource", "kind", "change"]
            .map(|key| each[key].as_str().unwrap())
            .join(" ")
    };
    report["changes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|each| each["expected"] == false)
        .map(line)
        .collect()
}

fn incomplete(report: &Value) -> Vec<&str> {
    report["incomplete_stacks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each["stack"].as_str().unwrap())
        .collect()
}

/// The state, less what differs with each write or sealing.
fn state(project: &Project) -> Value {
    let mut export = project.run("state export").ok().json();
    export.as_object_mut().unwrap().remove("serial");
    export["entries"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|entry| entry["sealed"] = Value::Null);
    export
}

const TAMPERED: [&str; 3] = [
    "app/config live removed",
    "app/db/key live modified",
    "motd live modified",
];

#[test]
fn live_drift_is_found_at_any_depth_and_left_as_it_is() {
    let project = applied();
    let report = project.run("drift --json").ok().json();
    assert_eq!(
        (&report["verdict"], &report["changes"], &report["checked"]),
        (&json!("clean"), &json!([]), &json!(6))
    );

    tamper(&project);
    let before = state(&project);
    let report = project.run("drift --json").exits(2).json();
    assert_eq!(
        (&report["verdict"], changes(&report)),
        (&json!("drifted"), TAMPERED.map(String::from).into())
    );
    expect![[r#"
          ~ motd  fs.file  live: changed
              ~ content: "hello" → "edited"
          app/
            - config  fs.file  live: removed
            db/
              ~ key  fs.file  live: changed
                  ~ mode: "0600" → "0666"

        Drifted: 3 live changes, 6 objects read.
    "#]]
    .assert_eq(&project.run("drift").exits(2).stdout);
    assert_eq!(
        (state(&project), project.read("out/motd")),
        (before, "edited".into())
    );
}

#[test]
fn an_unreadable_stack_is_incomplete_and_never_removed() {
    let project = applied();
    tamper(&project);
    for damaged in [
        Some("resources: {"),
        Some(&SIDE.replace("resources", "resorces")),
        Some(""),
        None,
    ] {
        match damaged {
            Some(text) => fs::write(project.path("side/caisson.yaml"), text).unwrap(),
            None => fs::remove_dir_all(project.path("side")).unwrap(),
        }
        let report = project.run("drift --json").exits(3).json();
        assert_eq!(
            (&report["verdict"], incomplete(&report)),
            (&json!("incomplete"), vec!["side"])
        );
        assert_eq!(changes(&report), TAMPERED);
    }
    project
        .write("out/note", "still looked at")
        .run("drift")
        .exits(3)
        .prints("still looked at")
        .prints(
            "  side/\n    ? not fully checked\n        caisson.yaml:12:19: there is no \
             `side/caisson.yaml`",
        );
}

#[test]
fn a_denied_driver_leaves_only_its_stacks_incomplete() {
    let project = applied();
    project.edit("caisson.yaml", "write: [out]", "write: [out/motd.d]");
    let report = project
        .run("drift --json")
        .exits(3)
        .prints("may not read")
        .json();
    assert_eq!(
        (incomplete(&report), changes(&report)),
        (vec![".", "app", "app/db", "side"], vec![])
    );
    assert_eq!(report["checked"], 1);
}

#[test]
fn definition_drift_is_any_difference_between_files_and_records() {
    let project = applied();
    project.edit(
        "caisson.yaml",
        "content: hello }",
        "content: bye }, protected: true",
    );
    project.edit(
        "caisson.yaml",
        "side: { source: side }",
        "more: { source: side }",
    );
    project.edit(
        "app/caisson.yaml",
        "  config: { type: fs.file,",
        "  conf: { type: fs.file, movedFrom: config,",
    );
    expect![[r#"
          ~ motd  fs.file  definition: changed
              ~ content: "hello" → "bye"
              ~ protected: false → true
          app/
            ~ conf  fs.file  definition: changed
                it is recorded as `app/config`
          more/
            + note  fs.file  definition: added
          side/
            - note  fs.file  definition: removed

        Drifted: 4 definition changes, 6 objects read.
    "#]]
    .assert_eq(&project.run("drift").exits(2).stdout);
}

#[test]
fn what_waits_for_an_apply_is_incomplete_and_never_removed() {
    let project = applied();
    project.edit(
        "caisson.yaml",
        "resources:\n",
        "resources:\n  new: { type: random.uuid }\n",
    );
    project.edit(
        "caisson.yaml",
        "source: side",
        "source: side, when: '${new.id != \"\"}'",
    );
    let report = project.run("drift --json").exits(3).json();
    assert_eq!(
        (incomplete(&report), changes(&report)),
        (vec!["side"], vec!["new definition added".to_owned()])
    );
}

#[test]
fn ignored_fields_are_passed_over_and_secrets_masked() {
    let project = Project::new(
        "
name: shop
drivers: { fs: { allow: { write: [out] } }, random: {} }
resources:
  password: { type: random.password, config: { length: 20 } }
  secret: { type: fs.file, config: { path: out/secret, content: '${password.result}' } }
  loose: { type: fs.file, config: { path: out/loose, content: a }, ignoreChanges: [content] }
",
    );
    project.run("apply --yes").ok();
    project
        .write("out/loose", "b")
        .edit("caisson.yaml", "content: a", "content: c");
    project.run("drift").ok();

    let password = project.read("out/secret");
    project.write("out/secret", "hunter2-live").edit(
        "caisson.yaml",
        "${password.result}",
        "${password.result}!",
    );
    for command in ["drift", "drift --json", "lock", "lock --json"] {
        project
            .run(command)
            .prints("(secret)")
            .lacks(&password)
            .lacks("hunter2-live");
    }
}

#[test]
fn a_secret_is_masked_in_a_field_that_had_none() {
    let project = Project::new(
        "
name: shop
drivers: { fs: { allow: { write: [out] } }, random: {} }
resources:
  password: { type: random.password, config: { length: 20 } }
  secret: { type: fs.file, config: { path: out/secret, content: '${password.result}' } }
  pasted: { type: fs.file, config: { path: out/pasted, content: plain } }
  marked: { type: fs.file, config: { path: out/marked, content: old-token } }
",
    );
    project.run("apply --yes").ok();
    let password = project.read("out/secret");
    project
        .write("out/pasted", format!("password={password}"))
        .write("out/marked", "new-token");
    project.edit(
        "caisson.yaml",
        "old-token",
        r#"'${sensitive("old-token")}'"#,
    );
    for command in ["drift", "drift --json", "lock", "lock --json"] {
        project
            .run(command)
            .prints("pasted")
            .prints("marked")
            .lacks(&password)
            .lacks("-token");
    }
}

#[test]
fn no_tree_with_a_stack_that_cannot_be_read_is_clean() {
    const STACKS: [(&str, &str); 3] = [("app", APP), ("app/db", DB), ("side", SIDE)];
    const DAMAGE: [&str; 5] = [
        "]\n",
        "locals: { a: '${nowhere}' }\n",
        "sources: [absent]\n",
        "resources: {}\n",
        "lookups: { a: { type: fs.x } }\n",
    ];
    let (project, mut rng) = (applied(), fastrand::Rng::with_seed(5));
    for _ in 0..20 {
        let mut damaged = Vec::new();
        for (stack, text) in STACKS {
            let damage = DAMAGE.get(rng.usize(..2 * DAMAGE.len()));
            project.write(
                &format!("{stack}/caisson.yaml"),
                text.to_owned() + damage.unwrap_or(&""),
            );
            damaged.extend(damage.map(|_| stack));
        }
        let report = project
            .run("drift --json")
            .exits(if damaged.is_empty() { 0 } else { 3 })
            .json();
        let named = incomplete(&report);
        assert!(
            damaged
                .iter()
                .all(|stack| named.iter().any(|outer| stack.starts_with(outer))),
            "{report}"
        );
        assert!(
            named.iter().all(|stack| damaged.contains(stack)) && changes(&report).is_empty(),
            "{report}"
        );
    }
}

#[test]
fn a_lookup_is_read_afresh() {
    let project = Project::new(
        "
name: shop
drivers: { fs: { allow: { read: [in], write: [out] } } }
lookups: { source: { type: fs.file, config: { path: in/a } } }
resources: { copy: { type: fs.file, config: { path: out/a, content: '${source.content}' } } }
",
    );
    project.write("in/a", "one").run("apply --yes").ok();
    project.run("drift").ok();
    assert_eq!(
        changes(
            &project
                .write("in/a", "two")
                .run("drift --json")
                .exits(2)
                .json()
        ),
        ["copy definition modified"]
    );
    fs::remove_file(project.path("in/a")).unwrap();
    let report = project.run("drift --json").exits(3).json();
    assert_eq!((incomplete(&report), changes(&report)), (vec!["."], vec![]));
}

#[test]
fn a_lock_blocks_changes_and_its_rollback_restores_the_state_exactly() {
    let project = applied();
    let before = state(&project);
    expect![[r#"
          app/config  set `deletionPolicy` to retain
          app/db/key  set `deletionPolicy` to retain
          motd  set `deletionPolicy` to retain
          side/note  set `deletionPolicy` to retain

        Locked, with 4 changes. Apply and destroy are blocked until `caisson lock --rollback`.
    "#]]
    .assert_eq(&project.run("lock --reason 'moving house'").ok().stdout);
    for command in ["apply --yes", "destroy --yes"] {
        project
            .run(command)
            .exits(1)
            .says("locked by")
            .says("@")
            .says(" since 20")
            .says("moving house");
    }
    project.run("plan --detailed-exitcode").ok();
    project
        .run("lock")
        .ok()
        .prints("already locked")
        .prints("moving house");
    let report = project.run("drift --json").ok().json();
    assert_eq!(
        (
            &report["verdict"],
            report["changes"].as_array().unwrap().len()
        ),
        (&json!("clean"), 4)
    );

    let rolled_back = project.run("lock --rollback --json").ok().json();
    assert_eq!(rolled_back["outcome"], "rolled_back");
    assert_eq!(
        rolled_back["retained"],
        json!(["app/config", "app/db/key", "motd", "side/note"])
    );
    assert_eq!(state(&project), before);
    project.run("lock --rollback").ok().prints("not locked");
    project.run("destroy --yes").ok();
    assert_eq!(project.files("out"), ["kept"]);
}

#[test]
fn a_lock_needs_a_clean_check() {
    let project = applied();
    project.write("out/motd", "edited");
    let before = state(&project);
    assert_eq!(
        project
            .run("lock --json")
            .exits(1)
            .says("`motd` was changed")
            .json()["outcome"],
        "refused"
    );
    assert_eq!(state(&project), before);
    let forced = project
        .run("lock --force --reason '' --json")
        .ok()
        .says("`motd` was changed")
        .json();
    assert_eq!(forced["reason"], Value::Null);
    project.run("apply --yes").exits(1).says("locked by");
}

#[test]
fn a_rollback_lists_each_cause_and_changes_nothing() {
    let project = applied();
    let unlocked = state(&project);
    project.run("lock").ok();
    let locked = state(&project);
    project
        .write("out/motd", "edited")
        .write("app/db/caisson.yaml", "resources: [");
    project.edit(
        "caisson.yaml",
        "side: { source: side }",
        "more: { source: side }",
    );
    project.edit(
        "app/caisson.yaml",
        "port=1 }",
        "port=1 }, deletionPolicy: retain",
    );
    let refusal = project.run("lock --rollback").exits(1).stderr;
    expect![[r#"
        error: the rollback is refused, and nothing was changed:
          `app/config` has a changed definition (deletionPolicy)
          `more/note` was added to the definition
          `motd` was changed outside Caisson (content)
          `side/note` was removed from the definition
          stack `app/db` could not be fully checked: app/db/caisson.yaml:1:13: invalid YAML: while parsing a node, did not find expected node content (look for a missing value or closing bracket)
          = help: settle each of these, or pass `--force` to go on regardless
    "#]].assert_eq(&refusal[refusal.find("error: the rollback").unwrap()..]);
    assert_eq!(state(&project), locked);

    project.run("lock --rollback --force").ok().says("overrode");
    assert_eq!(state(&project), unlocked);
}

#[test]
fn a_rollback_follows_what_was_moved_or_forgotten_under_the_lock() {
    let project = applied();
    project.run("lock").ok();
    project.run("state move motd greeting").ok();
    project.run("state forget side/note").ok();
    project.edit("caisson.yaml", "  motd:", "  greeting:").edit(
        "caisson.yaml",
        "  side: { source: side }\n",
        "",
    );
    project.run("lock --rollback").ok();
    project.run("drift").ok();
    project.run("destroy --yes").ok();
    assert_eq!(project.files("out"), ["kept", "note"]);
}
