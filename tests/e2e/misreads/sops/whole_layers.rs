//! A document that is encrypted as one value may set any key.

use super::{check_refused, file_with, project};
use crate::stacks::HEADER;

#[test]
fn a_default_does_not_stand_in_for_an_encrypted_document() {
    let project = project();
    project.write("defaults.yaml", "password: changeme\n");
    let layers = "sources: [db.yaml]\n\
         valuesFrom: [{ file: defaults.yaml }, { kind: Secret, name: db }]\n\
         values: { a: 1 }";
    for content in [
        "${values.password}",
        r#"${try(values.token, "none")}"#,
        "${values.token}",
    ] {
        check_refused(
            &project,
            &format!("{layers}\n{}", file_with(content)),
            "",
            "`values.yaml` of Secret db in db.yaml",
        );
    }
    project
        .write(
            "caisson.yaml",
            format!("{HEADER}{layers}\n{}", file_with("${values.a}")),
        )
        .run("apply --yes")
        .ok();
    assert_eq!(project.read("out/f"), "1");
}

const WHOLE_DOCUMENT: &str = "sources: [db.yaml]\nvaluesFrom: [{ kind: Secret, name: db }]";

#[test]
fn a_map_that_is_merged_with_an_encrypted_document_may_have_more_keys() {
    let project = project();
    project
        .write("host.yaml", "db: { host: h }\n")
        .write("off.yaml", "db: false\n");
    let fallback = r#"${try(values.db.pw, "changeme")}"#;
    let inline = format!("{WHOLE_DOCUMENT}\nvalues: {{ db: {{ host: h, tls: {{ port: 1 }} }} }}");
    let computed = format!("{WHOLE_DOCUMENT}\nvalues: {{ db: '${{{{ host = 1 }}}}' }}");
    let over_a_scalar = inline.replace("valuesFrom: [", "valuesFrom: [{ file: off.yaml }, ");
    let ways = [
        (&*inline, "", fallback),
        (&inline, "", "${jsonencode(values.db)}"),
        (&inline, "", r#"${lookup(values.db.tls, "key", "none")}"#),
        (
            &inline,
            "",
            r#"${merge({ pw = "changeme" }, values.db).pw}"#,
        ),
        (&computed, "", fallback),
        (&over_a_scalar, "", fallback),
        (WHOLE_DOCUMENT, "-f host.yaml", fallback),
        (WHOLE_DOCUMENT, "--set db.host=h", fallback),
        (
            WHOLE_DOCUMENT,
            "--set hosts[0]=h",
            "${length(values.hosts)}",
        ),
    ];
    let named = "`values.yaml` of Secret db in db.yaml";
    for (layers, flags, content) in ways {
        check_refused(
            &project,
            &format!("{layers}\n{}", file_with(content)),
            flags,
            named,
        );
    }
    project.write(
        "db/caisson.yaml",
        format!("values: {{ pw: changeme }}\n{}", file_with("${values.pw}")),
    );
    check_refused(
        &project,
        &format!("{inline}\nstacks:\n  db: {{ source: ./db, values: '${{values.db}}' }}"),
        "",
        named,
    );

    let usable =
        file_with("${values.db.host} ${values.db.tls.port} ${values.db.user} ${length(values.id)}");
    let layers = inline.replace("values: {", "values: { id: '${other.sha256}',");
    let other = "  other: { type: fs.file, config: { path: out/other, content: x } }";
    project.write(
        "caisson.yaml",
        format!("{HEADER}{layers}\n{usable}\n{other}\n"),
    );
    project.run("apply --yes --set db.user=ada").ok();
    assert_eq!(project.read("out/f"), "h 1 ada 64");
}
