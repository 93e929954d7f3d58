//! Connections: HTTP clients and TLS. Nothing is set up before its first use.

mod body;
pub(crate) mod connection;
pub(crate) mod server_alias;
pub(crate) mod tls;

use std::sync::OnceLock;
use std::time::Duration;

pub(crate) use body::{BodyError, Compression, read_body, read_download};
use bytes::Bytes;
use caisson_system::address::is_loopback;
use caisson_system::metadata::MetadataGuard;
use caisson_tls::Rejection;
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::header::{
    AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST, HeaderMap, HeaderValue, LOCATION,
};
use reqwest::{Client, Method, Proxy, RequestBuilder, Response, redirect};
use server_alias::ServerAlias;
use tls::Trust;
use url::{Position, Url};

use crate::text::{quoted, root_cause};

pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(10);
pub(crate) const MOST_REDIRECTS: usize = 10;

/// How to reach a server, where its URL does not say it all.
#[derive(Clone, Default)]
pub(crate) struct Route {
    /// This replaces the proxy that the environment names.
    pub(crate) proxy: Option<Proxy>,
    pub(crate) alias: Option<ServerAlias>,
}

/// Pooled HTTP clients that share one TLS identity. They follow no redirect.
pub(crate) struct Clients {
    trust: Trust,
    route: Route,
    metadata: MetadataGuard,
    /// The first index says whether the server is on loopback, which skips the proxy. The second
    /// says whether it uses HTTPS.
    built: [[OnceLock<Result<Client, String>>; 2]; 2],
}

impl Clients {
    pub(crate) fn new(trust: Trust, route: Route, metadata: MetadataGuard) -> Self {
        Self {
            trust,
            route,
            metadata,
            built: Default::default(),
        }
    }

    pub(crate) fn anonymous(metadata: MetadataGuard) -> Self {
        Self::new(Trust::default(), Route::default(), metadata)
    }

    pub(crate) fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, String> {
        let built =
            &self.built[usize::from(is_loopback(url))][usize::from(url.scheme() == "https")];
        let client = built
            .get_or_init(|| self.build(url))
            .as_ref()
            .map_err(String::clone)?;
        Ok(match self.announcing_alias(url) {
            Some(renamed) => client
                .request(method, renamed)
                .header(HOST, &url[Position::BeforeHost..Position::AfterPort]),
            None => client.request(method, url.clone()),
        })
    }

    /// Sends a GET for Caisson itself. Each redirect is checked, and none takes a login to another
    /// origin.
    pub(crate) async fn download(
        &self,
        mut url: Url,
        mut headers: HeaderMap,
    ) -> Result<Response, String> {
        for _ in 0..=MOST_REDIRECTS {
            self.metadata
                .check_url(&url)
                .map_err(|refusal| refusal.to_string())?;
            let sent = self
                .request(Method::GET, &url)?
                .headers(headers.clone())
                .send()
                .await;
            let response = sent.map_err(|error| unreachable_message(&url, &error))?;
            let Some(next) = redirect_target(&url, &response) else {
                return Ok(response);
            };
            if !may_lead_to(&url, &next) {
                // The rest of the URL may be signed, or repeat a token.
                return Err(format!(
                    "the server redirects to {}, which is not HTTPS",
                    quoted(&next.origin().ascii_serialization())
                ));
            }
            if next.origin() != url.origin() {
                headers.remove(AUTHORIZATION);
            }
            url = next;
        }
        Err("the server keeps redirecting".into())
    }

    /// Sends a POST for Caisson itself. It follows no redirect, since the form holds a login.
    pub(crate) async fn post_form(&self, url: &Url, form: String) -> Result<Response, String> {
        let form_type = HeaderValue::from_static("application/x-www-form-urlencoded");
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, form_type)]);
        self.upload(Method::POST, url, headers, form.into()).await
    }

    /// Sends a body for Caisson itself, and follows no redirect.
    pub(crate) async fn upload(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, String> {
        self.metadata
            .check_url(url)
            .map_err(|refusal| refusal.to_string())?;
        // Some servers refuse a POST that does not state its length, even if that is zero.
        let request = self
            .request(method, url)?
            .headers(headers)
            .header(CONTENT_LENGTH, body.len());
        request
            .body(body)
            .send()
            .await
            .map_err(|error| unreachable_message(url, &error))
    }

    /// Returns the URL to use so that the handshake names the server's alias. Behind a proxy there
    /// is none, because the proxy would then connect to the alias. The certificate is checked
    /// against the alias either way.
    fn announcing_alias(&self, url: &Url) -> Option<Url> {
        let alias = self.route.alias.as_ref()?;
        if url.scheme() != "https" || self.route.proxy.is_some() {
            return None;
        }
        if !is_loopback(url) {
            let origin = url.origin().ascii_serialization().parse().ok()?;
            if Matcher::from_system().intercept(&origin).is_some() {
                return None;
            }
        }
        alias.announcing(url)
    }

    fn build(&self, url: &Url) -> Result<Client, String> {
        let alias = self.route.alias.as_ref();
        let needs_no_roots = is_loopback(url) && url.scheme() != "https";
        let tls = if needs_no_roots {
            Trust::nobody().config(None)
        } else {
            self.trust.config(alias)
        };
        let builder = Client::builder()
            .tls_backend_preconfigured(tls?)
            .user_agent(concat!("caisson/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .dns_resolver(self.metadata)
            .connect_timeout(CONNECT_TIME);
        let builder = match (&self.route.proxy, alias) {
            (Some(proxy), _) => builder.proxy(proxy.clone()),
            (None, Some(alias)) if self.announcing_alias(url).is_some() => builder
                .no_proxy()
                .dns_resolver(alias.resolver(self.metadata)),
            (None, _) if is_loopback(url) => builder.no_proxy(),
            (None, _) => builder,
        };
        builder.build().map_err(|error| root_cause(&error))
    }
}

pub(crate) fn unreachable_message(url: &Url, error: &reqwest::Error) -> String {
    let cause = match Rejection::find_in(error) {
        Some(rejection) => rejection.to_string(),
        None => root_cause(error),
    };
    format!(
        "cannot reach {}: {cause}",
        url.origin().ascii_serialization()
    )
}

/// A download stays on HTTPS, unless it began in the clear on this machine and stays here.
pub(crate) fn may_lead_to(from: &Url, to: &Url) -> bool {
    to.scheme() == "https"
        || [from, to]
            .iter()
            .all(|url| url.scheme() == "http" && is_loopback(url))
}

/// Returns where the reply to a request for this URL redirects to, if it does.
pub(crate) fn redirect_target(url: &Url, response: &Response) -> Option<Url> {
    if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
        return None;
    }
    let location = response.headers().get(LOCATION)?;
    url.join(location.to_str().ok()?).ok()
}
