//! One identity, with the region and the servers that go with it.

use std::sync::Arc;

use caisson_system::text::quoted;
use url::Url;

use crate::cache::KeyCache;
use crate::choice::{Chooser, LoginVariables};
use crate::endpoints::Endpoints;
use crate::environment::{Environment, Variables};
use crate::error::{Error, ErrorKind};
use crate::hosts;
use crate::keys::Keys;
use crate::network::Network;
use crate::profiles::{Profile, Profiles};
use crate::settings::Settings;
use crate::source::{Source, Sts};

/// A clone shares the keys.
#[derive(Clone)]
pub struct Login {
    region: String,
    endpoints: Arc<Endpoints>,
    pub(crate) source: Arc<Source>,
    network: Network,
    cache: KeyCache,
}

impl Login {
    /// Reads the user's files, and chooses the source of keys. It does not ask that source yet.
    ///
    /// The folder of cached single sign-on tokens and the container's authorization token are found
    /// through the process's own environment, whatever `variables` says.
    pub fn new(settings: Settings, variables: &Variables) -> Result<Self, Error> {
        let environment = Environment(variables);
        let profiles = Profiles::read(environment)?;
        let profile = profiles.chosen(&settings, environment)?;
        let region = choose_region(&settings, environment, &profile)?;
        let mut user_endpoints = Endpoints::of_user(environment, &profiles, &profile);
        let endpoints = match &user_endpoints {
            Ok(of_user) => of_user.under(&settings)?,
            // The stack's endpoint replaces all of the user's, the faulty one too.
            Err(_) if settings.endpoint.is_some() => {
                Endpoints::of_aws(environment, &profile).under(&settings)?
            }
            Err(mistake) => return Err(mistake.clone()),
        };
        // A stack may choose among AWS's own hosts for the login too.
        if let Ok(of_user) = &mut user_endpoints {
            of_user.variant = endpoints.variant;
        }
        let chooser = Chooser {
            environment,
            profiles: &profiles,
            endpoints: user_endpoints.as_ref(),
            region: &region,
            allow_exec: settings.allow_exec,
        };
        let mut source = match (&settings.keys, &settings.profile) {
            (Some(keys), _) => Source::Fixed(keys.clone()),
            (None, Some(_)) => chooser.choose(&profile, LoginVariables::Ignored)?,
            (None, None) => chooser.choose(&profile, LoginVariables::Heeded)?,
        };
        if let Some(role) = settings.role {
            // A stack's endpoint gets this call only if the keys are the stack's too.
            let sts = match settings.keys {
                Some(_) => Sts {
                    url: endpoints.url("sts", &region),
                    region: region.clone(),
                },
                None => chooser.sts()?,
            };
            let caller = Box::new(source);
            source = Source::AssumedRole { role, sts, caller };
        }
        let asks_server = !matches!(source, Source::Fixed(_) | Source::Program(_));
        let needs_roots = asks_server || !endpoints.are_all_plain_http();
        Ok(Self {
            network: Network::read(environment, &profile, needs_roots)?,
            region,
            endpoints: Arc::new(endpoints),
            source: Arc::new(source),
            cache: settings.cache,
        })
    }

    /// Returns keys that are fresh. Call this for each request, within a Tokio runtime.
    pub async fn keys(&self) -> Result<Keys, Error> {
        self.cache.keys(&self.source, None, &self.network).await
    }

    /// Replaces keys that a server has called expired. Returns `None` if the keys are fixed.
    pub async fn renew(&self, rejected: &Keys) -> Result<Option<Keys>, Error> {
        if !self.is_renewable() {
            return Ok(None);
        }
        let renewed = self.cache.keys(&self.source, Some(rejected), &self.network);
        renewed.await.map(Some)
    }

    pub fn is_renewable(&self) -> bool {
        !matches!(*self.source, Source::Fixed(_))
    }

    pub fn region(&self) -> &str {
        &self.region
    }

    /// Returns the URL of the service with a signing name such as `s3`, with no final `/`.
    pub fn url(&self, service: &str) -> String {
        self.endpoints.url(service, &self.region)
    }

    /// Returns the service's URL if the stack or the user has set one.
    pub fn custom_url(&self, service: &str) -> Option<&str> {
        self.endpoints.custom_url(service)
    }

    /// Returns the endpoint that is set for all services, if there is one.
    pub fn general_endpoint(&self) -> Option<&str> {
        self.endpoints.general.as_deref()
    }

    /// Lists the services that have an endpoint of their own, by their signing names.
    pub fn service_endpoints(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.endpoints.of_single_services()
    }

    pub fn uses_fips(&self) -> bool {
        self.endpoints.variant.fips
    }

    pub fn uses_dual_stack(&self) -> bool {
        self.endpoints.variant.dual_stack
    }

    /// Returns URL patterns for AWS's hosts in a region, and for its global ones. A `*` is one
    /// label. There are none for a region in which this login's keys are not valid.
    pub fn aws_hosts(&self, region: &str) -> Vec<String> {
        if region == self.region || hosts::is_sister_region(region, &self.region) {
            hosts::patterns(region)
        } else {
            Vec::new()
        }
    }

    /// Returns whether a host name is under one of AWS's domains, in this login's partition.
    pub fn is_in_partition(&self, host: &str) -> bool {
        hosts::is_in_partition(host, &self.region)
    }

    /// Returns the PEM roots that replace the system's, if the user has set any.
    pub fn ca_bundle(&self) -> Option<&[u8]> {
        self.network.ca_bundle.as_deref()
    }

    /// Builds a client for this URL's server, which trusts the CA bundle, follows no redirect and
    /// keeps away from metadata addresses. Only connecting has a time limit.
    pub fn client(&self, url: &Url) -> Result<reqwest::Client, Error> {
        self.network.client(url)
    }
}

fn choose_region(
    settings: &Settings,
    environment: Environment,
    profile: &Profile,
) -> Result<String, Error> {
    let region = settings
        .region
        .clone()
        .or_else(|| environment.get("AWS_REGION"))
        .or_else(|| environment.get("AWS_DEFAULT_REGION"))
        .or_else(|| profile.get("region"))
        .or_else(|| settings.fallback_region.clone())
        .ok_or_else(|| Error::new(ErrorKind::NoRegion, "no AWS region is set"))?;
    if !hosts::is_plain_name(&region) {
        return Err(Error::settings(format!(
            "{} is not an AWS region, such as `eu-west-1`",
            quoted(&region)
        )));
    }
    Ok(region)
}
