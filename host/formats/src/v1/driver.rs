//! The record of one driver instance, with its grants.

use std::borrow::Cow;
use std::collections::BTreeMap;

use caisson_model::{Value, records, setup};
use serde::{Deserialize, Serialize};

/// The stored form of [`records::DriverRecord`].
#[derive(Serialize, Deserialize)]
pub struct DriverRecord<'a> {
    source: DriverSource,
    digest: Cow<'a, str>,
    config: Cow<'a, Value>,
    grants: Grants,
}

#[derive(Serialize, Deserialize)]
struct DriverSource {
    location: String,
    sha256: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Grants {
    read: Vec<String>,
    write: Vec<String>,
    http: Vec<HttpGrant>,
    http_read: Vec<HttpRule>,
    http_probe: Vec<HttpRule>,
    tcp: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum HttpGrant {
    Prefix(String),
    Conditional { url: String, json: Patterns },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct HttpRule {
    method: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    query: Patterns,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    header: Patterns,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    form: Patterns,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    json: Patterns,
}

/// The pattern that each named part of a request must match.
type Patterns = BTreeMap<String, String>;

impl<'a> From<&'a records::DriverRecord> for DriverRecord<'a> {
    fn from(driver: &'a records::DriverRecord) -> Self {
        Self {
            source: DriverSource {
                location: driver.source.location.clone(),
                sha256: driver.source.sha256.clone(),
            },
            digest: Cow::Borrowed(&driver.digest),
            config: Cow::Borrowed(&driver.config),
            grants: Grants::from(&driver.grants),
        }
    }
}

impl From<DriverRecord<'_>> for records::DriverRecord {
    fn from(stored: DriverRecord<'_>) -> Self {
        let source = setup::DriverSource {
            location: stored.source.location,
            sha256: stored.source.sha256,
        };
        Self::new(
            source,
            stored.digest.into_owned(),
            stored.config.into_owned(),
            stored.grants.into(),
        )
    }
}

impl From<&setup::Grants> for Grants {
    fn from(grants: &setup::Grants) -> Self {
        Self {
            read: grants.read.clone(),
            write: grants.write.clone(),
            http: grants.http.iter().map(Into::into).collect(),
            http_read: grants.http_read.iter().map(Into::into).collect(),
            http_probe: grants.http_probe.iter().map(Into::into).collect(),
            tcp: grants.tcp.clone(),
        }
    }
}

impl From<Grants> for setup::Grants {
    fn from(stored: Grants) -> Self {
        let mut grants = Self::default();
        grants.read = stored.read;
        grants.write = stored.write;
        grants.http = stored.http.into_iter().map(Into::into).collect();
        grants.http_read = stored.http_read.into_iter().map(Into::into).collect();
        grants.http_probe = stored.http_probe.into_iter().map(Into::into).collect();
        grants.tcp = stored.tcp;
        grants
    }
}

impl From<&setup::HttpGrant> for HttpGrant {
    fn from(grant: &setup::HttpGrant) -> Self {
        if grant.json.is_empty() {
            return Self::Prefix(grant.url.clone());
        }
        Self::Conditional {
            url: grant.url.clone(),
            json: grant.json.clone(),
        }
    }
}

impl From<HttpGrant> for setup::HttpGrant {
    fn from(stored: HttpGrant) -> Self {
        match stored {
            HttpGrant::Prefix(url) => Self::from(url),
            HttpGrant::Conditional { url, json } => {
                let mut grant = Self::from(url);
                grant.json = json;
                grant
            }
        }
    }
}

impl From<&setup::HttpRule> for HttpRule {
    fn from(rule: &setup::HttpRule) -> Self {
        Self {
            method: rule.method.clone(),
            path: rule.path.clone(),
            query: rule.query.clone(),
            header: rule.header.clone(),
            form: rule.form.clone(),
            json: rule.json.clone(),
        }
    }
}

impl From<HttpRule> for setup::HttpRule {
    fn from(stored: HttpRule) -> Self {
        let mut rule = Self::default();
        rule.method = stored.method;
        rule.path = stored.path;
        rule.query = stored.query;
        rule.header = stored.header;
        rule.form = stored.form;
        rule.json = stored.json;
        rule
    }
}
