//! What the simulator's export makes of decrypted and piped files.

use serde_json::Value;

use super::{FROM_OBJECTS, OBJECT_VALUES, project, stack};
use crate::project::Project;

#[test]
fn an_export_has_secret_stand_ins_and_plans_without_a_key() {
    let mut project = project();
    let keys = format!(
        "sources: [whole-secrets.yaml]\n{}",
        FROM_OBJECTS.replace(
            "valuesFrom:",
            "valuesFrom:\n  - { file: app.yaml }\n  - { file: documents.yaml }\n  \
             - { file: token.pem, targetPath: pem, literal: true }"
        )
    );
    let content = format!(
        "{OBJECT_VALUES} ${{values.db.port + 1}} ${{values.hosts[1]}} ${{values.both}} \
         ${{values.pem}} ${{values.QUOTED}}"
    );
    project
        .write("caisson.yaml", stack(&keys, &content))
        .write("site/index.html", "<p>the page</p>");
    project.set("CAISSON_SITE", "site");
    project.run("apply --yes -f app.env").ok();
    let piped = project.read("app.env");
    project
        .run_with_input("simulate --export export -f -", piped)
        .ok();
    let shipped = project.read("export/stack.json");
    for withheld in ["hush", "aHVza", "5432", "ENC["] {
        assert!(!shipped.contains(withheld), "{withheld} is in {shipped}");
    }

    let document: Value = serde_json::from_str(&shipped).unwrap();
    let copy = Project::empty();
    for (path, text) in document["folder"]["files"].as_object().unwrap() {
        copy.write(path, text.as_str().unwrap());
    }
    copy.run("apply --yes -f ./-").ok().lacks("warning");
    let values = copy.run("eval values -f ./- --json").ok().json();
    assert_eq!(values["db"]["host_unencrypted"], "db.internal");
    for secret in ["/db/port", "/hosts/1", "/both", "/pem", "/QUOTED"] {
        assert_eq!(values.pointer(secret).unwrap(), "(secret)", "{secret}");
    }
    // The record agrees with the stand-ins, so the page plans no change.
    let content = Value::from(copy.read("out/f")).to_string();
    let memory = match &document["memory"] {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    assert!(memory.contains(&content), "{content} is not in {memory}");
}
