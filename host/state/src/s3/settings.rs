//! Reads an `s3://` URL. No error repeats a value that may be a secret.

use std::collections::BTreeMap;
use std::time::Duration;

use caisson_model::nearest;
use jiff::SignedDuration;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::error::{Error, Result};

const NAMES: [&str; 10] = [
    "addressing",
    "allowExec",
    "bucketOwner",
    "encryption",
    "endpoint",
    "kmsKeyId",
    "lease",
    "profile",
    "region",
    "timeout",
];
/// This leaves room for the longest names of a stack and its environment.
const LONGEST_PREFIX: usize = 600;
const DEFAULT_LEASE: Duration = Duration::from_secs(60);
const SHORTEST_LEASE_SECONDS: u64 = 5;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_TIME_SECONDS: u64 = 24 * 3600;
const NO_KEYS: &str = "an s3:// URL takes no keys. Give them in AWS_ACCESS_KEY_ID and \
                       AWS_SECRET_ACCESS_KEY, or name a `profile`";

#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub(super) bucket: String,
    /// This is empty, or ends with a slash.
    pub(super) prefix: String,
    pub(super) region: Option<String>,
    pub(super) profile: Option<String>,
    pub(super) allow_exec: bool,
    pub(super) endpoint: Option<String>,
    pub(super) addressing: Option<Addressing>,
    /// The value of `x-amz-server-side-encryption`.
    pub(super) encryption: Option<String>,
    pub(super) kms_key_id: Option<String>,
    pub(super) bucket_owner: Option<String>,
    pub(super) lease: Duration,
    pub(super) timeout: Duration,
}

/// Where a request names the bucket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Addressing {
    Path,
    VirtualHost,
}

/// The URL's settings by name, percent-decoded.
struct Query(BTreeMap<&'static str, String>);

impl Settings {
    /// `text` is what follows `s3://`.
    pub(super) fn parse(text: &str) -> Result<Self> {
        if text.contains('#') {
            return Err(invalid("write a `#` in an s3:// URL as %23"));
        }
        let (path, query) = text.split_once('?').unwrap_or((text, ""));
        let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
        let (bucket, prefix) = (checked_bucket(bucket)?, checked_prefix(prefix)?);

        let query = Query::parse(query)?;
        let kms_key_id = query.word("kmsKeyId")?;
        let encryption = query.choice("encryption", &["AES256", "aws:kms", "aws:kms:dsse"])?;
        let encryption = match (encryption, &kms_key_id) {
            (Some("AES256"), Some(_)) => {
                return Err(invalid("`kmsKeyId` does not go with `encryption=AES256`"));
            }
            (None, Some(_)) => Some("aws:kms"),
            (given, _) => given,
        };
        let addressing = match query.choice("addressing", &["path", "virtual"])? {
            Some("path") => Some(Addressing::Path),
            Some(_) => Some(Addressing::VirtualHost),
            None => None,
        };
        let lease = query.time("lease", SHORTEST_LEASE_SECONDS)?;
        let lease = lease.unwrap_or(DEFAULT_LEASE);
        // A request that gets no answer must leave time to try again before the lease expires.
        let default_timeout = DEFAULT_TIMEOUT.min(lease / 3);
        Ok(Self {
            bucket,
            prefix,
            region: query.word("region")?,
            profile: query.0.get("profile").cloned(),
            allow_exec: query.choice("allowExec", &["true", "false"])? == Some("true"),
            endpoint: query.endpoint()?,
            addressing,
            encryption: encryption.map(str::to_owned),
            kms_key_id,
            bucket_owner: query.word("bucketOwner")?,
            lease,
            timeout: query.time("timeout", 1)?.unwrap_or(default_timeout),
        })
    }
}

impl Query {
    fn parse(text: &str) -> Result<Self> {
        let mut values = BTreeMap::new();
        for pair in text.split('&').filter(|pair| !pair.is_empty()) {
            let (written, value) = pair.split_once('=').unwrap_or((pair, ""));
            let Some(name) = NAMES.into_iter().find(|name| *name == written) else {
                return Err(unknown_setting(written));
            };
            let value = decode(value, &format!("`{name}`"))?;
            // An unset variable in a script must not quietly choose the default.
            if value.is_empty() {
                return Err(invalid(format!("`{name}` has no value")));
            }
            if values.insert(name, value).is_some() {
                return Err(invalid(format!("`{name}` is given twice")));
            }
        }
        Ok(Self(values))
    }

    /// Returns a value that can go into a header.
    fn word(&self, name: &str) -> Result<Option<String>> {
        let value = self.0.get(name);
        if value.is_some_and(|value| !value.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(invalid(format!("`{name}` must be ASCII, with no spaces")));
        }
        Ok(value.cloned())
    }

    fn choice(&self, name: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        let Some(value) = self.0.get(name) else {
            return Ok(None);
        };
        match choices.iter().find(|choice| *choice == value) {
            Some(choice) => Ok(Some(choice)),
            None => Err(invalid(format!(
                "`{name}` must be one of {}",
                choices.join(", ")
            ))),
        }
    }

    fn time(&self, name: &str, fewest_seconds: u64) -> Result<Option<Duration>> {
        let Some(value) = self.0.get(name) else {
            return Ok(None);
        };
        let seconds = match value.parse::<SignedDuration>() {
            Ok(time) => u64::try_from(time.as_secs()).ok(),
            Err(_) => value.parse().ok(),
        };
        match seconds {
            Some(seconds) if (fewest_seconds..=LONGEST_TIME_SECONDS).contains(&seconds) => {
                Ok(Some(Duration::from_secs(seconds)))
            }
            _ => Err(invalid(format!(
                "`{name}` must be a time from {fewest_seconds}s to 24h, such as 90s or 5m"
            ))),
        }
    }

    fn endpoint(&self) -> Result<Option<String>> {
        let Some(text) = self.0.get("endpoint") else {
            return Ok(None);
        };
        match Url::parse(text) {
            Ok(url) if !url.username().is_empty() || url.password().is_some() => {
                Err(invalid(NO_KEYS))
            }
            Ok(url)
                if matches!(url.scheme(), "http" | "https")
                    && url.query().is_none()
                    && url.fragment().is_none() =>
            {
                Ok(Some(text.clone()))
            }
            _ => Err(invalid(
                "`endpoint` must be a URL with no query, such as https://minio.example.com:9000",
            )),
        }
    }
}

fn checked_bucket(name: &str) -> Result<String> {
    // A secret key may hold a slash, which would hide the `@` from here, but not the colon.
    if name.contains(['@', ':']) {
        return Err(invalid(format!(
            "the part after s3:// must be a bucket's name. A server goes in `?endpoint=URL`, and \
             {NO_KEYS}"
        )));
    }
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphanumeric());
    if !(3..=255).contains(&name.len()) || !starts_well || !name.bytes().all(is_allowed) {
        return Err(invalid(
            "write s3://BUCKET/PREFIX, where the bucket's name has at least 3 letters, digits, \
             dots or hyphens",
        ));
    }
    if name.ends_with("--x-s3") {
        return Err(invalid(
            "a directory bucket cannot hold state; use a general purpose bucket",
        ));
    }
    Ok(name.to_owned())
}

