//! Each rule, on a small document.

mod calls;
mod fields;
mod habits;
mod ids;
mod lists;
mod overlays;
mod secrets;
mod updates;

use caisson_json_api::recipe::{Call, Field, Read};
use caisson_sdk::Result;
use serde_json::{Value, json};

use crate::definition::Definition;
use crate::document::Document;
use crate::outline::Outline;

/// A document, and the outline of its one type.
#[derive(Clone)]
struct Api {
    document: Value,
    outline: Value,
}

impl Api {
    fn new() -> Self {
        Self {
            document: json!({ "openapi": "3.0.3", "paths": {} }),
            outline: json!({}),
        }
    }

    /// Makes the usual five calls. `item` is the path of one object, below its collection's.
    fn collection(item: &str, created: Value, updated: Value, shown: Value) -> Self {
        let collection = item.rsplit_once('/').unwrap().0;
        let listed = list_of(shown.clone());
        Self::new()
            .call(
                "create",
                &format!("POST {collection}"),
                created,
                shown.clone(),
            )
            .call("read", &format!("GET {item}"), Value::Null, shown)
            .call("update", &format!("PATCH {item}"), updated, Value::Null)
            .call(
                "delete",
                &format!("DELETE {item}"),
                Value::Null,
                Value::Null,
            )
            .call("list", &format!("GET {collection}"), Value::Null, listed)
    }

    /// Makes an object that a PUT to its own path creates and updates.
    fn upsert(item: &str, body: Value, shown: Value) -> Self {
        Self::new()
            .call("create", &format!("PUT {item}"), body.clone(), Value::Null)
            .call("update", &format!("PUT {item}"), body, Value::Null)
            .call("read", &format!("GET {item}"), Value::Null, shown)
            .call(
                "delete",
                &format!("DELETE {item}"),
                Value::Null,
                Value::Null,
            )
    }

    /// Sets a call of the outline, and its operation. A schema that is null is left undescribed.
    fn call(mut self, role: &str, request: &str, body: Value, reply: Value) -> Self {
        let content = |schema| json!({ "content": { "application/json": { "schema": schema } } });
        let mut operation = json!({ "responses": { "200": {} } });
        if !body.is_null() {
            operation["requestBody"] = content(body);
        }
        if !reply.is_null() {
            operation["responses"]["200"] = content(reply);
        }
        *self.operation(request) = operation;
        let call = json!({ "request": request });
        self.outline[role] = if role == "update" {
            json!([call])
        } else {
            call
        };
        self
    }

    fn operation(&mut self, request: &str) -> &mut Value {
        let (method, path) = request.split_once(' ').unwrap();
        &mut self.document["paths"][path][method.to_lowercase()]
    }

    /// Sets one key of an operation.
    fn describing(mut self, request: &str, key: &str, value: Value) -> Self {
        self.operation(request)[key] = value;
        self
    }

    /// Sets one key of the outline, as an overlay would. Null stands for an overlay's `false`.
    fn with(mut self, key: &str, value: Value) -> Self {
        self.outline[key] = value;
        self
    }

    fn parts(&self) -> (Document, Outline) {
        let document = Document::read(self.document.to_string()).unwrap();
        (
            document,
            serde_json::from_value(self.outline.clone()).unwrap(),
        )
    }

    fn complete(&self) -> Result<Definition> {
        let (document, outline) = self.parts();
        super::complete(&document, "thing", &outline)
    }

    fn infer(&self) -> Definition {
        self.complete().unwrap()
    }

    fn error(&self) -> String {
        self.complete().unwrap_err().message
    }
}

/// Makes a schema from words such as `name! size:integer tags:[string]`. A `!` marks a required
/// field, and a field with no type is a string.
fn object(fields: &str) -> Value {
    let mut schema = json!({ "type": "object", "properties": {}, "required": [] });
    for field in fields.split_whitespace() {
        let (name, kind) = field.split_once(':').unwrap_or((field, "string"));
        if let Some(name) = name.strip_suffix('!') {
            schema["required"].as_array_mut().unwrap().push(name.into());
        }
        schema["properties"][name.trim_end_matches('!')] = match kind.strip_prefix('[') {
            Some(kind) => list_of(json!({ "type": kind.trim_end_matches(']') })),
            None => json!({ "type": kind }),
        };
    }
    schema
}

/// Adds fields that [`object`] cannot spell.
fn object_with(fields: &str, others: Value) -> Value {
    let mut schema = object(fields);
    for (name, other) in others.as_object().unwrap() {
        schema["properties"][name] = other.clone();
    }
    schema
}

fn list_of(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

fn query(name: &str, is_required: bool, schema: Value) -> Value {
    json!({ "name": name, "in": "query", "required": is_required, "schema": schema })
}

fn names_in(schema: &Value) -> Vec<&str> {
    super::schemas::property_names(schema)
}

fn field(definition: &Definition, path: &str) -> Field {
    definition
        .recipe
        .fields
        .get(path)
        .cloned()
        .unwrap_or_default()
}

fn create_of(definition: &Definition) -> &Call {
    definition.recipe.create.as_ref().unwrap()
}

fn read_of(definition: &Definition) -> &Call {
    match &definition.recipe.read {
        Read::Call(call) => call,
        other => panic!("the read is {other:?}"),
    }
}

fn sent_by(call: &Call) -> Vec<&str> {
    let mut fields: Vec<_> = call.fields.iter().flatten().map(String::as_str).collect();
    fields.sort_unstable();
    fields
}
