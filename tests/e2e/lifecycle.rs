//! Plan, apply and destroy on real files.

use serde_json::json;

use crate::project::Project;
use crate::stacks::{actions, files_stack, statuses};

#[test]
fn the_demo_applies_changes_and_is_destroyed() {
    let project = Project::copy_of("examples/demo");
    project.run("validate").ok().prints("5 resources");
    project
        .run("plan --detailed-exitcode")
        .exits(2)
        .prints("5 to create");
    assert_eq!(project.files("."), ["caisson.yaml"]);
    assert!(
        !project.exists("out") && !project.exists(".caisson"),
        "a plan creates nothing"
    );

    project
        .run("apply --yes")
        .ok()
        .prints("Apply complete: 5 created.")
        .says("site[\"eu\"]: created");
    let cluster = project.run("output cluster").ok().stdout;
    assert!(
        project
            .read("out/eu.conf")
            .starts_with(&format!("cluster = {cluster}listen = 8080\n"))
    );
    project
        .run("plan --detailed-exitcode")
        .ok()
        .prints("No changes. 5 resources up to date.");

    project.edit("caisson.yaml", "8081", "9091");
    assert_eq!(
        statuses(&project.run("apply --yes --json").ok().json()),
        ["update site[\"us\"]: success"]
    );
    assert!(project.read("out/us.conf").contains("listen = 9091"));

    project
        .run("destroy --yes")
        .ok()
        .prints("Destroy complete: 5 deleted.");
    assert_eq!(project.files("out"), [""; 0]);
    assert_eq!(project.run("state list --json").ok().json(), json!([]));
}

#[test]
fn a_replaced_parent_gives_its_new_id_to_dependents() {
    let project = files_stack(
        "parent: { type: fs.file, config: { path: out/old, content: p } }
         child: { type: fs.file, config: { path: out/child, content: '${parent.id} ${token.hex}' } }
         token: { type: random.id, config: { bytes: 8, keepers: { parent: '${parent.id}' } } }",
    );
    project.run("apply --yes").ok();
    let before = project.read("out/child");

    project.edit("caisson.yaml", "out/old", "out/new");
    let report = project.run("apply --yes --json").ok().json();
    assert_eq!(report["replace_id_map"]["parent"], "out/new");
    let token = project.run("eval token.hex").ok().stdout;
    assert_eq!(
        project.read("out/child"),
        format!("out/new {}", token.trim())
    );
    assert!(!before.contains(token.trim()));
    assert_eq!(project.files("out"), ["child", "new"]);
}

#[test]
fn the_gate_lists_every_blocker_and_its_flag_can_be_pasted() {
    let project = files_stack(
        r#"plain: { type: fs.file, protected: true, config: { path: out/plain, content: x } }
           free: { type: fs.file, config: { path: out/free, content: x } }
           odd: { type: random.uuid, protected: true, forEach: ["a,b", "it's", "say \"$HOME\" `id` !x", 'c:\d', "\u200f\x7f\n"] }"#,
    );
    project.run("apply --yes").ok();
    project.write("caisson.yaml", crate::stacks::HEADER);

    let plan = project
        .run("plan")
        .exits(1)
        .prints("delete plain (fs.file)  BLOCKED")
        .prints("delete free (fs.file)\n");
    plan.says("plan would require destructive action on 6 protected resource(s):\n")
        .says("  plain (delete)\n");
    assert_eq!(
        project.run("destroy --yes --json").exits(1).json()["blocked"]
            .as_array()
            .unwrap()
            .len(),
        6
    );
    let refused = project
        .run("apply --yes")
        .exits(1)
        .prints("6 blocked")
        .says("to authorize, re-run with:\n");
    assert_eq!(project.files("out"), ["free", "plain"]);

    project
        .run("apply --yes --allow-replace=plain")
        .exits(1)
        .says("on 5 protected");
    let flag = refused.stderr.lines().last().unwrap();
    project
        .shell(&format!("caisson apply --yes {flag}"))
        .ok()
        .prints("7 deleted");
}

