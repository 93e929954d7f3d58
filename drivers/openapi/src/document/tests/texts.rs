//! JSON and YAML, as people and servers write them.

use serde_json::json;

use super::{Document, assert_says, body_of, refusal, request_in};
use crate::document::read_yaml;

const YAML: &str = "
swagger: 2.0
basePath: /v1/
x-shared:
  - &text {type: string, description: shared}
  - &short {maxLength: 0x10, description: short}
paths:
  /z: {get: {}}
  /a:
    post:
      parameters:
        - in: body
          schema:
            properties:
              on: {enum: [yes, no, 2024-01-01, 1_000]}
              200: *text
              merged:
                minLength: +1
                <<: [*short, *text]
                description: >
                  its \"own\"
              first: {<<: [*short, *text]}
              '<<': {default: !!str 1.5}
      responses:
        201: {description: made}
";

#[test]
fn yaml_is_read_as_version_1_2_with_merge_keys() {
    let document = Document::read(YAML).unwrap();
    assert_eq!(document.base_path(), "/v1");
    let operation = document.operation("POST", "/a").unwrap().unwrap();
    assert_eq!(operation.replies[0].code(), Some(201));
    assert_eq!(
        request_in(YAML).unwrap()["properties"],
        json!({
            "on": {"type": "string", "enum": ["yes", "no", "2024-01-01", "1_000"]},
            "200": {"type": "string", "description": "shared"},
            "merged": {
                "type": "string", "description": "its \"own\"\n", "minLength": 1, "maxLength": 16,
            },
            "first": {"type": "string", "description": "short", "maxLength": 16},
            "<<": {"default": "1.5"},
        })
    );
}

#[test]
fn paths_and_properties_keep_their_order() {
    let document = Document::read(YAML).unwrap();
    let paths: Vec<_> = document.paths().iter().map(|it| &it.path).collect();
    assert_eq!(paths, ["/z", "/a"]);
    let shape = document.shape(&body_of(&document)).unwrap();
    let names: Vec<_> = shape.properties.iter().map(|it| &it.name).collect();
    assert_eq!(names, ["on", "200", "merged", "first", "<<"]);
}

#[test]
fn the_way_that_a_file_was_saved_changes_nothing() {
    let json = super::with_schemas(&json!({"A": {"type": "string"}})).replace(",", ",\n  ");
    for clean in [YAML, &json] {
        for saved in [
            format!("\u{feff}{clean}"),
            format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")),
            clean.replace('\n', "\r"),
            format!("\n\n{clean}\n\n"),
            format!("# a comment\n---\n{clean}\n---\n"),
        ] {
            assert_eq!(request_in(&saved), Ok(request_in(clean).unwrap()));
        }
    }
}

#[test]
fn escapes_in_json_are_undone_and_the_last_of_equal_keys_counts() {
    let padding = " ".repeat(5000);
    for padding in ["", &padding] {
        let text = format!(
            r##"{{"openapi": "3.1.0", "paths": {{"\/a": {{"post": {{"requestBody": {{"content":
            {{"*/*": {{"schema": {{"$ref": "#\/$defs\/\u00e9"}}}}}}}}}}}}}},
            "$defs": {{"é": {{"type": "integer"}},{padding} "\u00e9": {{"type": "boolean"}}}}}}"##
        );
        assert_eq!(request_in(&text).unwrap(), json!({"type": "boolean"}));
    }
}

#[test]
fn the_base_path_comes_from_the_first_server() {
    for (server, expected) in [
        ("{url: 'https://api.test/v2/'}", "/v2"),
        ("{url: 'https://api.test'}", ""),
        ("{url: /api}", "/api"),
        (
            "{url: '{scheme}://{host}/{v}', variables: {v: {default: v3}}}",
            "/v3",
        ),
    ] {
        let document = Document::read(format!("openapi: 3.1.0\nservers: [{server}]")).unwrap();
        assert_eq!(document.base_path(), expected);
    }
}

#[test]
fn what_is_no_document_is_refused_with_its_place() {
    let cases: &[(&str, &[&str])] = &[
        (" \n", &["is empty"]),
        ("# nothing", &["is empty"]),
        (
            "<!DOCTYPE html>\n<title>Sign in",
            &["HTML", "`<!DOCTYPE html>`"],
        ),
        ("swagger.json", &["no OpenAPI document", "file("]),
        (
            r#"{"message": "hunter2"}"#,
            &["no OpenAPI document", "`message`"],
        ),
        (
            "{\"openapi\":\n \"3.0.0\" \"paths\": {}}",
            &["JSON", "line 2, column 10"],
        ),
        (
            "{\"openapi\": \"3.0.0\",\n\"paths\": {",
            &["line 2", "cut short"],
        ),
        ("openapi: 3.0.0\npaths:\n  a: b: c", &["YAML", "line 3"]),
        ("openapi: 3.0.0\npaths:\n\t/a: {}", &["line 3", "tabs"]),
        (
            "openapi: 3.0.0\npaths: {}\n---\na: b",
            &["line 4", "second document"],
        ),
        (
            "openapi: 3.0.0\npaths: {{id}: 1}",
            &["line 2, column 9", "quotes"],
        ),
        (
            "info: {}\nopenapi: 4.0.0",
            &["`#/openapi` (line 2)", "`4.0.0`"],
        ),
        ("swaggerVersion: '1.2'", &["`1.2` is not supported"]),
        ("{\"a\": [1],\r\n}", &["line 2, column 1", "comma"]),
        ("// mine\n{}", &["line 1, column 1", "no comments"]),
        (
            "swagger:\u{a0}'2.0'\npaths: {}",
            &["line 2", "no-break space"],
        ),
        ("swagger: '2.0'", &["no `paths`"]),
        (
            r#"{"swagger":"2.0","paths":[]}"#,
            &["`#/paths` (line 1, column 26)"],
        ),
        (
            "swagger: '2.0'\npaths:\n  /a~b: 1",
            &["`#/paths/~1a~0b` (line 3)"],
        ),
        ("swagger: \"\\e[2J\"", &["`\\u{1b}[2J`"]),
    ];
    for (text, words) in cases {
        let message = refusal(text);
        assert_says(&message, words);
        assert!(!message.contains("hunter2"));
    }
    let latin_1 = Document::from_bytes(b"openapi: 3.1.0\n# caf\xe9".to_vec());
    assert_says(
        &latin_1.err().unwrap().message,
        &["UTF-8", "line 2, column 6"],
    );
}

#[test]
fn what_a_person_wrote_may_override_a_merged_key_but_not_repeat_one() {
    let merged = read_yaml("\u{feff}- &a {x: 1, y: 1}\n- {<<: *a, y: 2}");
    assert_eq!(merged, Ok(json!([{"x": 1, "y": 1}, {"x": 1, "y": 2}])));
    let repeated = read_yaml("types:\n  a: {}\n  b: {}\n  a: {}").unwrap_err();
    assert_says(&repeated.message, &["`a` is there twice", "line 4"]);
}
