//! What the tests against Vault share: a driver for it, and its own API.

use serde_json::{Value, json};

use crate::clients::send_json;
use crate::project::Project;
use crate::servers::variable;

pub(super) const DRIVER: &str = r#"
name: test
variables: [TEST_VAULT_URL]
drivers:
  vault:
    source: openapi
    config:
      baseUrl: ${TEST_VAULT_URL}/v1
      document: ${TEST_VAULT_URL}/v1/sys/internal/specs/openapi
      overlay: vault
    allow:
      http: ["${TEST_VAULT_URL}/v1"]
      httpRead: [{ method: POST, path: /v1/auth/token/lookup-accessor }]
    credentials:
      - for: ${TEST_VAULT_URL}
        headers: { X-Vault-Token: "${TEST_VAULT_TOKEN}" }
"#;

/// `DRIVER` has this as its `document`. A stack may put the other in its place.
pub(super) const DOCUMENT_URL: &str = "${TEST_VAULT_URL}/v1/sys/internal/specs/openapi";
pub(super) const SAVED_DOCUMENT: &str = r#"${file("vault.json")}"#;

/// Besides 404, Vault says with these words that an object is not there.
const ABSENT: [&str; 4] = [
    "No secret engine mount at",
    "No auth engine at",
    "invalid accessor",
    "unable to find PKI issuer",
];

pub(super) fn project_with(stack: &str) -> Project {
    Project::new(stack).beside_servers()
}

/// Gives the whole reply, or nothing if the object is absent.
#[track_caller]
fn whole_reply(method: &str, path: &str, body: &Value) -> Option<Value> {
    let url = format!("{}/v1{path}", variable("TEST_VAULT_URL"));
    let login = format!("X-Vault-Token: {}", variable("TEST_VAULT_TOKEN"));
    let body = if body.is_null() { &json!({}) } else { body };
    let (status, reply) = send_json(method, &url, &login, body);
    if status == 404 || ABSENT.iter().any(|words| reply.contains(words)) {
        return None;
    }
    assert!(status < 300, "{method} {path}: {status} {reply}");
    Some(serde_json::from_str(&reply).unwrap_or_default())
}

/// Gives the reply's `data`. Vault reads and revokes a token or a secret id by a POST of its
/// accessor, for which the path ends in `#FIELD=ACCESSOR`, whatever the method.
#[track_caller]
pub(super) fn vault(method: &str, path: &str, body: &Value) -> Option<Value> {
    let reply = match path.split_once('#') {
        Some((path, field)) => {
            let (name, accessor) = field.split_once('=').unwrap();
            whole_reply("POST", path, &json!({ name: accessor }))
        }
        None => whole_reply(method, path, body),
    };
    Some(reply?["data"].clone())
}

#[track_caller]
pub(super) fn get(path: &str) -> Option<Value> {
    vault("GET", path, &Value::Null)
}

#[track_caller]
pub(super) fn post(path: &str, body: &Value) -> Value {
    whole_reply("POST", path, body).unwrap()
}

pub(super) fn document() -> Value {
    whole_reply("GET", "/sys/internal/specs/openapi", &Value::Null).unwrap()
}
