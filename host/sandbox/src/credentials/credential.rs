//! What every kind of entry under `credentials` is read into.

use std::path::PathBuf;

use super::authentication::Authentication;
use super::oauth2::TokenRequest;
use super::plugin::Plugin;
use super::scrub::Scrubber;
use crate::grants::UrlPrefix;
use crate::net::Route;
use crate::text::quoted;

pub(super) struct Credential {
    /// The credential is sent only to these URLs.
    pub(super) destinations: Vec<UrlPrefix>,
    pub(super) endpoint: Endpoint,
    /// AWS keys that are not confined by `for` or `endpoint` also serve the other regions of
    /// their partition.
    pub(super) serves_other_regions: bool,
    pub(super) route: Route,
    pub(super) authentication: Authentication,
    pub(super) renewal: Option<Renewal>,
}

/// What a driver is told about a credential.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) kind: &'static str,
    pub(crate) url: String,
    pub(crate) settings: Vec<(String, String)>,
}

/// Completes the authentication when it is first needed, and again when it expires or a server
/// rejects it.
pub(super) enum Renewal {
    Plugin(Plugin),
    /// Kubernetes rotates the token in a pod's file.
    TokenFile(PathBuf),
    /// An AWS login keeps and renews its own keys, and is asked for them at each request.
    Aws(caisson_aws_login::Login),
    OAuth2(Box<TokenRequest>),
}

impl Credential {
    /// Tells the scrubber of each secret that is known before any login.
    pub(super) fn teach(&self, scrubber: &mut Scrubber) {
        scrubber.add_headers(&self.authentication.headers);
        for key in self.authentication.query.values() {
            scrubber.add(key);
        }
        if let Some(Renewal::OAuth2(token_request)) = &self.renewal {
            token_request.teach(scrubber);
        }
    }
}

/// Reads a URL prefix. The error does not repeat one that may hold a password.
pub(super) fn destination(url: &str) -> Result<UrlPrefix, String> {
    let shown = if url.contains('@') {
        "its URL".into()
    } else {
        quoted(url)
    };
    UrlPrefix::parse(url).map_err(|why| format!("cannot use {shown}: {why}"))
}
