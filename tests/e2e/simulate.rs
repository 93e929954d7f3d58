//! `caisson simulate`: what it serves and exports. The page itself is tested in a browser.

mod charts;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::project::Project;

const PLAIN: &str = "name: shop\ndrivers: { random: {} }\n\
     resources:\n  id: { type: random.id, config: { bytes: 4 } }\n";

/// Every secret here starts with `hush`, which is `aHVza…` in base64.
const SECRETIVE: &str = r#"
name: shop
drivers:
  fs: { allow: { write: [out] } }
  random: {}
  kubernetes: {}
  postgres:
    config: { host: 127.0.0.1, user: admin, password: hush1 }
  rest:
    config: { baseUrl: "http://127.0.0.1:1" }
    allow: { http: ["http://127.0.0.1:1"] }
    credentials:
      - for: http://127.0.0.1:1
        headers: { Authorization: "token hush2", X-Key: "${KEY:-hush3}", X-Org: "${values.org.key}" }
sources: [secrets.yaml]
valuesFrom:
  - { file: defaults.yaml }
  - { kind: Secret, name: layered }
  - { kind: ConfigMap, name: plain }
  - { file: target.txt, targetPath: placed }
substituteFrom: [{ kind: Secret, name: words }]
variables: [REGION, SALT_PART, { name: SALT, secret: true }]
environments:
  dev: {}
  prod: { state: "postgres://ci:hush4@127.0.0.1:1/state", values: { owner: { password: hush5 } } }
values:
  shared: &shared 'hush6 é'
  aliased: *shared
  users: { ann: { password: hush7, role: visible-role } }
  block: |
    hush8
    hush9
  port: 8080
locals:
  joined: "hush10${upper(values.lower)}"
resources:
  password: { type: random.password, config: { length: 24 } }
  settings:
    type: fs.file
    config:
      path: out/settings
      content: "${password.result} ${SALT} ${WORD} ${values.database.password} ${values.port} ${REGION}"
  marked:
    type: fs.file
    config:
      path: out/marked
      content: |
        ${sensitive("hush11")} ${sensitive(file("key.pem"))} ${sensitive(locals.joined)}
        ${sensitive([values.aliased, values.block, values.placed, values.flag, SALT_PART, values.inner][0])}
  owner: { type: postgres.role, when: false, config: { name: owner, password: "${values.owner.password}" } }
  literal: { type: postgres.role, when: false, config: { name: literal, password: hush12 } }
  user:
    type: postgres.role
    when: false
    forEach: ${values.users}
    config: { name: "${each.key}", password: "${each.value.password}" }
  object:
    type: kubernetes.object
    when: false
    config: { apiVersion: v1, kind: Secret, metadata: { name: a }, data: { a: aHVzaDEz } }
stacks:
  db: { source: ./db, values: { given: "${values.passed}" } }
outputs:
  dsn: "postgres://app:${password.result}@db"
# A copy in a comment: hush-variable
"#;

const SECRETS: &str = "
apiVersion: v1
kind: Secret
metadata: { name: layered }
stringData:
  values.yaml: |
    # hush14
    database: { password: hush15 }
---
apiVersion: v1
kind: Secret
metadata:
  name: words
  annotations: { kubectl.kubernetes.io/last-applied-configuration: hush16 }
data:
  WORD: aHVzaDE3
---
apiVersion: v1
kind: ConfigMap
metadata: { name: plain }
data:
  values.yaml: |
    inner: hush18
    colour: visible-colour
";

fn with_site(stack: &str) -> Project {
    let mut project = Project::new(stack);
    project.write("site/index.html", "<p>the page</p>");
    project.set("CAISSON_SITE", "site");
    project
}

