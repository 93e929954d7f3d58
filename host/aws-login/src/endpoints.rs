//! Which server each service's requests go to.

use std::collections::BTreeMap;

use caisson_model::Diagnostic;
use caisson_system::text::quoted;
use url::Url;

use crate::environment::{Environment, is_true};
use crate::error::Error;
use crate::hosts::{Variant, aws_url};
use crate::ini::{Section, nested_value};
use crate::profiles::{Profile, Profiles};
use crate::settings::Settings;

/// AWS has three names for each service.
struct Service {
    /// This begins its host name. It is also the name in a signature.
    host: &'static str,
    /// This is its name in the AWS CLI, and under a stack's `endpoints`.
    command: &'static str,
    /// This is its name in a `services` section and, in upper case, in a variable.
    id: &'static str,
}

const fn service(host: &'static str, command: &'static str, id: &'static str) -> Service {
    Service { host, command, id }
}

const SIGNED_SERVICES: [Service; 6] = [
    service("acm", "acm", "acm"),
    service("cloudcontrolapi", "cloudcontrol", "cloudcontrol"),
    service("cloudformation", "cloudformation", "cloudformation"),
    service("route53", "route53", "route_53"),
    service("s3", "s3", "s3"),
    service("sts", "sts", "sts"),
];
pub(crate) const SSO_PORTAL: &str = "portal.sso";
pub(crate) const SSO_OIDC: &str = "oidc";
const SSO_SERVICES: [Service; 2] = [
    service(SSO_PORTAL, "sso", "sso"),
    service(SSO_OIDC, "sso-oidc", "sso_oidc"),
];

/// No URL here ends in `/`.
#[derive(Clone, Default)]
pub(crate) struct Endpoints {
    pub(crate) general: Option<String>,
    /// The keys are the starts of the services' host names.
    by_service: BTreeMap<&'static str, String>,
    pub(crate) variant: Variant,
}

impl Endpoints {
    /// Returns AWS's own hosts, in the variant that the user has chosen.
    pub(crate) fn of_aws(environment: Environment, profile: &Profile) -> Self {
        let mut endpoints = Self::default();
        endpoints.variant.fips = is_on("use_fips_endpoint", environment, profile);
        endpoints.variant.dual_stack = is_on("use_dualstack_endpoint", environment, profile);
        endpoints
    }

    /// Reads what the user has set. Variables outrank the profile, and within each of those, one
    /// service's endpoint outranks the general one.
    pub(crate) fn of_user(
        environment: Environment,
        profiles: &Profiles,
        profile: &Profile,
    ) -> Result<Self, Error> {
        let mut endpoints = Self::of_aws(environment, profile);
        if is_on("ignore_configured_endpoint_urls", environment, profile) {
            return Ok(endpoints);
        }
        match environment.get("AWS_ENDPOINT_URL") {
            Some(url) => endpoints.general = Some(checked_url(&url, "AWS_ENDPOINT_URL")?),
            None => endpoints.add_from_profile(profiles, profile)?,
        }
        for service in SIGNED_SERVICES.iter().chain(&SSO_SERVICES) {
            let variable = format!("AWS_ENDPOINT_URL_{}", service.id.to_uppercase());
            if let Some(url) = environment.get(&variable) {
                let url = checked_url(&url, &variable)?;
                endpoints.by_service.insert(service.host, url);
            }
        }
        Ok(endpoints)
    }

    fn add_from_profile(&mut self, profiles: &Profiles, profile: &Profile) -> Result<(), Error> {
        if let Some(url) = profile.get("endpoint_url") {
            let place = format!("`endpoint_url` in the profile {}", quoted(&profile.name));
            self.general = Some(checked_url(&url, &place)?);
        }
        let Some(name) = profile.get("services") else {
            return Ok(());
        };
        let title = quoted(&format!("[services {name}]"));
        let Some(section) = profiles.services.get(&name) else {
            return Err(profile.mistake(&format!("needs a section {title} in the config file")));
        };
        for service in SIGNED_SERVICES.iter().chain(&SSO_SERVICES) {
            if let Some(url) = service_url(section, service) {
                let url = checked_url(url, &format!("`{}` in {title}", service.id))?;
                self.by_service.insert(service.host, url);
            }
        }
        Ok(())
    }

    /// Returns these endpoints with what the stack says laid over them.
    pub(crate) fn under(&self, settings: &Settings) -> Result<Self, Error> {
        let mut endpoints = self.clone();
        endpoints.variant.fips = settings.fips.unwrap_or(self.variant.fips);
        endpoints.variant.dual_stack = settings.dual_stack.unwrap_or(self.variant.dual_stack);
        if let Some(url) = &settings.endpoint {
            endpoints.general = Some(checked_url(url, "`endpoint`")?);
            endpoints.by_service.clear();
        }
        for (name, url) in &settings.endpoints {
            let url = checked_url(url, &format!("{} under `endpoints`", quoted(name)))?;
            endpoints.by_service.insert(find_service(name)?.host, url);
        }
        Ok(endpoints)
    }

    pub(crate) fn custom_url(&self, service: &str) -> Option<&str> {
        let url = self.by_service.get(service).or(self.general.as_ref());
        url.map(String::as_str)
    }

    pub(crate) fn url(&self, service: &str, region: &str) -> String {
        match self.custom_url(service) {
            Some(url) => url.to_owned(),
            None => aws_url(service, region, self.variant),
        }
    }

    /// Returns whether every service is at a plain HTTP server, as an emulator is.
    pub(crate) fn are_all_plain_http(&self) -> bool {
        let mut urls = self.general.iter().chain(self.by_service.values());
        self.general.is_some() && urls.all(|url| url.starts_with("http://"))
    }

    /// Lists the services that take signed requests and have an endpoint of their own.
    pub(crate) fn of_single_services(&self) -> impl Iterator<Item = (&'static str, &str)> {
        SIGNED_SERVICES
            .iter()
            .filter_map(|service| Some((service.host, self.by_service.get(service.host)?.as_str())))
    }
}

/// Reads a switch from its variable, or else from the profile.
fn is_on(key: &str, environment: Environment, profile: &Profile) -> bool {
    let variable = environment.get(&format!("AWS_{}", key.to_uppercase()));
    let value = variable.or_else(|| profile.get(key));
    value.is_some_and(|value| is_true(&value))
}

fn service_url<'a>(section: &'a Section, service: &Service) -> Option<&'a str> {
    nested_value(section.get(service.id)?, "endpoint_url")
}

/// A misspelt name is an error, since that service's requests would otherwise go to AWS itself.
fn find_service(name: &str) -> Result<&'static Service, Error> {
    for service in &SIGNED_SERVICES {
        if [service.command, service.host, service.id].contains(&name) {
            return Ok(service);
        }
    }
    let unknown = Diagnostic::error(format!("`endpoints` has no service {}", quoted(name)));
    let names = SIGNED_SERVICES.iter().map(|service| service.command);
    Err(Error::settings(unknown.suggest(name, names).to_string()))
}

/// The error names the place and not the URL, which may hold a password.
pub(crate) fn checked_url(written: &str, place: &str) -> Result<String, Error> {
    let is_plain = |url: Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
    };
    let written = written.trim();
    if !Url::parse(written).is_ok_and(is_plain) || written.contains(char::is_whitespace) {
        return Err(Error::settings(format!(
            "{place} must be a URL such as `https://aws.example.com`, with no login or query"
        )));
    }
    Ok(written.trim_end_matches('/').to_owned())
}
