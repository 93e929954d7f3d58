//! A value that is encrypted with SOPS can be previewed, but reaches no driver and no output.

use serde_json::json;

use crate::endpoint::{Endpoint, Reply, Request, Script};
use crate::project::Project;
use crate::stacks::HEADER;

const SEALED: &str = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]";
const FROM_SECRET: &str =
    "sources: [db.yaml]\nvaluesFrom: [{ kind: Secret, name: db, valuesKey: password, targetPath: password }]";
const FROM_FILE: &str = "valuesFrom: [{ file: sealed.yaml }]";

fn project() -> Project {
    let project = Project::empty();
    let records = format!("sops:\n  mac: {SEALED}\n  version: 3.9.0\n");
    let secret = format!("apiVersion: v1\nkind: Secret\nmetadata: {{ name: db }}\nstringData:\n  password: {SEALED}\n");
    project.write("db.yaml", format!("{secret}  values.yaml: {SEALED}\n{records}"));
    let comment = SEALED.replace("str", "comment");
    project.write("sealed.yaml", format!("password: {SEALED}\nuser: ada\nhosts:\n- {comment}\n- {SEALED}\n{records}"));
    project
}

fn file_with(content: &str) -> String {
    format!("resources:\n  f: {{ type: fs.file, config: {{ path: out/f, content: '{content}' }} }}")
}

#[track_caller]
fn check_refused(project: &Project, stack: &str, flags: &str, named: &str) {
    project.write("caisson.yaml", format!("{HEADER}{stack}\n"));
    project.run(&format!("apply --yes {flags}")).exits(1).says(&format!("{named}, which is encrypted with SOPS"));
    assert_eq!(project.files("out"), [""; 0], "{stack}");
}

