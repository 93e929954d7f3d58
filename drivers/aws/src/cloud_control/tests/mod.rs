//! The operations against scripted replies. `tests/services/cloud_control` has whole stacks.

mod operations;
mod search;
mod update_contents;
mod updates;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use caisson_sdk::Error;
use caisson_sdk::http::Response;
use caisson_sdk::testing::{Harness, Record, mock_http};
use serde_json::{Value, json};

use crate::account::Account;

const LOGS: &str = "Logs.LogGroup";

/// The operation and the input of each request so far.
type Calls = Rc<RefCell<Vec<(String, Value)>>>;

fn driver_with(mut settings: Value, type_name: &str) -> Harness<Account> {
    settings["region"] = "eu-west-1".into();
    let mut harness = Harness::new(settings).unwrap();
    harness.load_type(type_name).unwrap().unwrap();
    harness
}

fn driver(type_name: &str) -> Harness<Account> {
    driver_with(json!({}), type_name)
}

/// Gives the replies in order, and then the last one for ever.
fn script(replies: impl IntoIterator<Item = Response>) -> Calls {
    let replies = RefCell::new(VecDeque::from_iter(replies));
    let calls = Calls::default();
    let seen = calls.clone();
    mock_http(move |request| {
        let mut headers = request.headers.iter();
        let (_, target) = headers.find(|(name, _)| name == "x-amz-target").unwrap();
        let operation = target.strip_prefix("CloudApiService.").unwrap().to_owned();
        let input = serde_json::from_slice(&request.body).unwrap();
        seen.borrow_mut().push((operation, input));
        let mut replies = replies.borrow_mut();
        let reply = replies.pop_front().unwrap();
        if replies.is_empty() {
            replies.push_back(reply.clone());
        }
        Ok(reply)
    });
    calls
}

fn ok(body: Value) -> Response {
    Response::new(200, body.to_string())
}

fn refused(status: u16, code: &str, words: &str) -> Response {
    Response::new(
        status,
        json!({ "__type": code, "Message": words }).to_string(),
    )
}

fn missing() -> Response {
    refused(400, "ResourceNotFoundException", "not found")
}

fn started() -> Response {
    ok(json!({ "ProgressEvent": { "RequestToken": "r1", "OperationStatus": "IN_PROGRESS" } }))
}

fn succeeded(id: &str) -> Response {
    ok(json!({ "ProgressEvent": { "OperationStatus": "SUCCESS", "Identifier": id } }))
}

fn failed(id: Option<&str>, code: &str, words: &str) -> Response {
    ok(json!({ "ProgressEvent": {
        "OperationStatus": "FAILED", "Identifier": id, "ErrorCode": code, "StatusMessage": words,
    } }))
}

fn shown(id: &str, properties: &Value) -> Response {
    ok(json!({ "ResourceDescription": { "Identifier": id, "Properties": properties.to_string() } }))
}

fn listed(ids: &[&str], next: Option<&str>) -> Response {
    let descriptions: Vec<_> = ids.iter().map(|id| json!({ "Identifier": id })).collect();
    ok(json!({ "ResourceDescriptions": descriptions, "NextToken": next }))
}

fn created(
    harness: &mut Harness<Account>,
    type_name: &str,
    config: &Value,
    live: &Value,
) -> Record {
    script([started(), succeeded("a"), shown("a", live)]);
    harness.create(type_name, config.clone()).unwrap()
}

fn changed_nothing(error: &Error) -> bool {
    *error == error.clone().changed_nothing()
}
