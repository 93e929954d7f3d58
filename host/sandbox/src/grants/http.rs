//! `allow.http`, and the rules that let a request through when the phase cannot write.

use std::collections::BTreeMap;

use caisson_model::grants::{Grants, HttpRule, Rights};
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::de::IgnoredAny;
use url::{Url, form_urlencoded};

use super::url_prefix::check_plain;
use super::{Denial, UrlPrefix};
use crate::text::{fits, quoted};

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
        let parsed_method = Method::from_bytes(method.as_bytes()).ok().filter(|parsed| {
            !matches!(*parsed, Method::TRACE | Method::CONNECT)
                && !method.contains(char::is_lowercase)
        });
        let mut request = Self {
            method: parsed_method.ok_or_else(|| refuse("no grant allows that method".into()))?,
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

    /// Whether the request only reads, by HTTP's own rules.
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

    fn is_form(&self) -> bool {
        self.content_type_has("application/x-www-form-urlencoded")
    }

    fn count_in_query(&self, name: &str) -> usize {
        count_fields(self.url.query().unwrap_or_default().as_bytes(), name)
    }

    /// Whether a server could find the parameter a second time, and prefer that one.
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

    fn matches(&self, rule: &HttpRule) -> bool {
        let has = |fields: &[u8], (name, pattern): (&String, &String)| {
            form_urlencoded::parse(fields)
                .any(|(key, value)| key == **name && fits(pattern, &value))
        };
        let has_header = |(name, pattern): (&String, &String)| {
            self.headers
                .get(name)
                .and_then(|value| value.to_str().ok())
                .is_some_and(|value| fits(pattern, value))
        };
        fits(&rule.method.to_uppercase(), self.method.as_str())
            && rule
                .path
                .as_ref()
                .is_none_or(|path| fits(path, self.url.path()))
            && rule
                .query
                .iter()
                .all(|field| has(self.url.query().unwrap_or_default().as_bytes(), field))
            && rule
                .form
                .iter()
                .all(|field| self.is_form() && has(&self.body, field))
            && rule.header.iter().all(has_header)
            && (!self.overrides_method() || names_an_override(rule))
    }

    fn repeated_part<'a>(&self, rule: &'a HttpRule) -> Option<&'a String> {
        let field = rule
            .query
            .keys()
            .chain(rule.form.keys())
            .find(|name| self.repeats(name));
        field.or_else(|| {
            rule.header
                .keys()
                .find(|name| self.headers.get_all(*name).iter().count() > 1)
        })
    }

    /// The narrowest rule that is likely to fit this request and others like it.
    fn suggested_rule(&self) -> HttpRule {
        let pick = |fields: &[u8]| -> BTreeMap<_, _> {
            let telling = |(name, _): &(String, String)| {
                ["Action", "dryRun", "_method"].contains(&name.as_str())
            };
            form_urlencoded::parse(fields)
                .into_owned()
                .filter(telling)
                .collect()
        };
        let header = |name: &str| {
            Some((
                name.to_owned(),
                self.headers.get(name)?.to_str().ok()?.to_owned(),
            ))
        };
        let mut rule = HttpRule {
            method: self.method.to_string(),
            path: None,
            query: pick(self.url.query().unwrap_or_default().as_bytes()),
            header: OVERRIDE_HEADERS
                .into_iter()
                .chain(["x-amz-target"])
                .filter_map(header)
                .collect(),
            form: if self.is_form() {
                pick(&self.body)
            } else {
                BTreeMap::new()
            },
        };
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
fn count_fields(fields: &[u8], name: &str) -> usize {
    let fields = fields
        .split(|byte| *byte == b';')
        .flat_map(form_urlencoded::parse);
    fields
        .filter(|(key, _)| key.trim().eq_ignore_ascii_case(name))
        .count()
}

#[derive(Default)]
pub(crate) struct HttpGrants {
    prefixes: Vec<UrlPrefix>,
    read: Vec<HttpRule>,
    probe: Vec<HttpRule>,
}

impl HttpGrants {
    pub(crate) fn new(grants: &Grants) -> Result<Self, String> {
        let parse = |text: &String| {
            UrlPrefix::parse(text)
                .map_err(|why| format!("cannot grant {} under `allow.http`: {why}", quoted(text)))
        };
        for rule in grants.http_read.iter().chain(&grants.http_probe) {
            let refuse = |why| Err(format!("cannot grant {}: {why}", quoted(&rule.to_string())));
            if Method::from_bytes(rule.method.as_bytes()).is_err() {
                return refuse("`method` is one HTTP method, such as POST");
            } else if rule
                .path
                .as_ref()
                .is_some_and(|path| !path.starts_with(['/', '*']))
            {
                return refuse("`path` is the URL's whole path, so it starts with `/` or `*`");
            } else if rule
                .header
                .keys()
                .any(|name| HeaderName::try_from(name).is_err())
            {
                return refuse("a key under `header` is not a header's name");
            }
        }
        let prefixes = grants.http.iter().map(parse).collect::<Result<_, _>>()?;
        Ok(Self {
            prefixes,
            read: grants.http_read.clone(),
            probe: grants.http_probe.clone(),
        })
    }

    /// `for_aws` says that the request will be signed: AWS obeys an `Action` in a GET too.
    pub(crate) fn check(
        &self,
        request: &Request,
        rights: Rights,
        for_aws: bool,
    ) -> Result<(), Denial> {
        check_plain(&request.url).map_err(|why| request.denial().because(why))?;
        if !self
            .prefixes
            .iter()
            .any(|prefix| prefix.covers(&request.url))
        {
            return Err(request
                .denial()
                .allowed_by("http", self.suggested_prefix(&request.url)));
        }
        let names_action = for_aws
            && (request.count_in_query("Action") > 0
                || request.headers.contains_key("x-amz-target"));
        if rights == Rights::Write || (request.is_safe() && !names_action) {
            return Ok(());
        }
        let probes = if rights == Rights::Probe {
            self.probe.as_slice()
        } else {
            &[]
        };
        let matched = self
            .read
            .iter()
            .chain(probes)
            .filter(|rule| request.matches(rule));
        match matched.map(|rule| request.repeated_part(rule)).min() {
            Some(None) => Ok(()),
            Some(Some(name)) => Err(request
                .denial()
                .because(format!("it may give {} more than once", quoted(name)))),
            None => {
                let key = if rights == Rights::Probe {
                    "httpProbe"
                } else {
                    "httpRead"
                };
                let denial = request
                    .denial()
                    .because("this call can only read, and the request might change something");
                Err(denial.allowed_by(key, request.suggested_rule()))
            }
        }
    }

    /// The origin, unless the user has already chosen to grant only a part of it.
    fn suggested_prefix(&self, url: &Url) -> String {
        let origin = url.origin().ascii_serialization();
        let in_part = UrlPrefix::parse(&origin)
            .is_ok_and(|whole| self.prefixes.iter().any(|part| whole.includes(part)));
        if in_part { origin + url.path() } else { origin }
    }
}

#[cfg(test)]
mod tests;