#[test]
fn a_failure_skips_only_its_dependents() {
    let project = files_stack(
        "bad: { type: fs.file, config: { path: out/taken/file, content: x } }
         child: { type: fs.file, config: { path: out/child, content: '${bad.id}' } }
         other: { type: fs.file, config: { path: out/other, content: x } }",
    );
    project.run("plan --out saved").ok();
    project.write("out/taken", "a file, where a folder is needed");
    let report = project
        .run("apply saved --json")
        .exits(1)
        .says("error: create bad: ")
        .json();
    let mut found = statuses(&report);
    found.sort();
    assert_eq!(
        found,
        [
            "create bad: error",
            "create child: skipped",
            "create other: success"
        ]
    );
    assert_eq!(report["errors"][0]["resource"], "bad");
    assert_eq!(project.files("out"), ["other", "taken"]);
}

#[test]
fn a_half_replaced_resource_is_named_and_completed_by_the_next_apply() {
    let project = files_stack("page: { type: fs.file, config: { path: out/old, content: x } }");
    project.run("apply --yes").ok();
    project
        .edit("caisson.yaml", "out/old", "out/new/page")
        .run("plan --out saved")
        .ok();
    // No read shows that a folder cannot be made where a broken link is.
    std::os::unix::fs::symlink("missing/folder", project.path("out/new")).unwrap();
    let run = project
        .run("apply saved")
        .exits(1)
        .says("error: replace page: replace: create: ");
    run.says(
        "warning: `page` is half replaced: the old object is deleted and the new one is not made",
    );
    assert_eq!(project.files("out"), ["new"]);

    std::fs::remove_file(project.path("out/new")).unwrap();
    project.run("apply --yes").ok();
    assert_eq!(project.files("out"), ["new/page"]);
}

#[test]
fn an_existing_file_is_overwritten_only_when_adopted() {
    let project = files_stack("page: { type: fs.file, config: { path: out/page, content: ours } }");
    project.write("out/page", "theirs");
    let refused = project.run("apply --yes").exits(1);
    assert!(refused.to_string().contains("adopt: true"), "{refused}");
    assert_eq!(project.read("out/page"), "theirs");

    project
        .edit(
            "caisson.yaml",
            "type: fs.file,",
            "type: fs.file, adopt: true,",
        )
        .run("apply --yes")
        .ok();
    assert_eq!(project.read("out/page"), "ours");
}

#[test]
fn a_path_outside_the_grant_is_refused_with_the_line_that_allows_it() {
    let project = files_stack("page: { type: fs.file, config: { path: other/page, content: x } }");
    let refused = project
        .run("apply --yes")
        .exits(1)
        .says("driver `fs` may not write `other/page`");
    refused.says("add `write: [\"other\"]` under `drivers.fs.allow`");
    assert!(!project.exists("other"));

    project
        .edit("caisson.yaml", "write: [out]", "write: [\"other\"]")
        .run("apply --yes")
        .ok();
    assert_eq!(project.read("other/page"), "x");

    // The old file could be read, but not deleted.
    project.edit(
        "caisson.yaml",
        "write: [\"other\"]",
        "write: [out], read: [other]",
    );
    project
        .edit("caisson.yaml", "other/page", "out/page")
        .run("plan")
        .exits(1)
        .says("may not write `other/page`");
}

#[test]
fn a_password_is_in_the_clear_only_where_it_was_put() {
    let project = Project::copy_of("examples/demo");
    let mut runs = vec![project.run("apply --yes --verbose").ok()];
    let password = project
        .run("output password --show-secrets")
        .ok()
        .stdout
        .trim_end()
        .to_owned();
    assert_eq!(password.chars().count(), 24);

    project.edit("caisson.yaml", "DATABASE_USER", "USER");
    let commands = [
        "plan --verbose --out saved",
        "plan --json",
        "plan --markdown",
        "plan --destroy",
        "apply saved --json",
        "output",
        "output --json",
        "output password",
        "eval credentials",
        "eval '\"x${password.result}\"' --json",
        "state show password",
        "state show credentials --json",
        "state list",
        "state export",
        "state history",
    ];
    runs.extend(commands.map(|command| project.run(command).ok()));
    runs.push(project.run("eval 'tonumber(password.result)'").exits(1));
    project.edit(
        "caisson.yaml",
        "out/database.env",
        "elsewhere/${password.result}",
    );
    runs.push(project.run("plan --verbose").exits(1));

    for run in runs {
        run.lacks(&password);
    }
    assert_eq!(files_holding(&project, &password), ["out/database.env"]);
}

