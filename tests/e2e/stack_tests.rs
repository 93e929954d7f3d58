//! `caisson test`.

mod charts;
mod mocks;
mod tenant;

use caisson_tests::guest;
use expect_test::expect;
use serde_json::{Value as Json, json};

use crate::project::{Project, repository};

const SITES: &str = r#"inputs:
  sites: { type: array, default: [eu, us] }
  text: { type: string, default: hello }
  token: { type: string, secret: true, default: "" }
resources:
  password: { type: random.password, config: { length: 8 } }
  site:
    type: fs.file
    forEach: ${values.sites}
    config: { path: "out/${each.key}", content: "${values.text}" }
outputs:
  count: ${length(site)}
"#;
const DRIVERS: &str = "drivers: { fs: { allow: { write: [out] } } }\n";

fn with_test(stack: &str, test: &str) -> Project {
    let project = Project::new(stack);
    project.write("a.test.yaml", test);
    project
}

/// Runs the tests, which must fail, and returns each step's status and each message with its line.
#[track_caller]
fn failing_report(project: &Project) -> String {
    let document = project.run("test --json").exits(1).json();
    let mut report = String::new();
    for file in document["files"].as_array().unwrap() {
        for step in file["steps"].as_array().unwrap() {
            report += &format!("{}: {}\n", text(&step["name"]), text(&step["status"]));
            report += &messages(&step["diagnostics"]);
        }
        let mistakes = messages(&file["diagnostics"]);
        if !mistakes.is_empty() {
            report += &format!("the file:\n{mistakes}");
        }
    }
    report
}

