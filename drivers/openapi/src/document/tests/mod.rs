mod hostile;
mod mutations;
mod operations;
mod schemas;
mod texts;

use caisson_sdk::Result;
use serde_json::{Value, json};

use super::{Direction, Document, Schema};

/// Returns a document with these schemas, whose `POST /a` takes the one called `A`.
fn with_schemas(schemas: &Value) -> String {
    let content = json!({"application/json": {"schema": reference("A")}});
    json!({
        "openapi": "3.0.3",
        "paths": {"/a": {"post": {"requestBody": {"content": content}}}},
        "components": {"schemas": schemas},
    })
    .to_string()
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn body_of(document: &Document) -> Schema {
    let operation = document.operation("POST", "/a").unwrap().unwrap();
    operation.body.as_ref().unwrap().schema.clone()
}

fn request_in(text: &str) -> Result<Value> {
    let document = Document::read(text)?;
    document.json_schema(&body_of(&document), Direction::Request)
}

/// Writes out the schema called `A`.
fn export(schemas: Value) -> Result<Value> {
    request_in(&with_schemas(&schemas))
}

fn refusal(text: &str) -> String {
    Document::read(text).err().expect("it is refused").message
}

#[track_caller]
fn assert_says(message: &str, words: &[&str]) {
    for word in words {
        assert!(message.contains(word), "{word:?} is not in {message:?}");
    }
}
