//! What a stack file gives a driver: its code, its rights and its credentials.
//!
//! These are the user's words, evaluated but not interpreted. The sandbox interprets them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::limits;
use crate::value::Value;

/// This is said wherever a `tcp` grant is shown.
pub const TCP_CAVEAT: &str =
    "the host cannot read this traffic, so the driver could write during a plan";

/// Where a driver's code comes from.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DriverSource {
    /// A built-in's name, a path from the root stack's folder, or an `https://` or `oci://` URL.
    pub location: String,
    /// The digest in lower-case hex. A URL must have one.
    pub sha256: Option<String>,
}

/// The `allow` key of a driver. Its serde form is how a stack file spells it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Grants {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub http: Vec<HttpGrant>,
    pub http_read: Vec<HttpRule>,
    pub http_probe: Vec<HttpRule>,
    pub tcp: Vec<String>,
}

/// One entry of `allow.http`: the URLs that a driver may request, and perhaps only with some
/// bodies.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "WrittenHttpGrant", into = "WrittenHttpGrant")]
#[non_exhaustive]
pub struct HttpGrant {
    /// A URL prefix.
    pub url: String,
    /// Patterns for top-level fields of a JSON body, as in [`HttpRule::json`].
    pub json: BTreeMap<String, String>,
}

/// A stack file writes a grant with no conditions as the bare prefix.
#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum WrittenHttpGrant {
    Prefix(String),
    Conditional {
        url: String,
        #[serde(default)]
        json: BTreeMap<String, String>,
    },
}

/// A request that is allowed without write rights, although its method is not GET, HEAD or OPTIONS.
///
/// Every part that is given must match. `*` in a value matches any run of characters.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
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
    /// Patterns for top-level fields of a JSON body. A body that repeats such a field is refused.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub json: BTreeMap<String, String>,
}

/// What a call may do. An instance of a driver never changes its rights.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rights {
    /// Allows reading folders, the safe HTTP methods, and the requests under `httpRead`.
    Read,
    /// This also allows the requests under `httpProbe`.
    Probe,
    Write,
}

/// The `limits` key of a driver.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct DriverLimits {
    pub memory_bytes: u64,
    pub call_ms: u64,
    /// The number of calls that may be in flight at once.
    pub parallelism: u32,
}

/// Everything needed to run one driver instance with one set of rights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DriverSetup {
    /// The key under `drivers`, with the instance's key if it has `forEach`.
    pub name: Address,
    pub source: DriverSource,
    pub rights: Rights,
    /// This is `readConfig` laid over `config`, unless the rights are `Write`.
    pub config: Value,
    pub grants: Grants,
    /// The entries of `readCredentials`, or of `credentials` if the rights are `Write`.
    pub credentials: Vec<Value>,
    pub limits: DriverLimits,
    /// The driver is opened with no grants and no credentials, only to describe types. The host
    /// answers with any entry that it has cached for this code and config, fixed or not.
    #[serde(default)]
    pub is_offline: bool,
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

impl DriverSetup {
    /// Makes a setup with no grants, no credentials and the default limits.
    pub fn new(name: Address, source: DriverSource, rights: Rights, config: Value) -> Self {
        Self {
            name,
            source,
            rights,
            config,
            grants: Grants::default(),
            credentials: Vec::new(),
            limits: DriverLimits::default(),
            is_offline: false,
        }
    }
}

impl Grants {
    /// Returns one line for each entry, as `key: entry`.
    pub fn lines(&self) -> Vec<String> {
        fn add<T: fmt::Display>(lines: &mut Vec<String>, key: &str, entries: &[T]) {
            for entry in entries {
                lines.push(format!("{key}: {entry}"));
            }
        }
        let mut lines = Vec::new();
        add(&mut lines, "read", &self.read);
        add(&mut lines, "write", &self.write);
        add(&mut lines, "http", &self.http);
        add(&mut lines, "httpRead", &self.http_read);
        add(&mut lines, "httpProbe", &self.http_probe);
        for entry in &self.tcp {
            lines.push(format!("tcp: {entry} ({TCP_CAVEAT})"));
        }
        lines
    }
}

impl From<String> for HttpGrant {
    fn from(url: String) -> Self {
        Self {
            url,
            json: BTreeMap::new(),
        }
    }
}

impl From<WrittenHttpGrant> for HttpGrant {
    fn from(written: WrittenHttpGrant) -> Self {
        match written {
            WrittenHttpGrant::Prefix(url) => url.into(),
            WrittenHttpGrant::Conditional { url, json } => Self { url, json },
        }
    }
}

impl From<HttpGrant> for WrittenHttpGrant {
    fn from(HttpGrant { url, json }: HttpGrant) -> Self {
        if json.is_empty() {
            Self::Prefix(url)
        } else {
            Self::Conditional { url, json }
        }
    }
}

impl fmt::Display for HttpGrant {
    /// Writes the grant as a stack file can spell it.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.json.is_empty() {
            return formatter.write_str(&self.url);
        }
        formatter.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Display for HttpRule {
    /// Writes the rule as JSON, which is also how a stack file can spell it.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
