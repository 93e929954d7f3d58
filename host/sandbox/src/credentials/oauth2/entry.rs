//! Reads the `oauth2` key of a credential.

use reqwest::header::HeaderMap;
use url::{Url, form_urlencoded};

use super::token_server::TokenRequest;
use crate::credentials::authentication::Authentication;
use crate::credentials::credential::destination;
use crate::credentials::entry::Entry;
use crate::credentials::query::encode;
use crate::net::tls::Trust;
use crate::text::quoted;

pub(in crate::credentials) const KEYS: [&str; 7] = [
    "tokenUrl",
    "clientId",
    "clientSecret",
    "scopes",
    "parameters",
    "sendIn",
    "ca",
];
/// The keys above set these, so `parameters` may not.
const OWN_PARAMETERS: [&str; 4] = ["grant_type", "client_id", "client_secret", "scope"];

/// `roots` is what `ca` holds. Without it, a token server beside the API is trusted as that is.
pub(in crate::credentials) fn read(
    entry: &Entry,
    roots: Option<&[u8]>,
    api_url: &str,
    api_trust: &Trust,
) -> Result<TokenRequest, String> {
    let url = token_url(&required(entry, "tokenUrl")?)?;
    let client_id = required(entry, "clientId")?;
    // Were a certificate enough, a driver could ask the token server for a token of its own.
    let client_secret = required(entry, "clientSecret")?;

    let mut form = form_urlencoded::Serializer::new(String::new());
    form.append_pair("grant_type", "client_credentials");
    let scopes = entry.text_list("scopes")?;
    if !scopes.is_empty() {
        form.append_pair("scope", &scopes.join(" "));
    }
    for (name, value) in entry.texts("parameters")? {
        if OWN_PARAMETERS.contains(&name) {
            let name = quoted(name);
            return Err(format!(
                "Caisson sets {name} itself, so take it out of `oauth2.parameters`"
            ));
        }
        form.append_pair(name, &value);
    }
    let headers = match entry.text("sendIn")?.as_deref() {
        None | Some("header") => {
            // Section 2.3.1 of the RFC wants both encoded, unlike in plain basic authentication.
            let mut basic = Authentication::default();
            basic.set_basic(&encode(&client_id), &encode(&client_secret))?;
            basic.headers
        }
        Some("body") => {
            form.append_pair("client_id", &client_id);
            form.append_pair("client_secret", &client_secret);
            HeaderMap::new()
        }
        Some(_) => return Err("`oauth2.sendIn` must be `header` or `body`".into()),
    };

    let is_beside_the_api = Url::parse(api_url).is_ok_and(|api| api.origin() == url.origin());
    let trust = if roots.is_none() && is_beside_the_api {
        api_trust.clone()
    } else {
        Trust::new(roots)?
    };
    Ok(TokenRequest {
        url,
        headers,
        form: form.finish(),
        client_secret,
        trust,
    })
}

fn required(entry: &Entry, key: &str) -> Result<String, String> {
    // A secret read from a file usually ends in a line break.
    match entry.text(key)?.as_deref().map(str::trim) {
        None | Some("") => Err(format!("`oauth2` needs `{key}`")),
        Some(text) => Ok(text.to_owned()),
    }
}

fn token_url(text: &str) -> Result<Url, String> {
    // A token server's URL may have a query, which a prefix may not.
    let before_query = text.split('?').next().unwrap_or_default();
    destination(before_query).map_err(|why| format!("`oauth2.tokenUrl`: {why}"))?;
    Url::parse(text).map_err(|error| format!("`oauth2.tokenUrl` is not a URL: {error}"))
}
