//! A test's own bucket, as curl sees it.

use std::io::Write;
use std::process::{Command, Stdio};

use super::HEAD;
use super::relay::Relay;
use super::site::aws_variables;
use crate::clients::elements;

pub(super) struct Bucket {
    pub(super) server: String,
    pub(super) name: String,
}

impl Bucket {
    pub(super) fn create(server: &str) -> Self {
        let bucket = Self {
            server: server.to_owned(),
            name: format!("state-{:016x}", fastrand::u64(..)),
        };
        bucket.put("", b"");
        bucket
    }

    /// Takes what [`Bucket::location`] gave.
    pub(super) fn at(location: &str) -> Self {
        let rest = location.strip_prefix("s3://").unwrap();
        let (name, server) = rest.split_once("/team?endpoint=").unwrap();
        Self {
            server: server.to_owned(),
            name: name.to_owned(),
        }
    }

    pub(super) fn location(&self) -> String {
        format!("s3://{}/team?endpoint={}", self.name, self.server)
    }

    pub(super) fn location_through(&self, relay: &Relay) -> String {
        self.location().replace(&self.server, &relay.url)
    }

    pub(super) fn keys(&self) -> Vec<String> {
        let listing = String::from_utf8(self.get("?list-type=2")).unwrap();
        let keys = elements(&listing, "Key");
        keys.into_iter().map(str::to_owned).collect()
    }

    pub(super) fn segments(&self) -> Vec<String> {
        let mut keys = self.keys();
        keys.retain(|key| key.contains("/log/"));
        keys
    }

    pub(super) fn get(&self, key: &str) -> Vec<u8> {
        self.send("GET", key, b"")
    }

    pub(super) fn put(&self, key: &str, body: &[u8]) {
        self.send("PUT", key, body);
    }

    pub(super) fn delete(&self, key: &str) {
        self.send("DELETE", key, b"");
    }

    pub(super) fn all_bytes(&self) -> Vec<u8> {
        self.keys().iter().flat_map(|key| self.get(key)).collect()
    }

    /// Returns the JSON in the head of the stack `shop`.
    pub(super) fn head(&self) -> serde_json::Value {
        let head = self.get(HEAD);
        let json = head.split(|byte| *byte == b'\n').nth(1).unwrap();
        serde_json::from_slice(json).unwrap()
    }

    pub(super) fn set_format(&self, format: u32) {
        let head = self.get(HEAD);
        let rest = head.strip_prefix(b"caisson-head 1").unwrap();
        let start = format!("caisson-head {format}");
        self.put(HEAD, &[start.as_bytes(), rest].concat());
    }

    fn send(&self, method: &str, key: &str, body: &[u8]) -> Vec<u8> {
        let url = format!("{}/{}/{key}", self.server, self.name);
        let mut command = signed_curl("s3");
        command.args(["-X", method, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
        if method == "PUT" {
            command.args(["-H", "content-type: application/octet-stream"]);
            command.args(["--data-binary", "@-"]);
        }
        let mut child = command.arg(url).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(body).unwrap();
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{method} {key}: {said}");
        output.stdout
    }
}

/// Returns a command that signs as the server's administrator, and fails on an error's status.
pub(super) fn signed_curl(service: &str) -> Command {
    let login = aws_variables().into_values().collect::<Vec<_>>().join(":");
    let mut command = Command::new("curl");
    command
        .args(["-sS", "--noproxy", "*", "--fail-with-body", "-u", &login])
        .args(["--aws-sigv4", &format!("aws:amz:us-east-1:{service}")])
        .stdout(Stdio::piped());
    command
}
