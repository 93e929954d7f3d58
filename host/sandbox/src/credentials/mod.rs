//! Credentials that the host holds and attaches, so that a driver never sees them.

mod authentication;
mod aws;
mod credential;
mod docker;
mod entry;
mod failure;
mod headers;
mod kubeconfig;
mod kubeconfig_exec;
mod oauth2;
mod plugin;
mod query;
mod scrub;
pub(crate) mod settings_file;

use std::sync::Arc;

use caisson_aws_login::{ErrorKind, KeyCache};
use caisson_model::Value;
use caisson_model::setup::HttpGrant;
use caisson_system::metadata::MetadataGuard;
use reqwest::StatusCode;
use reqwest::header::ACCEPT_ENCODING;

use self::authentication::Authentication;
use self::aws::signer::{Scope, Signer};
use self::credential::{Credential, Endpoint, Renewal};
pub(crate) use self::docker::RegistryLogin;
pub(crate) use self::failure::LoginFailure;
use self::oauth2::{TokenRequest, Tokens};
use self::plugin::PluginAnswers;
pub(crate) use self::scrub::Scrubber;
use crate::grants::Request;
use crate::host_environment::HostEnvironment;
use crate::net::Clients;

/// What the drivers of one sandbox share, so that the user logs in only once.
#[derive(Clone, Default)]
pub(crate) struct SharedLogins {
    plugin_answers: PluginAnswers,
    aws_keys: KeyCache,
    oauth2_tokens: Tokens,
}

/// A credential, and the login that was last made from it.
struct HeldCredential {
    credential: Credential,
    login: tokio::sync::Mutex<Option<Arc<Login>>>,
}

/// A way to send requests, with or without a credential.
pub(crate) struct Login {
    authentication: Authentication,
    pub(crate) clients: Clients,
    /// Logging in again may give another secret, so a request that is rejected is worth repeating.
    pub(crate) is_renewable: bool,
}

impl Login {
    /// Returns whether the reply says that AWS keys which can be renewed have expired.
    pub(crate) fn has_expired_by(
        &self,
        request: &Request,
        status: StatusCode,
        body: &[u8],
    ) -> bool {
        self.is_renewable
            && self.authentication.signer.is_some()
            && caisson_aws_login::says_keys_expired(&request.method, status, body)
    }

    /// Adds the credential to the request, and tells the scrubber what was added.
    pub(crate) fn attach(
        &self,
        request: &mut Request,
        scrubber: &mut Scrubber,
    ) -> Result<(), String> {
        let scope = Scope::take(&mut request.headers);
        for (name, value) in &self.authentication.headers {
            request.headers.insert(name, value.clone());
        }
        self.authentication.query.put_into(&mut request.url);
        if self.authentication.puts_a_secret_into_requests() {
            // An echo could not be found in a compressed reply.
            request.headers.remove(ACCEPT_ENCODING);
        }
        if let Some(signer) = &self.authentication.signer {
            signer.sign(request, &scope, scrubber)?;
        }
        Ok(())
    }

    /// Takes the credential out of a redirect's target, into which servers often copy the query.
    pub(crate) fn detach(&self, redirected: &mut Request) {
        self.authentication.query.take_out_of(&mut redirected.url);
    }
}

/// All the credentials of one driver.
pub(crate) struct Credentials {
    held: Vec<HeldCredential>,
    anonymous: Arc<Login>,
    metadata: MetadataGuard,
    shared: SharedLogins,
    /// This knows every fixed secret, since a server may repeat one in its answer to a later
    /// request.
    scrubber: Scrubber,
}

impl Credentials {
    pub(crate) fn none(metadata: MetadataGuard) -> Self {
        let anonymous = Login {
            authentication: Authentication::default(),
            clients: Clients::anonymous(metadata),
            is_renewable: false,
        };
        Self {
            held: Vec::new(),
            anonymous: Arc::new(anonymous),
            metadata,
            shared: SharedLogins::default(),
            scrubber: Scrubber::default(),
        }
    }

