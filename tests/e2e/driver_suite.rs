//! `caisson driver test`, and drivers run end to end.

use serde_json::{Value, json};

use crate::project::{Project, repository};

/// Each as `sample scenario: reason`.
pub(crate) fn failures(report: &Value) -> Vec<String> {
    with_status(report, "failed")
}

fn with_status(report: &Value, status: &str) -> Vec<String> {
    let results = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|result| result["status"] == status);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    results
        .map(|each| {
            format!(
                "{} {}: {}",
                text(&each["sample"]),
                text(&each["scenario"]),
                text(&each["reason"])
            )
        })
        .collect()
}

fn conformance(driver: &str) -> Value {
    let mut project = Project::empty();
    project.write(
        "driver-test.yaml",
        std::fs::read(repository().join(format!("drivers/{driver}/driver-test.yaml"))).unwrap(),
    );
    project.set("CAISSON_STATE", project.path("mine.db"));
    let report = project.run("driver test --json").ok().json();
    assert_eq!(report["untested"], json!([]));
    assert_eq!(project.files("."), ["driver-test.yaml"]);
    report
}

#[test]
fn fs_passes_the_suite() {
    let mut skipped = with_status(&conformance("fs"), "skipped");
    // A path is an id everywhere, so there is no other scope.
    skipped.retain(|line| !line.contains("one-id-two-scopes"));
    assert_eq!(skipped, ["private replace: the sample has no `replace`"]);
}

#[test]
fn random_passes_the_suite() {
    let skipped = with_status(&conformance("random"), "skipped");
    let scenarios: Vec<_> = skipped
        .iter()
        .filter_map(|line| line.strip_prefix("port ")?.split(':').next())
        .collect();
    assert_eq!(
        scenarios,
        [
            "import",
            "update",
            "refresh",
            "upsert",
            "recovery",
            "unknown-outcome",
            "one-id-two-scopes"
        ]
    );
}

#[test]
fn tls_passes_the_suite() {
    let passed = with_status(&conformance("tls"), "passed");
    for scenario in ["key replace: ", "request import: ", "certificate update: "] {
        assert!(passed.iter().any(|line| line == scenario), "{passed:?}");
    }
}

#[test]
fn mistakes_in_the_samples_are_shown_at_their_place() {
    let project = Project::empty();
    project
        .run("driver test")
        .exits(1)
        .says("cannot read driver-test.yaml");
    let samples =
        "drivers: { random: {} }\nsamples:\n  a:\n    type: random.id\n    create: { bytes: 1 }\n";
    for (more, expected) in [
        ("    replce: {}", ["driver-test.yaml:6:5", "`replace`"]),
        (
            "    skip: { upsrt: why }",
            ["driver-test.yaml:6:13", "`upsert`"],
        ),
        (
            "    replace: { bytes: many }",
            ["driver-test.yaml:6:23", "bytes"],
        ),
    ] {
        project.write("driver-test.yaml", format!("{samples}{more}\n"));
        project
            .run("driver test")
            .exits(1)
            .says(expected[0])
            .says(expected[1]);
    }
}

#[test]
fn values_from_the_command_line_reach_the_samples() {
    let project = Project::empty();
    let sample =
        "{ type: fs.file, create: { path: '${values.folder}/${values.name}', content: a } }";
    project.write(
        "driver-test.yaml",
        format!("drivers: {{ fs: {{}} }}\nsamples: {{ a: {sample} }}"),
    );
    project
        .write("mine.yaml", "folder: here")
        .run("driver test -f mine.yaml --set name=b")
        .exits(1)
        .prints("`here/b`");
}