fn checked_prefix(text: &str) -> Result<String> {
    if text.is_empty() {
        return Ok(String::new());
    }
    let text = text.strip_suffix('/').unwrap_or(text);
    let prefix = decode(text, "the prefix")?;
    if prefix.len() > LONGEST_PREFIX {
        return Err(invalid(format!(
            "the prefix is over the limit of {LONGEST_PREFIX} bytes"
        )));
    }
    // Clients, proxies and servers each tidy such paths in their own way.
    if prefix
        .split('/')
        .any(|part| ["", ".", ".."].contains(&part))
    {
        return Err(invalid(
            "no part of the prefix may be empty, `.` or `..`; look for a doubled slash",
        ));
    }
    Ok(prefix + "/")
}

fn decode(text: &str, what: &str) -> Result<String> {
    // XML has no way to spell these, and a listing repeats the prefix.
    let is_unprintable = |each: char| each.is_control() || matches!(each, '\u{fffe}' | '\u{ffff}');
    match percent_decode_str(text).decode_utf8() {
        Ok(text) if !text.contains(is_unprintable) => Ok(text.into_owned()),
        _ => Err(invalid(format!(
            "{what} must be UTF-8, with no control characters or line breaks"
        ))),
    }
}

fn unknown_setting(written: &str) -> Error {
    let folded = written.replace(['_', '-'], "").to_lowercase();
    let names_a_secret = ["secret", "accesskey", "token", "password"];
    if names_a_secret.iter().any(|word| folded.contains(word)) {
        return invalid(NO_KEYS);
    }
    let advice = match nearest(written, NAMES) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("the settings are {}", NAMES.join(", ")),
    };
    // Anything that does not look like a name may be a part of a secret.
    let is_plain = written.len() <= 24 && folded.bytes().all(|byte| byte.is_ascii_alphabetic());
    if is_plain {
        invalid(format!("an s3:// URL has no setting `{written}`; {advice}"))
    } else {
        invalid(format!("the s3:// URL has an unknown setting; {advice}"))
    }
}

fn invalid(reason: impl Into<String>) -> Error {
    Error::Location(reason.into())
}
