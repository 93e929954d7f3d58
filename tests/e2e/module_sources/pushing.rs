//! What `caisson push` sends and what it refuses to, with a registry that takes anything.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tiny_http::{Header, Response, Server};

use super::MODULE;
use crate::project::Project;

/// Asks for a token, and keeps each request's line and body.
struct Registry {
    server: Arc<Server>,
    received: Arc<Mutex<String>>,
}

impl Registry {
    fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let received = Arc::<Mutex<String>>::default();
        let (theirs, log) = (server.clone(), received.clone());
        let challenge = format!("Bearer realm=\"http://{}/token\"", server.server_addr());
        std::thread::spawn(move || {
            for mut request in theirs.incoming_requests() {
                let mut body = Vec::new();
                request.as_reader().read_to_end(&mut body).unwrap();
                let entry = format!("{}\n{}\n", request.url(), String::from_utf8_lossy(&body));
                log.lock().unwrap().push_str(&entry);
                let mut headers = request.headers().iter();
                let (status, name, value) = if request.url().starts_with("/token") {
                    (200, "Content-Type", "application/json")
                } else if headers.any(|header| header.value == "Bearer granted") {
                    (202, "Location", "/upload")
                } else {
                    (401, "WWW-Authenticate", challenge.as_str())
                };
                let response = Response::from_string(r#"{"token":"granted"}"#)
                    .with_status_code(status)
                    .with_header(Header::from_bytes(name, value).unwrap());
                request.respond(response).unwrap();
            }
        });
        Self { server, received }
    }

    fn push(&self, arguments: &str) -> String {
        format!("push {arguments} oci://{}/web:1", self.server.server_addr())
    }

    fn received(&self) -> String {
        self.received.lock().unwrap().clone()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn module() -> Project {
    let project = Project::new(MODULE);
    project.write("note.txt", "one\n");
    project
}

#[test]
fn nothing_private_is_sent_or_changes_the_digest() {
    let registry = Registry::start();
    let clean = module().run(&registry.push(". --json")).ok().json();
    assert_eq!(clean["files"], json!(["caisson.yaml", "note.txt"]));
    assert_eq!(clean["modules"][0]["drivers"], json!(["fs"]));
    assert!(registry.received().contains("web%3Apull%2Cpush"));

    let used = Project::new(
        "name: hush\ndrivers: { random: {} }\nresources: { a: { type: random.uuid } }",
    );
    used.run("apply --yes --state kept").ok();
    used.run("plan --out review --state kept").ok();
    used.shell("caisson state export --state kept > backup.json")
        .ok();
    used.write("caisson.yaml", MODULE)
        .write("note.txt", "one\n")
        .write("../.git/HEAD", "")
        .write("../.gitignore", "*.local\n")
        .write(".caissonignore", "\u{feff}drafts/\r\n!.caisson\r\n");
    for path in [
        ".env",
        ".caisson/notes",
        "drafts/a",
        "values.local",
        "old/terraform.tfstate",
        "caisson.lock",
        "note.txt~",
    ] {
        used.write(path, "hush");
    }
    used.shell("ln -s .env settings; chmod +x note.txt; touch -t 200001010000 note.txt")
        .ok();
    used.run(&registry.push("."))
        .ok()
        .prints(clean["manifest"].as_str().unwrap())
        .prints("Left out backup.json: a state or a saved plan")
        .prints("Left out settings: a link to nothing that is published");
    assert!(!registry.received().contains("hush"));
}

#[test]
fn a_module_that_would_leak_or_not_work_is_not_sent() {
    let registry = Registry::start();
    let key = format!("-----BEGIN PRIVATE KEY-----\n{}\n", "A".repeat(64));
    for (path, text, complaint) in [
        ("tls.key", key.as_str(), "`tls.key` holds a private key"),
        (".gitignore", "a\0", "is not UTF-8"),
        (".gitignore", "*.yaml", "it holds no module"),
        ("caisson.yaml", "drivers: {}", "cannot have `drivers`"),
        (
            "caisson.yaml",
            "valuesFrom: [{ file: .hidden.yaml }]",
            "cannot read `./.hidden.yaml`",
        ),
        (
            "caisson.yaml",
            "stacks: { a: { source: 'https://hush@a.test/a.tgz' } }",
            "may hold credentials",
        ),
    ] {
        let run = module().write(path, text).run(&registry.push("."));
        run.exits(1).says(complaint).lacks("hush");
    }
    let project = module();
    project.write("../secret", "hush").write("a.wasm", "text");
    project.shell("ln -s ../secret leak").ok();
    let run = project.run(&registry.push(".")).exits(1);
    run.says("the link `leak` leads to `../secret`");
    project.run(&registry.push("a.wasm")).exits(1);
    project.run(&registry.push("note.txt")).exits(64);
    assert_eq!(registry.received(), "");
}

#[test]
fn a_module_with_a_sibling_is_published_with_the_folder_that_holds_both() {
    let (registry, project) = (Registry::start(), Project::empty());
    project
        .write(
            "modules/web/caisson.yaml",
            "stacks: { a: { source: ../common } }",
        )
        .write("modules/common/caisson.yaml", MODULE)
        .write("modules/example/caisson.yaml", "drivers: { fs: {} }");
    project
        .run(&registry.push("modules/web"))
        .exits(1)
        .says("modules/web/caisson.yaml:1:24")
        .says("`../common` is outside this module's package");
    let report = project.run(&registry.push("modules --json")).ok().json();
    let module = |folder| json!({ "folder": folder, "drivers": ["fs"] });
    assert_eq!(report["modules"], json!([module("common"), module("web")]));
}
