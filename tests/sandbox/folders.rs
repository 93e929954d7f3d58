//! `allow.read` and `allow.write`.

use std::fs;

use caisson_model::contract::{ErrorKind, Progress, Reply};
use caisson_model::setup::Rights;
use caisson_sandbox::LogLevel;
use serde_json::json;

use crate::rig::{Rig, has};

#[tokio::test]
async fn a_write_grant_gives_files_and_modes() {
    let rig = Rig::new(
        "prober",
        json!({ "write": ["./out/"], "read": ["out/sub"] }),
    );
    let guest = rig.open().await;
    assert_eq!(guest.sees("resolve out//x/../sub/./a").await, "out/sub/a");
    assert_eq!(
        guest
            .sees(&format!("resolve {}", rig.path("out").display()))
            .await,
        "out"
    );
    for step in [
        "mkdir out/sub",
        "write out/sub/a\nhello",
        "chmod out/sub/a 640",
        "sync out/sub/a",
        "sync out/sub",
    ] {
        guest.sees(step).await;
    }
    assert_eq!(fs::read_to_string(rig.path("out/sub/a")).unwrap(), "hello");
    assert_eq!(guest.sees("mode out/sub/a").await, "640");
    has(
        guest.fails("chmod out/sub/a 4755").await,
        "driver `bad` may not give `out/sub/a` the mode 4755",
    );
    has(guest.fails("mode out/none").await, "NotFound");
}

#[tokio::test]
async fn folders_outside_the_project_can_be_granted() {
    let mut rig = Rig::new("prober", json!({ "read": ["../common"] }));
    let elsewhere = rig.path("").parent().unwrap().join("elsewhere");
    rig.setup
        .grants
        .write
        .push(elsewhere.to_str().unwrap().into());
    rig.write("../common/a", "shared");
    let guest = rig.open().await;
    assert_eq!(guest.sees("read ../common/a").await, "shared");
    let path = guest.sees("resolve ../elsewhere/b").await;
    guest.sees(&format!("write {path}\nmade")).await;
    assert_eq!(fs::read_to_string(elsewhere.join("b")).unwrap(), "made");
}

#[tokio::test]
async fn a_missing_folder_looks_empty_until_a_writer_makes_it() {
    let mut rig = Rig::new("prober", json!({ "write": ["out"] })).reading();
    let reader = rig.open().await;
    assert_eq!(reader.sees("list out").await, "0");
    has(reader.fails("read out/a").await, "No such file");
    assert!(!rig.path("out").exists());
    rig.setup.rights = Rights::Write;
    rig.open().await.sees("write out/a\nnew").await;
    assert_eq!(reader.sees("read out/a").await, "new");
}

