//! The requests of the Cloud Control API, and its replies.

use caisson_sdk::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::refusal::refusal;
use super::schema::TypeSchema;
use crate::account::Account;
use crate::failure::Failure;

/// AWS takes at most this many characters of a desired state or a patch.
const LONGEST_DOCUMENT: usize = 262_144;

/// The API as it serves one type.
#[derive(Clone, Copy)]
pub(super) struct Api<'a> {
    pub account: &'a Account,
    pub schema: &'a TypeSchema,
}

/// An object as a read or a list gives it.
pub(super) struct Description {
    pub identifier: String,
    /// A list may give only some of the properties, or none.
    pub properties: Value,
}

/// How far a create, an update or a delete has got.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ProgressEvent {
    pub request_token: Option<String>,
    pub operation_status: Status,
    identifier: Option<String>,
    pub error_code: Option<String>,
    pub status_message: Option<String>,
    /// This is the Unix time, in seconds, at which to ask again.
    pub retry_after: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Status {
    Success,
    Failed,
    CancelComplete,
    /// This also stands for any status that AWS adds, which must not pass for an end.
    #[serde(other)]
    Running,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ProgressReply {
    progress_event: ProgressEvent,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ReadReply {
    resource_description: EncodedDescription,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListReply {
    resource_descriptions: Option<Vec<EncodedDescription>>,
    type_name: Option<String>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct EncodedDescription {
    identifier: Option<String>,
    properties: Option<String>,
}

impl ProgressEvent {
    pub(super) fn identifier(&self) -> Option<&str> {
        self.identifier.as_deref().filter(|text| !text.is_empty())
    }
}

impl Api<'_> {
    /// Reads an object. `None` means that Cloud Control itself said that there is no such object.
    pub(super) fn get(&self, identifier: &str) -> Result<Option<Description>> {
        let input = json!({ "TypeName": self.schema.type_name, "Identifier": identifier });
        let read = match self.call::<ReadReply>("GetResource", &input) {
            Ok(reply) => reply.resource_description,
            Err(failure) if failure.has_code("ResourceNotFoundException") => return Ok(None),
            Err(failure) => return Err(failure.into()),
        };
        let Some(properties) = parse_properties(read.properties.as_deref()) else {
            return Err(unexpected_reply("GetResource"));
        };
        Ok(Some(Description {
            identifier: identifier.to_owned(),
            properties,
        }))
    }

    /// Returns one page of objects, and the token of the next. `parent` holds the properties that
    /// the type's list takes.
    pub(super) fn list(
        &self,
        parent: Option<&Value>,
        page: Option<&str>,
    ) -> Result<(Vec<Description>, Option<String>)> {
        let mut input = json!({ "TypeName": self.schema.type_name });
        if let Some(parent) = parent {
            input["ResourceModel"] = parent.to_string().into();
        }
        if let Some(page) = page {
            input["NextToken"] = page.into();
        }
        let reply = match self.call::<ListReply>("ListResources", &input) {
            Ok(reply) => reply,
            // A parent that does not exist has no children.
            Err(failure) if parent.is_some() && failure.has_code("ResourceNotFoundException") => {
                return Ok((Vec::new(), None));
            }
            Err(failure) => return Err(failure.into()),
        };
        // Any JSON object would otherwise pass for an empty list.
        if reply.resource_descriptions.is_none() && reply.type_name.is_none() {
            return Err(unexpected_reply("ListResources"));
        }
        let mut descriptions = Vec::new();
        for listed in reply.resource_descriptions.unwrap_or_default() {
            let Some(identifier) = listed.identifier else {
                return Err(unexpected_reply("ListResources"));
            };
            descriptions.push(Description {
                identifier,
                properties: parse_properties(listed.properties.as_deref()).unwrap_or(json!({})),
            });
        }
        let next = reply.next_token.filter(|token| !token.is_empty());
        Ok((descriptions, next))
    }

    /// The client token follows from the host's and nothing more. If it followed the desired state
    /// too, a replay that differed in any way would make a second object.
    pub(super) fn create(&self, desired_state: &Value, token: &str) -> Result<String> {
        let input = json!({
            "TypeName": self.schema.type_name,
            "ClientToken": client_token(&[token]),
            "DesiredState": document(desired_state)?,
        });
        self.start("CreateResource", &input)
    }

    /// Each try patches a fresh read, so its patch may differ from that of the last. AWS would
    /// refuse that under the same client token, or replay the old patch.
    pub(super) fn update(&self, identifier: &str, patch: &Value, token: &str) -> Result<String> {
        let patch = document(patch)?;
        let input = json!({
            "TypeName": self.schema.type_name,
            "Identifier": identifier,
            "ClientToken": client_token(&[token, &patch]),
            "PatchDocument": patch,
        });
        self.start("UpdateResource", &input)
    }

    pub(super) fn delete(&self, identifier: &str, token: &str) -> Result<String> {
        let input = json!({
            "TypeName": self.schema.type_name,
            "Identifier": identifier,
            "ClientToken": client_token(&[token]),
        });
        self.start("DeleteResource", &input)
    }

    /// `None` means that AWS does not know the request.
    pub(super) fn status(&self, request_token: &str) -> Result<Option<ProgressEvent>> {
        let input = json!({ "RequestToken": request_token });
        match self.call::<ProgressReply>("GetResourceRequestStatus", &input) {
            Ok(reply) => Ok(Some(reply.progress_event)),
            Err(failure) if failure.has_code("RequestTokenNotFoundException") => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }

    /// Returns the request token, whatever the event says. The replay of a token can answer with an
    /// operation that has failed already, and only a poll can tell the host that a token is spent.
    fn start(&self, action: &str, input: &Value) -> Result<String> {
        let reply: ProgressReply = self.call(action, input)?;
        let request_token = reply.progress_event.request_token;
        request_token.ok_or_else(|| unexpected_reply(action))
    }

    fn call<T: DeserializeOwned>(&self, action: &str, input: &Value) -> Result<T, Failure> {
        let response = self
            .account
            .request("cloudcontrolapi", "POST", "/")?
            .header("x-amz-target", format!("CloudApiService.{action}"))
            .body("application/x-amz-json-1.0", input.to_string())
            .send()?;
        if !response.is_success() {
            return Err(refusal(self.schema, action, &response));
        }
        // The parser's own message may quote the reply, and with it a secret that nobody knows yet.
        serde_json::from_slice(&response.body).map_err(|_| unexpected_reply(action).into())
    }
}

/// Refuses a desired state or a patch that is too long for AWS.
pub(super) fn document(value: &Value) -> Result<String> {
    let text = value.to_string();
    let length = text.chars().count();
    if length <= LONGEST_DOCUMENT {
        return Ok(text);
    }
    let message = format!(
        "the properties take {length} characters as JSON, and Cloud Control accepts at most \
         {LONGEST_DOCUMENT}; keep large content in S3 and refer to it"
    );
    Err(Error::invalid(message).changed_nothing())
}

/// A digest is within the length and the alphabet that AWS allows, whatever it is made from.
fn client_token(parts: &[&str]) -> String {
    crate::digest::sha256(parts.join("\n").as_bytes())
}

fn parse_properties(text: Option<&str>) -> Option<Value> {
    let properties: Value = serde_json::from_str(text?).ok()?;
    properties.is_object().then_some(properties)
}

/// The request may well have been carried out, so the error vouches for nothing.
fn unexpected_reply(action: &str) -> Error {
    Error::transient(format!(
        "{action}: the reply is not in Cloud Control's form"
    ))
}
