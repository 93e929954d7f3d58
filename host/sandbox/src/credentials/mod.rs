//! Credentials that the host holds and attaches, so that a driver never sees them.

mod aws;
mod docker;
mod entry;
mod kubeconfig;
mod kubeconfig_exec;
mod plugin;
mod scrub;
pub(crate) mod settings_file;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use caisson_model::Value;
pub(crate) use docker::RegistryLogin;
use entry::Entry;
use plugin::Plugin;
pub(crate) use plugin::PluginAnswers;
use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderName, HeaderValue};
pub(crate) use scrub::Scrubber;

use crate::Variables;
use crate::grants::{Request, UrlPrefix};
use crate::net::{Clients, MetadataGuard, Route, Trust};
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
        written
            .strip_prefix("~/")
            .and_then(|path| self.home(path))
            .unwrap_or_else(|| self.root.join(written))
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
    /// What a credential program printed, if this was made from that.
    plugin_answer: Option<Arc<serde_json::Value>>,
}

impl Proof {
    fn is_fresh(&self) -> bool {
        const MARGIN: Duration = Duration::from_secs(30);
        self.expires
            .is_none_or(|expires| SystemTime::now() + MARGIN < expires)
    }

    fn set_bearer(&mut self, token: &str) -> Result<(), String> {
        self.set_header("authorization", &format!("Bearer {}", token.trim()))
    }

    fn set_header(&mut self, name: &str, value: &str) -> Result<(), String> {
        let key = HeaderName::try_from(name)
            .map_err(|_| format!("{} is not a header's name", quoted(name)))?;
        // A token read from a file usually ends in a line break.
        let value = HeaderValue::try_from(value.trim());
        let mut value =
            value.map_err(|_| format!("the header {} holds a control character", quoted(name)))?;
        value.set_sensitive(true);
        self.headers.insert(key, value);
        Ok(())
    }

    fn set_basic(&mut self, username: &str, password: &str) -> Result<(), String> {
        self.set_header(
            "authorization",
            &format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("{username}:{password}"))
            ),
        )
    }
}

/// One entry of `credentials`, read.
struct Credential {
    destinations: Vec<UrlPrefix>,
    endpoint: Endpoint,
    /// For AWS keys that are not confined by `for` or `endpoint`: their region. They serve its
    /// partition's others too.
    aws_home_region: Option<String>,
    route: Route,
    proof: Proof,
    renewal: Option<Renewal>,
}

/// Completes a proof when it is first needed, and again when it expires or a server rejects it.
enum Renewal {
    Plugin(Plugin),
    /// Kubernetes rotates the token in a pod's file.
    TokenFile(PathBuf),
}

/// A credential, and the login that was last made from it.
struct Held {
    credential: Credential,
    login: tokio::sync::Mutex<Option<Arc<Login>>>,
}

/// A way to send requests, with or without a credential.
pub(crate) struct Login {
    proof: Proof,
    pub(crate) clients: Clients,
    /// Asking for a login again may give another proof.
    pub(crate) is_renewable: bool,
}

impl Login {
    /// Adds the credential to the request, and tells the scrubber what was added.
    pub(crate) fn attach(
        &self,
        request: &mut Request,
        scrubber: &mut Scrubber,
    ) -> Result<(), String> {
        let scope = aws::Scope::take(&mut request.headers);
        for (name, value) in &self.proof.headers {
            request.headers.insert(name, value.clone());
        }
        if !self.proof.headers.is_empty() || self.proof.signer.is_some() {
            // An echo could not be found in a compressed reply.
            request.headers.remove(ACCEPT_ENCODING);
        }
        self.proof
            .signer
            .iter()
            .try_for_each(|signer| signer.sign(request, &scope, SystemTime::now(), scrubber))
    }
}

/// All the credentials of one driver.
pub(crate) struct Credentials {
    held: Vec<Held>,
    anonymous: Arc<Login>,
    metadata: MetadataGuard,
    plugin_answers: PluginAnswers,
    /// Every fixed secret, since a server may repeat one in its answer to a later request.
    scrubber: Scrubber,
}

impl Credentials {
    pub(crate) fn none(metadata: MetadataGuard) -> Self {
        let anonymous = Login {
            proof: Proof::default(),
            clients: Clients::anonymous(metadata),
            is_renewable: false,
        };
        Self {
            held: Vec::new(),
            anonymous: Arc::new(anonymous),
            metadata,
            plugin_answers: PluginAnswers::default(),
            scrubber: Scrubber::default(),
        }
    }

    pub(crate) fn new(
        entries: &[Value],
        surroundings: Surroundings,
        metadata: MetadataGuard,
        plugin_answers: &PluginAnswers,
    ) -> Result<Self, String> {
        let mut credentials = Self {
            plugin_answers: plugin_answers.clone(),
            ..Self::none(metadata)
        };
        for (number, entry) in (1..).zip(entries) {
            let credential =
                read(entry, surroundings).map_err(|why| format!("credential {number}: {why}"))?;
            credentials.scrubber.add_headers(&credential.proof.headers);
            credentials.held.push(Held {
                credential,
                login: tokio::sync::Mutex::default(),
            });
        }
        Ok(credentials)
    }

