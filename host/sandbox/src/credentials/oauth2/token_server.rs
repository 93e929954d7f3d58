//! Asks a token server for an access token.

use std::time::Duration;

use caisson_system::metadata::MetadataGuard;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use serde_json::Value as Json;
use url::{Position, Url};

use crate::credentials::failure::LoginFailure;
use crate::credentials::scrub::Scrubber;
use crate::net::tls::Trust;
use crate::net::{self, Clients, Compression, Route};
use crate::text::{printable, quoted};

const LARGEST_REPLY: usize = 1 << 20;

pub(in crate::credentials) struct TokenRequest {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) form: String,
    pub(super) client_secret: String,
    pub(super) trust: Trust,
}

/// What the server handed out.
#[derive(Debug, PartialEq)]
pub(super) struct Issued {
    pub(super) access_token: String,
    pub(super) lifetime: Option<Duration>,
}

impl TokenRequest {
    pub(in crate::credentials) fn teach(&self, scrubber: &mut Scrubber) {
        scrubber.add(&self.client_secret);
        scrubber.add_headers(&self.headers);
    }

    /// It follows no redirect, since the request holds the client's secret.
    pub(super) async fn send(&self, metadata: MetadataGuard) -> Result<Issued, LoginFailure> {
        if let Err(refusal) = metadata.check_url(&self.url) {
            return Err(LoginFailure::Refused(
                self.about(&format!("cannot be used: {refusal}")),
            ));
        }
        let mut headers = self.headers.clone();
        let form_type = HeaderValue::from_static("application/x-www-form-urlencoded");
        headers.insert(CONTENT_TYPE, form_type);
        headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        let response = Clients::new(self.trust.clone(), Route::default(), metadata)
            .upload(Method::POST, &self.url, headers, self.form.clone().into())
            .await
            .map_err(|why| LoginFailure::Unavailable(self.about(&format!("failed: {why}"))))?;

        let (status, compression) = (response.status(), Compression::of(response.headers()));
        let Ok(body) = net::read_body(response, compression, LARGEST_REPLY).await else {
            let why = self.about("sent a reply that was cut, damaged or larger than 1 MiB");
            return Err(LoginFailure::Unavailable(why));
        };
        let reply = serde_json::from_slice(&body).unwrap_or(Json::Null);
        if status.is_server_error() || matches!(status.as_u16(), 408 | 429) {
            let why = self.about(&format!("answered {status}"));
            return Err(LoginFailure::Unavailable(why));
        }
        read_reply(status, &reply).map_err(|why| LoginFailure::Refused(self.about(&why)))
    }

    fn about(&self, statement: &str) -> String {
        let mut scrubber = Scrubber::default();
        self.teach(&mut scrubber);
        let url = quoted(&self.url[..Position::AfterPath]);
        let statement = printable(&scrubber.text(statement), 1000);
        format!("the OAuth2 token server {url} {statement}")
    }
}

fn read_reply(status: StatusCode, reply: &Json) -> Result<Issued, String> {
    // Some servers send an error with the status 200.
    if let Some(code) = reply["error"].as_str() {
        return Err(describe_refusal(code, reply["error_description"].as_str()));
    }
    let access_token = reply["access_token"].as_str().unwrap_or_default();
    if !status.is_success() || access_token.is_empty() {
        return Err(format!(
            "answered {status} with no `access_token`: check `tokenUrl`, `clientId` and \
             `clientSecret`"
        ));
    }
    if let Some(kind) = reply["token_type"].as_str()
        && !kind.eq_ignore_ascii_case("bearer")
    {
        let kind = quoted(kind);
        return Err(format!(
            "gave a token of the type {kind}, but only bearer tokens are supported"
        ));
    }
    // Some servers give the number as text, and some give 0 for a token that never expires.
    let seconds = match &reply["expires_in"] {
        Json::String(text) => text.parse().ok(),
        number => number.as_f64(),
    };
    let lifetime = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    Ok(Issued {
        access_token: access_token.to_owned(),
        lifetime: lifetime.filter(|lifetime| !lifetime.is_zero()),
    })
}

fn describe_refusal(code: &str, description: Option<&str>) -> String {
    let mut message = format!("refused the login with {}", quoted(code));
    if let Some(description) = description {
        message += &format!(" ({description})");
    }
    message += match code {
        "invalid_client" | "unauthorized_client" => {
            ": check `clientId` and `clientSecret`, and whether the server wants `sendIn: body`"
        }
        "invalid_scope" => ": check `scopes`",
        _ => "",
    };
    message
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lifetime_is_read_however_servers_write_it() {
        for (written, seconds) in [
            (json!(3600), Some(3600)),
            (json!(3600.0), Some(3600)),
            (json!("3599"), Some(3599)),
            (json!(0), None),
            (json!(-1), None),
            (json!(1e300), None),
            (json!("soon"), None),
            (Json::Null, None),
        ] {
            let reply = json!({ "access_token": "t", "expires_in": written });
            let issued = read_reply(StatusCode::OK, &reply).unwrap();
            assert_eq!(issued.lifetime, seconds.map(Duration::from_secs), "{reply}");
        }
    }
}