fn files_holding(project: &Project, text: &str) -> Vec<String> {
    let holds = |file: &String| {
        String::from_utf8_lossy(&std::fs::read(project.path(file)).unwrap()).contains(text)
    };
    project.files(".").into_iter().filter(holds).collect()
}

#[test]
fn a_password_that_was_copied_into_another_file_stays_masked() {
    let project = files_stack(
        "password: { type: random.password, config: { length: 24 } }
         edited: { type: fs.file, config: { path: out/edited, content: x } }
         kept: { type: fs.file, ignoreChanges: [content], config: { path: out/kept, content: x } }
         adopted: { type: fs.file, when: false, adopt: true, config: { path: out/adopted, content: x } }",
    );
    project.run("apply --yes").ok();
    let password = project
        .run("eval password.result --show-secrets")
        .ok()
        .stdout
        .trim_end()
        .to_owned();
    for file in ["out/edited", "out/kept", "out/adopted"] {
        project.write(file, format!("password={password}"));
    }
    project.edit("caisson.yaml", "when: false, ", "");
    project
        .run("plan")
        .ok()
        .prints("content: (secret) → (secret)")
        .lacks(&password);
    for command in [
        "plan --json",
        "plan --destroy",
        "apply --yes",
        "state show kept",
        "plan --detailed-exitcode",
    ] {
        project.run(command).ok().lacks(&password);
    }
    assert_eq!(files_holding(&project, &password), ["out/kept"]);
}

#[test]
fn a_password_in_a_path_does_not_show_in_the_id() {
    let project = files_stack(
        "password: { type: random.password, config: { length: 24 } }
         page: { type: fs.file, config: { path: './out/${password.result}', content: x } }",
    );
    let refused = project
        .run("apply --yes")
        .exits(1)
        .says("must be in its plain form");
    project
        .edit("caisson.yaml", "./out", "out")
        .run("apply --yes")
        .ok();
    let [password] = project.files("out").try_into().unwrap();
    refused.lacks(&password);
    for command in [
        "state list",
        "eval page.id",
        "apply --yes --json --replace page",
    ] {
        project
            .run(command)
            .ok()
            .prints("(secret)")
            .lacks(&password);
    }
}

#[test]
fn a_folder_waits_for_files_that_do_not_refer_to_it() {
    let project = files_stack(
        "folder: { type: fs.directory, adopt: true, config: { path: out/folder } }
         page: { type: fs.file, config: { path: out/folder/page, content: x } }",
    );
    project.run("apply --yes").ok();
    project
        .run("destroy --yes --parallelism 1")
        .ok()
        .says("folder: trying again after: ");
    assert!(!project.exists("out/folder"));
}

