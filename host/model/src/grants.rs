//! What a stack file gives a driver: its code, its rights and its credentials.
//!
//! These are the user's words, evaluated but not interpreted. The sandbox interprets them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Address, Value, limits};

/// Said wherever a `tcp` grant is shown.
pub const TCP_CAVEAT: &str =
    "the host cannot read this traffic, so the driver could write during a plan";

/// Where a driver's code comes from.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DriverSource {
    /// A built-in's name, a path from the root stack's folder, or an `https://` or `oci://` URL.
    pub location: String,
    /// Lower-case hex. Required for a URL.
    pub sha256: Option<String>,
}

/// The `allow` key of a driver.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Grants {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub http: Vec<String>,
    pub http_read: Vec<HttpRule>,
    pub http_probe: Vec<HttpRule>,
    pub tcp: Vec<String>,
}

/// A request that is allowed without write rights, although its method is not GET, HEAD or OPTIONS.
///
/// Every part that is given must match. `*` in a value matches any run of characters.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpRule {
    pub method: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub query: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub header: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub form: BTreeMap<String, String>,
}

/// What a call may do. An instance never changes rights.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rights {
    /// Read-only folders, safe HTTP methods and `httpRead`.
    Read,
    /// The same, and `httpProbe`.
    Probe,
    Write,
}

/// The `limits` key of a driver.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct DriverLimits {
    pub memory_bytes: u64,
    pub call_ms: u64,
    /// Calls in flight at once.
    pub parallelism: u32,
}

impl Default for DriverLimits {
    fn default() -> Self {
        Self {
            memory_bytes: limits::DEFAULT_DRIVER_MEMORY_BYTES,
            call_ms: limits::DEFAULT_CALL_MS,
            parallelism: 16,
        }
    }
}

/// Everything needed to run one driver instance with one set of rights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DriverSetup {
    /// The key under `drivers`, with the instance's key if it has `forEach`.
    pub name: Address,
    pub source: DriverSource,
    pub rights: Rights,
    /// `readConfig` laid over `config` unless the rights are `Write`.
    pub config: Value,
    pub grants: Grants,
    /// The entries of `credentials`, or of `readCredentials` unless the rights are `Write`.
    pub credentials: Vec<Value>,
    pub limits: DriverLimits,
}

impl Grants {
    /// One line for each entry, as `key: entry`.
    pub fn lines(&self) -> Vec<String> {
        fn each<T: fmt::Display>(key: &str, entries: &[T]) -> Vec<String> {
            entries
                .iter()
                .map(|entry| format!("{key}: {entry}"))
                .collect()
        }
        [
            each("read", &self.read),
            each("write", &self.write),
            each("http", &self.http),
            each("httpRead", &self.http_read),
            each("httpProbe", &self.http_probe),
            self.tcp
                .iter()
                .map(|entry| format!("tcp: {entry} ({TCP_CAVEAT})"))
                .collect(),
        ]
        .concat()
    }
}

impl fmt::Display for HttpRule {
    /// JSON, which is also how a stack file can spell it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
