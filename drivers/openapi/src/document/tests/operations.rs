//! Operations, which must read the same in each version.

use serde_json::json;

use super::{Document, request_in, write_out};
use crate::document::{BodyFormat, Kind, Location};

const SWAGGER: &str = r#"
swagger: '2.0'
consumes: [text/plain, application/json]
parameters:
  Id: {name: id, in: path, type: integer, description: The id}
responses:
  Made:
    description: made
    schema: {$ref: '#/definitions/Thing'}
    headers: {ETag: {type: string}}
definitions:
  Thing: {properties: {name: {type: string}}}
paths:
  x-note: 1
  /shelves/{shelf}/things/{id}:
    x-level: path
    x-kept: true
    summary: A thing
    parameters:
      - {name: tags, in: query, type: string}
      - $ref: '#/parameters/Id'
    put:
      x-level: operation
      parameters:
        - {name: tags, in: query, required: true, type: array, collectionFormat: pipes}
        - {name: body, in: body, required: true, schema: {$ref: '#/definitions/Thing'}}
      responses:
        2xx: {description: other}
        '404': {$ref: '#/responses/Missing'}
        '201': {$ref: '#/responses/Made'}
        x-a: 1
"#;

const OPENAPI: &str = r#"
openapi: 3.1.0
paths:
  /shelves/{shelf}/things/{id}:
    $ref: '#/components/pathItems/Thing'
    x-kept: true
components:
  parameters:
    Id: {$ref: '#/components/parameters/Real'}
    Real: {name: id, in: path, schema: {type: integer}, description: The id}
  requestBodies:
    Thing:
      required: true
      content:
        application/json-patch+json: {schema: {type: array}}
        application/xml: {}
        application/json: {schema: {$ref: '#/components/schemas/Thing'}}
  responses:
    Made:
      description: made
      content: {'*/*': {schema: {$ref: '#/components/schemas/Thing'}}}
      headers: {ETag: {}}
  schemas:
    Thing: {properties: {name: {type: string}}}
  pathItems:
    Thing:
      x-level: path
      summary: A thing
      parameters:
        - {name: tags, in: query, schema: {type: string}}
        - $ref: '#/components/parameters/Id'
      put:
        x-level: operation
        parameters:
          - {name: tags, in: query, required: true, style: pipeDelimited, schema: {type: array}}
        requestBody: {$ref: '#/components/requestBodies/Thing'}
        responses:
          2XX: {description: other}
          '404': {$ref: '#/components/responses/Missing'}
          '201': {$ref: '#/components/responses/Made'}
"#;

#[test]
fn both_versions_give_the_same_operation() {
    for text in [SWAGGER, OPENAPI] {
        let document = Document::read(text).unwrap();
        assert_eq!(document.paths().len(), 1);
        let found = document.operation("PUT", "/shelves/{a}/things/{+b}?c=d");
        let operation = found.unwrap().unwrap();
        assert_eq!(operation.summary, "A thing");
        assert_eq!(
            json!(operation.extensions),
            json!({"x-level": "operation", "x-kept": true})
        );

        let mut parameters = Vec::new();
        for it in &operation.parameters {
            let kind = document.shape(&it.schema).unwrap().kinds[0];
            assert!(it.is_required);
            parameters.push((it.name.as_str(), it.location, kind));
        }
        let expected = [
            ("shelf", Location::Path, Kind::String),
            ("id", Location::Path, Kind::Integer),
            ("tags", Location::Query, Kind::Array),
        ];
        assert_eq!(parameters, expected);

        let body = operation.body.as_ref().unwrap();
        assert_eq!(body.media_type, "application/json");
        assert_eq!(body.format, BodyFormat::Json);
        let name = document.shape(&body.schema).unwrap().name.clone();
        assert_eq!(name.as_deref(), Some("Thing"));

        let statuses: Vec<_> = operation.successes().map(|it| &it.status).collect();
        assert_eq!(statuses, ["201", "2XX"]);
        assert_eq!(operation.replies.len(), 3);
        assert!(operation.replies[0].schema.is_none());
        let made = operation.successes().next().unwrap();
        assert!(made.has_header("etag"));
        assert_eq!(
            write_out(&document, made.schema.as_ref().unwrap(), 1),
            Ok(json!({"type": "object", "properties": {"name": {"type": "string"}}}))
        );
    }
}

#[test]
fn form_parameters_are_one_body() {
    for (kind, format) in [
        ("string", BodyFormat::Form),
        ("file", BodyFormat::Multipart),
    ] {
        let text = format!(
            "{{swagger: '2.0', paths: {{/a: {{post: {{parameters: [
                {{name: size, in: formData, type: integer, required: true}},
                {{name: data, in: formData, type: {kind}}}]}}}}}}}}"
        );
        let document = Document::read(text.as_str()).unwrap();
        let operation = document.operation("POST", "/a").unwrap().unwrap();
        assert!(operation.parameters.is_empty());
        assert_eq!(operation.body.as_ref().unwrap().format, format);
        let schema = request_in(&text).unwrap();
        assert_eq!(schema["required"], json!(["size"]));
        assert_eq!(schema["properties"]["data"]["type"], "string");
    }
}

#[test]
fn paths_of_one_pattern_are_told_apart_by_method_and_spelling() {
    let text = "
openapi: 3.0.0
paths:
  /a/{id}: {get: {}}
  /a/{name}: {get: {}, delete: {}}
  /a/: {get: {}}
  b: {get: {}}
";
    let document = Document::read(text).unwrap();
    let find = |method, path| document.find_path(method, path).map(|it| &*it.path);
    assert_eq!(find("GET", "/a/{x}"), Some("/a/{id}"));
    assert_eq!(find("GET", "/a/{name}"), Some("/a/{name}"));
    assert_eq!(find("DELETE", "/a/{id}"), Some("/a/{name}"));
    assert_eq!(find("GET", "/b"), Some("/b"));
    assert_eq!(find("PUT", "/a/{id}"), None);
    assert_eq!(find("GET", "/a"), None);
}