#[test]
fn an_export_holds_no_secret_wherever_it_was_written() {
    let mut project = with_site(SECRETIVE);
    project
        .write("secrets.yaml", SECRETS)
        .write(
            "defaults.yaml",
            "owner: { password: hush19 }\norg: { key: hush20 }\nlower: hush21\n\
             passed: >-\n  hush22\n",
        )
        .write("target.txt", "hush23")
        .write("key.pem", "hush24\n")
        .write(
            "db/caisson.yaml",
            "name: db\noutputs: { secret: '${sensitive(values.given)}' }\n",
        );
    project
        .set("SALT", "hush-variable")
        .set("SALT_PART", "hush25")
        .set("REGION", "visible-region")
        .set("KEY", "hush26");
    let flags = "--env dev --set flag=hush27";
    project.run(&format!("apply --yes {flags}")).ok();
    project
        .run(&format!("simulate --export export {flags}"))
        .ok();

    assert_eq!(project.read("export/index.html"), "<p>the page</p>");
    let shipped = project.read("export/stack.json");
    let settings = project.read("out/settings");
    let password = settings.split(' ').next().unwrap();
    for secret in ["hush", "HUSH", "aHVza", password] {
        let at = shipped
            .find(secret)
            .map(|at| &shipped[at.saturating_sub(60)..]);
        assert_eq!(
            at.map(|rest| rest.chars().take(120).collect::<String>()),
            None
        );
    }
    for public in [
        "visible-region",
        "visible-role",
        "visible-colour",
        "port: 8080",
        "# A copy in a comment",
    ] {
        assert!(
            shipped.contains(public),
            "{public} is missing from {shipped}"
        );
    }

    // What was shipped is still a valid stack.
    let document: Value = serde_json::from_str(&shipped).unwrap();
    let mut copy = Project::empty();
    for (path, text) in document["folder"]["files"].as_object().unwrap() {
        copy.write(path, text.as_str().unwrap());
    }
    for (name, value) in document["folder"]["variables"].as_object().unwrap() {
        copy.set(name, value.as_str().unwrap());
    }
    copy.run(&format!("validate {flags}")).ok();
}

#[test]
fn what_goes_into_a_field_that_only_diff_calls_secret_is_withheld() {
    let project = with_site(
        r#"
name: shop
drivers: { kubernetes: {} }
values: { kind: Secret, word: hush, colour: visible }
resources:
  login:
    type: kubernetes.object
    config:
      apiVersion: v1
      kind: ${values.kind}
      metadata: { name: a }
      data: { word: '${base64encode("say ${values.word}")}' }
  settings:
    type: kubernetes.object
    config: { apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { colour: "${values.colour}" } }
"#,
    );
    project.run("simulate --export export").ok();
    let shipped = project.read("export/stack.json");
    assert!(
        !shipped.contains("hush") && shipped.contains("visible"),
        "{shipped}"
    );
}

/// Returns a stack whose driver `shop` has a catalog of many types.
fn with_catalog(resources: &str) -> Project {
    let project = with_site(&format!(
        "name: shop\ndrivers:\n  shop:\n    source: ./catalog.wasm\n    \
         config: {{ folder: shelves, types: 50 }}\n    allow: {{ write: [shelves] }}\n\
         resources:\n{resources}"
    ));
    let driver = std::fs::read(caisson_tests::guest("catalog")).unwrap();
    project.write("catalog.wasm", driver);
    project
}

fn shipped_types(project: &Project) -> Vec<Value> {
    let document: Value = serde_json::from_str(&project.read("export/stack.json")).unwrap();
    let memory: Value = serde_json::from_str(document["memory"].as_str().unwrap()).unwrap();
    let entries = memory["catalog"].as_array().into_iter().flatten();
    entries.map(|entry| entry["type"]["name"].clone()).collect()
}

#[test]
fn an_export_ships_the_catalog_entries_that_the_stack_uses() {
    let project = with_catalog(
        "  one: { type: shop.t7, config: { name: a } }
  off: { type: shop.t8, when: false, config: { name: visible } }
  red: { type: shop.widget, config: { name: red } }
",
    );
    let definition = r#"{ "name": "widget", "fields": [] }"#;
    project.write("shelves/definition/widget.json", definition);
    // Only a driver with rights can read the definition, and an export gives none.
    project
        .run("simulate --export export")
        .exits(1)
        .says("run `caisson plan`");

    project.run("plan").ok();
    project.run("simulate --export export").ok();
    assert_eq!(shipped_types(&project), ["t7", "t8", "widget"]);
    assert!(project.read("export/stack.json").contains("visible"));
}

#[test]
fn the_secret_fields_of_a_catalog_type_are_withheld() {
    let project = with_catalog(
        "  one: { type: shop.t7, config: { name: visible1, token: hush1 } }
  off: { type: shop.t8, when: false, config: { name: visible2, token: hush2 } }
",
    );
    project.run("simulate --export export").ok();
    let shipped = project.read("export/stack.json");
    assert!(!shipped.contains("hush"), "{shipped}");
    assert_eq!(shipped.matches("visible").count(), 2, "{shipped}");
}

