//! Guards on the operation of a request that is signed for AWS, which no grant can lift.

use serde::de::IgnoredAny;
use url::form_urlencoded;

use super::denial::Denial;
use super::request::{Request, count_fields};

/// A driver asks for a signature by naming the service in this header.
pub(crate) const SERVICE_HEADER: &str = "x-caisson-aws-service";
const OPERATION_FIELDS: [&str; 2] = ["Action", "Operation"];
/// The second header says that the URL's path names the operation.
const OPERATION_HEADERS: [&str; 2] = ["x-amz-target", "smithy-protocol"];
/// STS's other actions answer with keys or a token.
const STS_ACTIONS_WITHOUT_KEYS: [&str; 3] = [
    "GetCallerIdentity",
    "GetAccessKeyInfo",
    "DecodeAuthorizationMessage",
];

/// Counts the places in which AWS could find the name of the request's operation.
pub(super) fn count_operation_names(request: &Request) -> usize {
    let has_json_body =
        !request.is_form() && serde_json::from_slice::<IgnoredAny>(&request.body).is_ok();
    let mut count = 0;
    for name in OPERATION_FIELDS {
        count += request.count_in_query(name);
        if !has_json_body {
            count += count_fields(&request.body, name);
        }
    }
    for name in OPERATION_HEADERS {
        count += request.headers.get_all(name).iter().count();
    }
    count
}

/// Refuses a call to STS that could hand the driver keys. A driver needs STS in its grants to learn
/// its account, and while it applies, a grant admits any body. A driver of contract 0.1 only gets a
/// warning.
pub(crate) fn check_gives_no_keys(request: &Request) -> Result<(), Denial> {
    let mut services = request.headers.get_all(SERVICE_HEADER).iter();
    if !services.any(|service| service.as_bytes().eq_ignore_ascii_case(b"sts")) {
        return Ok(());
    }
    let mut fields = request
        .url
        .query_pairs()
        .chain(form_urlencoded::parse(&request.body));
    let is_harmless =
        fields.any(|(name, value)| name == "Action" && STS_ACTIONS_WITHOUT_KEYS.contains(&&*value));
    // An action inside what looks like JSON is not counted, and so is never trusted.
    let has_form_body = request.body.is_empty() || request.body[0].is_ascii_alphabetic();
    if is_harmless && has_form_body && count_operation_names(request) == 1 {
        return Ok(());
    }
    Err(request.denial().because(
        "a driver never holds keys, so it may ask STS only for what gives none, such as \
         GetCallerIdentity; to use a role, put `assumeRole` in the `aws` entry",
    ))
}
