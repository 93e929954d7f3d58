//! Requests under `allow.http`. The host attaches credentials and follows redirects.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::backend;
use crate::error::{Error, ErrorKind, Result};

pub use crate::bindings::base::caisson::driver::http::{Endpoint, Request, Response};

/// This much of a failed reply's body goes into the error.
const EXCERPT_CHARACTERS: usize = 500;

/// Servers begin the names of their `remaining` and `reset` headers in these ways.
const RATE_LIMIT_PREFIXES: [&str; 3] = ["x-ratelimit-", "ratelimit-", "x-rate-limit-"];

/// Every character is escaped, except those that have no special meaning anywhere in a URL.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// Returns the facts about this driver's credentials that are not secret.
pub fn endpoints() -> Vec<Endpoint> {
    backend::http::endpoints()
}

/// Percent-encodes text so that it stays one path segment or query value.
///
/// URLs have no way to spell a segment that is just `.` or `..`: refuse such names.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl Request {
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        Self {
            method: method.into(),
            url: url.into(),
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// Adds a query parameter, encoded.
    #[must_use]
    pub fn query(self, name: &str, value: &str) -> Self {
        let separator = if self.url.contains('?') { '&' } else { '?' };
        Self {
            url: format!("{}{separator}{}={}", self.url, encode(name), encode(value)),
            ..self
        }
    }

    /// Sets a header, replacing any of that name.
    #[must_use]
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers
            .retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.into(), value.into()));
        self
    }

    #[must_use]
    pub fn body(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            body: body.into(),
            ..self.header("content-type", content_type)
        }
    }

    pub fn json(self, body: &impl Serialize) -> Result<Self> {
        Ok(self.body("application/json", serde_json::to_vec(body)?))
    }

    /// Sends the request, and returns the reply whatever its status. To judge that, use
    /// [`Response::success`] or [`Response::found`].
    pub fn send(&self) -> Result<Response> {
        Ok(backend::http::send(self)?)
    }
}

impl Response {
    /// Makes a reply without headers, for tests.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.into(),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Turns any status but 2xx into its [error](Self::error), quoting the body.
    pub fn success(self) -> Result<Self> {
        if self.is_success() {
            return Ok(self);
        }
        let excerpt = excerpt(self.text().trim());
        let separator = if excerpt.is_empty() { "" } else { ": " };
        Err(self.error(format!(
            "the server answered {}{separator}{excerpt}",
            self.status
        )))
    }

    /// Does what [`success`](Self::success) does, but returns `None` for 404 and 410.
    pub fn found(self) -> Result<Option<Self>> {
        if matches!(self.status, 404 | 410) {
            Ok(None)
        } else {
            self.success().map(Some)
        }
    }

    /// Makes an error with this message, the kind that the status means, and the delay that the
    /// headers ask for. A 403 is a rate limit if it has `Retry-After`, or says that no requests
    /// remain.
    pub fn error(&self, message: impl Into<String>) -> Error {
        let mut retry_after = self.retry_after();
        let is_limit_used_up = RATE_LIMIT_PREFIXES
            .iter()
            .any(|prefix| self.rate_limit(prefix, "remaining") == Some(0));
        if is_limit_used_up && matches!(self.status, 403 | 429) {
            retry_after = retry_after.or_else(|| self.until_rate_limit_resets());
        }
        let kind = match self.status {
            400 | 422 => ErrorKind::Invalid,
            401 => ErrorKind::Unauthorized,
            403 if retry_after.is_none() && !is_limit_used_up => ErrorKind::Forbidden,
            403 | 429 => ErrorKind::RateLimited,
            404 | 410 => ErrorKind::NotFound,
            409 => ErrorKind::AlreadyExists,
            501 | 505 => ErrorKind::Other,
            408 | 425 | 500..=599 => ErrorKind::Transient,
            _ => ErrorKind::Other,
        };
        let mut error = Error::new(kind, message);
        error.retry_after = retry_after;
        error
    }

    /// Returns the delay that `Retry-After` gives, in seconds or as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.header("retry-after")?.trim();
        let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
        text.parse()
            .map(Duration::from_secs)
            .ok()
            .or_else(|| httpdate::parse_http_date(text).ok().map(until))
    }

    fn rate_limit(&self, prefix: &str, part: &str) -> Option<u64> {
        // Some servers give fractions of a second, or a list with the nearest limit first.
        self.header(&format!("{prefix}{part}"))?
            .split(['.', ',', ';'])
            .next()?
            .trim()
            .parse()
            .ok()
    }

    fn until_rate_limit_resets(&self) -> Option<Duration> {
        let reset = RATE_LIMIT_PREFIXES
            .iter()
            .find_map(|prefix| self.rate_limit(prefix, "reset"))?;
        // Servers give a delay in seconds, or a Unix time in seconds or milliseconds. Only the size
        // tells which.
        let unix_time = match reset {
            ..1_000_000_000 => return Some(Duration::from_secs(reset)),
            1_000_000_000..1_000_000_000_000 => Duration::from_secs(reset),
            _ => Duration::from_millis(reset),
        };
        unix_time.checked_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?)
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// An unreadable body is a transient error, since the request may well have had its effect.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Error::transient(format!(
                "the server's reply is not the expected JSON: {error}"
            ))
        })
    }
}

/// Returns the start of a text. It ends between words, since the host could not recognise a small
/// piece of a secret.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARACTERS) {
        Some((end, _)) => {
            let is_inside_word =
                |character: char| !character.is_whitespace() && !"\"',".contains(character);
            format!("{}…", text[..end].trim_end_matches(is_inside_word))
        }
        None => text.to_owned(),
    }
}

impl Endpoint {
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings
            .iter()
            .find(|(other, _)| other == name)
            .map(|(_, value)| value.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unreserved_characters_stay_as_they_are() {
        assert_eq!(encode("aZ9-._~"), "aZ9-._~");
        assert_eq!(encode("a b/+*%é\n"), "a%20b%2F%2B%2A%25%C3%A9%0A");
    }

    #[test]
    fn an_excerpt_never_ends_inside_a_word() {
        let padding = "word ".repeat(EXCERPT_CHARACTERS / 5 - 1);
        assert_eq!(
            excerpt(&format!("{padding}a-long-secret")),
            format!("{padding}…")
        );
        assert_eq!(excerpt("short"), "short");
    }

    #[test]
    fn a_rate_limit_resets_after_a_delay_or_at_a_time() {
        let later = SystemTime::UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(3600);
        for reset in [3600, u128::from(later.as_secs()), later.as_millis()] {
            let headers = [
                ("X-RateLimit-Remaining", "0".to_owned()),
                ("X-RateLimit-Reset", reset.to_string()),
            ];
            let headers = headers.map(|(name, value)| (name.to_owned(), value)).into();
            let error = Response {
                headers,
                ..Response::new(403, "")
            }
            .error("limited");
            assert_eq!(error.kind, ErrorKind::RateLimited);
            assert!(
                (3000..=3600).contains(&error.retry_after.unwrap().as_secs()),
                "{reset}"
            );
        }
    }
}
