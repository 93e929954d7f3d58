//! One repository of a registry: its requests, and the login that they may need.

use bytes::Bytes;
use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_system::address::is_loopback;
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, LINK, LOCATION,
};
use reqwest::{Method, Response, StatusCode};
use serde::Deserialize;
use serde_json::Value as Json;
use url::{Url, form_urlencoded};

use super::challenge::BearerChallenge;
use super::reference::Reference;
use crate::credentials::RegistryLogin;
use crate::digest::sha256;
use crate::host_environment::HostEnvironment;
use crate::net::{self, Clients};
use crate::text::quoted;

pub(super) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const MOST_PAGES: usize = 1000;
const MOST_TAGS: usize = 1_000_000;
const BLOB_TYPE: &str = "application/octet-stream";
/// Images and indexes are accepted too, since a registry would otherwise call them missing.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
     application/vnd.oci.image.index.v1+json, \
     application/vnd.docker.distribution.manifest.v2+json, \
     application/vnd.docker.distribution.manifest.list.v2+json";

/// What a token is asked for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Pull,
    Push,
}

pub(super) struct Repository<'a> {
    reference: &'a Reference,
    purpose: Purpose,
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
    pub(super) fn new(
        reference: &'a Reference,
        purpose: Purpose,
        environment: HostEnvironment<'_>,
    ) -> Result<Self, String> {
        let at = |scheme| {
            Url::parse(&format!("{scheme}://{}", reference.server()))
                .map_err(|error| error.to_string())
        };
        let mut registry = at("https")?;
        if is_loopback(&registry) {
            registry = at("http")?;
        }
        let login = RegistryLogin::read(&reference.registry, environment);
        Ok(Self {
            reference,
            purpose,
            clients: Clients::anonymous(environment.metadata_guard()),
            registry,
            login_problem: login.as_ref().err().cloned(),
            login: login.unwrap_or_default(),
            authorization: None,
        })
    }

    /// `name` is a tag or a digest, and `most` is the limit on the reply's size.
    pub(super) async fn get(
        &mut self,
        kind: &str,
        name: &str,
        most: usize,
    ) -> Result<Vec<u8>, String> {
        let response = self.get_with_login(self.url(kind, name)).await?;
        let bytes = self.content(response, most).await?;
        match name.strip_prefix("sha256:") {
            Some(digest) if sha256(&bytes) != digest => {
                Err(format!("the registry sent other bytes than {name}"))
            }
            _ => Ok(bytes),
        }
    }

    /// Returns every tag, from however many pages the registry spreads them over.
    pub(super) async fn tags(&mut self) -> Result<Vec<String>, String> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let mut tags = Vec::new();
        let mut url = self.url("tags", "list");
        for _ in 0..MOST_PAGES {
            let response = self.get_with_login(url.clone()).await?;
            let next = next_page(response.headers(), &url);
            let page = self.content(response, INPUT_FILE_BYTES).await?;
            let page: Page = serde_json::from_slice(&page)
                .map_err(|_| "the registry's answer is not a list of tags")?;
            tags.extend(page.tags.unwrap_or_default());
            if tags.len() > MOST_TAGS {
                break;
            }
            match next {
                None => return Ok(tags),
                Some(next) if next.origin() == url.origin() => url = next,
                Some(_) => return Err("the list of tags goes on at another server".into()),
            }
        }
        Err(format!(
            "the list is longer than the limit of {MOST_TAGS} tags or {MOST_PAGES} pages"
        ))
    }

    async fn get_with_login(&mut self, url: Url) -> Result<Response, String> {
        let response = self.send(url.clone(), self.authorization.clone()).await?;
        // A server that a redirect led to has no claim on the login.
        if response.status() != StatusCode::UNAUTHORIZED || response.url().origin() != url.origin()
        {
            return Ok(response);
        }
        self.authorization = self.answer(response.headers()).await?;
        self.send(url, self.authorization.clone()).await
    }

    /// Uploads a blob in one piece. `digest` starts with `sha256:`.
    pub(super) async fn put_blob(&mut self, digest: &str, content: Bytes) -> Result<(), String> {
        let start = self.url("blobs", "uploads/");
        let headers = self
            .upload(Method::POST, &start, BLOB_TYPE, Bytes::new())
            .await?;
        let location = headers.get(LOCATION).and_then(|value| value.to_str().ok());
        let mut place = match location.and_then(|location| start.join(location).ok()) {
            Some(place) if net::may_lead_to(&start, &place) => place,
            Some(_) => return Err("the registry's place for the upload is not HTTPS".into()),
            None => return Err("the registry named no place for the upload".into()),
        };
        place.query_pairs_mut().append_pair("digest", digest);
        self.upload(Method::PUT, &place, BLOB_TYPE, content).await?;
        Ok(())
    }

    pub(super) async fn put_manifest(&mut self, manifest: Bytes) -> Result<(), String> {
        let url = self.url("manifests", &self.reference.version);
        self.upload(Method::PUT, &url, MANIFEST_TYPE, manifest)
            .await?;
        Ok(())
    }

    fn url(&self, kind: &str, name: &str) -> Url {
        let mut url = self.registry.clone();
        url.set_path(&format!("/v2/{}/{kind}/{name}", self.reference.repository));
        url
    }

    /// Sends a body, logs in if the registry asks, and returns the headers of a good reply.
    async fn upload(
        &mut self,
        method: Method,
        url: &Url,
        content_type: &'static str,
        body: Bytes,
    ) -> Result<HeaderMap, String> {
        // The registry may send an upload on to a store, which has no claim on the login.
        let is_registry = url.origin() == self.registry.origin();
        let mut may_log_in = is_registry;
        loop {
            let content_type = HeaderValue::from_static(content_type);
            let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, content_type)]);
            if is_registry && let Some(authorization) = &self.authorization {
                headers.insert(AUTHORIZATION, authorization.clone());
            }
            let sending = self
                .clients
                .upload(method.clone(), url, headers, body.clone());
            let response = sending.await?;
            let reply_headers = response.headers().clone();
            if response.status() != StatusCode::UNAUTHORIZED || !may_log_in {
                self.content(response, INPUT_FILE_BYTES).await?;
                return Ok(reply_headers);
            }
            self.authorization = self.answer(&reply_headers).await?;
            may_log_in = false;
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
        let reply = self.content(response, INPUT_FILE_BYTES).await?;
        let reply: Json = serde_json::from_slice(&reply).unwrap_or_default();
        let token = reply["token"].as_str().or(reply["access_token"].as_str());
        let token = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
        token
            .map(Some)
            .ok_or_else(|| "the registry's token server gave no token".into())
    }

    async fn ask_for_token(&self, mut url: Url, service: Option<&str>) -> Result<Response, String> {
        let actions = match self.purpose {
            Purpose::Pull => "pull",
            Purpose::Push => "pull,push",
        };
        let scope = format!("repository:{}:{actions}", self.reference.repository);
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

    async fn content(&self, response: Response, most: usize) -> Result<Vec<u8>, String> {
        let (status, bytes) = (response.status(), net::read_download(response, most).await?);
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

/// Reads a header such as `Link: </v2/a/tags/list?last=b>; rel="next"`.
fn next_page(headers: &HeaderMap, current: &Url) -> Option<Url> {
    for link in headers.get(LINK)?.to_str().ok()?.split('<') {
        if let Some((target, parameters)) = link.split_once('>')
            && parameters.contains("next")
        {
            return current.join(target).ok();
        }
    }
    None
}