#[test]
fn a_sample_that_cannot_be_created_fails_once() {
    let project = Project::empty();
    let sample =
        "{ type: fs.file, create: { path: out/a, content: a }, skip: { import: not today } }";
    project.write(
        "driver-test.yaml",
        format!("drivers: {{ fs: {{}} }}\nsamples: {{ a: {sample} }}"),
    );
    let run = project
        .run("driver test")
        .exits(1)
        .prints("0 passed, 1 failed, 19 skipped");
    run.prints(r#"write: ["out"]"#)
        .prints("import: not today")
        .prints("No sample for: fs.directory");
}

/// The scenarios that every driver gets.
const COMMON_SCENARIOS: &str = "empty-plan reads-agree outputs-resolve diff-marks diff-offline \
    import update refresh stale-plan replace protected-refused protected-allowed replace-cascade \
    upsert delete repeatable-delete recovery unknown-outcome one-id-two-scopes invalid";

/// Runs the suite on a test guest, which is the driver `guest` of the samples.
fn report_on_guest(guest: &str, mut driver: Value, samples: Value) -> Value {
    let project = Project::empty();
    driver["source"] = json!("./guest.wasm");
    let file = json!({ "drivers": { "guest": driver }, "samples": samples });
    project
        .write(
            "guest.wasm",
            std::fs::read(caisson_tests::guest(guest)).unwrap(),
        )
        .write("driver-test.yaml", file.to_string());
    project.run("driver test --json").json()
}

/// Runs only the scenarios for the optional interfaces, on a driver that has this flaw.
fn report_on_flaw(flaw: &str) -> Value {
    let skipped = COMMON_SCENARIOS
        .split(' ')
        .map(|name| (name, "not under test"));
    let sample = json!({
        "type": "guest.note",
        "create": { "name": "a" },
        "skip": Value::from_iter(skipped),
    });
    let driver = json!({ "config": { "flaw": flaw }, "allow": { "write": ["notes"] } });
    report_on_guest("flawed", driver, json!({ "a": sample }))
}

#[test]
fn sound_optional_interfaces_pass() {
    let report = report_on_flaw("none");
    assert_eq!(failures(&report), [""; 0]);
    assert_eq!(
        with_status(&report, "passed"),
        ["a catalog: ", "a lister: ", "a batch: "]
    );
}

#[track_caller]
fn check_flaws(scenario: &str, reasons: &[(&str, &str)]) {
    for (flaw, reason) in reasons {
        let expected = format!("a {scenario}: {reason}");
        assert_eq!(failures(&report_on_flaw(flaw)), [expected], "{flaw}");
    }
}

#[test]
fn each_flaw_in_a_catalog_is_found() {
    let endless = "the pages of `list-types` never end: one leads back to an earlier one";
    check_flaws(
        "catalog",
        &[
            ("endless-pages", endless),
            ("repeated-type", "`list-types` gives `red_tag` twice"),
            (
                "undescribed-type",
                "`green_tag` is listed, but `describe-type` gives nothing",
            ),
            (
                "describes-anything",
                "`describe-type` describes a type that does not exist",
            ),
        ],
    );
}

#[test]
fn each_flaw_in_a_lister_is_found() {
    check_flaws(
        "lister",
        &[
            (
                "unlisted-object",
                "`list-objects` leaves out the object that was just made",
            ),
            (
                "wrong-listed-config",
                "the listed config would change `name`",
            ),
            (
                "lists-deleted",
                "`list-objects` still gives the object after it was deleted",
            ),
        ],
    );
}

#[test]
fn each_flaw_in_a_batch_is_found() {
    check_flaws(
        "batch",
        &[
            (
                "reversed-reads",
                "`read-many` and `read` disagree on the recorded object",
            ),
            (
                "batch-skips-diff",
                "`diff-many` and `diff` disagree on a new object",
            ),
        ],
    );
}

/// Runs only the scenarios that provoke a failed create, on a driver that has this flaw.
fn report_on_failed_creates(flaw: &str) -> Value {
    let mut skipped = json!({});
    for name in COMMON_SCENARIOS.split(' ').chain(["catalog", "batch"]) {
        if !["upsert", "invalid"].contains(&name) {
            skipped[name] = json!("not under test");
        }
    }
    let sample = json!({
        "type": "guest.memo",
        "create": { "name": "${\"a\"}", "text": "one" },
        "invalid": { "text": "" },
        "skip": skipped,
    });
    let driver = json!({ "config": { "flaw": flaw }, "allow": { "write": ["notes"] } });
    report_on_guest("flawed", driver, json!({ "a": sample }))
}

#[test]
fn an_error_that_declares_no_effect_or_the_true_one_passes() {
    for flaw in ["none", "reports-its-object"] {
        let report = report_on_failed_creates(flaw);
        assert_eq!(failures(&report), [""; 0], "{flaw}");
        assert_eq!(
            with_status(&report, "passed"),
            ["a upsert: ", "a invalid: "]
        );
    }
}

#[test]
fn each_false_effect_of_an_error_is_found() {
    for (flaw, expected) in [
        (
            "denies-its-object",
            "a invalid: the error of a create says that it had no effect, but it left an object",
        ),
        (
            "reports-missing-object",
            "a invalid: a failed create reports an object as left behind, but `read` does not \
             find it",
        ),
        (
            "reports-another-object",
            "a invalid: a failed create reports another object than the one that it left",
        ),
        (
            "claims-existing-object",
            "a upsert: a second create reports an object as left behind, but the name was taken",
        ),
        (
            "empties-existing-object",
            "a upsert: the error of a second create says that it had no effect, but the first \
             object has changed",
        ),
    ] {
        assert_eq!(failures(&report_on_failed_creates(flaw)), [expected]);
    }
}

fn report_on_catalog_guest(sample: Value) -> Value {
    let driver = json!({
        "config": { "folder": "shelves", "types": 250 },
        "allow": { "write": ["shelves"] },
    });
    report_on_guest("catalog", driver, json!({ "a": sample }))
}

#[test]
fn a_driver_with_a_catalog_passes_the_suite_on_a_type_that_it_describes() {
    let report = report_on_catalog_guest(json!({
        "type": "guest.definition",
        "create": { "name": "one" },
        "update": { "fields": ["colour"] },
        "replace": { "name": "two" },
    }));
    assert_eq!(failures(&report), [""; 0]);
    let passed = with_status(&report, "passed");
    assert_eq!(passed[passed.len() - 2..], ["a catalog: ", "a batch: "]);
}

#[test]
fn a_type_from_a_catalog_passes_the_suite() {
    let report = report_on_catalog_guest(json!({
        "type": "guest.t7",
        "create": { "name": "one", "value": 1, "tags": ["x"] },
        "update": { "value": 2 },
        "replace": { "name": "two" },
        "invalid": { "name": "not valid" },
    }));
    assert_eq!(failures(&report), [""; 0]);
    assert_eq!(
        with_status(&report, "skipped"),
        ["a one-id-two-scopes: the sample has no `otherScope`"]
    );
    assert_eq!(report["untested"], json!(["guest.definition"]));
}

#[test]
fn a_driver_built_for_the_first_contract_still_runs() {
    let stack = "name: old\ndrivers: { old: { source: ./old.wasm } }\n\
         resources: { a: { type: old.echo, config: { text: one } } }\n\
         outputs: { seen: '${a.id} ${a.text}' }";
    let project = Project::new(stack);
    project.write(
        "old.wasm",
        std::fs::read(caisson_tests::guest("compatibility_0_1_0")).unwrap(),
    );
    let abilities =
        json!({ "replace": true, "finalize": true, "change_sets": true, "retention": true });
    assert_eq!(
        project.run("driver inspect old.wasm --json").ok().json()["abilities"],
        abilities
    );

    project.run("apply --yes").ok().says("finalized echoed");
    project
        .edit("caisson.yaml", "one", "two")
        .run("apply --yes")
        .ok();
    assert_eq!(
        project.run("output --json").ok().json(),
        json!({ "seen": "replaced two" })
    );
    project.run("plan --detailed-exitcode").ok();
    project.run("destroy --yes").ok();
}

#[test]
fn destroy_removes_the_folders_that_files_made() {
    let project = Project::new(
        "name: files
drivers: { fs: { allow: { write: [out] }, config: { baseDir: out/one } } }
resources:
  root: { type: fs.directory, config: { path: '..', mode: 0750 } }
  page:
    type: fs.file
    forEach: [a/1, a/2, a/b/3, a/b/4, c/5]
    config: { path: '${each.key}', content: '${each.key}' }",
    );
    project.run("apply --yes").ok();
    project
        .edit("caisson.yaml", "out/one", "out/two")
        .run("apply --yes")
        .ok();
    project.run("plan --detailed-exitcode").ok();
    assert_eq!(
        project.files("out"),
        ["two/a/1", "two/a/2", "two/a/b/3", "two/a/b/4", "two/c/5"]
    );
    project.run("destroy --yes").ok();
    assert_eq!(std::fs::read_dir(project.path("out")).unwrap().count(), 0);
}

/// WASI reports these errors differently from the system on which the driver's own tests run.
#[test]
fn things_in_the_way_of_the_fs_driver_get_a_clear_error() {
    let project = Project::new(
        "name: files
drivers: { fs: { allow: { write: [out] } } }
resources:
  folder: { type: fs.directory, config: { path: out/folder } }
  file: { type: fs.file, config: { path: out/parent/file, content: a } }",
    );
    project.run("apply --yes").ok();
    std::fs::remove_dir_all(project.path("out/parent")).unwrap();
    project
        .write("out/parent", "now a file")
        .write("out/folder/inner/theirs", "");
    assert_eq!(
        project.run("plan --json").ok().json()["actions"][0]["action"],
        "create"
    );

    let errors = |command: &str| {
        project
            .run(&format!("{command} --yes --json"))
            .exits(1)
            .json()["errors"]
            .to_string()
    };
    assert!(errors("apply").contains("cannot write `out/parent/file`: Not a directory"));
    assert!(errors("destroy").contains("`out/folder` still holds `out/folder/inner/theirs`"));
    assert_eq!(project.files("out"), ["folder/inner/theirs", "parent"]);
}
