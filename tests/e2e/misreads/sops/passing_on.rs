//! A whole SOPS document may be passed on, for its receiver to decrypt.

use serde_json::json;

use super::{Counter, SEALED, file_with, project};
use crate::endpoint::Endpoint;
use crate::stacks::HEADER;

#[test]
fn a_whole_document_is_passed_on_but_no_part_of_it() {
    let project = project();
    let comment = SEALED.replace("str", "comment");
    for kind in ["SopsSecret", "Secret"] {
        let records = json!({ "mac": SEALED, "version": "3.9.0" });
        let spec = json!({ "pw": SEALED, "hosts": [comment, SEALED] });
        let document = json!({ "kind": kind, "spec": spec, "sops": records });
        project.write("document.yaml", document.to_string());
        project.write("nested.yaml", json!({ "document": document }).to_string());
        let keys =
            format!("valuesFrom: [{{ file: nested.yaml }}]\nlocals: {{ document: {document} }}");
        for source in [
            "locals.document",
            "values.document",
            r#"yamldecode(file("document.yaml"))"#,
        ] {
            let resource = file_with(&format!("${{jsonencode({source})}}"));
            let outputs = format!("outputs: {{ written: {document}, read: '${{{source}}}' }}");
            project
                .write(
                    "caisson.yaml",
                    format!("{HEADER}{keys}\n{resource}\n{outputs}\n"),
                )
                .run("apply --yes")
                .ok();
            assert_eq!(
                serde_json::from_str::<serde_json::Value>(&project.read("out/f")).unwrap(),
                document
            );
            for output in ["written", "read"] {
                assert_eq!(
                    project.run(&format!("output {output} --json")).ok().json(),
                    document
                );
            }
            for part in [
                format!("u:${{{source}.spec.pw}}"),
                format!("${{length({source}.spec.hosts)}}"),
            ] {
                project.write(
                    "caisson.yaml",
                    format!("{HEADER}{keys}\n{}\n", file_with(&part)),
                );
                project
                    .run("validate")
                    .exits(1)
                    .says("which is encrypted with SOPS");
            }
        }
    }
}

#[test]
fn a_config_may_be_a_whole_document_or_its_text() {
    let project = project();
    let document =
        json!({ "spec": { "pw": SEALED }, "sops": { "mac": SEALED, "version": "3.9.0" } });
    project
        .write(
            "caisson.yaml",
            format!("{HEADER}{}\n", file_with(&document.to_string())),
        )
        .run("apply --yes")
        .ok();
    assert_eq!(project.read("out/f"), document.to_string());

    let server = Endpoint::start(Counter(0));
    let driver = format!(
        "  rest: {{ allow: {{ http: ['{0}'] }}, config: {{ baseUrl: '{0}' }} }}",
        server.url
    );
    let thing = format!(
        "resources:\n  a: {{ type: rest.object, config: {{ path: /things, body: {document} }} }}"
    );
    project
        .write("caisson.yaml", format!("{HEADER}{driver}\n{thing}\n"))
        .run("validate")
        .ok();
    project
        .edit("caisson.yaml", "\"sops\"", "\"other\"")
        .run("validate")
        .exits(1)
        .says("with its `sops` key");
}
