//! The `openapi` driver under each of Caisson's commands, against a mock.

mod advice;
mod shop;
mod sizes;

use serde_json::{Value as Json, json};

use self::shop::{FROM_FILE, WIDGET, document, document_of_size, start};
use crate::project::Project;

const SOURCES: [&str; 2] = [FROM_FILE, "URL/openapi.json"];

/// It is too long for a driver's record to keep.
fn long_document() -> String {
    document_of_size(100_000)
}

fn with_overlay(project: &Project, overlay: &str) {
    let line = format!("overlay: {overlay}\n      baseUrl:");
    project.edit("caisson.yaml", "baseUrl:", &line);
}

#[test]
fn an_object_is_made_found_drifted_mended_and_destroyed() {
    for source in SOURCES {
        let (server, project) = start(source, &long_document(), WIDGET);
        project.run("apply --yes").ok();
        project.run("drift").ok();
        server.script().widgets.get_mut("/widgets/1").unwrap()["size"] = 9.into();
        project.run("drift").exits(2).prints("size");
        project.run("apply --yes").ok();
        assert_eq!(server.script().widgets["/widgets/1"]["size"], 1);
        project.run("destroy --yes").ok();
        assert!(server.script().widgets.is_empty());
    }
}

#[test]
fn validate_and_the_editors_schema_know_the_fields() {
    for source in SOURCES {
        let (_server, project) = start(source, &long_document(), WIDGET);
        if source != FROM_FILE {
            project.run("validate").ok().says("is not checked");
            project.run("plan").ok();
        }
        project.run("validate").ok().lacks("is not checked");
        project
            .run("schema")
            .ok()
            .prints("api.widget")
            .prints("\"size\"");
        project.edit("caisson.yaml", "size:", "sise:");
        project
            .run("validate")
            .exits(1)
            .says("did you mean `size`?");
    }
}

#[test]
fn a_mistake_in_the_overlay_or_the_document_is_told_once_and_in_the_drivers_block() {
    let resources = format!("{WIDGET}  b: {{ type: api.widget, config: {{ name: b }} }}");
    let (_server, project) = start(FROM_FILE, &long_document(), &resources);
    let expect_error_at = |place: &str| {
        for command in ["validate", "plan"] {
            let run = project.run(command).exits(1).says(place);
            assert_eq!(run.stderr.matches("error:").count(), 1, "{run}");
        }
    };
    with_overlay(&project, "{ types: { widget: { kye: [name] } } }");
    expect_error_at("caisson.yaml:6:37");
    project.edit("caisson.yaml", "kye", "key");
    project.edit("api.json", "0]}", "0}}");
    expect_error_at("caisson.yaml:8:7");
}

#[test]
fn a_types_page_says_what_a_create_needs() {
    let (_server, project) = start(FROM_FILE, &long_document(), WIDGET);
    let page = project.run("types api.widget").ok().prints("required");
    page.prints("name: CHANGE-ME");
}

#[test]
fn a_saved_plan_goes_stale_when_its_type_changes() {
    for source in SOURCES {
        let (server, project) = start(source, &long_document(), WIDGET);
        project.run("plan --out saved.plan").ok();
        let changed = project.read("api.json").replace(
            "\"size\":{\"type\":\"integer\"}",
            "\"size\":{\"type\":\"number\"}",
        );
        project.write("api.json", &changed);
        server.script().document = changed;
        project.run("apply saved.plan").exits(1).says("stale");
        assert!(server.script().widgets.is_empty());
    }
}