fn messages(diagnostics: &Json) -> String {
    let mut lines = String::new();
    for each in diagnostics.as_array().unwrap() {
        lines += &format!(
            "  {}:{} {}\n",
            text(&each["file"]),
            each["line"],
            text(&each["message"])
        );
        for line in text(&each["help"]).lines() {
            lines += &format!("    {line}\n");
        }
    }
    lines
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

#[test]
fn the_example_in_the_docs_passes_and_fails_as_shown_and_writes_nothing() {
    let page = std::fs::read_to_string(repository().join("docs/testing-stacks.md")).unwrap();
    let fenced = page.split("```").skip(1).step_by(2);
    let blocks: Vec<_> = fenced
        .map(|block| block.split_once('\n').unwrap().1)
        .collect();
    let mut project = Project::new(blocks[0]);
    project.write("tests/replicas.test.yaml", blocks[1]);
    project.set("CAISSON_STATE", "not-a-scheme://state");
    assert_eq!(project.run("test").ok().stdout, blocks[2]);
    assert_eq!(project.shell("ls -A").stdout, "caisson.yaml\ntests\n");

    project.edit("tests/replicas.test.yaml", "== 2", "== 3");
    project.run("test").exits(1).says(blocks[3]);
}

#[test]
fn only_a_true_assertion_passes_and_a_failure_shows_what_it_read() {
    let steps = r#"values: { token: hunter2-hunter2 }
steps:
  - name: planned
    assert:
      - ${site["eu"].content == "hello" && outputs.count == 2}
      - ${site["eu"].content == values.sites[0]}
      - ${password.result != ""}
      - ${"true"}
      - ${null}
      - ${site["eu"].contnt == ""}
  - name: applied
    apply: true
    assert:
      - ${password.result != ""}
      - ${password.result == values.token}
      - ${values.token != "hunter2-hunter2"}
"#;
    let project = with_test(SITES, &format!("{DRIVERS}{steps}"));
    expect![[r#"
        planned: failed
          a.test.yaml:7 the assertion `${site["eu"].content == values.sites[0]}` is false
            `site["eu"].content` is "hello"
            `values.sites[0]` is "eu"
          a.test.yaml:8 the assertion `${password.result != ""}` is not known before the apply
            `password.result` is "(known after apply)"
            add `apply: true` to the step, or mock the outputs that it reads
          a.test.yaml:9 the assertion `${"true"}` is "true", and not true or false
            write a comparison, with all of it inside one `${}`; start a block with `|-`
          a.test.yaml:10 the assertion `${null}` is null, and not true or false
            write a comparison, with all of it inside one `${}`; start a block with `|-`
          a.test.yaml:11 there is no field `contnt`
            did you mean `content`?
        applied: failed
          a.test.yaml:16 the assertion `${password.result == values.token}` is false
            `password.result` is "(secret)"
            `values.token` is "(secret)"
          a.test.yaml:17 the assertion `${values.token != "(secret)"}` is false
            `values.token` is "(secret)"
    "#]]
    .assert_eq(&failing_report(&project));
    let run = project.run("test --junit reports/junit.xml").exits(1);
    run.lacks("hunter2").lacks("simulated-");
    assert!(!project.read("reports/junit.xml").contains("hunter2"));
}

#[test]
fn actions_are_held_against_the_plan() {
    let steps = r#"steps:
  - { name: makes all, apply: true, actions: { site: create, password: create } }
  - { name: is settled, actions: none }
  - name: right
    values: { sites: [eu], text: new }
    actions: { 'site["eu"]': update, 'site["us"]': delete, password: none }
  - name: wrong
    values: { sites: [eu], text: new }
    actions: { site: update, 'site["eu"]': none, password: replace, pasword: none }
  - { name: not settled, values: { text: new }, actions: {} }
  - { name: destroys, destroy: true, actions: { site: delete } }
  - { name: starts again, actions: { site: create } }
"#;
    let project = with_test(SITES, &format!("{DRIVERS}{steps}"));
    expect![[r#"
        makes all: passed
        is settled: passed
        right: passed
        wrong: failed
          a.test.yaml:10 expected `update` for `site["us"]`, but the plan has `delete`
          a.test.yaml:10 expected `none` for `site["eu"]`, but the plan has `update` (content)
          a.test.yaml:10 expected `replace` for `password`, but the plan leaves it as it is
          a.test.yaml:10 expected `none` for `pasword`, but there is no such resource
            did you mean `password`?
        not settled: failed
          a.test.yaml:11 expected no changes, but the plan has some
            the plan has:
            site["eu"]: `update` (content)
            site["us"]: `update` (content)
        destroys: passed
        starts again: passed
    "#]]
    .assert_eq(&failing_report(&project));
}

#[test]
fn an_expected_error_must_be_in_a_message() {
    let steps = "steps:
  - { name: right, values: { text: [] }, error: '`text`' }
  - { name: none, error: text }
  - { name: in the excerpt, values: { sites: [eu], text: [] }, error: sites }
  - { name: in the advice, values: { tokn: a }, error: token }
  - { name: in the mock, mocks: { password: { reslt: a } }, error: reslt }
  - { name: unexpected, values: { sites: [../eu] }, apply: true }
  - { name: later }
";
    let project = with_test(SITES, &format!("{DRIVERS}{steps}"));
    expect![[r#"
        right: passed
        none: failed
          a.test.yaml:4 expected an error that says `text`, but there was none
        in the excerpt: failed
          a.test.yaml:5 expected an error that says `sites`, but the step failed in another way
          a.test.yaml:5 input `text` must be a string, not a list; it is []
            `jsonencode` and `yamlencode` turn data into a string
        in the advice: failed
          a.test.yaml:6 expected an error that says `token`, but the step failed in another way
          a.test.yaml:6 there is no input `tokn`
            did you mean `token`?
        in the mock: failed
          a.test.yaml:7 `random.password` has no output `reslt` to mock
            did you mean `result`?
          a.test.yaml:7 expected an error that says `reslt`, but there was none
        unexpected: failed
          caisson.yaml:10 cannot plan `site["../eu"]`: driver `fs` may not write `out/../eu`: only a folder can be granted here; to allow it, add `write: ["eu"]` under `drivers.fs.allow`
        later: skipped
    "#]].assert_eq(&failing_report(&project));
}

const ROOT: &str = r#"name: shop
variables: [REGION, SERVER]
environments: { dev: {}, prod: { values: { size: 3 } } }
drivers:
  fs: { allow: { write: [out, ../beside] } }
  rest:
    config: { baseUrl: "${SERVER}" }
    allow: { http: ["${SERVER}"] }
    credentials: [{ url: "${SERVER}", bearer: "${UNSET_TOKEN}" }]
values: { size: 1 }
resources:
  team: { type: rest.object, config: { path: /teams, body: { size: "${values.size}" } } }
  note: { type: fs.file, protected: true, config: { path: "../beside/${REGION}", content: a } }
"#;

#[test]
fn a_root_stack_is_tested_without_its_servers_files_or_variables() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let address = server.local_addr().unwrap();
    let steps = r#"steps:
  - { variables: { REGION: eu }, env: prod, apply: true, assert: '${team.body.size == 3}' }
  - { variables: { REGION: eu }, actions: { team: update, note: none } }
  - { variables: { REGION: us }, actions: { note: replace }, error: protected }
  - { variables: { REGION: us }, apply: true, error: protected }
  - { variables: { REGION: us }, apply: true, allowReplace: [note] }
  - { error: REGION }
"#;
    let test = format!("variables: {{ SERVER: 'http://{address}' }}\n{steps}");
    let mut project = with_test(ROOT, &test);
    project.set("REGION", "real").write("../beside/eu", "real");
    project.run("test --env dev").ok().prints("6 passed");
    assert!(server.accept().is_err(), "a driver reached its server");
    assert_eq!(project.files("../beside"), ["eu"]);
    assert_eq!(project.read("../beside/eu"), "real");
    assert!(!project.exists("out") && !project.exists(".caisson"));

    project.write(
        "a.test.yaml",
        "env: dev\nvariables: { REGOIN: a }\nsteps: [{}]",
    );
    project.write("b.test.yaml", format!("{DRIVERS}env: dev\nsteps: [{{}}]"));
    expect![[r#"
        the file:
          a.test.yaml:2 the stack does not list `REGOIN` under `variables`
            did you mean `REGION`?
        the file:
          b.test.yaml:1 the stack declares its own drivers, so its test cannot
            remove `drivers`; the stack's own get no rights or credentials in a test
    "#]]
    .assert_eq(&failing_report(&project));
}

#[test]
fn a_driver_gets_only_the_folders_that_the_test_names() {
    let project = with_test(SITES, "values: { sites: [eu] }\nsteps: [{}]");
    let absolute = "drivers: { fs: { config: { baseDir: /srv }, allow: { write: [/srv] } } }";
    let misspelt = "drivers: { fs: { alow: {} } }\nsteps: [{ error: alow }]";
    project.write(
        "b.test.yaml",
        format!("{absolute}\nvalues: {{ sites: [eu] }}\nsteps: [{{}}]"),
    );
    project.write("c.test.yaml", misspelt);
    expect![[r#"
        step 1: failed
          caisson.yaml:10 cannot plan `site["eu"]`: driver `fs` may not write `out/eu`; to allow it, add `write: ["out"]` under `drivers.fs.allow`
        step 1: failed
          caisson.yaml:10 cannot plan `site["eu"]`: a test cannot grant driver `fs` the absolute folder `/srv`; take the folder from `values`, and have the test give a relative one
        the file:
          c.test.yaml:1 unknown key `alow` in a driver
            did you mean `allow`?
    "#]].assert_eq(&failing_report(&project));
}

#[test]
fn a_driver_with_a_catalog_is_declared_in_the_test() {
    let stack = "resources: { a: { type: shop.t1, config: { name: a, value: '${values.n}' } } }";
    let test = "drivers:
  shop:
    source: ./catalog.wasm
    config: { folder: shelves, types: 3 }
    allow: { write: [shelves] }
steps:
  - { values: { n: 1 }, apply: true }
  - { values: { n: 2 }, actions: { a: update } }
";
    let project = with_test(stack, test);
    project.write("catalog.wasm", std::fs::read(guest("catalog")).unwrap());
    project.run("test").ok().prints("2 passed");
    project.write("a.test.yaml", "steps: [{ values: { n: 1 } }]");
    project
        .run("test")
        .exits(1)
        .says("declare `shop` under `drivers` in the test file");
}

#[test]
fn a_module_can_nest_a_remote_one_that_its_lock_file_pins() {
    let project = Project::empty();
    project.write(
        "../web/caisson.yaml",
        "outputs: { port: '${values.port + 1}' }",
    );
    let commit = "git -c user.name=test -c user.email=test@a.test commit -qm first";
    project
        .shell(&format!(
            "cd ../web && git init -qb main && git add . && {commit}"
        ))
        .ok();
    let folder = project.path("../web").canonicalize().unwrap();
    let source = format!("git::file://{}?ref=main", folder.display());
    let stack = format!("stacks: {{ web: {{ source: '{source}', values: {{ port: 1 }} }} }}");
    project.write("module/caisson.yaml", stack);
    project.write(
        "module/a.test.yaml",
        "steps: [{ assert: '${web.port == 2}' }]",
    );
    project.run("test").exits(1).says("caisson get");
    project.run("-C module get").ok();
    project.run("test").ok().prints("1 passed");
}

#[test]
fn a_sops_file_is_decrypted_and_its_values_stay_masked() {
    let fixtures = repository().join("tests/fixtures/sops");
    let test = r#"steps:
  - assert: ${length(values.db.password) == 13}
  - assert: ${values.db == {}}
"#;
    let mut project = with_test("valuesFrom: [{ file: app.yaml }]", test);
    project.write(
        "app.yaml",
        std::fs::read(fixtures.join("encrypted/app.yaml")).unwrap(),
    );
    project.set("SOPS_AGE_KEY_FILE", fixtures.join("keys/ada.txt"));
    let run = project.run("test").exits(1).prints("1 passed, 1 failed");
    run.says(r#""password":"(secret)""#).lacks("hush");
}

#[test]
fn every_stack_below_a_folder_is_tested_and_finding_no_test_is_an_error() {
    let project = Project::empty();
    project
        .run("test")
        .exits(1)
        .says("there are no tests in `.`");
    let passing = "steps: [{ assert: '${outputs.a == 1}' }]";
    project
        .write("modules/a/caisson.yaml", "outputs: { a: 1 }")
        .write("modules/a/one.test.yaml", passing)
        .write("modules/a/tests/deep/two.test.yml", passing)
        .write("modules/a/.#one.test.yaml", "an editor's lock")
        .write("modules/a/alerts/rules.test.yaml", "rule_files: []")
        .write("modules/b/caisson.yaml", "outputs: { a: '${nope}' }")
        .write("modules/b/tests/three.test.yaml", passing);
    let run = project.run("test").exits(1);
    run.prints("2 passed, 1 failed, 0 skipped.")
        .says("--> modules/b/caisson.yaml:1:")
        .says("`modules/a/alerts/rules.test.yaml` belongs to no stack");

    let found = project
        .run("-C modules/a/tests test --json deep/two.test.yml .")
        .ok();
    assert_eq!(found.json()["passed"], 1);
    for (path, problem) in [
        ("modules/c", "cannot read `modules/c`"),
        ("modules/a/caisson.yaml", "is not a test file"),
        ("modules/a/alerts/rules.test.yaml", "belongs to no stack"),
    ] {
        project.run(&format!("test {path}")).exits(1).says(problem);
    }
    project.run("test --set a=1").exits(64);
}

#[test]
fn reports_hold_every_step_and_any_text() {
    let test = r#"steps:
  - name: "<a> & \"b\"\e[0m"
  - { name: breaks, apply: true, error: "]]>" }
  - name: later
"#;
    let project = with_test("outputs: { a: 1 }", test);
    project.write("b.test.yaml", "step: []");
    let run = project.run("test --junit report.xml --json").exits(1);
    let document = run.lacks("\u{1b}").json();
    let counts = ["passed", "failed", "skipped", "invalid_files"].map(|key| document[key].clone());
    assert_eq!(counts, [json!(1), json!(1), json!(1), json!(1)]);

    let xml = project.read("report.xml");
    let mut pieces = xml.split(" time=\"");
    let mut without_times = pieces.next().unwrap().to_owned();
    for piece in pieces {
        without_times += piece.split_once('"').unwrap().1;
    }
    expect![[r#"
        <?xml version="1.0" encoding="UTF-8"?>
        <testsuites name="caisson" tests="4" failures="1" errors="1" skipped="1">
          <testsuite name="a.test.yaml" tests="3" failures="1" errors="0" skipped="1">
            <testcase name="&lt;a&gt; &amp; &quot;b&quot;\u{1b}[0m" classname="a.test.yaml" file="a.test.yaml" line="2"/>
            <testcase name="breaks" classname="a.test.yaml" file="a.test.yaml" line="3">
              <failure message="expected an error that says `]]&gt;`, but there was none">a.test.yaml:3:41: expected an error that says `]]&gt;`, but there was none</failure>
            </testcase>
            <testcase name="later" classname="a.test.yaml" file="a.test.yaml" line="4">
              <skipped message="an earlier step failed"/>
            </testcase>
          </testsuite>
          <testsuite name="b.test.yaml" tests="1" failures="0" errors="1" skipped="0">
            <testcase name="b.test.yaml" classname="b.test.yaml" file="b.test.yaml">
              <error message="unknown key `step` in a test file">b.test.yaml:1:1: unknown key `step` in a test file (did you mean `steps`?)</error>
            </testcase>
          </testsuite>
        </testsuites>
    "#]].assert_eq(&without_times);
    project
        .run("test --junit report.xml/x")
        .exits(1)
        .says("cannot write");
    assert_eq!(
        project.run("test --schema").ok().json()["required"],
        json!(["steps"])
    );
}

#[test]
fn a_test_file_gives_the_same_result_however_it_was_saved() {
    let clean = r#"values:
  text: |
    café
    two
steps:
  - name: reads it
    assert:
      - ${outputs.text == "café\ntwo\n"}
  - name: fails
    error: >
      some words
"#;
    let windows = clean.replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{windows}");
    let commented = clean.replace("steps:\n", "steps: # all\n\n  # first\n");
    let project = Project::new("outputs: { text: '${values.text}' }");
    let variants = [
        clean.as_bytes().to_vec(),
        format!("\u{feff}{clean}").into_bytes(),
        windows.into_bytes(),
        format!("# Tests\n---\n{commented}...\n").into_bytes(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (index, bytes) in variants.iter().enumerate() {
        project.write(&format!("{index}.test.yaml"), bytes);
    }
    let run = project.run("test").exits(1);
    assert_eq!(
        run.stdout.matches("  passed   reads it\n").count(),
        5,
        "{run}"
    );
    assert_eq!(
        run.stderr
            .matches("says `some words`, but there was none")
            .count(),
        5,
        "{run}"
    );
}