#[test]
fn every_way_in_is_refused_by_file_and_key() {
    let mut project = project();
    project.set("RENDERED", "..PLACEHOLDER_password..").write("rendered.yaml", "password: ..PLACEHOLDER_password..\n");
    let in_secret = "key `password` of Secret db in db.yaml";
    let ways = [
        (FROM_SECRET, "", "values.password", in_secret),
        ("sources: [db.yaml]\nsubstituteFrom: [{ kind: Secret, name: db }]", "", "password:-default", in_secret),
        (FROM_FILE, "", "values.hosts[0]", "`hosts[0]` in sealed.yaml"),
        ("valuesFrom: [{ file: sealed.yaml, targetPath: all }]", "", "values.all", "on sealed.yaml"),
        ("", "-f sealed.yaml", "values.password", "`password` in sealed.yaml"),
        ("", "-f rendered.yaml", "values.password", "`password` in rendered.yaml"),
        ("", "--set a=..PLACEHOLDER_a..", "values.a", "`a` in `--set`"),
        (&format!("values:\n  a: {SEALED}"), "", "values.a", "`a` in `values`"),
        ("variables: [RENDERED]", "", "RENDERED", "the variable `RENDERED`"),
        ("", "", r#"yamldecode(file("db.yaml")).stringData.password"#, "`stringData.password` in db.yaml"),
        ("", "", r#"regex("ENC.*", file("sealed.yaml"))"#, "a value in sealed.yaml"),
    ];
    for (keys, flags, expression, named) in ways {
        check_refused(&project, &format!("{keys}\n{}", file_with(&format!("${{{expression}}}"))), flags, named);
    }
}

#[test]
fn no_function_disguises_a_placeholder() {
    let disguises = [
        "base64encode(values.password)",
        "sha256(upper(values.password))",
        "length(values.password)",
        "nonsensitive(sensitive(values.password))",
        r#"values.password == "x" ? 1 : 2"#,
        "try(tonumber(values.password), 0)",
        "tonumber(values.password)",
        "can(jsondecode(values.password))",
        r#"length([for host in values.hosts : 1 if host == "x"])"#,
        "keys({ (values.password) = 1 })[0]",
        r#"lookup({}, values.password, "default")"#,
        "yamlencode(values)",
    ];
    let resources: String = disguises
        .iter()
        .enumerate()
        .map(|(at, disguise)| {
            format!("  f{at}: {{ type: fs.file, config: {{ path: out/{at}, content: '${{{disguise}}}' }} }}\n")
        })
        .collect();
    let project = project();
    project.write("caisson.yaml", format!("{HEADER}{FROM_FILE}\nresources:\n{resources}"));
    let report = project.run("validate --json").exits(1).json();
    let errors = report["diagnostics"].as_array().unwrap().iter().filter(|each| each["severity"] == "error");
    let mut lines = Vec::new();
    for error in errors {
        assert!(
            error["message"].as_str().unwrap().ends_with("in sealed.yaml, which is encrypted with SOPS"),
            "{error}"
        );
        lines.push(error["line"].as_u64().unwrap() as usize);
    }
    lines.dedup();
    assert_eq!(lines, Vec::from_iter(7..7 + disguises.len()));
}

#[test]
fn every_way_out_is_refused() {
    let project = project();
    project.write("db/caisson.yaml", file_with("${values.word}"));
    project.write("echo/caisson.yaml", "outputs: { word: '${upper(values.word)}' }\n");
    let file = "type: fs.file, config: { path: out/f, content: x }";
    let ways = [
        format!("{}\noutputs: {{ o: '${{values.password}}' }}", file_with("x")),
        "lookups:\n  f: { type: fs.file, config: { path: 'out/${values.password}' } }".to_owned(),
        format!("resources:\n  f: {{ {file}, import: '${{values.password}}' }}"),
        format!("resources:\n  f: {{ {file}, forEach: ['${{values.password}}'] }}"),
        format!("resources:\n  f: {{ {file}, when: '${{values.password != \"\"}}' }}"),
        "stacks:\n  db: { source: ./db, values: { word: '${values.password}' } }".to_owned(),
        format!(
            "stacks:\n  e: {{ source: ./echo, values: {{ word: '${{values.password}}' }} }}\n{}",
            file_with("${e.word}")
        ),
    ];
    for way in ways {
        check_refused(&project, &format!("{FROM_SECRET}\n{way}"), "", "Secret db in db.yaml");
    }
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
fn a_driver_is_not_configured_or_logged_in_with_a_placeholder() {
    let (project, server) = (project(), Endpoint::start(Counter(0)));
    let url = &server.url;
    let thing = "resources:\n  a: { type: rest.object, config: { path: /things, body: { id: 1 } } }";
    let headers = "{ X-Key: '${values.password}' }";
    let drivers = [
        format!("config: {{ baseUrl: '{url}/${{values.password}}' }}"),
        format!("config: {{ baseUrl: '{url}' }}, credentials: [{{ for: '{url}', headers: {headers} }}]"),
    ];
    for driver in drivers {
        let stack = format!("  rest: {{ allow: {{ http: ['{url}'] }}, {driver} }}\n{FROM_SECRET}\n{thing}");
        check_refused(&project, &stack, "", "Secret db in db.yaml");
    }
    assert_eq!(server.script().0, 0);
}

#[test]
fn a_default_does_not_stand_in_for_an_encrypted_document() {
    let project = project();
    project.write("defaults.yaml", "password: changeme\n");
    let layers =
        "sources: [db.yaml]\nvaluesFrom: [{ file: defaults.yaml }, { kind: Secret, name: db }]\nvalues: { a: 1 }";
    for content in ["${values.password}", r#"${try(values.token, "none")}"#, "${values.token}"] {
        check_refused(
            &project,
            &format!("{layers}\n{}", file_with(content)),
            "",
            "`values.yaml` of Secret db in db.yaml",
        );
    }
    project.write("caisson.yaml", format!("{HEADER}{layers}\n{}", file_with("${values.a}"))).run("apply --yes").ok();
    assert_eq!(project.read("out/f"), "1");
}

#[test]
fn an_optional_object_is_not_skipped_because_its_name_is_encrypted() {
    let project = project();
    project.edit("db.yaml", "{ name: db }", &format!("\n  name: {SEALED}")).edit("db.yaml", "Secret", SEALED);
    let resource = file_with(r#"${try(values.password, "changeme")}"#);
    let optional = FROM_SECRET.replace("name: db", "name: db, optional: true");
    check_refused(&project, &format!("{optional}\n{resource}"), "", "key `password` of an object in db.yaml");
    project
        .edit("caisson.yaml", ", optional: true", "")
        .run("validate")
        .exits(1)
        .says("names in db.yaml are encrypted");
}

#[test]
fn what_is_unused_or_overridden_is_harmless() {
    let mut project = project();
    let unused = "locals: { port: '${tonumber(values.hosts[0])}' }\nvariables: [{ name: PASSWORD, secret: true }]";
    let content = r#"${values.user} ${values.password} ${file("sealed.yaml")}"#;
    project.write("caisson.yaml", format!("{HEADER}{FROM_FILE}\n{unused}\n{}\n", file_with(content)));
    project.run("apply --yes").exits(1).says("output of `sops decrypt`").says("in a secret variable");

    project.write("plain.yaml", "password: one\n").run("apply --yes -f plain.yaml").ok();
    assert_eq!(project.read("out/f"), format!("ada one {}", project.read("sealed.yaml")));
    project.edit("caisson.yaml", "locals:", "values: { password: '${PASSWORD}' }\nlocals:");
    project.set("PASSWORD", "two").run("apply --yes").ok();
    assert!(project.read("out/f").starts_with("ada two "));
}

#[test]
fn previews_show_placeholders() {
    let project = project();
    let values = json!({ "password": "..PLACEHOLDER_password..", "user": "ada", "hosts": ["..PLACEHOLDER_hosts.."] });
    assert_eq!(project.run("values merge sealed.yaml --json").ok().says("encrypted with SOPS").json(), values);
    project.write("caisson.yaml", format!("{HEADER}{FROM_FILE}\n{}\n", file_with("${values.password}")));
    assert_eq!(project.run("eval values --json").ok().json(), values);
    project.run("values explain password").ok().prints("sealed.yaml:1:1").prints("..PLACEHOLDER_password..");

    let objects = json!({ "apiVersion": "v1", "kind": "List", "items": [
        { "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "a" },
          "data": { "values.yaml": project.read("sealed.yaml") } },
        { "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": { "name": "web" },
          "spec": { "valuesFrom": [{ "kind": "ConfigMap", "name": "a" }] } },
    ] });
    let rendered = project.run_with_input("values render - --json", objects.to_string()).ok().json();
    assert_eq!(rendered[1]["spec"]["values"], values);
}
