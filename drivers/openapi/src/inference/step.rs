//! Joins one call of an outline to its operation in the document.

use std::rc::Rc;

use caisson_json_api::recipe::{Call, Encoding, WriteStyle};
use caisson_json_api::wire::{field, template};
use caisson_sdk::{Error, Result, marks};
use serde_json::{Value, json};

use super::{names, schemas};
use crate::document::{BodyFormat, Direction, Document, Location, Operation, Parameter};
use crate::outline::CallOutline;

/// A required header whose name ends in one of these takes any value that is new.
const UNIQUE_HEADERS: [&str; 4] = [
    "idempotencykey",
    "idempotencytoken",
    "requestid",
    "correlationid",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    Create,
    Read,
    FurtherRead,
    Update,
    Delete,
    List,
}

/// One call, with what the document says of it.
#[derive(Clone)]
pub(super) struct Step {
    pub role: Role,
    pub outline: CallOutline,
    pub call: Call,
    /// This is `None` for a call that only the overlay knows.
    pub operation: Option<Rc<Operation>>,
    /// This is the schema of the body, inside its envelope.
    pub body: Value,
    pub whole_reply: Value,
    /// This is the schema of the object in the reply, or of one element of a listing.
    pub reply: Value,
    /// These are the placeholders of the path, under the names that the outline gives them.
    pub placeholders: Vec<Input>,
    /// These are all the query parameters that the operation has.
    pub query: Vec<Input>,
    /// These are the settings that the call sends in its body or its query.
    pub inputs: Vec<Input>,
    /// The operation requires these headers, and the document gives no value for them.
    pub missing_headers: Vec<String>,
}

/// A value that a call takes.
#[derive(Debug, Clone, Default)]
pub(super) struct Input {
    pub name: String,
    /// This is the field's path in the body, or the query parameter's name.
    pub place: String,
    pub schema: Value,
    pub is_required: bool,
    pub is_in_query: bool,
}

fn split_request(request: &str) -> Result<(String, &str)> {
    match request.trim().split_once(' ') {
        Some((method, path)) => Ok((method.to_uppercase(), path.trim())),
        None => Err(Error::invalid(format!(
            "`{request}` is not a request; write a method and a path, as in `GET /users/{{id}}`"
        ))),
    }
}

/// Returns the operation that describes a call.
pub(super) fn operation_of(
    document: &Document,
    call: &CallOutline,
) -> Result<Option<Rc<Operation>>> {
    let (method, path) = split_request(call.like.as_ref().unwrap_or(&call.request))?;
    if let Some(operation) = document.operation(&method, path)? {
        return Ok(Some(operation));
    }
    let path = names::without_query(path);
    match path.strip_suffix('/') {
        Some(bare) => document.operation(&method, bare),
        None => document.operation(&method, &format!("{path}/")),
    }
}

impl Step {
    pub(super) fn resolve(document: &Document, role: Role, outline: &CallOutline) -> Result<Self> {
        let (mut method, path) = split_request(&outline.request)?;
        let mut operation = operation_of(document, outline)?;
        // A JSON Patch is a list of edits, and not the object's fields.
        let body = operation.as_ref().and_then(|it| it.body.as_ref());
        let is_json_patch = body.is_some_and(|it| it.media_type.contains("json-patch"));
        if method == "PATCH" && is_json_patch && outline.content_type.is_none() {
            operation = document.operation("PUT", path)?;
            method = "PUT".to_owned();
            if operation.is_none() {
                return Err(Error::invalid(format!(
                    "`{}` takes only a JSON Patch, which the driver cannot write; name another \
                     call as `update`, or set `update: false` to replace on every change",
                    outline.request
                )));
            }
        }
        let usual_style = match (role, method.as_str()) {
            (Role::Update, "PUT") => WriteStyle::Full,
            _ => WriteStyle::Merge,
        };
        let mut step = Self {
            role,
            outline: outline.clone(),
            call: Call {
                method,
                path: path.to_owned(),
                headers: outline.headers.clone(),
                content_type: outline.content_type.clone(),
                with: outline.with.clone(),
                style: outline.style.unwrap_or(usual_style),
                edits_list: outline.edits_list,
                ..Call::default()
            },
            operation: operation.clone(),
            body: Value::Null,
            whole_reply: Value::Null,
            reply: Value::Null,
            placeholders: Vec::new(),
            query: Vec::new(),
            inputs: Vec::new(),
            missing_headers: Vec::new(),
        };
        step.read_placeholders(document)?;
        if let Some(operation) = operation {
            step.read_schemas(document, &operation)?;
        }
        Ok(step)
    }

    fn read_placeholders(&mut self, document: &Document) -> Result<()> {
        let operation = self.operation.clone();
        let parameters = operation.iter().flat_map(|it| &it.parameters);
        let described: Vec<_> = parameters
            .filter(|it| matches!(it.location, Location::Path))
            .collect();
        let in_path = template::placeholders(names::without_query(&self.call.path));
        for (index, name) in template::placeholders(&self.call.path).iter().enumerate() {
            let parameter = if described.len() == in_path.len() {
                described.get(index)
            } else {
                described.iter().find(|it| it.name == *name)
            };
            let mut schema = json!({ "type": "string" });
            if let Some(parameter) = parameter {
                schema = parameter_schema(document, parameter)?;
                let spans_segments = names::is_among(&parameter.name, &["path", "filepath"])
                    || parameter.extensions.get("x-multi-segment") == Some(&json!(true));
                if spans_segments {
                    let path = &self.call.path;
                    self.call.path = path.replace(&format!("{{{name}}}"), &format!("{{+{name}}}"));
                }
            }
            self.placeholders.push(Input {
                name: name.clone(),
                place: name.clone(),
                schema,
                is_required: true,
                is_in_query: false,
            });
        }
        Ok(())
    }

