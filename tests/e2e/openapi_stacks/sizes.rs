//! Where a large document goes, and where it does not.

use std::fs;

use super::shop::{FROM_FILE, WIDGET, document_of_size, start};
use crate::project::Project;

const MIB: usize = 1 << 20;
const LIMITS: &str = "limits: { readLag: 0s }";
/// A driver runs in this, but cannot hold a document of 8 MiB.
const LITTLE_MEMORY: &str = "limits: { readLag: 0s, memory: 6MiB }";

fn bytes_of_state(project: &Project) -> u64 {
    let files = project.files(".caisson");
    let size = |file| fs::metadata(project.path(&format!(".caisson/{file}"))).unwrap();
    files.iter().map(|file| size(file).len()).sum()
}

#[test]
fn once_a_type_is_cached_no_instance_is_given_the_document() {
    let (server, mut project) = start(FROM_FILE, &document_of_size(8 * MIB), WIDGET);
    project.edit("caisson.yaml", LIMITS, LITTLE_MEMORY);
    project.run("plan").exits(1).says("memory");
    project.edit("caisson.yaml", LITTLE_MEMORY, LIMITS);
    project.run("plan").ok();

    project.edit("caisson.yaml", LIMITS, LITTLE_MEMORY);
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
    assert_eq!(server.script().widgets.len(), 1);

    // The other fields of the config are not in the cache's key, even if they are secret.
    let secret_header = "variables: [{ name: KEY, secret: true }]\ndrivers:";
    project
        .set("KEY", "a-secret-header")
        .edit("caisson.yaml", "drivers:", secret_header)
        .edit(
            "caisson.yaml",
            "baseUrl:",
            "headers: { X-Key: '${KEY}' }\n      baseUrl:",
        );
    project.run("plan --detailed-exitcode").ok();

    project.edit("api.json", "\"Shop\"", "\"Shoq\"");
    project.run("plan").exits(1).says("memory");
}

#[test]
fn neither_the_state_nor_a_saved_plan_holds_the_document() {
    let (_server, project) = start(FROM_FILE, &document_of_size(8 * MIB), WIDGET);
    project.run("plan --out saved.plan").ok();
    assert!(fs::metadata(project.path("saved.plan")).unwrap().len() < MIB as u64);
    project.run("apply saved.plan").ok();
    assert!(bytes_of_state(&project) < MIB as u64);
    project.run("state export").ok().lacks("filling");
}

#[test]
fn a_document_of_64_mebibytes_works_with_the_default_limits() {
    let many =
        "  a: { type: api.widget, forEach: '${range(40)}', config: { name: 'n${each.key}' } }";
    let text = document_of_size(64 * MIB);
    for source in [FROM_FILE, "URL/openapi.json"] {
        let (server, project) = start(source, &text, many);
        project.run("apply --yes").ok();
        assert_eq!(server.script().widgets.len(), 40);
    }
}

#[test]
fn a_larger_document_is_refused_with_the_limit() {
    let text = document_of_size(64 * MIB + 1);
    for source in [FROM_FILE, "URL/openapi.json"] {
        let (_server, project) = start(source, &text, WIDGET);
        project.run("plan").exits(1).says("64 MiB").lacks("filling");
    }
}

#[test]
fn a_mistake_in_a_document_of_one_line_is_told_briefly() {
    let text = document_of_size(8 * MIB).replace("0]}", "0}}");
    let (_server, project) = start(FROM_FILE, &text, WIDGET);
    let run = project.run("plan").exits(1).says("line 1");
    assert!(run.stderr.len() < 2000, "{} bytes", run.stderr.len());
}

#[test]
fn a_document_at_a_url_is_downloaded_again_only_when_it_has_changed() {
    let (server, project) = start("URL/openapi.json", &document_of_size(MIB), WIDGET);
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
    assert_eq!(server.script().downloads, 1);

    let renamed = server.script().document.replace("\"size\"", "\"sizes\"");
    server.script().document = renamed;
    project.run("plan").exits(1).says("did you mean `sizes`?");
    assert_eq!(server.script().downloads, 2);
}
