//! Pulls a Wasm artifact from an OCI registry.
//!
//! The requests are made here because a registry names further servers, for tokens and for blobs,
//! and an OCI library's own client would reach those without the guard on metadata addresses.

mod challenge;
mod reference;

use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Response, StatusCode};
use serde::Deserialize;
use serde_json::Value as Json;
use url::{Url, form_urlencoded};

use self::challenge::BearerChallenge;
pub(crate) use self::reference::Reference;
use crate::credentials::RegistryLogin;
use crate::digest::{is_digest, sha256};
use crate::host_environment::HostEnvironment;
use crate::net::{self, Clients};
use crate::text::quoted;

/// The first is the layer type of the standard Wasm artifact, and the second is its predecessor.
const LAYER_TYPES: [&str; 2] = [
    "application/wasm",
    "application/vnd.wasm.content.layer.v1+wasm",
];
/// Images and indexes are accepted too, since a registry would otherwise call them missing.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
     application/vnd.oci.image.index.v1+json, \
     application/vnd.docker.distribution.manifest.v2+json, \
     application/vnd.docker.distribution.manifest.list.v2+json";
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

pub(crate) async fn pull(
    reference: &Reference,
    environment: HostEnvironment<'_>,
) -> Result<Vec<u8>, String> {
    let mut repository = Repository::new(reference, environment)?;

    let manifest = repository.get("manifests", &reference.version).await?;
    let manifest: Manifest = serde_json::from_slice(&manifest).map_err(|_| NOT_WASM)?;
    let mut layers = manifest
        .layers
        .iter()
        .filter(|layer| LAYER_TYPES.contains(&layer.media_type.as_str()));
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
    /// This is sent only once the registry asks for it.
    login: RegistryLogin,
    /// This says why Docker's config could not be read, which matters only if the registry asks for
    /// a login.
    login_problem: Option<String>,
    authorization: Option<HeaderValue>,
}

impl<'a> Repository<'a> {
    fn new(reference: &'a Reference, environment: HostEnvironment<'_>) -> Result<Self, String> {
        let at = |scheme| {
            Url::parse(&format!("{scheme}://{}", reference.server()))
                .map_err(|error| error.to_string())
        };
        let mut registry = at("https")?;
        if net::is_loopback(&registry) {
            registry = at("http")?;
        }
        let login = RegistryLogin::read(&reference.registry, environment);
        Ok(Self {
            reference,
            clients: Clients::anonymous(environment.metadata_guard()),
            registry,
            login_problem: login.as_ref().err().cloned(),
            login: login.unwrap_or_default(),
            authorization: None,
        })
    }

    /// `name` is a tag or a digest.
    async fn get(&mut self, kind: &str, name: &str) -> Result<Vec<u8>, String> {
        let mut url = self.registry.clone();
        url.set_path(&format!("/v2/{}/{kind}/{name}", self.reference.repository));
        let mut response = self.send(url.clone(), self.authorization.clone()).await?;
        // A server that a redirect led to has no claim on the login.
        if response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == url.origin()
        {
            self.authorization = self.answer(response.headers()).await?;
            response = self.send(url, self.authorization.clone()).await?;
        }
        let bytes = self.content(response).await?;
        match name.strip_prefix("sha256:") {
            Some(digest) if sha256(&bytes) != digest => {
                Err(format!("the registry sent other bytes than {name}"))
            }
            _ => Ok(bytes),
        }
    }

    async fn send(&self, url: Url, authorization: Option<HeaderValue>) -> Result<Response, String> {
        let mut headers =
            HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(MANIFEST_TYPES))]);
        headers.extend(authorization.map(|value| (AUTHORIZATION, value)));
        self.clients.download(url, headers).await
    }

    /// Meets a challenge with a token from the server that it names, or else with the login itself.
    async fn answer(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>, String> {
        let Some(challenge) = BearerChallenge::find(headers) else {
            return Ok(self.login.basic.clone());
        };
        if self.login.bearer.is_some() {
            return Ok(self.login.bearer.clone());
        }
        let url = match Url::parse(&challenge.realm) {
            Ok(url) if net::may_lead_to(&self.registry, &url) => url,
            _ => {
                let realm = quoted(&challenge.realm);
                return Err(format!("the registry's token server {realm} is not HTTPS"));
            }
        };
        let response = self
            .ask_for_token(url, challenge.service.as_deref())
            .await?;
        let reply = self.content(response).await?;
        let reply: Json = serde_json::from_slice(&reply).unwrap_or_default();
        let token = reply["token"].as_str().or(reply["access_token"].as_str());
        let token = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
        token
            .map(Some)
            .ok_or_else(|| "the registry's token server gave no token".into())
    }

    async fn ask_for_token(&self, mut url: Url, service: Option<&str>) -> Result<Response, String> {
        let scope = format!("repository:{}:pull", self.reference.repository);
        let mut fields = vec![("scope", scope.as_str())];
        fields.extend(service.map(|service| ("service", service)));
        if let Some(token) = &self.login.identity_token {
            let grant = [
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", "caisson"),
            ];
            let form = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(&fields)
                .extend_pairs(grant)
                .finish();
            let response = self.clients.post_form(&url, form).await?;
            // A token server without OAuth has only the GET.
            if !matches!(
                response.status(),
                StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED
            ) {
                return Ok(response);
            }
        }
        url.query_pairs_mut().extend_pairs(fields);
        let headers = self
            .login
            .basic
            .iter()
            .map(|login| (AUTHORIZATION, login.clone()))
            .collect();
        self.clients.download(url, headers).await
    }

    async fn content(&self, response: Response) -> Result<Vec<u8>, String> {
        let (status, bytes) = (response.status(), net::read_download(response).await?);
        if status.is_success() {
            return Ok(bytes);
        }
        let reply: Json = serde_json::from_slice(&bytes).unwrap_or_default();
        let mut message = format!("the registry answered {status}");
        // The second and third are how OAuth gives an error.
        let reasons = [
            &reply["errors"][0]["message"],
            &reply["error_description"],
            &reply["error"],
        ];
        if let Some(reason) = reasons.into_iter().find_map(Json::as_str) {
            message += &format!(": {}", self.login.scrubber().text(reason));
        }
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            || reply["error"] == "invalid_grant"
        {
            message += &format!("; {}", self.login_advice());
        }
        Err(message)
    }

    fn login_advice(&self) -> &str {
        match &self.login_problem {
            Some(problem) => problem,
            None if self.login.is_empty() => {
                "if it is private, `docker login` must store a login in config.json, not in a \
                 credential helper"
            }
            None => "if the stored login has expired, run `docker login` again",
        }
    }
}
