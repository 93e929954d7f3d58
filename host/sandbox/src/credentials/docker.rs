//! The login that `docker login` stored for a registry, where no credential helper took it.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use caisson_system::files;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use serde::Deserialize;

use super::scrub::Scrubber;
use crate::host_environment::HostEnvironment;
use crate::text::quoted;

#[derive(Default)]
pub(crate) struct RegistryLogin {
    /// A user name and password, as an `Authorization` header.
    pub(crate) basic: Option<HeaderValue>,
    /// An OAuth refresh token, for the registry's token server alone.
    pub(crate) identity_token: Option<String>,
    /// A token that the registry itself takes, as an `Authorization` header.
    pub(crate) bearer: Option<HeaderValue>,
}

#[derive(Deserialize)]
struct Config {
    auths: Option<BTreeMap<String, StoredLogin>>,
}

#[derive(Deserialize)]
struct StoredLogin {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

impl RegistryLogin {
    /// The login is empty if none is stored.
    pub(crate) fn read(registry: &str, environment: HostEnvironment) -> Result<Self, String> {
        let Some(folder) = environment.named_or_usual_path("DOCKER_CONFIG", ".docker") else {
            return Ok(Self::default());
        };
        let path = folder.join("config.json");
        let shown = quoted(&path.to_string_lossy());
        let text = match files::read_text(&path) {
            Ok(text) if text.trim().is_empty() => return Ok(Self::default()),
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(format!("cannot read {shown}: {error}")),
        };
        // The parser's own message may quote a secret.
        let config: Config = serde_json::from_str(&text).map_err(|error| {
            format!(
                "{shown} is not valid at line {}; mend it, or remove it and run `docker login`",
                error.line()
            )
        })?;
        let logins = config.auths.unwrap_or_default();
        let host = if registry == "docker.io" {
            "index.docker.io"
        } else {
            registry
        };
        let by_url = logins
            .iter()
            .find(|(key, _)| host_of(key) == host)
            .map(|(_, stored)| stored);
        match logins.get(host).or(by_url) {
            Some(stored) => Self::from_stored(stored).map_err(|()| {
                format!(
                    "the login for {} in {shown} holds a control character; run `docker login`",
                    quoted(registry)
                )
            }),
            None => Ok(Self::default()),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.basic.is_none() && self.identity_token.is_none() && self.bearer.is_none()
    }

    /// Takes this login out of what a server says.
    pub(crate) fn scrubber(&self) -> Scrubber {
        let mut scrubber = Scrubber::default();
        for header in self.basic.iter().chain(&self.bearer) {
            scrubber.add_headers(&HeaderMap::from_iter([(AUTHORIZATION, header.clone())]));
        }
        if let Some(token) = &self.identity_token {
            scrubber.add(token);
        }
        scrubber
    }

    fn from_stored(stored: &StoredLogin) -> Result<Self, ()> {
        let given = |field: &Option<String>| field.clone().filter(|text| !text.is_empty());
        let header = |scheme, value: Option<String>| {
            value
                .map(|value| HeaderValue::try_from(format!("{scheme} {value}")))
                .transpose()
                .map_err(drop)
        };
        let pair = given(&stored.username).zip(given(&stored.password));
        let encoded_pair = pair
            .map(|(username, password)| BASE64_STANDARD.encode(format!("{username}:{password}")));
        Ok(Self {
            basic: header("Basic", given(&stored.auth).or(encoded_pair))?,
            identity_token: given(&stored.identitytoken),
            bearer: header("Bearer", given(&stored.registrytoken))?,
        })
    }
}

/// Docker Hub's key, and any that an older client wrote, is a URL.
fn host_of(key: &str) -> &str {
    let address = key.split_once("://").map_or(key, |(_, rest)| rest);
    address.split_once('/').map_or(address, |(host, _)| host)
}
