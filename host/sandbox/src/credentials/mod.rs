//! Credentials that the host holds and attaches, so that a driver never sees them.

mod aws;
mod entry;
mod kubeconfig;
mod plugin;
mod scrub;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use caisson_model::Value;
use entry::Entry;
use plugin::Plugin;
use reqwest::Proxy;
use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderName, HeaderValue};
pub(crate) use scrub::Scrubber;
use url::Url;

use crate::Variables;
use crate::grants::{Request, UrlPrefix};
use crate::net::{Clients, MetadataGuard, Trust};
use crate::text::quoted;

/// Where credentials are looked for.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub(crate) root: &'a Path,
    pub(crate) variables: &'a Variables,
}

impl Surroundings<'_> {
    /// An empty variable counts as unset.
    pub(crate) fn variable(self, name: &str) -> Option<String> {
        (self.variables)(name).filter(|value| !value.is_empty())
    }

    pub(crate) fn home(self, path: &str) -> Option<PathBuf> {
        Some(PathBuf::from(self.variable("HOME")?).join(path))
    }

    fn path(self, written: &str) -> PathBuf {
        written.strip_prefix("~/").and_then(|path| self.home(path)).unwrap_or_else(|| self.root.join(written))
    }
}

/// What a driver is told about a credential.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) kind: &'static str,
    pub(crate) url: String,
    pub(crate) settings: Vec<(String, String)>,
}

/// The secret part of a credential.
#[derive(Clone, Default)]
struct Proof {
    headers: HeaderMap,
    trust: Trust,
    signer: Option<aws::Signer>,
    expires: Option<SystemTime>,
}

impl Proof {
    fn set_header(&mut self, name: &str, value: &str) -> Result<(), String> {
        let key = HeaderName::try_from(name).map_err(|_| format!("{} is not a header's name", quoted(name)))?;
        // A token read from a file usually ends in a line break.
        let value = HeaderValue::try_from(value.trim());
        let mut value = value.map_err(|_| format!("the header {} holds a control character", quoted(name)))?;
        value.set_sensitive(true);
        self.headers.insert(key, value);
        Ok(())
    }

    fn set_basic(&mut self, username: &str, password: &str) -> Result<(), String> {
        self.set_header("authorization", &format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}"))))
    }
}

/// One entry of `credentials`, read.
struct Credential {
    destinations: Vec<UrlPrefix>,
    endpoint: Endpoint,
    proxy: Option<Proxy>,
    proof: Proof,
    /// Completes the proof when it is first needed, and again when it expires.
    plugin: Option<Plugin>,
}

/// A way to send requests, with or without a credential.
pub(crate) struct Login {
    proof: Proof,
    pub(crate) clients: Clients,
}

impl Login {
    /// Adds the credential to the request, and tells the scrubber what was added.
    pub(crate) fn attach(&self, request: &mut Request, scrubber: &mut Scrubber) -> Result<(), String> {
        let scope = aws::Scope::take(&mut request.headers);
        for (name, value) in &self.proof.headers {
            request.headers.insert(name, value.clone());
        }
        if !self.proof.headers.is_empty() || self.proof.signer.is_some() {
            // An echo could not be found in a compressed reply.
            request.headers.remove(ACCEPT_ENCODING);
        }
        self.proof.signer.iter().try_for_each(|signer| signer.sign(request, &scope, SystemTime::now(), scrubber))
    }

    fn is_fresh(&self) -> bool {
        const MARGIN: Duration = Duration::from_secs(30);
        self.proof.expires.is_none_or(|expires| SystemTime::now() + MARGIN < expires)
    }
}

/// All the credentials of one driver.
pub(crate) struct Credentials {
    held: Vec<(Credential, tokio::sync::Mutex<Option<Arc<Login>>>)>,
    anonymous: Arc<Login>,
    metadata: MetadataGuard,
    /// Every fixed secret, since a server may repeat one in its answer to a later request.
    scrubber: Scrubber,
}

impl Credentials {
    pub(crate) fn none(metadata: MetadataGuard) -> Self {
        let anonymous = Arc::new(Login { proof: Proof::default(), clients: Clients::anonymous(metadata) });
        Self { held: Vec::new(), anonymous, metadata, scrubber: Scrubber::default() }
    }