#[tokio::test]
async fn a_denial_gives_the_line_that_would_allow_it() {
    let rig = Rig::new("prober", json!({ "write": ["out"], "read": ["in"] }));
    rig.write("in/a", "kept");
    let guest = rig.open().await;
    for attempt in [
        "resolve logs/app.txt",
        "write logs/app.txt",
        "chmod logs/app.txt 600",
    ] {
        let error = guest.fails(attempt).await;
        let expected = "driver `bad` may not write `logs/app.txt`; to allow it, add \
                        `write: [\"logs\"]` under `drivers.bad.allow`";
        assert_eq!(
            (error.kind, error.message.as_str()),
            (ErrorKind::Forbidden, expected)
        );
    }
    for attempt in [
        "write in/a",
        "remove in/a",
        "rename in/a out/a",
        "link in/a out/a",
        "mkdir in/b",
        "resolve in/a",
    ] {
        has(guest.fails(attempt).await, r#"add `write: ["in"]`"#);
    }
    has(
        guest.fails("read outer/a").await,
        r#"add `read: ["outer"]`"#,
    );
    assert!(
        guest
            .fails("resolve app.txt")
            .await
            .message
            .ends_with("so use a path such as `out/app.txt`")
    );
    let ungranted = Rig::new("prober", json!({})).open().await;
    has(
        ungranted.fails("resolve app.txt").await,
        r#"such as `out/app.txt`; to allow it, add `write: ["out"]`"#,
    );
    has(
        guest.fails("read .caisson/key").await,
        "no grant may expose `.caisson`",
    );
    assert_eq!(fs::read_to_string(rig.path("in/a")).unwrap(), "kept");
}

#[tokio::test]
async fn an_ignored_denial_is_still_reported() {
    let rig = Rig::new("write_in_plan", json!({}));
    let guest = rig.open().await;
    let ignoring =
        |during| guest.call(json!({ "input": "logs/a", "during": during, "ignore": "yes" }));
    has(
        ignoring("read").await.unwrap_err(),
        "may not write `logs/a`",
    );
    let Ok(Reply::Progress(Progress::Finished {
        object: Some(_),
        flaw,
        ..
    })) = ignoring("create").await
    else {
        panic!()
    };
    has(flaw.unwrap(), "may not write `logs/a`");
    assert!(ignoring("diff").await.is_ok() && ignoring("diff").await.is_ok());
    let [warning] = &rig.log()[..] else {
        panic!("{:?}", rig.log())
    };
    assert_eq!(warning.level, LogLevel::Warn);
    has(&warning.message, "may not write `logs/a`");
}

#[tokio::test]
async fn nothing_is_written_with_read_rights() {
    let rig = Rig::new("prober", json!({ "write": ["out"] })).reading();
    rig.write("out/a", "kept");
    let guest = rig.open().await;
    for attempt in [
        "write out/a",
        "write out/b",
        "remove out/a",
        "rename out/a out/b",
        "link out/a out/b",
        "mkdir out/b",
        "chmod out/a 600",
    ] {
        has(guest.fails(attempt).await, "this call can only read");
    }
    assert_eq!(
        [guest.sees("list out").await, guest.sees("read out/a").await],
        ["1", "kept"]
    );
}

#[tokio::test]
async fn dots_do_not_leave_a_folder() {
    let rig = Rig::new("leave_by_dots", json!({ "write": ["data/out"] }));
    rig.write("data/secret", "hidden");
    has(
        rig.open().await.fails("data/out").await,
        "driver `bad` may not read `data/out/../secret`",
    );
}

#[tokio::test]
async fn a_symlink_does_not_leave_a_folder() {
    let rig = Rig::new("leave_by_symlink", json!({ "read": ["in"] }));
    rig.write("secret", "hidden");
    rig.write("in/a", "open");
    rig.link("in/relative", "../secret");
    rig.link("in/absolute", rig.path("secret"));
    rig.link("in/up", "..");
    rig.link("in/inside", "a");
    let guest = rig.open().await;
    for path in ["in/relative", "in/absolute", "in/up/secret"] {
        has(
            guest.fails(path).await,
            &format!("driver `bad` may not read `{path}`: a symbolic link"),
        );
    }
    assert_eq!(guest.sees("in/inside").await, "open");
}

#[tokio::test]
async fn a_named_pipe_is_refused_and_never_waited_for() {
    let rig = Rig::new("prober", json!({ "write": ["out"] }));
    rig.link("out/link", "pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(rig.path("out/pipe"))
            .status()
            .unwrap()
            .success()
    );
    let guest = rig.open().await;
    for attempt in [
        "read out/pipe",
        "write out/pipe",
        "list out/pipe",
        "read out/link",
    ] {
        has(
            guest.fails(attempt).await,
            "`: it is a pipe, a socket or a device",
        );
    }
    guest.sees("remove out/pipe").await;
}

#[tokio::test]
async fn modes_do_not_follow_a_symlink_out() {
    let rig = Rig::new("prober", json!({ "write": ["out"] }));
    rig.write("secret", "hidden");
    rig.link("out/link", "../secret");
    let before = fs::metadata(rig.path("secret")).unwrap().permissions();
    has(
        rig.open().await.fails("chmod out/link 777").await,
        "a symbolic link",
    );
    assert_eq!(
        fs::metadata(rig.path("secret")).unwrap().permissions(),
        before
    );
}

#[tokio::test]
async fn only_a_downward_symlink_can_be_planted() {
    let rig = Rig::new("plant_symlink", json!({ "write": ["out"] }));
    let guest = rig.open().await;
    for target in [
        "../secret",
        "a/../../secret",
        rig.path("secret").to_str().unwrap(),
    ] {
        has(
            guest.fails(target).await,
            "driver `bad` may not make a symbolic link to",
        );
        assert!(!rig.path("out/link").is_symlink());
    }
    guest.sees("a/b").await;
    assert!(rig.path("out/link").is_symlink());
}

#[tokio::test]
async fn no_grant_exposes_the_state() {
    for folder in [
        ".",
        "",
        "..",
        "/",
        ".caisson",
        "out/../.caisson/x",
        "door",
        "../other",
    ] {
        let rig = Rig::new("prober", json!({ "read": [folder] }));
        rig.write(".caisson/key", "");
        rig.write("../other/.caisson/key", "");
        rig.link("door", ".caisson");
        has(rig.refusal().await, "under `allow.read`: it would expose");
    }
}

#[tokio::test]
async fn no_write_grant_covers_an_input() {
    let mut rig = Rig::new("prober", json!({}));
    rig.write("real/values.yaml", "");
    rig.link("links/values.yaml", "../real/values.yaml");
    let sandbox = rig.sandbox();
    sandbox.protect_input("links/values.yaml".as_ref());
    sandbox.protect_input("manifests".as_ref());
    let (cache, driver) = (
        rig.compiler.cache().folder().unwrap().to_owned(),
        caisson_tests::guest("prober"),
    );
    for folder in [
        "real",
        "links",
        "manifests/new",
        cache.to_str().unwrap(),
        driver.parent().unwrap().to_str().unwrap(),
    ] {
        rig.setup.grants = serde_json::from_value(json!({ "write": [folder] })).unwrap();
        has(
            rig.open_in(&sandbox).await.err().unwrap(),
            "the driver could rewrite",
        );
        rig.setup.grants = serde_json::from_value(json!({ "read": [folder] })).unwrap();
        assert!(rig.open_in(&sandbox).await.is_ok());
    }
}

#[tokio::test]
async fn a_folder_swapped_for_a_symlink_is_not_opened() {
    let rig = Rig::new("prober", json!({ "read": ["in"] }));
    let guest = rig.open().await;
    rig.write(".caisson/key", "hidden");
    rig.link("in", ".caisson");
    has(
        guest.fails("read in/key").await,
        "driver `bad` cannot open its folder `in`",
    );
}