    fn read_schemas(&mut self, document: &Document, operation: &Operation) -> Result<()> {
        if let Some(body) = &operation.body
            && self.call.method != "GET"
        {
            self.body = schemas::write(document, &body.schema, Direction::Request)?;
        }
        // A 202 may describe the operation, and not the object.
        let mut replies = operation.successes().filter(|it| it.code() != Some(202));
        if let Some(schema) = replies.find_map(|it| it.schema.as_ref())
            && self.role != Role::Delete
        {
            self.whole_reply = schemas::write(document, schema, Direction::Reply)?;
        }
        for parameter in &operation.parameters {
            let name = &parameter.name;
            match parameter.location {
                // The host adds these, from `credentials`.
                _ if document.is_credential(parameter) => {}
                Location::Query if parameter.is_required && self.is_mask_parameter(name) => {
                    self.call.mask_parameter = Some(name.clone());
                }
                Location::Query if parameter.is_required || !parameter.is_deprecated => {
                    self.query.push(Input {
                        name: name.clone(),
                        place: name.clone(),
                        schema: parameter_schema(document, parameter)?,
                        is_required: parameter.is_required,
                        is_in_query: true,
                    });
                }
                Location::Header if parameter.is_required => {
                    let mut given = self.call.headers.keys();
                    let is_given = given.any(|it| it.eq_ignore_ascii_case(name))
                        || names::is_among(
                            name,
                            &["accept", "authorization", "contenttype", "ifmatch"],
                        );
                    if is_given {
                        continue;
                    }
                    let folded = names::fold(name);
                    if UNIQUE_HEADERS.iter().any(|it| folded.ends_with(it)) {
                        self.call.unique_headers.push(name.to_lowercase());
                    } else if let Some(value) = fixed_value(&parameter_schema(document, parameter)?)
                    {
                        self.call.headers.insert(name.to_lowercase(), value);
                    } else {
                        self.missing_headers.push(name.clone());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn is_mask_parameter(&self, name: &str) -> bool {
        self.role == Role::Update
            && names::is_among(name, &["updatemask", "fieldmask"])
            && !self.call.path.contains(&format!("{name}="))
            && !self.outline.query.iter().flatten().any(|it| it == name)
    }

    pub(super) fn is_write(&self) -> bool {
        matches!(self.role, Role::Create | Role::Update)
    }

    pub(super) fn input(&self, name: &str) -> Option<&Input> {
        self.inputs.iter().find(|it| it.name == name)
    }

    pub(super) fn placeholder_names(&self) -> Vec<String> {
        self.placeholders.iter().map(|it| it.name.clone()).collect()
    }

    /// Returns the placeholders that pick the object. After one that ends the path, those of the
    /// query only say where to look.
    pub(super) fn locating_placeholders(&self) -> Vec<String> {
        let path = names::without_query(&self.call.path);
        if path.ends_with('}') {
            template::placeholders(path)
        } else {
            self.placeholder_names()
        }
    }

    /// Returns the call, once its inputs are settled.
    pub(super) fn finished_call(&self) -> Call {
        let mut call = self.call.clone();
        let mut fields = call.fields.take().unwrap_or_default();
        for input in &self.inputs {
            if input.is_in_query {
                call.query.push(input.name.clone());
                continue;
            }
            fields.push(input.name.clone());
            if input.place != input.name {
                call.send_as.insert(input.name.clone(), input.place.clone());
            }
        }

        let body = self.operation.as_ref().and_then(|it| it.body.as_ref());
        let has_body = !fields.is_empty()
            || !call.with.is_empty()
            || call.edits_list
            || ((self.is_write() || self.role == Role::List) && body.is_some());
        let usual = match body.map(|it| &it.format) {
            _ if !has_body || call.method == "GET" => Encoding::None,
            Some(BodyFormat::Form) => Encoding::Form,
            Some(BodyFormat::Multipart) => Encoding::Multipart,
            _ => Encoding::Json,
        };
        call.encoding = self.outline.encoding.unwrap_or(usual);
        if let (Encoding::Json, None, Some(body)) = (call.encoding, &call.content_type, body) {
            // Some generators list JSON Patch first for every body, though it is plain JSON.
            let media_type = &body.media_type;
            let is_exact = !media_type.contains('*') && !media_type.contains("json-patch");
            if media_type.contains("+json") && is_exact {
                call.content_type = Some(media_type.clone());
            }
        }
        call.fields = Some(fields);
        call
    }
}

fn parameter_schema(document: &Document, parameter: &Parameter) -> Result<Value> {
    let mut schema = schemas::write(document, &parameter.schema, Direction::Request)?;
    if !parameter.description.is_empty() {
        schema["description"] = parameter.description.clone().into();
    }
    if schemas::has_vendor_mark(&parameter.extensions) {
        schema[marks::SECRET] = true.into();
    }
    Ok(schema)
}

/// Returns the value to send for a required parameter that leaves no choice, or has a default.
pub(super) fn fixed_value(schema: &Value) -> Option<String> {
    let value = match schema["enum"].as_array().map(Vec::as_slice) {
        Some([only]) => only,
        _ => &schema["default"],
    };
    field::text(value)
}
