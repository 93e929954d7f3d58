//! Seeded damage to a document, which must give a result or an error, and never a panic.

use caisson_sdk::{ErrorKind, Result};
use serde_json::Value;

use super::{Document, write_out};
use crate::document::yaml;

const SAMPLE: &str = r#"
openapi: 3.0.3
servers: [{url: 'https://api.test/{v}', variables: {v: {default: é}}}]
paths:
  /a/{id}:
    parameters: [{$ref: '#/components/parameters/A'}, {name: b, in: formData, type: file}]
    get:
      responses:
        200: &reply {content: {application/json: {schema: {$ref: '#/components/schemas/A'}}}}
    put:
      requestBody: {<<: [*reply], required: true}
  /b: {$ref: '#/paths/~1a~1{id}'}
components:
  parameters:
    A: {name: id, in: path, schema: {$ref: '#/components/schemas/C'}}
  schemas:
    A:
      oneOf: [{$ref: '#/components/schemas/B'}, {type: 'null'}, {$ref: '#/components/schemas/C'}]
      discriminator: {propertyName: a, mapping: {b: B}}
      properties: {a: {type: array, items: {$ref: '#/components/schemas/A'}}}
    B:
      allOf: [{$ref: '#/components/schemas/A'}, {required: [a], properties: {a: {maxItems: 2}}}]
      additionalProperties: {$ref: '#/components/schemas/B'}
    C: {type: string, enum: [a, "\u00e9\n", 1.5], default: a, x-a: [{}]}
"#;

const PIECES: [&str; 22] = [
    "A", "B", "C", "{", "}", "[", "]", ":", ",", "\"", "\\", "\n", "é", "null", "1e999", "allOf",
    "oneOf", "items", "$ref", "*reply", "<<", "",
];

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005);
        self.0 = self.0.wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

/// Replaces a word or a sign. Most documents survive that, so the damage reaches past the parser.
fn damage(text: &mut String, random: &mut Random) {
    let is_in_word = |character: char| character.is_ascii_alphanumeric();
    let at = text.floor_char_boundary(random.below(text.len()));
    let start = text[..at].trim_end_matches(is_in_word).len();
    let end = text.len() - text[at..].trim_start_matches(is_in_word).len();
    let end = text.ceil_char_boundary(end.max(start + 1));
    text.replace_range(start..end, PIECES[random.below(PIECES.len())]);
}

fn read_everything(text: &str) -> Result<()> {
    let document = Document::read(text)?;
    for item in document.paths() {
        for method in &item.methods {
            let operation = document.operation(method, &item.path)?.unwrap();
            let parameters = operation.parameters.iter().map(|it| &it.schema);
            let replies = operation.replies.iter().flat_map(|it| &it.schema);
            let body = operation.body.iter().map(|it| &it.schema);
            for schema in parameters.chain(replies).chain(body) {
                write_out(&document, schema, 4)?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_damaged_document_is_read_or_refused() {
    let json = yaml::to_json(SAMPLE, "it").unwrap().json;
    for sample in [SAMPLE, &json] {
        read_everything(sample).unwrap();
        let mut refused = 0;
        for seed in 0..1500 {
            let (mut text, mut random) = (sample.to_owned(), Random(seed));
            for _ in 0..=random.below(3) {
                damage(&mut text, &mut random);
            }
            // The tree relies on this.
            if let Ok(converted) = yaml::to_json(&text, "it") {
                let parsed = serde_json::from_str::<Value>(&converted.json);
                assert!(parsed.is_ok(), "seed {seed} gives {}", converted.json);
            }
            if let Err(error) = read_everything(&text) {
                assert_eq!(error.kind, ErrorKind::Invalid, "seed {seed}");
                refused += 1;
            }
        }
        assert!((100..1400).contains(&refused), "{refused} were refused");
    }
}
