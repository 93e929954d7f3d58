//! A driver's HTTP request, and how it is held against one rule.

use std::collections::BTreeMap;

use caisson_model::setup::HttpRule;
use caisson_model::text::fits;
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::de::IgnoredAny;
use url::{Url, form_urlencoded};

use super::denial::Denial;
use super::json_body::JsonBody;
use crate::text::quoted;

/// Headers that decide where a request goes or where it ends.
const HOST_HEADERS: [&str; 11] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-original-url",
    "x-rewrite-url",
];
/// Headers with which a server may take a request for another kind.
const OVERRIDE_HEADERS: [&str; 3] = [
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

/// A driver's request, parsed. What is judged is what is sent.
#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: bytes::Bytes,
}

impl Request {
    pub(crate) fn parse(
        method: &str,
        url: &str,
        headers: &[(String, String)],
        body: Vec<u8>,
    ) -> Result<Self, Denial> {
        const MOST_HEADERS: usize = 1000;
        let refuse = |why: String| attempt(method, url).because(why);
        let parsed_method = match Method::from_bytes(method.as_bytes()) {
            Ok(parsed)
                if !matches!(parsed, Method::TRACE | Method::CONNECT)
                    && !method.contains(char::is_lowercase) =>
            {
                parsed
            }
            _ => return Err(refuse("no grant allows that method".into())),
        };
        let mut request = Self {
            method: parsed_method,
            url: Url::parse(url).map_err(|error| refuse(format!("it is not a URL ({error})")))?,
            headers: HeaderMap::new(),
            body: body.into(),
        };
        if headers.len() > MOST_HEADERS {
            return Err(refuse(format!("it has more than {MOST_HEADERS} headers")));
        }
        for (name, value) in headers {
            let (Ok(key), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
            else {
                return Err(refuse(format!(
                    "the header {} holds a line break or another illegal character",
                    quoted(name)
                )));
            };
            if HOST_HEADERS.contains(&key.as_str()) {
                return Err(refuse(format!(
                    "only the host sets the header {}",
                    quoted(name)
                )));
            }
            request.headers.append(key, value);
        }
        request.headers.remove(reqwest::header::CONTENT_LENGTH);
        Ok(request)
    }

    pub(crate) fn denial(&self) -> Denial {
        attempt(self.method.as_str(), self.url.as_str())
    }

    /// Returns whether the request only reads, by HTTP's own rules.
    pub(crate) fn is_safe(&self) -> bool {
        self.method.is_safe() && self.body.is_empty() && !self.overrides_method()
    }

    fn overrides_method(&self) -> bool {
        OVERRIDE_HEADERS
            .iter()
            .any(|name| self.headers.contains_key(*name))
            || self.count_in_query("_method") > 0
    }

    fn content_type_has(&self, kind: &str) -> bool {
        let mut types = self.headers.get_all(CONTENT_TYPE).iter();
        types.any(|value| {
            String::from_utf8_lossy(value.as_bytes())
                .to_lowercase()
                .contains(kind)
        })
    }

    pub(super) fn is_form(&self) -> bool {
        self.content_type_has("application/x-www-form-urlencoded")
    }

    pub(super) fn count_in_query(&self, name: &str) -> usize {
        count_fields(self.url.query().unwrap_or_default().as_bytes(), name)
    }

    /// Returns whether a server could find the parameter a second time, and prefer that one.
    fn repeats(&self, name: &str) -> bool {
        let json = serde_json::from_slice::<BTreeMap<String, IgnoredAny>>(&self.body);
        let in_body = match json {
            Ok(fields) if !self.is_form() => fields
                .keys()
                .filter(|key| key.eq_ignore_ascii_case(name))
                .count(),
            _ => count_fields(&self.body, name),
        };
        self.count_in_query(name) + in_body > 1 || self.content_type_has("multipart/")
    }

    pub(super) fn json_body(&self) -> Option<JsonBody<'_>> {
        JsonBody::parse(&self.headers, &self.body)
    }

    /// Counts where a server could find a JSON field. Some merge the query into the body.
    pub(super) fn count_in_json_and_query(&self, body: &JsonBody, name: &str) -> usize {
        body.count(name) + self.count_in_query(name)
    }

