//! Mishaps that users of other tools report, on real files. Kills and rivals are in `interruption`.

use crate::project::Project;
use crate::stacks::{HEADER, actions};

fn project(rest: &str) -> Project {
    Project::new(&format!("{HEADER}{rest}\n"))
}

impl Project {
    #[track_caller]
    fn planned(&self) -> Vec<String> {
        actions(&self.run("plan --json").ok().json())
    }

    /// Applies, and checks that the next plan is empty.
    #[track_caller]
    fn converge(&self) -> Vec<String> {
        let done = actions(&self.run("apply --yes --json").ok().json());
        self.run("plan --detailed-exitcode").ok();
        done
    }
}

#[test]
fn a_secret_passes_through_a_stack_and_a_template_into_one_file() {
    let project = project(
        "stacks: { db: { source: db } }\n\
         resources: { conf: { type: fs.file, config: { path: out/conf, content: 'dsn=${db.dsn}' } \
         } }",
    );
    project.write(
        "db/caisson.yaml",
        "resources: { password: { type: random.password, config: { length: 20 } } }\n\
         outputs: { dsn: 'pg://app:${password.result}@db' }",
    );
    let first = project.run("apply --yes --verbose").ok();
    let password = project
        .read("out/conf")
        .replace("dsn=pg://app:", "")
        .replace("@db", "");
    first.lacks(&password);
    project
        .edit("caisson.yaml", "dsn=", "url=")
        .run("plan --out next.plan")
        .ok()
        .lacks(&password);
    project.run("apply next.plan --json").ok().lacks(&password);
    let holds = |file: &String| {
        String::from_utf8_lossy(&std::fs::read(project.path(file)).unwrap()).contains(&password)
    };
    assert_eq!(
        project
            .files("")
            .into_iter()
            .filter(holds)
            .collect::<Vec<_>>(),
        ["out/conf"]
    );
    assert!(project.converge().is_empty());
}

