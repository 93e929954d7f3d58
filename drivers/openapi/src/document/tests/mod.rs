mod hostile;
mod mutations;
mod operations;
mod schemas;
mod texts;

use caisson_sdk::Result;
use serde_json::{Value, json};

use super::{Document, Schema};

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
    write_out(&document, &body_of(&document), 3)
}

/// Writes the first levels of a schema as JSON Schema, which is easy to compare.
fn write_out(document: &Document, schema: &Schema, levels: usize) -> Result<Value> {
    let shape = document.shape(schema)?;
    let mut written = Value::from(shape.keywords());
    if levels == 0 {
        return Ok(written);
    }
    let mut required = Vec::new();
    for property in &shape.properties {
        written["properties"][&property.name] = write_out(document, &property.schema, levels - 1)?;
        if property.is_required {
            required.push(property.name.as_str());
        }
    }
    if !required.is_empty() {
        written["required"] = required.into();
    }
    for (key, inner) in [
        ("items", &shape.items),
        ("additionalProperties", &shape.additional),
    ] {
        if let Some(inner) = inner {
            written[key] = write_out(document, inner, levels - 1)?;
        }
    }
    Ok(written)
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
