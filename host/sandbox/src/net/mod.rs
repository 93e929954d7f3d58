//! Connections: HTTP clients, TLS and the guard on metadata addresses. Nothing is set up before its first use.

mod metadata;
mod tls;

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

pub(crate) use metadata::{MetadataGuard, is_metadata_refusal};
use reqwest::header::{AUTHORIZATION, HeaderMap};
use reqwest::{Client, Proxy, Response, redirect};
pub(crate) use tls::Trust;
use url::{Host, Url};

use crate::text::{quoted, root_cause};

pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(10);
pub(crate) const MOST_REDIRECTS: usize = 10;

/// Pooled HTTP clients that share one TLS identity. They follow no redirect.
pub(crate) struct Clients {
    trust: Trust,
    proxy: Option<Proxy>,
    metadata: MetadataGuard,
    /// By whether the server is on loopback, which skips the proxy, and whether it needs TLS roots.
    built: [[OnceLock<Result<Client, String>>; 2]; 2],
}

impl Clients {
    pub(crate) fn new(trust: Trust, proxy: Option<Proxy>, metadata: MetadataGuard) -> Self {
        Self { trust, proxy, metadata, built: Default::default() }
    }

    pub(crate) fn anonymous(metadata: MetadataGuard) -> Self {
        Self::new(Trust::default(), None, metadata)
    }

    pub(crate) fn reaching(&self, url: &Url) -> Result<Client, String> {
        let (local, secure) = (is_loopback(url), url.scheme() == "https");
        self.built[usize::from(local)][usize::from(secure)].get_or_init(|| self.build(local, secure)).clone()
    }

    /// A GET of Caisson's own. Each redirect is judged, and none takes a login to another origin.
    pub(crate) async fn download(&self, mut url: Url, mut headers: HeaderMap) -> Result<Response, String> {
        for _ in 0..=MOST_REDIRECTS {
            self.metadata.check_url(&url).map_err(|refusal| refusal.to_string())?;
            let origin = url.origin().ascii_serialization();
            let sent = self.reaching(&url)?.get(url.clone()).headers(headers.clone()).send().await;
            let response = sent.map_err(|error| format!("cannot reach {origin}: {}", root_cause(&error)))?;
            let Some(next) = redirect_target(&response) else { return Ok(response) };
            if !may_lead_to(&url, &next) {
                return Err(format!("the server redirects to {}, which is not HTTPS", quoted(next.as_str())));
            }
            if next.origin() != url.origin() {
                headers.remove(AUTHORIZATION);
            }
            url = next;
        }
        Err("the server keeps redirecting".into())
    }

    fn build(&self, local: bool, secure: bool) -> Result<Client, String> {
        let tls = if local && !secure { Trust::nobody().config() } else { self.trust.config() };
        let builder = Client::builder()
            .tls_backend_preconfigured(tls?)
            .user_agent(concat!("caisson/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .dns_resolver(self.metadata)
            .connect_timeout(CONNECT_TIME);
        let builder = match &self.proxy {
            Some(proxy) => builder.proxy(proxy.clone()),
            None if local => builder.no_proxy(),
            None => builder,
        };
        builder.build().map_err(|error| root_cause(&error))
    }
}

/// A download stays on HTTPS, unless it began in the clear on this machine and stays here.
pub(crate) fn may_lead_to(from: &Url, to: &Url) -> bool {
    to.scheme() == "https" || [from, to].iter().all(|url| url.scheme() == "http" && is_loopback(url))
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host()
        .is_some_and(|host| host == Host::Domain("localhost") || address(&host).is_some_and(|ip| ip.is_loopback()))
}

fn address(host: &Host<impl Sized>) -> Option<IpAddr> {
    match host {
        Host::Domain(_) => None,
        Host::Ipv4(ip) => Some((*ip).into()),
        Host::Ipv6(ip) => Some((*ip).into()),
    }
}

pub(crate) fn redirect_target(response: &Response) -> Option<Url> {
    let location = response.headers().get(reqwest::header::LOCATION)?.to_str().ok()?;
    response.url().join(location).ok().filter(|_| matches!(response.status().as_u16(), 301..=303 | 307 | 308))
}

/// Nothing if the body is longer than `most` bytes.
pub(crate) async fn read_body(mut response: Response, most: usize) -> reqwest::Result<Option<Vec<u8>>> {
    if response.content_length().is_some_and(|length| length > most as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > most {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}
