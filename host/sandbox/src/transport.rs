//! The transfers that Caisson makes for itself, with the user's proxy, roots and Docker logins.

use std::time::Duration;

use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use url::Url;

use crate::host_environment::HostEnvironment;
use crate::net::{self, Clients};
use crate::registry::{self, ArtifactKind, PulledLayer, Reference};

/// Downloads and publishes packages. It checks no policy, and each error is a reason that does not
/// repeat the URL.
#[derive(Clone, Copy)]
pub struct Transport<'a> {
    environment: HostEnvironment<'a>,
}

impl<'a> Transport<'a> {
    /// The longest that one download or upload may take.
    pub const TIME_LIMIT: Duration = Duration::from_secs(300);

    pub(crate) fn new(environment: HostEnvironment<'a>) -> Self {
        Self { environment }
    }

    /// Gets at most `most` bytes. A login in the URL is sent as basic authentication.
    pub async fn download(self, url: &str, most: usize) -> Result<Vec<u8>, String> {
        self.get(url, HeaderMap::new(), most).await
    }

    /// Does the same as [`Self::download`], and lets the server compress the reply on its way.
    pub async fn download_text(self, url: &str, most: usize) -> Result<Vec<u8>, String> {
        let headers = HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("gzip"))]);
        self.get(url, headers, most).await
    }

    async fn get(self, url: &str, headers: HeaderMap, most: usize) -> Result<Vec<u8>, String> {
        let url = Url::parse(url).map_err(|error| error.to_string())?;
        let clients = Clients::anonymous(self.environment.metadata_guard());
        in_time(async {
            let response = clients.download(url, headers).await?;
            if !response.status().is_success() {
                return Err(format!("the server answered {}", response.status()));
            }
            net::read_download(response, most).await
        })
        .await
    }

    /// Gets the layer of the artifact at an `oci://` URL.
    pub async fn pull(self, url: &str, kind: ArtifactKind) -> Result<PulledLayer, String> {
        in_time(registry::pull(&reference(url)?, kind, self.environment)).await
    }

    /// Lists the tags of the repository at an `oci://` URL.
    pub async fn tags(self, url: &str) -> Result<Vec<String>, String> {
        in_time(registry::tags(&reference(url)?, self.environment)).await
    }

    /// Publishes a layer at an `oci://` URL, and returns the digest of its manifest.
    pub async fn push(
        self,
        url: &str,
        kind: ArtifactKind,
        layer: Vec<u8>,
    ) -> Result<String, String> {
        let reference = reference(url)?;
        let push = registry::push(&reference, kind, layer.into(), self.environment);
        in_time(push).await
    }

    /// Judges a URL that another program is to fetch. Only its text can be checked, since that
    /// program makes its own connections.
    pub fn check_url(self, url: &str) -> Result<(), String> {
        let Ok(url) = Url::parse(url) else {
            // The short form of an SSH address is no URL, and no metadata service speaks SSH.
            return Ok(());
        };
        let guard = self.environment.metadata_guard();
        guard.check_url(&url).map_err(|refusal| refusal.to_string())
    }
}

fn reference(url: &str) -> Result<Reference, String> {
    Reference::parse(url.strip_prefix("oci://").unwrap_or_default())
}

pub(crate) async fn in_time<T>(
    transfer: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    let limit = Transport::TIME_LIMIT;
    match tokio::time::timeout(limit, transfer).await {
        Ok(result) => result,
        Err(_) => Err(format!("the transfer took more than {} s", limit.as_secs())),
    }
}