    pub(crate) fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.held.iter().map(|held| &held.credential.endpoint)
    }

    pub(crate) fn scrubber(&self) -> Scrubber {
        self.scrubber.clone()
    }

    /// Whether the request gets an AWS signature.
    pub(crate) fn signs(&self, request: &Request) -> bool {
        self.choose(request)
            .is_some_and(|held| held.credential.endpoint.kind == aws::KIND)
    }

    pub(crate) fn reads_s3_object(&self, request: &Request) -> bool {
        aws::is_object_read(request) && self.signs(request)
    }

    /// The login for a request. `rejected` is one that the server has just answered with 401.
    pub(crate) async fn login(
        &self,
        request: &Request,
        rejected: Option<&Arc<Login>>,
        scrubber: &mut Scrubber,
    ) -> Result<Arc<Login>, String> {
        let Some(Held { credential, login }) = self.choose(request) else {
            if aws::asks_for_signature(request) {
                return Err(aws::NO_CREDENTIAL.into());
            }
            return Ok(self.anonymous.clone());
        };
        let mut current = login.lock().await;
        // Of many requests that are rejected at once, only the first renews the login.
        let is_rejected =
            |login: &Arc<Login>| rejected.is_some_and(|rejected| Arc::ptr_eq(rejected, login));
        let login = match current.as_ref() {
            Some(login) if login.proof.is_fresh() && !is_rejected(login) => login.clone(),
            spent => Arc::new(self.log_in(credential, spent).await?),
        };
        if login.is_renewable {
            scrubber.add_headers(&login.proof.headers);
        }
        Ok(current.insert(login).clone())
    }

    async fn log_in(
        &self,
        credential: &Credential,
        spent: Option<&Arc<Login>>,
    ) -> Result<Login, String> {
        let mut proof = credential.proof.clone();
        match &credential.renewal {
            Some(Renewal::Plugin(plugin)) => {
                let spent_answer = spent.and_then(|login| login.proof.plugin_answer.as_ref());
                proof = plugin
                    .complete(&proof, &self.plugin_answers, spent_answer)
                    .await?;
            }
            Some(Renewal::TokenFile(path)) if spent.is_some() => {
                proof.set_bearer(&kubeconfig::read_token(path)?)?
            }
            Some(Renewal::TokenFile(_)) | None => {}
        }
        let clients = Clients::new(proof.trust.clone(), credential.route.clone(), self.metadata);
        Ok(Login {
            proof,
            clients,
            is_renewable: credential.renewal.is_some(),
        })
    }

    /// The entry with the longest path that covers the URL, and of equals the first.
    /// A request that asks to be signed can have only an `aws` entry.
    fn choose(&self, request: &Request) -> Option<&Held> {
        let needs_aws = aws::asks_for_signature(request);
        let mut best: Option<(usize, &Held)> = None;
        for held in &self.held {
            if needs_aws && held.credential.endpoint.kind != aws::KIND {
                continue;
            }
            for prefix in &held.credential.destinations {
                if prefix.covers(&request.url)
                    && best.is_none_or(|(longest, _)| prefix.path().len() > longest)
                {
                    best = Some((prefix.path().len(), held));
                }
            }
        }
        if let Some((_, held)) = best {
            return Some(held);
        }
        self.held.iter().find(|held| {
            let home_region = held.credential.aws_home_region.as_deref();
            home_region.is_some_and(|home_region| aws::goes_to_sister_region(request, home_region))
        })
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
    let keys = [
        "for",
        "headers",
        "basic",
        "ca",
        "clientCertificate",
        "clientKey",
        "kubeconfig",
        "aws",
    ];
    let entry = Entry::new(entry, &keys)?;
    let url = entry
        .text("for")?
        .ok_or("it needs `for`, `kubeconfig` or `aws`")?;
    let pem = |key| match entry.text(key)? {
        Some(path) if !path.contains("-----BEGIN") => {
            // The path is not shown: it may be a key that lacks its PEM armour.
            let failed =
                |error| format!("`{key}` is neither PEM text nor a file that can be read: {error}");
            settings_file::read_pem(&surroundings.path(&path))
                .map(Some)
                .map_err(failed)
        }
        text => Ok(text.map(String::into_bytes)),
    };
    let (certificate, key) = (pem("clientCertificate")?, pem("clientKey")?);
    let trust =
        Trust::new(pem("ca")?.as_deref())?.with_identity(certificate.as_deref(), key.as_deref())?;
    let mut proof = Proof {
        trust,
        ..Proof::default()
    };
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
    let endpoint = Endpoint {
        kind: "headers",
        url,
        settings: Vec::new(),
    };
    Ok(Credential {
        destinations,
        endpoint,
        aws_home_region: None,
        route: Route::default(),
        proof,
        renewal: None,
    })
}

fn destination(url: &str) -> Result<UrlPrefix, String> {
    let shown = if url.contains('@') {
        "its URL".into()
    } else {
        quoted(url)
    };
    UrlPrefix::parse(url).map_err(|why| format!("cannot use {shown}: {why}"))
}