#[test]
fn a_catalog_type_does_not_pass_for_another_drivers_type_of_that_name() {
    let project = with_catalog(
        "  off: { type: shop.file, when: false, config: { name: a, token: hush } }
  one: { type: fs.file, config: { path: out/a, content: visible } }
",
    );
    let stack = project.read("caisson.yaml");
    let drivers = "drivers:\n  fs: { allow: { write: [out] } }\n";
    project.write("caisson.yaml", stack.replace("drivers:\n", drivers));
    project.run("simulate --export export").ok();
    let shipped = project.read("export/stack.json");
    assert!(
        !shipped.contains("hush") && shipped.contains("visible"),
        "{shipped}"
    );
}

#[test]
fn a_config_that_its_driver_rejects_is_withheld() {
    // The key is not in the body, which the driver sees before it names the secret fields.
    let project = with_site(
        "name: shop
drivers: { rest: { config: { baseUrl: 'http://127.0.0.1:1' } } }
resources:
  user:
    type: rest.object
    config:
      path: /users
      key: [name]
      secretFields: [password]
      body: { login: a, password: hush }
",
    );
    project.run("simulate --export export").ok();
    let shipped = project.read("export/stack.json");
    assert!(!shipped.contains("hush"), "{shipped}");
}

#[test]
fn a_config_whose_schema_is_not_known_yet_is_withheld() {
    let project = with_catalog(
        "  kind: { type: shop.definition, config: { name: widget, fields: [visible] } }
  red: { type: shop.widget, dependsOn: [kind], config: { name: red, value: hush } }
",
    );
    project.run("simulate --export export").ok();
    let shipped = project.read("export/stack.json");
    assert!(
        !shipped.contains("hush") && shipped.contains("[visible]"),
        "{shipped}"
    );
}

#[test]
fn a_stack_with_mistakes_is_not_exported() {
    let project = with_site(
        "name: shop\nresources: { a: { type: nothing.here, config: { password: hush } } }\n",
    );
    project
        .run("simulate --export export")
        .exits(1)
        .says("nothing");
    assert!(!project.exists("export"));
}

#[test]
fn an_export_replaces_only_an_earlier_one() {
    let project = with_site(PLAIN);
    project.run("simulate --export export").ok();
    project.run("simulate --export export").ok();
    project
        .run("simulate --export .")
        .exits(1)
        .says("is not an earlier export");
}

#[test]
fn without_a_site_it_says_how_to_get_one() {
    let project = with_site(PLAIN);
    project
        .write("empty/.keep", "")
        .run("simulate --site empty")
        .exits(1)
        .says("run `make build`");
}

struct Served {
    process: Child,
    address: String,
}

impl Served {
    fn start(project: &Project) -> Self {
        let mut process = project
            .command("simulate")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        Self {
            address: line.split('/').nth(2).unwrap_or_default().to_owned(),
            process,
        }
    }

    fn ask(&self, request: &str, host: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(
            stream,
            "{request} HTTP/1.1\r\n{host}Connection: close\r\n\r\n"
        )
        .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}

#[test]
fn the_server_answers_only_to_loopback_names_and_only_with_the_site() {
    let project = with_site(PLAIN);
    let served = Served::start(&project);
    assert!(
        served.address.starts_with("127.0.0.1:"),
        "{}",
        served.address
    );
    let own = format!("Host: {}\r\n", served.address);
    let status = |request, host: &str| served.ask(request, host)[9..12].to_owned();

    // Browsers open connections ahead of need, and these must hold up no other.
    let _idle: Vec<_> = (0..20)
        .map(|_| TcpStream::connect(&served.address).unwrap())
        .collect();
    assert!(served.ask("GET /", &own).ends_with("<p>the page</p>"));
    assert_eq!(status("GET /stack.json", "Host: localhost:9\r\n"), "200");
    let twice = format!("{own}Host: other.example\r\n");
    for foreign in [
        "Host: other.example\r\n",
        "Host: localhost.example:80\r\n",
        "Host: 127.0.0.1:1@a\r\n",
        "",
        &twice,
    ] {
        assert_eq!(status("GET /stack.json", foreign), "403", "{foreign}");
    }
    for outside in [
        "GET /caisson.yaml",
        "GET /../caisson.yaml",
        "GET /.caisson/key",
    ] {
        assert_eq!(status(outside, &own), "404");
    }
    assert_eq!(status("DELETE /", &own), "405");

    project.edit("caisson.yaml", "bytes: 4", "bytes: 5");
    assert!(served.ask("GET /stack.json", &own).contains("bytes: 5"));
    project.edit("caisson.yaml", "bytes: 5", "bites: 5");
    assert_eq!(status("GET /stack.json", &own), "409");
}
