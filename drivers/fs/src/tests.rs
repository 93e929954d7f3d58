//! The driver on real files, run natively.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use caisson_sdk::testing::{self, Harness, TOKEN, UNKNOWN};
use caisson_sdk::{Diff, Driver, ErrorKind, Finalizer};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::config::Fs;
use crate::staging;

fn start() -> (TempDir, Harness<Fs>) {
    let folder = TempDir::new().unwrap();
    testing::allow_folder(folder.path());
    (folder, Harness::new(json!({})).unwrap())
}

fn file(path: &str) -> Value {
    json!({ "path": path, "content": "abc" })
}

fn changes(diff: &Diff) -> Vec<String> {
    diff.changes
        .iter()
        .map(|change| format!("{}{}", change.path, if change.force_new { "!" } else { "" }))
        .collect()
}

fn names(folder: &TempDir) -> Vec<String> {
    let entries = fs::read_dir(folder.path()).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn a_file_gets_its_content_mode_and_hash() {
    let (folder, mut driver) = start();
    let record = driver.create("file", file("a")).unwrap();
    assert_eq!(
        record.outputs["sha256"],
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    );
    assert_eq!(
        record.config,
        json!({ "path": "a", "content": "abc", "mode": "0644" })
    );
    assert_eq!(driver.read(&record).unwrap().unwrap(), record);

    driver
        .update(
            &record,
            json!({ "path": "a", "content": "new", "mode": "600" }),
        )
        .unwrap();
    assert_eq!(fs::read_to_string(&record.id).unwrap(), "new");
    assert_eq!(
        fs::metadata(&record.id).unwrap().permissions().mode() & 0o7777,
        0o600
    );
    assert_eq!(names(&folder), ["a"]);
}

#[test]
fn create_never_overwrites() {
    let (folder, mut driver) = start();
    fs::write(folder.path().join("a"), "theirs").unwrap();
    for mode in ["0644", "0600"] {
        let error = driver
            .create("file", json!({ "path": "a", "content": "", "mode": mode }))
            .unwrap_err();
        assert_eq!(error.kind, ErrorKind::AlreadyExists);
    }
    assert_eq!(
        fs::read_to_string(folder.path().join("a")).unwrap(),
        "theirs"
    );
    assert_eq!(names(&folder), ["a"]);
}

#[test]
fn of_racing_creates_exactly_one_wins() {
    let (folder, _) = start();
    let create = |racer: usize| {
        testing::allow_folder(folder.path());
        let location = folder.path().join("deep/er/a").display().to_string();
        let (token, mode) = (racer.to_string(), crate::mode::Mode::for_file());
        let staged = staging::Staged::write(
            &location,
            &token,
            token.as_bytes(),
            mode,
            &mut Default::default(),
        );
        staged.unwrap().create(&location).is_ok().then_some(token)
    };
    let winners: Vec<String> = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..8)
            .map(|racer| scope.spawn(move || create(racer)))
            .collect();
        racers
            .into_iter()
            .filter_map(|racer| racer.join().unwrap())
            .collect()
    });
    assert_eq!(
        winners,
        [fs::read_to_string(folder.path().join("deep/er/a")).unwrap()]
    );
}

#[test]
fn spellings_are_not_changes_even_beside_an_unknown() {
    let (_folder, mut driver) = start();
    let record = driver.create("file", file("a")).unwrap();
    let respelled = json!({ "path": "./b/../a", "contentBase64": "YW\nJj", "mode": "644" });
    let diff = driver.diff("file", Some(&record), respelled).unwrap();
    assert_eq!(
        (changes(&diff), diff.identity),
        (vec![], Some(record.id.clone()))
    );

    let diff = driver
        .diff(
            "file",
            Some(&record),
            json!({ "path": "./a", "content": UNKNOWN, "mode": "644" }),
        )
        .unwrap();
    assert_eq!(changes(&diff), ["content"]);
    assert_eq!(
        (diff.id.as_ref(), diff.outputs.len()),
        (Some(&record.id), 0)
    );

    let diff = driver.diff("file", Some(&record), file(UNKNOWN)).unwrap();
    assert_eq!(changes(&diff), ["path!"]);
    assert_eq!(
        (diff.identity, Value::from(diff.outputs)),
        (None, record.outputs)
    );
}

#[test]
fn live_content_comes_in_the_form_in_use() {
    let (_folder, mut driver) = start();
    let binary = driver
        .create("file", json!({ "path": "a", "contentBase64": "YWJj" }))
        .unwrap();
    assert_eq!(
        driver.read(&binary).unwrap().unwrap().config["contentBase64"],
        "YWJj"
    );

    let mut text = driver.create("file", file("b")).unwrap();
    text.secret_config.push("content".into());
    fs::write(&text.id, b"abc\xff").unwrap();
    let live = driver.read(&text).unwrap().unwrap();
    assert_eq!(
        live.config,
        json!({ "path": "b", "contentBase64": "YWJj/w==", "mode": "0644" })
    );
    assert_eq!(live.secret_config, ["contentBase64".into()]);
    assert_eq!(
        changes(&driver.diff("file", Some(&live), file("b")).unwrap()),
        ["content", "contentBase64"]
    );
}

#[test]
fn ignored_content_is_kept_even_when_it_stops_being_text() {
    let (_folder, mut driver) = start();
    let record = driver.create("file", file("a")).unwrap();
    fs::write(&record.id, b"\xff").unwrap();
    let mut live = driver.read(&record).unwrap().unwrap();
    live.ignored.push("content".into());
    // The host has copied the live `content`, of which there is none.
    let config = json!({ "path": "a", "mode": "0600" });
    assert_eq!(
        changes(&driver.diff("file", Some(&live), config.clone()).unwrap()),
        ["mode"]
    );
    driver.update(&live, config).unwrap();
    assert_eq!(fs::read(&record.id).unwrap(), b"\xff");
}

