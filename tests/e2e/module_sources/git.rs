//! Git sources, and the life of a pin.

use std::fs;

use caisson_tests::listener::Listener;
use serde_json::json;

use super::{Repository, cached_packages, clear_cache, project_using};

#[test]
fn a_pin_outlasts_its_tag_and_its_repository_until_it_is_updated() {
    let repository = Repository::new();
    let project = project_using(&repository.source());
    let first_commit = repository.git("rev-parse HEAD");
    project
        .run("plan")
        .exits(1)
        .says("is not pinned in `caisson.lock`")
        .says("run `caisson get`");
    assert!(cached_packages(&project).is_empty());
    project.run("get").ok().prints(&first_commit);

    repository.0.write("web/note.txt", "two\n");
    let second_commit = repository.release();
    clear_cache(&project);
    project.run("apply --yes").ok();
    assert_eq!(project.read("out/web"), "one\n");
    project.run("get").ok().prints("is up to date");

    project.run("plan --out saved").ok();
    let report = project.run("get --update --json").ok().json();
    assert_eq!(report["modules"][0]["change"], "updated");
    assert_eq!(report["modules"][0]["commit"], json!(second_commit));
    project
        .run("apply saved")
        .exits(1)
        .says("caisson.lock")
        .says("web/note.txt");

    drop(repository);
    project.run("plan --out saved").ok();
    project.run("apply saved").ok();
    assert_eq!(project.read("out/web"), "two\n");
    project.run("drift").ok();
    project.write("out/web", "by hand").run("drift").exits(2);
    project.run("destroy --yes").ok();
    assert!(!project.exists("out/web"));
}

#[test]
fn a_ref_is_a_tag_a_branch_or_an_id() {
    let repository = Repository::new();
    let tagged = repository.git("rev-parse HEAD");
    repository.git("commit -q --allow-empty -m unnamed");
    let unnamed = repository.git("rev-parse HEAD");
    repository.git("commit -q --allow-empty -m last");
    repository.git("branch release/1");
    repository.git("branch v1");
    let last = repository.git("rev-parse HEAD");
    for (query, commit) in [
        (String::new(), &last),
        ("?ref=release/1".into(), &last),
        ("?ref=v1".into(), &tagged),
        ("?ref=heads/v1".into(), &last),
        (format!("?ref={unnamed}"), &unnamed),
        (format!("?ref={}", &unnamed[..8]), &unnamed),
    ] {
        let project = project_using(&format!("{}//web{query}", repository.url()));
        // This protocol gives out only what a ref points at.
        project.write("../.gitconfig", "[protocol]\nversion = 0\n");
        let report = project.run("get --json").ok().json();
        assert_eq!(report["modules"][0]["commit"], json!(commit), "{query}");
    }

    for (rest, complaint) in [
        ("//web?ref=v2", "has no tag, branch or commit `v2`"),
        ("?ref=v1", "name a folder that has one: `//web`"),
        ("/gone", "does not appear to be a git repository"),
    ] {
        let project = project_using(&format!("{}{rest}", repository.url()));
        project.run("get").exits(1).says(complaint);
        assert!(!project.exists("caisson.lock"));
    }
}

#[test]
fn the_users_git_settings_change_no_digest_and_run_nothing() {
    let repository = Repository::new();
    let attributes = "* text filter=shout ident\nweb/note.txt export-ignore\n";
    repository.0.write(".gitattributes", attributes);
    repository.release();
    let plain = project_using(&repository.source());
    plain.run("get").ok();

    let mut unusual = project_using(&repository.source());
    let (hooks, mark) = (unusual.path("../hooks"), unusual.path("ran"));
    let hook = format!("#!/bin/sh\ntouch '{}'\n", mark.display());
    unusual.write("../hooks/reference-transaction", hook);
    unusual.shell("chmod +x ../hooks/*").ok();
    let settings = format!(
        "[core]\nautocrlf = true\nhooksPath = {}\n[filter \"shout\"]\nsmudge = tr a-z A-Z\n",
        hooks.display()
    );
    unusual.write("../.gitconfig", settings);
    // A hook that runs `caisson get` passes these on.
    unusual.set("GIT_DIR", "/nowhere");
    unusual.set("GIT_OBJECT_DIRECTORY", "/nowhere");
    unusual.run("get").ok();
    assert_eq!(unusual.read("caisson.lock"), plain.read("caisson.lock"));

    // A short id makes git write refs, which is when that hook would run.
    let id = repository.git("rev-parse --short HEAD");
    unusual.edit("caisson.yaml", "ref=v1", &format!("ref={id}"));
    unusual.run("get").ok();
    unusual.run("apply --yes").ok();
    assert_eq!(unusual.read("out/web"), "one\n");
    assert!(!mark.exists());
}