    pub(crate) fn new(entries: &[Value], surroundings: Surroundings, metadata: MetadataGuard) -> Result<Self, String> {
        let mut credentials = Self::none(metadata);
        for (number, entry) in (1..).zip(entries) {
            let credential = read(entry, surroundings).map_err(|why| format!("credential {number}: {why}"))?;
            credentials.scrubber.add_headers(&credential.proof.headers);
            credentials.held.push((credential, tokio::sync::Mutex::default()));
        }
        Ok(credentials)
    }

    pub(crate) fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.held.iter().map(|(credential, _)| &credential.endpoint)
    }

    pub(crate) fn scrubber(&self) -> Scrubber {
        self.scrubber.clone()
    }

    pub(crate) fn signs_for(&self, url: &Url) -> bool {
        self.position(url).is_some_and(|at| self.held[at].0.endpoint.kind == aws::KIND)
    }

    pub(crate) async fn login(&self, url: &Url, scrubber: &mut Scrubber) -> Result<Arc<Login>, String> {
        let Some((credential, current)) = self.position(url).map(|at| &self.held[at]) else {
            return Ok(self.anonymous.clone());
        };
        let mut current = current.lock().await;
        let login = match current.take().filter(|login| login.is_fresh()) {
            Some(login) => login,
            None => {
                let proof = match &credential.plugin {
                    Some(plugin) => plugin.run(credential.proof.clone()).await?,
                    None => credential.proof.clone(),
                };
                let clients = Clients::new(proof.trust.clone(), credential.proxy.clone(), self.metadata);
                Arc::new(Login { proof, clients })
            }
        };
        if credential.plugin.is_some() {
            scrubber.add_headers(&login.proof.headers);
        }
        Ok(current.insert(login).clone())
    }

    /// The entry with the longest path that covers the URL, and of equals the first.
    fn position(&self, url: &Url) -> Option<usize> {
        let depth = |at: usize| {
            let covering = self.held[at].0.destinations.iter().filter(|prefix| prefix.covers(url));
            covering.map(|prefix| prefix.path().len()).max()
        };
        (0..self.held.len()).rev().filter(|at| depth(*at).is_some()).max_by_key(|at| depth(*at))
    }
}

fn read(entry: &Value, surroundings: Surroundings) -> Result<Credential, String> {
    if entry.field("kubeconfig").is_some() {
        kubeconfig::read(entry, surroundings)
    } else if entry.field("aws").is_some() {
        aws::read(entry, surroundings)
    } else {
        read_headers(entry, surroundings)
    }
}

fn read_headers(entry: &Value, surroundings: Surroundings) -> Result<Credential, String> {
    let keys = ["for", "headers", "basic", "ca", "clientCertificate", "clientKey", "kubeconfig", "aws"];
    let entry = Entry::new(entry, &keys)?;
    let url = entry.text("for")?.ok_or("it needs `for`, `kubeconfig` or `aws`")?;
    let pem = |key| match entry.text(key)? {
        Some(path) if !path.contains("-----BEGIN") => {
            // The path is not shown: it may be a key that lacks its PEM armour.
            let failed = |error| format!("`{key}` is neither PEM text nor a file that can be read: {error}");
            std::fs::read(surroundings.path(&path)).map(Some).map_err(failed)
        }
        text => Ok(text.map(String::into_bytes)),
    };
    let (certificate, key) = (pem("clientCertificate")?, pem("clientKey")?);
    let trust = Trust::new(pem("ca")?.as_deref())?.with_identity(certificate.as_deref(), key.as_deref())?;
    let mut proof = Proof { trust, ..Proof::default() };
    if let Some(basic) = entry.get("basic") {
        let basic = Entry::new(basic, &["username", "password"])?;
        let pair = basic.text("username")?.zip(basic.text("password")?);
        let (username, password) = pair.ok_or("`basic` needs `username` and `password`")?;
        proof.set_basic(&username, &password)?;
    }
    for (name, value) in entry.texts("headers")? {
        proof.set_header(name, &value)?;
    }
    let destinations = vec![destination(&url)?];
    let endpoint = Endpoint { kind: "headers", url, settings: Vec::new() };
    Ok(Credential { destinations, endpoint, proxy: None, proof, plugin: None })
}

fn destination(url: &str) -> Result<UrlPrefix, String> {
    let shown = if url.contains('@') { "its URL".into() } else { quoted(url) };
    UrlPrefix::parse(url).map_err(|why| format!("cannot use {shown}: {why}"))
}