    pub(crate) fn new(
        entries: &[Value],
        grants: &[HttpGrant],
        environment: HostEnvironment,
        metadata: MetadataGuard,
        shared: &SharedLogins,
    ) -> Result<Self, String> {
        let mut credentials = Self {
            shared: shared.clone(),
            ..Self::none(metadata)
        };
        for (number, entry) in (1..).zip(entries) {
            let credential = read(entry, environment, grants, &shared.aws_keys)
                .map_err(|why| format!("credential {number}: {why}"))?;
            credential.teach(&mut credentials.scrubber);
            credentials.held.push(HeldCredential {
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

    /// Returns whether the request gets an AWS signature.
    pub(crate) fn signs(&self, request: &Request) -> bool {
        self.choose(request)
            .is_some_and(|held| held.credential.endpoint.kind == aws::entry::KIND)
    }

    pub(crate) fn reads_s3_object(&self, request: &Request) -> bool {
        aws::requests::is_object_read(request) && self.signs(request)
    }

    /// Returns the login for a request. `rejected` is one that the server has just refused.
    pub(crate) async fn login(
        &self,
        request: &Request,
        rejected: Option<&Arc<Login>>,
        scrubber: &mut Scrubber,
    ) -> Result<Arc<Login>, LoginFailure> {
        let Some(held) = self.choose(request) else {
            if aws::requests::asks_for_signature(request) {
                return Err(LoginFailure::Refused(aws::entry::NO_CREDENTIAL.into()));
            }
            return Ok(self.anonymous.clone());
        };
        if let Some(Renewal::Aws(aws_login)) = &held.credential.renewal {
            return self.log_in_to_aws(held, aws_login, rejected).await;
        }
        if let Some(Renewal::OAuth2(token_request)) = &held.credential.renewal {
            let login = self.log_in_by_oauth2(held, token_request, rejected).await?;
            if let Some(token) = &login.authentication.oauth2_token {
                for text in token.earlier.iter().chain([&token.text]) {
                    scrubber.add(text.trim());
                }
            }
            return Ok(login);
        }
        let mut current = held.login.lock().await;
        // Of many requests that are rejected at once, only the first renews the login.
        let is_rejected =
            |login: &Arc<Login>| rejected.is_some_and(|rejected| Arc::ptr_eq(rejected, login));
        let login = match current.as_ref() {
            Some(login) if login.authentication.is_fresh() && !is_rejected(login) => login.clone(),
            spent => {
                let login = self.log_in(&held.credential, spent).await;
                Arc::new(login.map_err(LoginFailure::Refused)?)
            }
        };
        if login.is_renewable {
            scrubber.add_headers(&login.authentication.headers);
        }
        Ok(current.insert(login).clone())
    }

    async fn log_in_to_aws(
        &self,
        held: &HeldCredential,
        aws_login: &caisson_aws_login::Login,
        rejected: Option<&Arc<Login>>,
    ) -> Result<Arc<Login>, LoginFailure> {
        let failure = |error: caisson_aws_login::Error| match error.kind() {
            ErrorKind::Unavailable => LoginFailure::Unavailable(error.to_string()),
            _ => LoginFailure::Refused(error.to_string()),
        };
        let mut renewed = None;
        if let Some(signer) = rejected.and_then(|login| login.authentication.signer.as_ref()) {
            renewed = aws_login.renew(&signer.keys).await.map_err(failure)?;
        }
        let keys = match renewed {
            Some(keys) => keys,
            None => aws_login.keys().await.map_err(failure)?,
        };
        // The login is kept for as long as its keys are, because it holds the open connections.
        let mut current = held.login.lock().await;
        if let Some(login) = current.as_ref()
            && let Some(signer) = &login.authentication.signer
            && signer.keys == keys
        {
            return Ok(login.clone());
        }
        let mut authentication = held.credential.authentication.clone();
        let region = aws_login.region().to_owned();
        authentication.signer = Some(Signer { keys, region });
        let login = Login {
            clients: self.clients(&held.credential, &authentication),
            authentication,
            is_renewable: aws_login.is_renewable(),
        };
        Ok(current.insert(Arc::new(login)).clone())
    }

    async fn log_in_by_oauth2(
        &self,
        held: &HeldCredential,
        token_request: &TokenRequest,
        rejected: Option<&Arc<Login>>,
    ) -> Result<Arc<Login>, LoginFailure> {
        let rejected = rejected.and_then(|login| login.authentication.oauth2_token.as_ref());
        let tokens = &self.shared.oauth2_tokens;
        let token = tokens.get(token_request, rejected, self.metadata).await?;
        let mut current = held.login.lock().await;
        if let Some(login) = current.as_ref()
            && let Some(held_token) = &login.authentication.oauth2_token
            && Arc::ptr_eq(held_token, &token)
        {
            return Ok(login.clone());
        }
        let mut authentication = held.credential.authentication.clone();
        authentication.set_bearer(&token.text).map_err(|why| {
            LoginFailure::Refused(format!("its OAuth2 token cannot be sent: {why}"))
        })?;
        authentication.oauth2_token = Some(token);
        let login = Login {
            clients: self.clients(&held.credential, &authentication),
            authentication,
            is_renewable: true,
        };
        Ok(current.insert(Arc::new(login)).clone())
    }

    fn clients(&self, credential: &Credential, authentication: &Authentication) -> Clients {
        let trust = authentication.trust.clone();
        Clients::new(trust, credential.route.clone(), self.metadata)
    }

    async fn log_in(
        &self,
        credential: &Credential,
        spent: Option<&Arc<Login>>,
    ) -> Result<Login, String> {
        let mut authentication = credential.authentication.clone();
        match &credential.renewal {
            Some(Renewal::Plugin(plugin)) => {
                let spent_answer =
                    spent.and_then(|login| login.authentication.plugin_answer.as_ref());
                authentication = plugin
                    .complete(&authentication, &self.shared.plugin_answers, spent_answer)
                    .await?;
            }
            Some(Renewal::TokenFile(path)) if spent.is_some() => {
                authentication.set_bearer(&kubeconfig::read_token(path)?)?
            }
            Some(Renewal::TokenFile(_) | Renewal::Aws(_) | Renewal::OAuth2(_)) | None => {}
        }
        Ok(Login {
            clients: self.clients(credential, &authentication),
            authentication,
            is_renewable: credential.renewal.is_some(),
        })
    }

    /// Picks the credential with the longest path that covers the URL, and the first of equals. A
    /// request that asks to be signed can only get an `aws` credential.
    fn choose(&self, request: &Request) -> Option<&HeldCredential> {
        let needs_aws = aws::requests::asks_for_signature(request);
        let mut best: Option<(usize, &HeldCredential)> = None;
        for held in &self.held {
            if needs_aws && held.credential.endpoint.kind != aws::entry::KIND {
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
        for held in &self.held {
            if let Some(Renewal::Aws(login)) = &held.credential.renewal
                && held.credential.serves_other_regions
                && aws::requests::goes_to_sister_region(request, login)
            {
                return Some(held);
            }
        }
        None
    }
}

fn read(
    entry: &Value,
    environment: HostEnvironment,
    grants: &[HttpGrant],
    aws_keys: &KeyCache,
) -> Result<Credential, String> {
    if entry.field("kubeconfig").is_some() {
        kubeconfig::read(entry, environment)
    } else if entry.field("aws").is_some() {
        aws::entry::read(entry, environment, grants, aws_keys)
    } else {
        headers::read(entry, environment)
    }
}
