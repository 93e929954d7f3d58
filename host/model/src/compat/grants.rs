//! What a stack file gives a driver: its code, its rights and its credentials.
//!
//! These are the user's words, evaluated but not interpreted. The sandbox interprets them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::setup;
pub use crate::setup::{DriverLimits, DriverSource, Rights, TCP_CAVEAT};
use crate::value::Value;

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

/// Everything needed to run one driver instance with one set of rights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DriverSetup {
    /// This is the key under `drivers`, with the instance's key if the driver has `forEach`.
    pub name: Address,
    pub source: DriverSource,
    pub rights: Rights,
    /// Unless the rights are `Write`, this has `readConfig` laid over `config`.
    pub config: Value,
    pub grants: Grants,
    /// These are the entries of `credentials`. Unless the rights are `Write`, those of
    /// `readCredentials` take their place.
    pub credentials: Vec<Value>,
    pub limits: DriverLimits,
}

impl Grants {
    /// Returns one line for each entry, as `key: entry`.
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
    /// Writes the rule as JSON, so that it can be pasted into a stack file.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

// The released types have no room for conditions on a JSON body, and must not grant more for that.
// So a rule carries each one as a header whose name no request can have, and a conditional grant
// becomes its own JSON, which is no URL's prefix.

const JSON_FIELD_PREFIX: &str = "json:";

impl From<setup::HttpRule> for HttpRule {
    fn from(from: setup::HttpRule) -> Self {
        let mut header = from.header;
        for (field, pattern) in from.json {
            header.insert(format!("{JSON_FIELD_PREFIX}{field}"), pattern);
        }
        Self {
            method: from.method,
            path: from.path,
            query: from.query,
            header,
            form: from.form,
        }
    }
}

impl From<HttpRule> for setup::HttpRule {
    fn from(from: HttpRule) -> Self {
        let (mut header, mut json) = (BTreeMap::new(), BTreeMap::new());
        for (name, pattern) in from.header {
            match name.strip_prefix(JSON_FIELD_PREFIX) {
                Some(field) => json.insert(field.to_owned(), pattern),
                None => header.insert(name, pattern),
            };
        }
        Self {
            method: from.method,
            path: from.path,
            query: from.query,
            header,
            form: from.form,
            json,
        }
    }
}

impl From<setup::Grants> for Grants {
    fn from(from: setup::Grants) -> Self {
        Self {
            read: from.read,
            write: from.write,
            http: from.http.iter().map(ToString::to_string).collect(),
            http_read: from.http_read.into_iter().map(Into::into).collect(),
            http_probe: from.http_probe.into_iter().map(Into::into).collect(),
            tcp: from.tcp,
        }
    }
}

impl From<Grants> for setup::Grants {
    fn from(from: Grants) -> Self {
        let http_grant = |text: String| serde_json::from_str(&text).unwrap_or_else(|_| text.into());
        Self {
            read: from.read,
            write: from.write,
            http: from.http.into_iter().map(http_grant).collect(),
            http_read: from.http_read.into_iter().map(Into::into).collect(),
            http_probe: from.http_probe.into_iter().map(Into::into).collect(),
            tcp: from.tcp,
        }
    }
}

impl From<setup::DriverSetup> for DriverSetup {
    fn from(from: setup::DriverSetup) -> Self {
        Self {
            name: from.name,
            source: from.source,
            rights: from.rights,
            config: from.config,
            grants: from.grants.into(),
            credentials: from.credentials,
            limits: from.limits,
        }
    }
}

impl From<DriverSetup> for setup::DriverSetup {
    fn from(from: DriverSetup) -> Self {
        Self {
            grants: from.grants.into(),
            credentials: from.credentials,
            limits: from.limits,
            ..Self::new(from.name, from.source, from.rights, from.config)
        }
    }
}
