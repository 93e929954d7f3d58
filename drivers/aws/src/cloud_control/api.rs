//! The requests of the Cloud Control API, and its replies.

use std::time::Duration;

use caisson_sdk::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ownership::Claim;
use super::refusal::refusal;
use super::schema::TypeSchema;
use crate::account::Account;
use crate::failure::Failure;

/// AWS takes at most this many characters of a desired state or a patch.
const LONGEST_DOCUMENT: usize = 262_144;

/// A server that does not offer a call answers with one of these.
const UNSUPPORTED_CODES: [&str; 2] = ["UnsupportedActionException", "UnknownOperationException"];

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

/// A mutation that AWS has accepted.
pub(super) struct Started {
    pub event: ProgressEvent,
    /// Only a create has one.
    pub claim: Option<Claim>,
}

/// How far a create, an update or a delete has got. The API's model makes every field optional.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ProgressEvent {
    pub request_token: Option<String>,
    #[serde(default)]
    pub operation_status: Status,
    event_time: Option<f64>,
    identifier: Option<String>,
    pub error_code: Option<String>,
    pub status_message: Option<String>,
    /// This is the Unix time, in seconds, at which to ask again.
    pub retry_after: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Status {
    Success,
    Failed,
    CancelComplete,
    /// This also stands for any status that AWS adds, which must not pass for an end.
    #[default]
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

    /// Returns a Unix time no later than that at which the operation got this status. AWS documents
    /// it as the time when the operation began.
    pub(super) fn time(&self) -> Option<Duration> {
        let seconds = self.event_time.filter(|it| *it < f64::from(u32::MAX))?;
        Duration::try_from_secs_f64(seconds).ok()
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
            // The host can do without some searches, and goes on if one is forbidden.
            Err(mut failure) if UNSUPPORTED_CODES.iter().any(|it| failure.has_code(it)) => {
                failure.error.kind = ErrorKind::Forbidden;
                return Err(failure.into());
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
    pub(super) fn create(&self, desired_state: &Value, token: &str) -> Result<Started> {
        let input = json!({
            "TypeName": self.schema.type_name,
            "ClientToken": client_token(&[token]),
            "DesiredState": document(desired_state)?,
        });
        let mut started = self.start("CreateResource", &input)?;
        started.claim = Some(Claim::of(self.schema, desired_state));
        Ok(started)
    }

    /// Each try patches a fresh read, so its patch may differ from that of the last. AWS would
    /// refuse that under the same client token, or replay the old patch.
    pub(super) fn update(&self, identifier: &str, patch: &Value, token: &str) -> Result<Started> {
        let patch = document(patch)?;
        let input = json!({
            "TypeName": self.schema.type_name,
            "Identifier": identifier,
            "ClientToken": client_token(&[token, &patch]),
            "PatchDocument": patch,
        });
        self.start("UpdateResource", &input)
    }

    pub(super) fn delete(&self, identifier: &str, token: &str) -> Result<Started> {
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

    /// Succeeds whatever the event says or lacks, since an error would have the request sent again.
    /// The replay of a token can answer with an operation that has failed already, and only a poll
    /// can tell the host that a token is spent.
    fn start(&self, action: &str, input: &Value) -> Result<Started> {
        let reply: ProgressReply = self.call(action, input)?;
        Ok(Started {
            event: reply.progress_event,
            claim: None,
        })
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