    pub(super) fn denial_of_repeat(&self, name: &str) -> Denial {
        self.denial()
            .because(format!("it may give {} more than once", quoted(name)))
    }

    pub(super) fn matches(&self, rule: &HttpRule) -> bool {
        self.matches_apart_from_json(rule)
            && (rule.json.is_empty() || self.json_body().is_some_and(|it| it.meets(&rule.json)))
    }

    pub(super) fn matches_apart_from_json(&self, rule: &HttpRule) -> bool {
        if !fits(&rule.method.to_uppercase(), self.method.as_str()) {
            return false;
        }
        if let Some(path) = &rule.path
            && !fits(path, self.url.path())
        {
            return false;
        }
        let query = self.url.query().unwrap_or_default();
        for (name, pattern) in &rule.query {
            if !has_field(query.as_bytes(), name, pattern) {
                return false;
            }
        }
        for (name, pattern) in &rule.form {
            if !self.is_form() || !has_field(&self.body, name, pattern) {
                return false;
            }
        }
        for (name, pattern) in &rule.header {
            let value = self.headers.get(name).and_then(|value| value.to_str().ok());
            if !value.is_some_and(|value| fits(pattern, value)) {
                return false;
            }
        }
        // An override changes what the request means, so only a rule that names one can admit it.
        !self.overrides_method() || names_an_override(rule)
    }

    /// Returns a part of the rule that the request gives more than once.
    pub(super) fn repeated_part<'a>(&self, rule: &'a HttpRule) -> Option<&'a String> {
        for name in rule.query.keys().chain(rule.form.keys()) {
            if self.repeats(name) {
                return Some(name);
            }
        }
        for name in rule.header.keys() {
            if self.headers.get_all(name).iter().count() > 1 {
                return Some(name);
            }
        }
        if rule.json.is_empty() {
            return None;
        }
        let body = self.json_body()?;
        rule.json
            .keys()
            .find(|name| self.count_in_json_and_query(&body, name) > 1)
    }

    /// Returns the narrowest rule that is likely to fit this request and others like it.
    pub(super) fn suggested_rule(&self) -> HttpRule {
        let pick = |fields: &[u8]| -> BTreeMap<_, _> {
            let names_the_operation = |(name, _): &(String, String)| {
                ["Action", "dryRun", "_method"].contains(&name.as_str())
            };
            form_urlencoded::parse(fields)
                .into_owned()
                .filter(names_the_operation)
                .collect()
        };
        let header = |name: &str| {
            Some((
                name.to_owned(),
                self.headers.get(name)?.to_str().ok()?.to_owned(),
            ))
        };
        let mut rule = HttpRule::default();
        rule.method = self.method.to_string();
        rule.query = pick(self.url.query().unwrap_or_default().as_bytes());
        let header_names = OVERRIDE_HEADERS.into_iter().chain(["x-amz-target"]);
        rule.header = header_names.filter_map(header).collect();
        if self.is_form() {
            rule.form = pick(&self.body);
        }
        if rule.query.is_empty() && rule.header.is_empty() && rule.form.is_empty() {
            rule.path = Some(self.url.path().to_owned());
        }
        rule
    }
}

fn names_an_override(rule: &HttpRule) -> bool {
    rule.query.contains_key("_method")
        || rule
            .header
            .keys()
            .any(|name| OVERRIDE_HEADERS.contains(&name.to_lowercase().as_str()))
}

/// The query is left out of messages, as it may hold a secret.
fn attempt(method: &str, url: &str) -> Denial {
    Denial::of(format!(
        "send {}",
        quoted(&format!(
            "{method} {}",
            url.split(['?', '#']).next().unwrap_or(url)
        ))
    ))
}

/// Counts generously: some servers ignore case, and some split at `;`.
pub(super) fn count_fields(fields: &[u8], name: &str) -> usize {
    let fields = fields
        .split(|byte| *byte == b';')
        .flat_map(form_urlencoded::parse);
    fields
        .filter(|(key, _)| key.trim().eq_ignore_ascii_case(name))
        .count()
}

fn has_field(fields: &[u8], name: &str, pattern: &str) -> bool {
    form_urlencoded::parse(fields).any(|(key, value)| key == name && fits(pattern, &value))
}
