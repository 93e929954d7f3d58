//! What the openapi driver makes of documents that are large, oddly saved, broken or hostile. These
//! run the real component, whose memory and stack are smaller than those of its unit tests.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use crate::endpoint::{Endpoint, Reply, Request, Script};
use crate::project::Project;

const STACK: &str = r#"
name: shop
drivers:
  api:
    source: openapi
    config: { baseUrl: "https://api.test", document: '${file("document")}' }
    allow: { http: ["https://api.test"] }
resources:
  it: { type: api.thing, config: { name: a } }
"#;

/// This ends inside `components.schemas`, so that a test can add to it.
const YAML: &str = "\
openapi: 3.0.3
paths:
  /things:
    post:
      requestBody: &thing
        content: { application/json: { schema: { $ref: '#/components/schemas/Thing' } } }
      responses:
        201: { <<: *thing, description: Made }
  /things/{id}:
    get: { responses: { 200: *thing } }
    delete: { responses: { 204: { description: Gone } } }
components:
  schemas:
    Thing:
      properties:
        id: { type: integer, readOnly: true }
        name: { type: string }
        part: { $ref: '#/components/schemas/Part' }
";

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

/// Returns the document, in which a thing's `part` has this schema.
fn with_part(part: &Value) -> String {
    format!("{YAML}    Part: {part}\n")
}

/// Returns a document in which `Part`, `Part1`, `Part2` and so on are each made from the next.
fn with_ladder(steps: usize, step: impl Fn(Value) -> Value) -> String {
    let mut document = with_part(&step(reference("Part1")));
    for number in 1..steps {
        let schema = step(reference(&format!("Part{}", number + 1)));
        writeln!(document, "    Part{number}: {schema}").unwrap();
    }
    document + &format!("    Part{steps}: {{ type: string }}\n")
}

/// Returns the same API as Swagger 2.0 in JSON, with this many bytes of schemas that nothing uses.
fn swagger(padding: usize) -> String {
    let thing = json!({ "schema": { "$ref": "#/definitions/Thing" } });
    let body = json!({ "in": "body", "name": "body", "schema": thing["schema"] });
    let document = json!({
        "swagger": "2.0",
        "paths": {
            "/things": { "post": { "parameters": [body], "responses": { "201": thing } } },
            "/things/{id}": { "get": { "responses": { "200": thing } }, "delete": {} },
        },
        "definitions": { "MORE": {}, "Thing": { "properties": {
            "id": { "type": "integer", "readOnly": true },
            "name": { "type": "string" },
        } } },
    });
    format!("{document:#}").replace(r#""MORE": {},"#, &unused_schemas(padding, "", ","))
}

fn unused_schemas(bytes: usize, indent: &str, separator: &str) -> String {
    let field = json!({ "type": "string", "description": "Nothing uses this. ".repeat(10) });
    let schema = json!({ "properties": { "a": field, "b": field, "c": field } }).to_string();
    let mut text = String::new();
    while text.len() < bytes {
        let name = text.len();
        writeln!(text, "{indent}\"U{name}\": {schema}{separator}").unwrap();
    }
    text
}

fn project_with(document: &str) -> Project {
    let project = Project::new(STACK);
    project.write("document", document);
    project
}

/// A type that could not be described may give only a warning.
#[track_caller]
fn assert_usable(document: &str) {
    project_with(document).run("validate").ok().lacks("warning");
}

#[track_caller]
fn assert_refused(document: &str, words: &[&str]) {
    let mut run = project_with(document).run("validate").exits(1);
    for word in words {
        run = run.says(word);
    }
}

#[test]
fn the_way_that_a_document_was_saved_changes_nothing() {
    let describe = |text: &str| project_with(text).run("types api.thing").ok().stdout;
    for clean in [with_part(&json!({})), swagger(0)] {
        let expected = describe(&clean);
        assert!(expected.contains("POST /things"), "{expected}");
        let from_windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        assert_eq!(describe(&from_windows), expected);
    }
}

#[test]
fn a_document_of_almost_64_mib_fits_in_the_default_memory() {
    let padding = (64 << 20) - 10_000;
    assert_usable(&swagger(padding));
    assert_usable(&(with_part(&json!({})) + &unused_schemas(padding, "    ", "")));
}

#[test]
fn a_larger_document_is_refused() {
    assert_refused(&swagger(64 << 20), &["64 MiB"]);
}

#[test]
fn a_broken_document_is_refused_with_its_place() {
    let json = swagger(0).replacen(": ", " ", 1);
    assert_refused(
        &json,
        &["not valid JSON", "line 2, column", "caisson.yaml:6"],
    );
    let yaml = YAML.replace("    post:", "\tpost:");
    assert_refused(&yaml, &["YAML", "line 4", "tabs"]);
    assert_refused(
        YAML,
        &["Thing/properties/part/$ref` (line 18)", "points at nothing"],
    );
    assert_refused("<!doctype html><title>Sign in</title>", &["HTML"]);
    assert_refused("name: shop", &["no OpenAPI document"]);
}

#[derive(Default)]
struct Counter(usize);

impl Script for Counter {
    fn answer(&mut self, _: &Request) -> Option<Reply> {
        self.0 += 1;
        Some(Reply::new(200, "{}"))
    }
}

#[test]
fn a_reference_to_a_file_or_a_host_is_refused_even_inside_the_grant() {
    let server = Endpoint::start(Counter::default());
    for target in [&format!("{}/part.json", server.url), "./part.json"] {
        let project = project_with(&with_part(&json!({ "$ref": target })));
        project.write("part.json", "{}");
        project.edit("caisson.yaml", "https://api.test", &server.url);
        let run = project.run("plan").exits(1);
        run.says("`#/components/schemas/Part/$ref`").says("bundle");
    }
    assert_eq!(server.script().0, 0);
}

#[test]
fn what_never_ends_is_refused_with_its_place() {
    let words = ["`#/components/schemas/Part`", "never ends"];
    assert_refused(&with_part(&reference("Part")), &words);
    assert_refused(&with_part(&json!({ "allOf": [reference("Part")] })), &words);
    let chain = with_ladder(5000, |next| json!({ "allOf": [next] }));
    assert_refused(&chain, &["schemas/Thing/properties/part", "100 deep"]);
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(1 << 20), "]".repeat(1 << 20));
    assert_refused(&deep, &["256 levels", "line 1"]);
    let mut bomb = "a0: &a0 [a]\n".to_owned();
    for level in 1..40 {
        writeln!(bomb, "a{level}: &a{level} [*a{0}, *a{0}]", level - 1).unwrap();
    }
    assert_refused(&bomb, &["aliases stand for more than", "line 23"]);
}

#[test]
fn a_schema_that_holds_itself_or_fans_out_can_be_used() {
    let parts = json!({ "type": "array", "items": reference("Part") });
    let tree = json!({ "properties": { "size": { "type": "integer" }, "parts": parts } });
    let project = project_with(&with_part(&tree));
    let config = "name: a, part: { size: 1, parts: [{ size: 2, parts: [{ size: 3 }] }] }";
    project
        .edit("caisson.yaml", "name: a", config)
        .run("validate")
        .ok();
    project.edit("caisson.yaml", "size: 1", "sise: 1");
    project
        .run("validate")
        .exits(1)
        .says("did you mean `size`?");

    let fan = |next: Value| {
        let fields: Map<_, _> = (0..10).map(|n| (format!("f{n}"), next.clone())).collect();
        json!({ "properties": fields })
    };
    assert_usable(&with_ladder(50, fan));
    assert_usable(&with_ladder(
        40,
        |next| json!({ "oneOf": [next, next, next] }),
    ));
}
