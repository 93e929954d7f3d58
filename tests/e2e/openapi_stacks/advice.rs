//! Set-ups in which a document, a value or a login is not at hand, and the ways out of them.

use serde_json::{Value as Json, json};

use super::shop::{FROM_FILE, Shop, WIDGET, document, start};
use super::{long_document, with_overlay};
use crate::endpoint::Endpoint;
use crate::project::Project;

#[test]
fn a_test_of_a_stack_with_an_uncached_document_is_told_to_give_a_saved_one() {
    let (server, project) = start("'${values.document}'", &long_document(), WIDGET);
    let values = format!("values: {{ document: '{}/openapi.json' }}", server.url);
    project.edit("caisson.yaml", "drivers:", &format!("{values}\ndrivers:"));
    let steps = "steps: [{ actions: { a: create }, apply: true }]";
    project.write("a.test.yaml", steps);
    let run = project.run("test").exits(1);
    run.says("have the test give its text")
        .lacks("caisson simulate");

    let values = format!("values: {{ document: {FROM_FILE} }}");
    project.write("a.test.yaml", format!("{values}\n{steps}"));
    project.run("test").ok();
    assert_eq!(server.script().downloads, 0);
}

#[test]
fn a_driver_test_reads_a_document_beside_its_file() {
    let (server, project) = start(FROM_FILE, &long_document(), WIDGET);
    let stack = project.read("caisson.yaml").replace("name: shop\n", "");
    let samples = "samples:\n  a: { type: api.widget, create: { name: a, size: 1 } }\n";
    let samples = stack
        .replace(&format!("resources:\n{WIDGET}"), samples)
        .replace("api.json", "specs/api.json");
    project.write("suite/driver-test.yaml", &samples);
    let command = "driver test suite/driver-test.yaml";
    project.run(command).exits(1).says("no such file");

    project.write("suite/specs/api.json", long_document());
    project.run(command).ok().prints("passed   empty-plan");
    assert!(server.script().widgets.is_empty());

    let outside = samples.replace("specs/api.json", "../api.json");
    project.write("suite/driver-test.yaml", outside);
    project.run(command).exits(1).says("outside");
}

#[test]
fn destroy_says_that_the_state_lacks_a_long_document_from_a_forgotten_resource() {
    let source = r#"'${substr(id.hex, 0, 0)}${file("api.json")}'"#;
    let resources = format!("{WIDGET}  id: {{ type: random.id, config: {{ bytes: 4 }} }}");
    let (server, project) = start(source, &long_document(), &resources);
    project.edit("caisson.yaml", "drivers:", "drivers:\n  random: {}");
    project.run("apply --yes").ok();
    project.run("state forget id").ok();
    let run = project.run("destroy --yes").exits(1);
    assert!(run.to_string().contains("has only a digest"), "{run}");
    assert_eq!(server.script().widgets.len(), 1);

    project.edit("caisson.yaml", source, FROM_FILE);
    project.run("destroy --yes").ok();
    assert!(server.script().widgets.is_empty());
}

#[test]
fn a_basic_login_works_under_a_policy_unless_it_is_computed() {
    let (server, mut project) = start(FROM_FILE, &long_document(), WIDGET);
    project.set("TOKEN", "hush-hush");
    let (url, stack) = (&server.url, project.read("caisson.yaml"));
    let apply_with = |credential: Json| {
        let credentials = json!([credential]);
        let lines = format!("credentials: {credentials}\n    allow:");
        project.write("caisson.yaml", stack.replace("allow:", &lines));
        let driver =
            json!({ "source": "openapi", "allow": { "http": [url] }, "credentials": credentials });
        project.write("../policy.yaml", json!({ "drivers": [driver] }).to_string());
        project.run("apply --yes --policy ../policy.yaml")
    };

    let computed = r#"Basic ${base64encode("ann:${TOKEN}")}"#;
    apply_with(json!({ "for": url, "headers": { "Authorization": computed } }))
        .exits(1)
        .says("`basic: { username, password }`");
    let basic = json!({ "username": "ann", "password": "${TOKEN}" });
    apply_with(json!({ "for": url, "basic": basic })).ok();
    assert_eq!(server.script().login, "Basic YW5uOmh1c2gtaHVzaA==");
}

/// Each widget gets a free-form `data`, which the overlay calls secret.
fn start_with_data(resources: &str) -> (Endpoint<Shop>, Project) {
    let mut document = document();
    document["components"]["schemas"]["Widget"]["properties"]["data"] = json!({ "type": "object" });
    let (server, project) = start(FROM_FILE, &document.to_string(), resources);
    let overlay = "{ types: { widget: { key: [name], fields: { data: { secret: true } } } } }";
    with_overlay(&project, overlay);
    (server, project)
}

#[test]
fn a_stack_that_reads_into_a_lookups_free_form_output_is_exported() {
    let blocks = "  ours: { type: api.widget, config: { name: a, data: { url: hush-ours } } }
lookups: { theirs: { type: api.widget, config: { name: b } } }
outputs: { url: '${theirs.data.url}' }";
    let (server, mut project) = start_with_data(blocks);
    let theirs = json!({ "id": 9, "name": "b", "data": { "url": "hush-theirs" } });
    let path = "/widgets/9".to_owned();
    server.script().widgets.insert(path, theirs);
    project
        .set("CAISSON_SITE", "site")
        .write("site/index.html", "");
    project.run("apply --yes").ok();
    project.run("simulate --export export").ok();
    assert!(!project.read("export/stack.json").contains("hush-"));

    // That `ours` has no output `data` is no loss, since its config has the field.
    project.edit("caisson.yaml", "data.url", "data.absent");
    project
        .run("plan")
        .exits(1)
        .says("absent")
        .lacks("--replace");
}