#[test]
fn a_server_that_wants_a_login_gets_no_prompt_and_shows_no_token() {
    let server = Listener::plain();
    server.accept_only("Basic nobody");
    let project = project_using(&format!("git::{}/x.git", server.url));
    project
        .run("get")
        .exits(1)
        .says("terminal prompts disabled");
    project.edit("caisson.yaml", "://", "://hush-token@");
    project.run("get").exits(1).lacks("hush");
}

#[test]
fn get_covers_the_whole_tree_and_drops_what_is_no_longer_used() {
    let (inner, outer) = (Repository::new(), Repository::new());
    let nesting = |source: &str| {
        let passed_on = "drivers: { fs: fs }, values: '${values}'";
        format!("stacks: {{ a: {{ source: '{source}', {passed_on} }} }}")
    };
    outer.0.write("web/caisson.yaml", nesting("../common"));
    outer
        .0
        .write("common/caisson.yaml", nesting(&inner.source()));
    outer.release();
    let project = project_using("./modules/web");
    let more = "environments: { prod: { valuesFrom: [{ file: absent.yaml }] }, dev: {} }
variables: [UNSET]
stacks:";
    project
        .edit("caisson.yaml", "stacks:", more)
        .write("modules/web/caisson.yaml", nesting("../common"))
        .write("modules/common/caisson.yaml", nesting(&outer.source()));
    let report = project.run("get --json").ok().json();
    assert_eq!(report["modules"].as_array().unwrap().len(), 2);
    assert!(!project.exists(".caisson"));
    project.run("apply --yes --env dev").ok();
    assert_eq!(project.read("out/web"), "one\n");

    // A file that cannot be read hides its sources, which must not cost them their pins.
    let pinned = project.read("caisson.lock");
    project.write("modules/common/caisson.yaml", "stacks: {");
    project.run("get").exits(1).says("invalid YAML");
    assert_eq!(project.read("caisson.lock"), pinned);

    project.write("modules/common/caisson.yaml", nesting(&inner.source()));
    let removal = format!("removed {}?ref=v1", outer.url());
    project.run("get").ok().prints(&removal);
    assert!(!project.read("caisson.lock").contains(&outer.url()));
}

#[test]
fn a_modules_own_folder_is_checked_with_the_remote_modules_that_it_uses() {
    let repository = Repository::new();
    let project = project_using(&repository.source());
    let root_keys = "name: shop\ndrivers: { fs: { allow: { write: [out] } } }\n";
    project.edit("caisson.yaml", root_keys, "");
    project.run("validate").exits(1).says("run `caisson get`");
    project.run("get").ok();
    project.run("validate").ok();

    let test = r#"drivers: { fs: { allow: { write: [out] } } }
steps: [{ name: reads its note, apply: true, assert: ['${web.text == "one\n"}'] }]"#;
    project.write("note.test.yaml", test);
    clear_cache(&project);
    project.run("test").ok().prints("1 passed");
}

#[test]
fn the_lock_file_may_be_saved_in_any_way_but_not_left_in_conflict() {
    let repository = Repository::new();
    let project = project_using(&repository.source());
    let second = format!("stacks:\n  b: {{ source: '{}' }}", repository.source());
    project.run("get").ok();
    let clean = project.read("caisson.lock");
    let saved = format!("\u{feff}---\n# Reviewed.\n{clean}").replace('\n', "\r\n");
    project.write("caisson.lock", &saved).run("validate").ok();
    project.run("get").ok().prints("is up to date");
    assert_eq!(project.read("caisson.lock"), saved);

    let conflict = format!("<<<<<<< HEAD\n{clean}=======\n>>>>>>> other\n");
    project.write("caisson.lock", conflict);
    project.edit("caisson.yaml", "stacks:", &second);
    for command in ["get", "validate"] {
        let run = project.run(command).exits(1).says("caisson.lock:1:1");
        assert_eq!(run.stderr.matches("merge conflict").count(), 1, "{run}");
    }
}

#[test]
fn a_damaged_cache_is_mended_or_else_named() {
    let repository = Repository::new();
    let project = project_using(&repository.source());
    project.run("get").ok();
    let entry = cached_packages(&project).remove(0);
    let whole = fs::read(&entry).unwrap();
    let edited = String::from_utf8_lossy(&whole).replace("one\n", "own\n");
    for damaged in [edited.as_bytes(), &whole[..1024]] {
        fs::write(&entry, damaged).unwrap();
        project.run("validate").ok();
        assert_eq!(fs::read(&entry).unwrap(), whole);
    }

    drop(repository);
    fs::write(&entry, edited).unwrap();
    project
        .run("validate")
        .exits(1)
        .says("the copy in the cache is damaged");
}