#[test]
fn bad_configs_are_refused_at_plan_time() {
    let (_folder, mut driver) = start();
    for (config, expected) in [
        (json!({ "path": "a" }), "give `content` or"),
        (
            json!({ "path": "a", "content": "", "contentBase64": "" }),
            "not both",
        ),
        (
            json!({ "path": "a", "contentBase64": "%" }),
            "not standard, padded base64",
        ),
        (
            json!({ "path": "a", "content": UNKNOWN, "mode": "0999" }),
            "not an octal mode",
        ),
        (
            json!({ "path": "a", "content": "", "mode": "0044" }),
            "try 0444",
        ),
        (
            json!({ "path": "a", "content": "", "mode": "4755" }),
            "set-user-ID",
        ),
        (file("../a"), "not granted"),
        (file("a/"), "add the file's name"),
    ] {
        let error = driver.diff("file", None, config).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
}

#[test]
fn a_changed_base_folder_replaces_the_file_and_deletes_the_old_one() {
    let (folder, _) = start();
    let [mut one, mut two] =
        ["one", "two"].map(|base| Harness::<Fs>::new(json!({ "baseDir": base })).unwrap());
    let record = one.create("file", file("a")).unwrap();
    assert_eq!(one.driver().target(), two.driver().target());

    let live = two.read(&record).unwrap().unwrap();
    let diff = two.diff("file", Some(&live), file("a")).unwrap();
    assert_eq!(changes(&diff), ["path!"]);
    assert!(diff.identity.unwrap().ends_with("/two/a"));
    two.delete(&live).unwrap();
    assert!(names(&folder).is_empty());
}

#[test]
fn made_parents_go_in_any_order_and_others_stay() {
    for order in [[0, 1, 2], [2, 1, 0], [1, 0, 2]] {
        let (folder, mut driver) = start();
        fs::create_dir(folder.path().join("old")).unwrap();
        let records = ["old/x/a", "old/x/y/b", "old/x/y/c"]
            .map(|path| driver.create("file", file(path)).unwrap());
        for index in order {
            let live = driver.read(&records[index]).unwrap().unwrap();
            driver.delete(&live).unwrap();
            driver.delete(&live).unwrap();
        }
        let notes = driver.notes.clone();
        driver.driver().finalize(notes).unwrap();
        assert_eq!(fs::read_dir(folder.path().join("old")).unwrap().count(), 0);
    }
}

#[test]
fn what_a_cut_short_write_left_is_discarded_or_written_over() {
    let (folder, mut driver) = start();
    let temporary = staging::temporary_name(&folder.path().join("a").display().to_string(), TOKEN);
    fs::create_dir(&temporary).unwrap();
    fs::write(format!("{temporary}/file"), "half").unwrap();
    driver.discard("file", file("a")).unwrap();
    assert!(names(&folder).is_empty());

    fs::write(&temporary, "half").unwrap();
    driver.create("file", file("a")).unwrap();
    driver.discard("file", file("a")).unwrap();
    assert_eq!(names(&folder), ["a"]);
}

#[test]
fn a_folder_is_not_deleted_while_it_holds_a_file() {
    let (folder, mut driver) = start();
    let record = driver
        .create("directory", json!({ "path": "x/d", "mode": "0700" }))
        .unwrap();
    assert_eq!(driver.read(&record).unwrap().unwrap(), record);
    let theirs = folder.path().join("x/d/inner/theirs");
    fs::create_dir(theirs.parent().unwrap()).unwrap();
    fs::write(&theirs, "").unwrap();
    let error = driver.delete(&record).unwrap_err();
    assert!(
        error
            .message
            .contains(&format!("still holds `{}`", theirs.display())),
        "{error}"
    );

    fs::remove_file(&theirs).unwrap();
    driver.delete(&record).unwrap();
    assert!(theirs.parent().unwrap().exists());
    fs::remove_dir(theirs.parent().unwrap()).unwrap();
    driver.delete(&record).unwrap();
    assert!(names(&folder).is_empty());
}

#[test]
fn a_granted_folder_gets_its_mode_and_stays() {
    let (folder, mut driver) = start();
    let config = json!({ "path": ".", "mode": "0750" });
    assert_eq!(
        driver
            .diff("directory", None, config.clone())
            .unwrap()
            .identity,
        None
    );
    let record = driver.create("directory", config).unwrap();
    driver.delete(&record).unwrap();
    assert_eq!(
        fs::metadata(folder.path()).unwrap().permissions().mode() & 0o777,
        0o750
    );
}

#[test]
fn the_wrong_kind_of_thing_is_an_error_and_not_an_absence() {
    let (folder, mut driver) = start();
    fs::create_dir(folder.path().join("d")).unwrap();
    fs::write(folder.path().join("f"), "").unwrap();
    assert!(
        driver
            .find("file", json!({ "path": "d" }), None)
            .unwrap_err()
            .message
            .contains("is a folder")
    );
    assert!(
        driver
            .find("directory", json!({ "path": "f" }), None)
            .unwrap_err()
            .message
            .contains("is a file")
    );
    assert!(
        driver
            .find("file", json!({ "path": "f/under" }), None)
            .unwrap_err()
            .message
            .contains("f` is a file")
    );
}