#[test]
fn a_folder_takes_no_other_resource_with_it() {
    let outer = "outer: { type: fs.directory, config: { path: out/a } }";
    let project = files_stack(&format!(
        "{outer}
         inner: {{ type: fs.directory, dependsOn: [outer], protected: true, config: {{ path: out/a/b }} }}"
    ));
    project.run("apply --yes").ok();
    project
        .edit("caisson.yaml", outer, "")
        .edit("caisson.yaml", "dependsOn: [outer], ", "")
        .run("apply --yes")
        .ok();
    assert!(project.exists("out/a/b"));
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_folder_goes_after_the_parents_that_its_files_made() {
    let project = files_stack(
        "folder: { type: fs.directory, config: { path: out/a } }
         page: { type: fs.file, forEach: [x, y, z], config: { path: '${folder.path}/b/c/${each.key}', content: x } }",
    );
    project.run("apply --yes --parallelism 1").ok();
    project.run("destroy --yes --parallelism 1").ok();
    assert!(!project.exists("out/a"));
}

#[test]
fn every_mistake_is_reported_in_one_run_before_anything_changes() {
    let project = files_stack(
        "fine: { type: fs.file, config: { path: out/fine, content: x } }
         misspelt: { type: fs.file, protectd: true, config: { path: out/a, content: x } }
         wrong: { type: random.id, config: { bytes: many } }
         unknown: { type: fs.file, config: { path: out/b, content: '${fnie.id}' } }
         hen: { type: fs.file, config: { path: out/c, content: '${egg.sha256}' } }
         egg: { type: fs.file, config: { path: out/d, content: '${hen.sha256}' } }",
    );
    for command in ["validate", "plan", "apply --yes"] {
        let run = project
            .run(&format!("{command} --json"))
            .exits(1)
            .says("--> caisson.yaml:7:")
            .says("protectd: true");
        let document = run.json();
        let diagnostics = document["diagnostics"].as_array().unwrap();
        let lines: Vec<_> = diagnostics
            .iter()
            .map(|each| each["line"].as_u64().unwrap())
            .collect();
        assert!(matches!(lines[..], [7, 8, 9, 10 | 11]), "{run}");
        assert!(
            diagnostics
                .iter()
                .all(|each| each["file"] == "caisson.yaml" && each["help"].is_string()),
            "{run}"
        );
        run.says("did you mean `protected`?")
            .says("did you mean `fine`?");
    }
    assert!(!project.exists("out"));
}

#[test]
fn selectors_narrow_the_plan() {
    let project = files_stack(
        "id: { type: random.uuid }
         page: { type: fs.file, forEach: ['a,b', c], config: { path: 'out/${each.key}', content: '${id.id}' } }
         other: { type: random.uuid }",
    );
    let planned = |flags: &str| actions(&project.run(&format!("plan --json {flags}")).ok().json());
    assert_eq!(
        planned(r#"--target 'page["a,b"]'"#),
        ["create id", r#"create page["a,b"]"#]
    );
    assert_eq!(planned("--exclude id"), ["create other"]);
    project.run("plan --target ''").exits(64);
    project.run("plan --target page[c]").exits(64).says("quote");

    project.run("apply --yes").ok();
    assert_eq!(planned("--replace other"), ["replace other"]);
    assert_eq!(planned("--destroy --target other"), ["delete other"]);
}

#[test]
fn deferred_work_takes_another_round_or_exit_code_4() {
    let stack = "id: { type: random.id, config: { bytes: 4 } }
         page: { type: fs.file, forEach: ['${id.hex}'], config: { path: 'out/${each.key}', content: x } }";
    let project = files_stack(stack);
    project
        .run("apply --yes")
        .ok()
        .prints("Round 2")
        .prints("2 created");

    let project = files_stack(stack);
    project.run("plan --out saved").ok().prints("1 deferred");
    assert_eq!(
        project.run("apply saved --json").exits(4).json()["deferred"][0]["resource"],
        "page"
    );
    project.run("apply --yes").ok().prints("1 created");
}

#[test]
fn the_state_flag_outranks_the_variable_and_that_the_key() {
    let mut project = files_stack("id: { type: random.uuid }");
    project
        .edit("caisson.yaml", "name: test", "name: test\nstate: key.db")
        .run("apply --yes")
        .ok()
        .prints("1 created");
    project
        .set("CAISSON_STATE", "variable.db")
        .run("apply --yes")
        .ok()
        .prints("1 created");
    project
        .run("apply --yes --state flag.db")
        .ok()
        .prints("1 created");
    assert!(
        ["key.db", "variable.db", "flag.db"]
            .iter()
            .all(|file| project.exists(file))
    );
    project.run("apply --yes --state ''").exits(64);
    assert!(!project.exists(".caisson/state.db"));
}
