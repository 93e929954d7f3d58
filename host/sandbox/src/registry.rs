//! Pulls a Wasm artifact from an OCI registry.
//!
//! The requests are made here because a registry names further servers, for tokens and for blobs, and
//! an OCI library's own client would reach those without the guard on metadata addresses.

use std::path::PathBuf;

use oci_spec::distribution::Reference;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Response, StatusCode};
use serde::Deserialize;
use serde_json::Value as Json;
use url::Url;

use crate::net::{self, Clients};
use crate::source::{body, is_digest};
use crate::text::quoted;
use crate::{Options, sha256};

/// The layer type of the standard Wasm artifact, then the one that came before it.
const LAYER_TYPES: [&str; 2] = ["application/wasm", "application/vnd.wasm.content.layer.v1+wasm"];
/// Images and indexes too, since a registry would otherwise call them missing.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const NOT_WASM: &str = "it is not a Wasm artifact, which has one layer of type `application/wasm`";

#[derive(Deserialize)]
struct Manifest {
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
}

pub(crate) async fn pull(reference: &Reference, options: &Options) -> Result<Vec<u8>, String> {
    let mut repository = Repository::new(reference, options)?;
    let version = reference.digest().or(reference.tag()).unwrap_or("latest");
    let manifest = repository.get("manifests", version).await?;
    let manifest: Manifest = serde_json::from_slice(&manifest).map_err(|_| NOT_WASM)?;
    let mut layers = manifest.layers.iter().filter(|layer| LAYER_TYPES.contains(&layer.media_type.as_str()));
    match (layers.next(), layers.next()) {
        (Some(layer), None) if layer.digest.strip_prefix("sha256:").is_some_and(is_digest) => {
            repository.get("blobs", &layer.digest).await
        }
        (Some(_), None) => Err("its layer has no SHA-256 digest".into()),
        _ => Err(NOT_WASM.into()),
    }
}

struct Repository<'a> {
    reference: &'a Reference,
    clients: Clients,
    registry: Url,
    /// Sent only once the registry asks for it.
    login: Option<HeaderValue>,
    authorization: Option<HeaderValue>,
}

impl<'a> Repository<'a> {
    fn new(reference: &'a Reference, options: &Options) -> Result<Self, String> {
        let at =
            |scheme| Url::parse(&format!("{scheme}://{}", reference.resolve_registry())).map_err(|e| e.to_string());
        Ok(Self {
            reference,
            clients: Clients::anonymous(options.metadata_guard()),
            registry: at(if net::is_loopback(&at("https")?) { "http" } else { "https" })?,
            login: docker_login(reference.registry(), options),
            authorization: None,
        })
    }

    /// `name` is a tag or a digest.
    async fn get(&mut self, kind: &str, name: &str) -> Result<Vec<u8>, String> {
        let mut url = self.registry.clone();
        url.set_path(&format!("/v2/{}/{kind}/{name}", self.reference.repository()));
        let mut response = self.send(url.clone(), self.authorization.clone()).await?;
        // A server that a redirect led to has no claim on the login.
        if response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == url.origin() {
            self.authorization = self.answer(response.headers()).await?;
            response = self.send(url, self.authorization.clone()).await?;
        }
        let bytes = self.content(response).await?;
        match name.strip_prefix("sha256:") {
            Some(digest) if sha256(&bytes) != digest => Err(format!("the registry sent other bytes than {name}")),
            _ => Ok(bytes),
        }
    }

    async fn send(&self, url: Url, authorization: Option<HeaderValue>) -> Result<Response, String> {
        let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(MANIFEST_TYPES))]);
        headers.extend(authorization.map(|value| (AUTHORIZATION, value)));
        self.clients.download(url, headers).await
    }

    /// Meets a challenge with a token from the server that it names, or else with the login itself.
    async fn answer(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>, String> {
        let mut challenges = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let Some(challenge) = challenges.find(|challenge| challenge.to_lowercase().starts_with("bearer ")) else {
            return Ok(self.login.clone());
        };
        let realm = parameter(challenge, "realm").unwrap_or_default();
        let url = Url::parse(realm).ok().filter(|url| net::may_lead_to(&self.registry, url));
        let mut url = url.ok_or_else(|| format!("the registry's token server {} is not HTTPS", quoted(realm)))?;
        url.query_pairs_mut()
            .append_pair("scope", &format!("repository:{}:pull", self.reference.repository()))
            .extend_pairs(parameter(challenge, "service").map(|service| ("service", service)));
        let headers = self.login.iter().map(|login| (AUTHORIZATION, login.clone())).collect();
        let reply = self.content(self.clients.download(url, headers).await?).await?;
        let reply: Json = serde_json::from_slice(&reply).unwrap_or_default();
        let token = reply["token"].as_str().or(reply["access_token"].as_str());
        let token = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
        token.map(Some).ok_or_else(|| "the registry's token server gave no token".into())
    }

    async fn content(&self, response: Response) -> Result<Vec<u8>, String> {
        let (status, bytes) = (response.status(), body(response).await?);
        if status.is_success() {
            return Ok(bytes);
        }
        let reply: Json = serde_json::from_slice(&bytes).unwrap_or_default();
        let said = reply["errors"][0]["message"].as_str().map(|message| format!(": {message}")).unwrap_or_default();
        let advice = match (status, &self.login) {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, None) => {
                "; if it is private, `docker login` must store a login in config.json, not in a credential helper"
            }
            _ => "",
        };
        Err(format!("the registry answered {status}{said}{advice}"))
    }
}

/// One value of a challenge such as `Bearer realm="https://a.test/token",service=a.test`.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = [' ', ','].iter().find_map(|before| challenge.split_once(&format!("{before}{name}=")))?;
    rest.strip_prefix('"').map_or_else(|| rest.split([',', ' ']).next(), |inside| inside.split('"').next())
}

/// The login that `docker login` stored for the registry, where no credential helper took it.
fn docker_login(registry: &str, options: &Options) -> Option<HeaderValue> {
    let surroundings = options.surroundings();
    let folder = surroundings.variable("DOCKER_CONFIG").map(PathBuf::from).or_else(|| surroundings.home(".docker"))?;
    let config: Json = serde_json::from_slice(&std::fs::read(folder.join("config.json")).ok()?).ok()?;
    let key = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    let pair = config["auths"][key]["auth"].as_str().filter(|pair| !pair.is_empty())?;
    HeaderValue::try_from(format!("Basic {pair}")).ok()
}
