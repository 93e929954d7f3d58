//! SOPS files that are opened with age keys. The real SOPS made them, and each string that it
//! encrypted starts with `hush`. The tests of the format itself are in `host/sops`.

mod export;
mod keys;
mod pipes;
mod previews;

use std::fs;

use serde_json::json;

use crate::project::{Project, repository};
use crate::stacks::HEADER;

fn key_of(owner: &str) -> String {
    fs::read_to_string(repository().join(format!("tests/fixtures/sops/keys/{owner}.txt"))).unwrap()
}

/// Returns a folder with the encrypted files, in which commands have the key that opens them.
fn project() -> Project {
    let mut project = Project::copy_of("tests/fixtures/sops/encrypted");
    // This one also has each of its strings unencrypted.
    fs::remove_file(project.path("types.yaml")).unwrap();
    project.set("SOPS_AGE_KEY", key_of("ada"));
    project
}

/// Returns a stack with these keys, which writes the content to `out/f`.
fn stack(keys: &str, content: &str) -> String {
    format!(
        "{HEADER}{keys}\nresources:\n  \
         f: {{ type: fs.file, config: {{ path: out/f, content: '{content}' }} }}\n"
    )
}

const FROM_FILE: &str = "valuesFrom: [{ file: app.yaml }]";
const FROM_OBJECTS: &str = "valuesFrom:
  - { kind: Secret, name: database, namespace: shop }
  - { kind: Secret, name: database, valuesKey: password, targetPath: db.password }
substituteFrom: [{ kind: ConfigMap, name: words }]";
const OBJECT_VALUES: &str = "${values.api.token} ${values.db.password} ${WORD}";

#[track_caller]
fn check_no_file_leaks(project: &Project) {
    for path in project.files(".") {
        let bytes = fs::read(project.path(&path)).unwrap();
        let leaks = String::from_utf8_lossy(&bytes).contains("hush-");
        assert!(!leaks || path.starts_with("out/"), "{path}");
    }
}

#[test]
fn a_secret_reaches_its_resource_and_no_plan_state_or_log() {
    let project = project();
    let outputs = "outputs: { host: '${values.db.host_unencrypted}', db: '${values.db}' }";
    let content = "${values.db.password} ${values.db.port + 1} ${values.hosts[0]}";
    project.write(
        "caisson.yaml",
        stack(&format!("{FROM_FILE}\n{outputs}"), content),
    );
    let plan = project.run("plan --verbose --out saved").ok();
    plan.prints("db.internal").lacks("hush").lacks("warning");
    project.run("apply saved --verbose").ok().lacks("hush");
    assert_eq!(project.read("out/f"), "hush-password 5433 hush-primary");
    assert_eq!(
        project.run("output db --json").ok().json(),
        json!({ "host_unencrypted": "db.internal", "password": "(secret)", "port": "(secret)" })
    );
    check_no_file_leaks(&project);

    project.write("out/f", "hush-password, edited");
    project.run("drift").prints("content").lacks("hush");
    // Encrypting the same values anew changes nothing.
    project.write("out/f", "hush-password 5433 hush-primary");
    project.edit("caisson.yaml", "app.yaml", "recipients.json");
    let plan = project.run("plan --json").ok().json();
    assert_eq!(plan["actions"], json!([]));
}

#[test]
fn each_form_is_a_layer_in_a_root_or_a_nested_stack() {
    let project = project();
    let layers = "valuesFrom:
  - { file: app.json }
  - { file: documents.yaml }
  - { file: token.pem, targetPath: pem, literal: true }
stacks: { inner: { source: ./inner } }";
    let content = "${values.db.password} ${values.both} ${values.PORT} ${inner.role} ${values.pem}";
    project
        .write("caisson.yaml", stack(layers, content))
        .write("inner/merged.yaml", project.read("merged.yaml"))
        .write(
            "inner/caisson.yaml",
            "valuesFrom: [{ file: merged.yaml }]\noutputs: { role: '${values.db.role}' }",
        );
    let applied = project.run("apply --yes -f windows.env").ok();
    applied.lacks("hush").lacks("warning");
    assert_eq!(
        project.read("out/f"),
        "hush-password hush-upper 5432 hush-reader hush-line-one\nhush-line-two\n"
    );
}

