//! With no key, a value that is encrypted with SOPS can be previewed, but reaches no driver and no
//! output.

mod passing_on;
mod ways_in;
mod ways_out;
mod whole_layers;

use serde_json::json;

use crate::endpoint::{Reply, Request, Script};
use crate::project::Project;
use crate::stacks::HEADER;

const SEALED: &str = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]";
const FROM_SECRET: &str = "sources: [db.yaml]\n\
     valuesFrom: [{ kind: Secret, name: db, valuesKey: password, targetPath: password }]";
const FROM_FILE: &str = "valuesFrom: [{ file: sealed.yaml }]";

fn project() -> Project {
    let project = Project::empty();
    let records = format!("sops:\n  mac: {SEALED}\n  version: 3.9.0\n");
    let secret = format!(
        "apiVersion: v1\nkind: Secret\nmetadata: {{ name: db }}\n\
         stringData:\n  password: {SEALED}\n"
    );
    project.write(
        "db.yaml",
        format!("{secret}  values.yaml: {SEALED}\n{records}"),
    );
    let comment = SEALED.replace("str", "comment");
    project.write(
        "sealed.yaml",
        format!("password: {SEALED}\nuser: ada\nhosts:\n- {comment}\n- {SEALED}\n{records}"),
    );
    project
}

fn file_with(content: &str) -> String {
    format!("resources:\n  f: {{ type: fs.file, config: {{ path: out/f, content: '{content}' }} }}")
}

#[track_caller]
fn check_refused(project: &Project, stack: &str, flags: &str, named: &str) {
    project.write("caisson.yaml", format!("{HEADER}{stack}\n"));
    project
        .run(&format!("apply --yes {flags}"))
        .exits(1)
        .says(&format!("{named}, which is encrypted with SOPS"));
    assert_eq!(project.files("out"), [""; 0], "{stack}");
}

/// Counts the requests that it refuses.
struct Counter(usize);

impl Script for Counter {
    fn answer(&mut self, _: &Request) -> Option<Reply> {
        self.0 += 1;
        Some(Reply::new(403, "{}"))
    }
}

#[test]
fn what_is_unused_or_overridden_is_harmless() {
    let mut project = project();
    let unused = "locals: { port: '${tonumber(values.hosts[0])}' }\n\
         variables: [{ name: PASSWORD, secret: true }]";
    let content = r#"${values.user} ${values.password} ${file("sealed.yaml")}"#;
    project.write(
        "caisson.yaml",
        format!("{HEADER}{FROM_FILE}\n{unused}\n{}\n", file_with(content)),
    );
    project
        .run("apply --yes")
        .exits(1)
        .says("output of `sops decrypt`")
        .says("in a secret variable");

    project
        .write("plain.yaml", "password: one\n")
        .run("apply --yes -f plain.yaml")
        .ok();
    assert_eq!(
        project.read("out/f"),
        format!("ada one {}", project.read("sealed.yaml"))
    );
    project.edit(
        "caisson.yaml",
        "locals:",
        "values: { password: '${PASSWORD}' }\nlocals:",
    );
    project.set("PASSWORD", "two").run("apply --yes").ok();
    assert!(project.read("out/f").starts_with("ada two "));
}

#[test]
fn previews_show_placeholders() {
    let project = project();
    let values = json!({
        "password": "..PLACEHOLDER_password..",
        "user": "ada",
        "hosts": ["..PLACEHOLDER_hosts.."],
    });
    assert_eq!(
        project
            .run("values merge sealed.yaml --json")
            .ok()
            .says("encrypted with SOPS")
            .json(),
        values
    );
    project.write(
        "caisson.yaml",
        format!("{HEADER}{FROM_FILE}\n{}\n", file_with("${values.password}")),
    );
    assert_eq!(project.run("eval values --json").ok().json(), values);
    project
        .run("values explain password")
        .ok()
        .prints("sealed.yaml:1:1")
        .prints("..PLACEHOLDER_password..");

    let objects = json!({ "apiVersion": "v1", "kind": "List", "items": [
        { "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "a" },
          "data": { "values.yaml": project.read("sealed.yaml") } },
        { "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease",
          "metadata": { "name": "web" },
          "spec": { "valuesFrom": [{ "kind": "ConfigMap", "name": "a" }] } },
    ] });
    let rendered = project
        .run_with_input("values render - --json", objects.to_string())
        .ok()
        .json();
    assert_eq!(rendered[1]["spec"]["values"], values);
}