#[test]
fn unknown_keys_take_a_second_round() {
    let project = project(
        "resources:
           name: { type: random.id, forEach: [a, b], config: { bytes: 8 } }
           file: { type: fs.file, forEach: '${[for each in name : each.hex]}', config: { path: 'out/${each.key}', content: x } }",
    );
    let plan = project.run("plan --json").ok().json();
    assert_eq!(
        actions(&plan),
        [r#"create name["a"]"#, r#"create name["b"]"#]
    );
    assert_eq!(plan["deferred"][0]["resource"], "file");
    assert!(
        plan["deferred"][0]["reason"]
            .as_str()
            .unwrap()
            .contains(r#"`name["a"]`, `name["b"]`"#)
    );
    assert_eq!(project.converge().len(), 4);
    assert_eq!(project.files("out").len(), 2);
}

#[test]
fn files_wait_for_their_drivers_unknown_base_folder() {
    let project = project(
        "resources:
           suffix: { type: random.id, config: { bytes: 4 } }
           file: { type: fs.file, config: { path: hello, content: x } }",
    );
    project.edit(
        "caisson.yaml",
        "fs: {",
        "fs: { config: { baseDir: 'out/site-${suffix.hex}' },",
    );
    assert_eq!(
        project.run("plan --json").ok().json()["deferred"][0]["resource"],
        "file"
    );
    assert_eq!(project.converge(), ["create suffix", "create file"]);
    let suffix = project.run("eval suffix.hex --json").ok().json();
    assert_eq!(
        project.files("out"),
        [format!("site-{}/hello", suffix.as_str().unwrap())]
    );
    assert!(!project.exists("hello"));
}

#[test]
fn protection_outlives_the_block_and_the_stack() {
    const BLOCK: &str = "resources: { data: { type: fs.file, protected: true, config: { path: out/data, content: \
         x } } }";
    let project = project("stacks: { db: { source: db } }");
    project.write("db/caisson.yaml", BLOCK).converge();
    let refused = || {
        project
            .run("plan")
            .exits(1)
            .prints("delete db/data")
            .says("  db/data (delete)\n");
        project.run("apply --yes").exits(1);
        assert!(project.exists("out/data"));
    };
    project.write("db/caisson.yaml", "resources: {}");
    refused();
    project
        .write("db/caisson.yaml", BLOCK)
        .edit("caisson.yaml", "stacks:", "# stacks:");
    refused();
    project.edit("caisson.yaml", "# stacks:", "stacks:").edit(
        "db/caisson.yaml",
        "protected: true, ",
        "",
    );
    assert_eq!(project.converge(), ["record db/data"]);
    assert_eq!(
        project
            .edit("caisson.yaml", "stacks:", "# stacks:")
            .converge(),
        ["delete db/data"]
    );
}

#[test]
fn a_rename_leaves_the_file_untouched_and_a_shared_path_names_both() {
    use std::os::unix::fs::MetadataExt;
    const FILE: &str = "{ type: fs.file, config: { path: out/a, content: x } }";
    let project = project(&format!("resources: {{ old: {FILE} }}"));
    project.converge();
    let inode = || {
        std::fs::metadata(project.path("out/a"))
            .map(|file| (file.ino(), file.mtime_nsec()))
            .unwrap()
    };
    let before = inode();
    assert_eq!(
        project.edit("caisson.yaml", "old:", "new:").converge(),
        ["move new"]
    );
    project.write(
        "inner/caisson.yaml",
        format!("resources: {{ file: {FILE} }}"),
    );
    project.edit(
        "caisson.yaml",
        "resources:",
        "stacks: { inner: { source: inner } }\n# resources:",
    );
    assert_eq!(project.converge(), ["move inner/file"]);
    assert_eq!(inode(), before);
    project
        .edit("caisson.yaml", "# resources:", "resources:")
        .edit("caisson.yaml", "out/a", "./out//a");
    project
        .run("plan")
        .exits(1)
        .says("`inner/file` and `new` would manage the same object");
}

#[test]
fn a_create_first_file_needs_no_cycle_and_never_shares_a_path() {
    let project = project(
        "resources:
           first: { type: random.id, config: { bytes: 4 } }
           fixed: { type: fs.file, config: { path: out/fixed, content: x } }
           named:
             type: fs.file
             createBeforeDestroy: true
             config: { path: 'out/${first.hex}', content: '${fixed.path}' }",
    );
    project.converge();
    let old = project.files("out");
    assert_eq!(
        project.edit("caisson.yaml", "first", "second").converge(),
        ["create second", "replace named", "delete first"]
    );
    let new = project.files("out");
    assert!(new.len() == 2 && new != old);

    project
        .run("apply --yes --replace=fixed,named")
        .exits(1)
        .says("cannot replace `named`")
        .says("the same identity");
    project
        .run("apply --yes --replace=fixed,second")
        .exits(1)
        .says("cannot replace `fixed`")
        .says("the old `named`");
    assert_eq!(project.files("out"), new);
}

#[test]
fn an_unrelated_edit_upstream_replaces_nothing() {
    let project = project("stacks: { a: { source: a }, b: { source: b, dependsOn: [a] } }");
    project.write("out/name", "report");
    project.write(
        "a/caisson.yaml",
        "resources: { other: { type: fs.file, config: { path: out/other, content: one } } }",
    );
    project.write(
        "b/caisson.yaml",
        "lookups: { name: { type: fs.file, config: { path: out/name } } }\n\
         resources: { file: { type: fs.file, config: { path: 'out/${name.content}', content: x } \
         } }",
    );
    project.converge();
    assert_eq!(
        project.edit("a/caisson.yaml", "one", "two").planned(),
        ["update a/other"]
    );
    assert_eq!(project.converge(), ["update a/other"]);
}

#[test]
fn an_excluded_file_holds_back_what_is_built_from_it() {
    let project = project(
        "values: { v: one }\nresources:
           a: { type: fs.file, config: { path: out/a, content: '${values.v}' } }
           b: { type: fs.file, config: { path: out/b, content: '${a.sha256}' } }
           c: { type: fs.file, config: { path: out/c, content: '${values.v}' } }",
    );
    project.converge();
    project
        .edit("caisson.yaml", "v: one", "v: two")
        .run("apply --yes --exclude a")
        .ok()
        .prints("b: held back by `a`");
    assert_eq!(
        [project.read("out/a"), project.read("out/c")],
        ["one", "two"]
    );
    assert_eq!(project.planned(), ["update a", "update b"]);
}

#[test]
fn a_partly_known_map_drives_a_collection_through_a_stack() {
    let project = project(
        "stacks: { s: { source: s, values: { files: '${try({ a = id.hex, b = id.hex, c = id.hex \
         }, {})}' } } }\nresources: { id: { type: random.id, config: { bytes: 4 } } }",
    );
    project.write(
        "s/caisson.yaml",
        "resources: { file: { type: fs.file, forEach: '${values.files}', config: { path: \
         'out/${each.key}', content: '${each.value}' } } }",
    );
    let plan = project.run("plan --json").ok().json();
    assert_eq!(
        actions(&plan)[1..],
        [
            r#"create s/file["a"]"#,
            r#"create s/file["b"]"#,
            r#"create s/file["c"]"#
        ]
    );
    let changes = plan["actions"][1]["changes"].as_array().unwrap();
    assert_eq!(
        changes
            .iter()
            .filter(|it| it["unknown"] == true)
            .map(|it| &it["path"])
            .collect::<Vec<_>>(),
        ["content"]
    );
    project.converge();
    assert_eq!(
        project.edit("caisson.yaml", "b = id.hex, ", "").converge(),
        [r#"delete s/file["b"]"#]
    );
}

#[test]
fn a_saved_plan_keeps_an_ignored_mode_and_refuses_changed_content() {
    let project = project(
        "resources: { a: { type: fs.file, ignoreChanges: [mode], config: { path: out/a, content: \
         one } } }",
    );
    project.converge();
    project
        .edit("caisson.yaml", "one", "two")
        .run("plan --out saved")
        .ok();
    project
        .shell("chmod 600 out/a && caisson apply saved >/dev/null && stat -c %a out/a")
        .ok()
        .prints("600\n");
    assert_eq!(project.read("out/a"), "two");

    project
        .edit("caisson.yaml", "two", "three")
        .run("plan --out saved")
        .ok();
    project
        .write("out/a", "by hand")
        .run("apply saved")
        .exits(1)
        .says("`content` of the object changed since the plan");
    assert_eq!(project.read("out/a"), "by hand");
}

#[test]
fn files_swap_paths_and_take_over_the_path_of_a_removed_one() {
    let declare = |files: &[(&str, &str)]| {
        let block = |(name, path): &(&str, &str)| {
            format!(
                "  {name}: {{ type: fs.file, config: {{ path: out/{path}, content: {name} }} }}\n"
            )
        };
        project(&format!(
            "resources:\n{}",
            files.iter().map(block).collect::<String>()
        ))
        .read("caisson.yaml")
    };
    let project = Project::new(&declare(&[("a", "x"), ("b", "y")]));
    project.converge();
    assert_eq!(
        project
            .write("caisson.yaml", declare(&[("a", "y"), ("b", "x")]))
            .converge(),
        ["replace a", "replace b"]
    );
    assert_eq!([project.read("out/x"), project.read("out/y")], ["b", "a"]);
    assert_eq!(
        project
            .write("caisson.yaml", declare(&[("a", "x")]))
            .converge(),
        ["replace a", "delete b"]
    );
    assert_eq!(
        (project.files("out"), project.read("out/x")),
        (vec!["x".to_owned()], "a".to_owned())
    );
    assert_eq!(
        project
            .write("caisson.yaml", declare(&[("c", "x")]))
            .converge(),
        ["update c"]
    );
    assert_eq!(project.read("out/x"), "c");
}

#[test]
fn a_file_is_not_deleted_for_a_replacement_that_has_no_room() {
    let project = project(
        "resources:
           id: { type: random.uuid }
           kept: { type: fs.file, deletionPolicy: retain, config: { path: out/kept, content: kept } }
           a: { type: fs.file, config: { path: 'out/a', content: ours } }",
    );
    project.converge();
    let stack = project
        .write("out/theirs", "theirs")
        .edit("caisson.yaml", "kept: {", "# kept: {")
        .read("caisson.yaml");
    for path in [
        "out/kept",
        "out/theirs",
        r#"out/${new.id != "" ? "theirs" : "a"}"#,
    ] {
        project.write(
            "caisson.yaml",
            stack.replace("out/a", path).replace("id: {", "new: {"),
        );
        project
            .run("apply --yes --replace new")
            .exits(1)
            .says("replace: create: the object already exists");
        assert_eq!(
            ["a", "kept", "theirs"].map(|name| project.read(&format!("out/{name}"))),
            ["ours", "kept", "theirs"]
        );
    }
}

#[test]
fn a_file_follows_its_stack_to_a_driver_with_other_grants() {
    let project = Project::copy_of("examples/fleet");
    project
        .write("tenants.yaml", "tenants: { t01: { region: east } }")
        .run("apply --yes --env dev")
        .ok();
    let content = project.read("out/dev/east/t01/app.conf");
    let moved = project
        .edit("tenants.yaml", "east", "west")
        .run("apply --yes --env dev")
        .ok();
    moved.prints(r#"driver `fs["west"]` puts it elsewhere than `fs["east"]` did"#);
    assert_eq!(project.files("out"), ["dev/west/t01/app.conf"]);
    assert_eq!(project.read("out/dev/west/t01/app.conf"), content);
    project.run("plan --detailed-exitcode --env dev").ok();
}