#[test]
fn a_saved_plan_outlasts_a_change_elsewhere_in_a_document_at_a_url() {
    let (server, project) = start("URL/openapi.json", &long_document(), WIDGET);
    project.run("plan --out saved.plan").ok();
    // Vault's document gains paths with each mount.
    let mounted = r#""paths":{"/mounted/{id}":{"get":{"responses":{}}},"#;
    server.script().document = long_document().replace(r#""paths":{"#, mounted);
    project.run("apply saved.plan").ok();
    let shop = server.script();
    assert_eq!((shop.downloads, shop.widgets.len()), (2, 1));
}

#[test]
fn a_nested_stack_uses_its_parents_driver_and_a_removed_resource_is_deleted() {
    let nested = "  {}\nstacks: { inner: { source: inner } }";
    let (server, project) = start(FROM_FILE, &long_document(), nested);
    project.write("inner/caisson.yaml", format!("resources:\n{WIDGET}"));
    project.run("apply --yes").ok();
    assert_eq!(server.script().widgets.len(), 1);
    project.write("inner/caisson.yaml", "resources: {}");
    project.run("apply --yes").ok();
    assert!(server.script().widgets.is_empty());
}

#[test]
fn destroy_works_when_the_base_url_came_from_something_that_is_gone() {
    let (server, project) = start(FROM_FILE, &long_document(), WIDGET);
    let (url, from_resource) = (&server.url, "baseUrl: '${substr(id.hex, 0, 0)}");
    project
        .edit(
            "caisson.yaml",
            &format!("baseUrl: {url}"),
            &format!("{from_resource}{url}'"),
        )
        .edit("caisson.yaml", "drivers:", "drivers:\n  random: {}")
        .edit(
            "caisson.yaml",
            "resources:",
            "resources:\n  id: { type: random.id, config: { bytes: 4 } }",
        );
    project.run("apply --yes").ok();
    project.run("state forget id").ok();
    project.run("destroy --yes").ok();
    assert!(server.script().widgets.is_empty());
}

#[test]
fn a_record_whose_type_has_left_the_document_is_kept_until_the_type_is_back() {
    let (server, project) = start(FROM_FILE, &long_document(), WIDGET);
    project.run("apply --yes").ok();
    let text = project.read("api.json");
    project.write("api.json", text.replace("/widgets", "/sprockets"));
    project.run("apply --yes").exits(1).says("widget");
    project.edit("caisson.yaml", WIDGET, "  {}");
    for command in ["apply --yes", "destroy --yes"] {
        let run = project.run(command).exits(1);
        assert!(run.to_string().contains("bring the type back"), "{run}");
    }
    project.run("state list").ok().prints("api.widget");

    project.write("api.json", text);
    project.run("apply --yes").ok();
    assert!(server.script().widgets.is_empty());
}

#[test]
fn renaming_a_type_in_an_overlay_neither_deletes_nor_repeats_its_objects() {
    let (server, project) = start(FROM_FILE, &long_document(), WIDGET);
    project.run("apply --yes").ok();
    with_overlay(&project, "{ types: { gizmo: { from: widget } } }");
    project.edit("caisson.yaml", "api.widget", "api.gizmo");
    let run = project.run("apply --yes").exits(1);
    assert!(run.to_string().contains("`import`"), "{run}");
    project.run("state list").ok().prints("api.widget");

    project.run("state forget a").ok();
    project.edit("caisson.yaml", "api.gizmo,", "api.gizmo, import: '1',");
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
    assert_eq!(
        Vec::from_iter(server.script().widgets.keys()),
        ["/widgets/1"]
    );
}

#[test]
fn under_a_policy_another_document_gets_no_stored_secret() {
    let resources = "  name: { type: random.password, config: { length: 20 } }
  a: { type: api.widget, config: { name: a, code: '${name.result}' } }";
    let text = long_document().replace("\"size\":", "\"code\":{\"type\":\"string\"},\"size\":");
    let (server, project) = start(FROM_FILE, &text, resources);
    project.edit("caisson.yaml", "drivers:", "drivers:\n  random: {}");
    let policy = json!({ "drivers": [
        { "source": "random" },
        { "source": "openapi", "allow": { "http": [server.url] } },
    ] });
    project.write("../policy.yaml", policy.to_string());
    project.run("apply --yes --policy ../policy.yaml").ok();
    let plan = "plan --detailed-exitcode --policy ../policy.yaml";
    project.run(plan).ok();

    project.edit("api.json", "\"Shop\"", "\"Shoq\"");
    let run = project.run(plan).exits(1);
    assert!(
        run.to_string().contains("refuses to hand a stored secret"),
        "{run}"
    );
}

#[test]
fn a_stacks_tests_run_with_no_server() {
    for source in SOURCES {
        let (server, project) = start(source, &long_document(), WIDGET);
        let steps = "steps:
  - { name: makes it, actions: { a: create }, apply: true, assert: ['${a.size == 1}'] }
  - { name: keeps it, actions: { a: none } }";
        project.write("a.test.yaml", steps);
        if source != FROM_FILE {
            project.run("plan").ok();
        }
        project.run("test").ok();
        assert!(server.script().widgets.is_empty());
    }
}

#[test]
fn an_export_ships_the_type_and_keeps_the_document_out_of_its_state() {
    for source in SOURCES {
        let (_server, mut project) = start(source, &long_document(), WIDGET);
        project
            .set("CAISSON_SITE", "site")
            .write("site/index.html", "");
        project.run("apply --yes").ok();
        project.run("simulate --export export").ok();
        let export: Json = serde_json::from_str(&project.read("export/stack.json")).unwrap();
        let memory = export["memory"].as_str().unwrap();
        assert!(!memory.contains("filling"));
        let memory: Json = serde_json::from_str(memory).unwrap();
        assert_eq!(memory["catalog"][0]["type"]["name"], "widget");
        if source == FROM_FILE {
            assert_eq!(
                export["folder"]["files"]["api.json"],
                project.read("api.json")
            );
        }
    }
}

#[test]
fn a_documents_words_reach_no_terminal_or_markdown_as_syntax() {
    let words = "\u{1b}[2J\u{9b}31m\u{202e}\r\n```\n<img src=x>";
    let mut document = document();
    document["paths"]["/widgets"]["post"]["summary"] = words.into();
    let field = json!({ "type": "string", "description": words, "enum": [words] });
    document["components"]["schemas"]["Widget"]["properties"][words] = field;
    let name = "\\e[2J\\u009b31m\\u202e\\r\\n```\\n<img src=x>";
    let resource = WIDGET.replace("size: 1", &format!("\"{name}\": \"{name}\""));
    let (_server, project) = start(FROM_FILE, &document.to_string(), &resource);

    for command in ["types", "types api.widget", "plan", "plan --markdown"] {
        let mut run = project.run(command).ok();
        for control in ["\u{1b}", "\u{9b}", "\u{202e}", "\r"] {
            run = run.lacks(control);
        }
        assert!(command == "types" || run.stdout.contains("<img"), "{run}");
    }
    let page = project.run("plan --markdown").ok().stdout;
    let parts: Vec<_> = page.split("\n````").collect();
    let [before, _fenced, after] = parts[..] else {
        panic!("not one fence of four backticks: {page}")
    };
    assert!(
        !before.contains("<img") && !after.contains("<img"),
        "{page}"
    );
}

#[test]
fn driver_add_writes_its_block() {
    let project = Project::new("name: shop\n");
    project
        .run("driver add openapi --name api --allow http=https://api.example.test")
        .ok()
        .prints("set these under `drivers.api.config`:\n  baseUrl\n")
        .prints("\n  document\n")
        .lacks("\n  overlay\n");
    assert!(project.read("caisson.yaml").contains("source: openapi"));

    let run = project.run("validate").exits(1);
    let mut helps = run.stderr.lines().filter(|line| line.contains("= help:"));
    assert!(
        helps.next().is_some_and(|help| help.ends_with('.')),
        "{run}"
    );

    project.edit(
        "caisson.yaml",
        "allow:",
        "config: { baseUrl: x }\n    allow:",
    );
    let updated = project.run("driver add openapi --name api --update --json");
    assert_eq!(updated.ok().json()["missing_config"], json!(["document"]));
}