#[test]
fn objects_under_sources_are_decrypted_even_if_their_names_are_encrypted() {
    for file in ["secrets.yaml", "whole-secrets.yaml"] {
        let project = project();
        let keys = format!("sources: [{file}]\n{FROM_OBJECTS}");
        project.write("caisson.yaml", stack(&keys, OBJECT_VALUES));
        project.run("apply --yes").ok().lacks("hush");
        assert_eq!(project.read("out/f"), "hush-token hush-password hush-word");
        assert_eq!(project.run("eval WORD").ok().stdout, "(secret)\n");
        check_no_file_leaks(&project);
    }
}

#[test]
fn ciphertext_that_is_passed_on_or_pasted_stays_ciphertext() {
    let project = project();
    let layers = "valuesFrom: [{ file: app.yaml }, { file: operator.yaml }]";
    let content = r#"${file("app.yaml")}${jsonencode({ spec = values.spec, sops = values.sops })}"#;
    project.write("caisson.yaml", stack(layers, content));
    project.run("apply --yes").ok();
    let (written, text) = (project.read("out/f"), project.read("app.yaml"));
    assert!(written.starts_with(&text) && !written.contains("hush-"));
    assert!(written.contains(r#""spec":{"password":"ENC[AES256_GCM,"#));

    let password = text.lines().find(|line| line.contains("password:"));
    project.write("pasted.yaml", format!("db:\n{}\n", password.unwrap()));
    for (flags, content) in [
        ("-f pasted.yaml", "${values.db.password}"),
        ("", r#"${yamldecode(file("app.yaml")).db.password}"#),
    ] {
        project.write("caisson.yaml", stack(FROM_FILE, content));
        let refusal = project.run(&format!("plan {flags}")).exits(1);
        refusal.says("decrypts only whole SOPS files");
    }
}

#[test]
fn an_altered_file_is_refused_by_name_even_if_it_is_not_used() {
    let project = project();
    project
        .edit("app.yaml", "db:\n", "db:\n    token: hush-typed\n")
        .edit("app.env", "db.internal", "evil.internal")
        .edit("secrets.yaml", "name: words", "name: others");
    let extended = project.read("merged.yaml") + "---\ndb: { user: mine }\n";
    project.write("merged.yaml", extended);
    for (keys, flags, expected) in [
        (FROM_FILE, "", "app.yaml:3:12"),
        ("", "-f app.env", "`app.env` was altered"),
        ("", "-f merged.yaml", "a document that no MAC covers"),
        ("sources: [secrets.yaml]", "", "`secrets.yaml` was altered"),
    ] {
        project.write("caisson.yaml", stack(keys, "plain"));
        let refusal = project.run(&format!("apply --yes {flags}")).exits(1);
        refusal.says(expected).lacks("hush");
        assert!(!project.exists("out/f"));
    }
}

#[test]
fn no_error_quotes_a_decrypted_value() {
    let project = project();
    let keys = "sources: [whole-secrets.yaml]
valuesFrom: [{ file: app.yaml }, { kind: ConfigMap, name: words, valuesKey: WORD }]";
    for (keys, content, expected) in [
        (FROM_FILE, "${tonumber(values.db.password)}", "not a number"),
        (FROM_FILE, "${{ a = 1 }[values.db.password]}", "(secret)"),
        (keys, "plain", "values must be a map"),
        (&keys.replace("words", "word"), "plain", "was not found"),
    ] {
        project.write("caisson.yaml", stack(keys, content));
        let refusal = project.run("validate").exits(1).says(expected);
        refusal.lacks("hush").lacks("did you mean `words`");
    }
}
