//! HTTP clients that trust the user's CA bundle, and keep away from metadata addresses.

use std::sync::Arc;
use std::time::Duration;

use caisson_system::address::is_loopback;
use caisson_system::files::read_pem;
use caisson_system::metadata::MetadataGuard;
use caisson_system::text::{quoted, root_cause};
use caisson_tls::{Verifier, certificates};
use reqwest::{Client, ClientBuilder, redirect};
use rustls::RootCertStore;
use url::Url;

use crate::environment::Environment;
use crate::error::Error;
use crate::profiles::Profile;

const CONNECT_TIME: Duration = Duration::from_secs(10);
const USUAL_ATTEMPTS: u32 = 3;

#[derive(Clone)]
pub(crate) struct Network {
    /// These PEM roots replace the system's.
    pub(crate) ca_bundle: Option<Arc<[u8]>>,
    metadata: MetadataGuard,
    /// How often a call that logs in is tried.
    pub(crate) attempts: u32,
}

impl Network {
    /// A CA bundle that cannot be used is an error only if the login `needs_roots`.
    pub(crate) fn read(
        environment: Environment,
        profile: &Profile,
        needs_roots: bool,
    ) -> Result<Self, Error> {
        let get = |key: &str| {
            let variable = environment.get(&format!("AWS_{}", key.to_uppercase()));
            variable.or_else(|| profile.get(key))
        };
        let ca_bundle = match get("ca_bundle") {
            Some(path) if !needs_roots => read_ca_bundle(&path, environment).ok(),
            Some(path) => Some(read_ca_bundle(&path, environment)?),
            None => None,
        };
        let attempts = get("max_attempts").and_then(|number| number.parse().ok());
        Ok(Self {
            ca_bundle,
            metadata: environment.metadata_guard(),
            attempts: attempts.unwrap_or(USUAL_ATTEMPTS).max(1),
        })
    }

    pub(crate) fn client(&self, url: &Url) -> Result<Client, Error> {
        build(self.builder(url)?)
    }

    /// A machine's own keys must not pass through a proxy.
    pub(crate) fn client_without_proxy(&self, url: &Url) -> Result<Client, Error> {
        build(self.builder(url)?.no_proxy())
    }

    fn builder(&self, url: &Url) -> Result<ClientBuilder, Error> {
        if let Err(refusal) = self.metadata.check_url(url) {
            let origin = url.origin().ascii_serialization();
            return Err(Error::settings(format!("cannot use {origin}: {refusal}")));
        }
        let verifier = match &self.ca_bundle {
            Some(pem) => Verifier::with_roots(certificates(pem)),
            // Loading the system's roots takes longer than a whole request on this machine.
            None if is_loopback(url) && url.scheme() == "http" => Verifier::with_roots(Vec::new()),
            None => Verifier::with_system_roots(),
        };
        let tls = verifier.configure(rustls::DEFAULT_VERSIONS);
        let tls = tls.map_err(|error| Error::settings(error.to_string()))?;
        let builder = Client::builder()
            .tls_backend_preconfigured(tls.with_no_client_auth())
            .user_agent(concat!("caisson/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .dns_resolver(self.metadata)
            .connect_timeout(CONNECT_TIME);
        Ok(if is_loopback(url) {
            builder.no_proxy()
        } else {
            builder
        })
    }
}

fn build(builder: ClientBuilder) -> Result<Client, Error> {
    let client = builder.build();
    client.map_err(|error| Error::settings(root_cause(&error)))
}

fn read_ca_bundle(path: &str, environment: Environment) -> Result<Arc<[u8]>, Error> {
    let unusable = |why: &str| {
        Error::settings(format!(
            "cannot use {}, which AWS_CA_BUNDLE or the profile's `ca_bundle` names: {why}",
            quoted(path)
        ))
    };
    let file = environment.expand_path(path);
    let pem = read_pem(&file.ok_or_else(|| unusable("HOME is not set"))?);
    let pem = pem.map_err(|error| unusable(&error.to_string()))?;
    let (usable, _) = RootCertStore::empty().add_parsable_certificates(certificates(&pem));
    if usable == 0 {
        return Err(unusable("it holds no PEM certificate"));
    }
    Ok(pem.into())
}
