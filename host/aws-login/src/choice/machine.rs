//! The role of the container or the EC2 instance that Caisson runs in.

use caisson_system::address::is_loopback;
use caisson_system::metadata::MetadataGuard;
use url::Url;

use super::Chooser;
use crate::endpoints::checked_url;
use crate::environment::is_true;
use crate::error::Error;
use crate::profiles::Profile;
use crate::source::Source;

const RELATIVE_URI: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const ECS_AGENT: &str = "169.254.170.2";
/// The agents of ECS and of EKS Pod Identity are the only others that may be asked in the clear.
const AGENTS: [&str; 3] = [ECS_AGENT, "169.254.170.23", "[fd00:ec2::23]"];

impl Chooser<'_> {
    pub(super) fn container(&self) -> Result<Option<Source>, Error> {
        let (variable, written) = if let Some(path) = self.environment.get(RELATIVE_URI) {
            (RELATIVE_URI, format!("http://{ECS_AGENT}{path}"))
        } else if let Some(url) = self.environment.get(FULL_URI) {
            (FULL_URI, url)
        } else {
            return Ok(None);
        };
        let is_safe = |url: &Url| {
            let is_local = is_loopback(url) || AGENTS.contains(&url.host_str().unwrap_or(""));
            url.scheme() == "https" || (url.scheme() == "http" && is_local)
        };
        let Some(url) = Url::parse(&written).ok().filter(is_safe) else {
            return Err(Error::settings(format!(
                "{variable} must lead to an HTTPS server, to this machine or to the container agent"
            )));
        };
        if let Err(refusal) = self.environment.metadata_guard().check_url(&url) {
            return Err(Error::settings(format!(
                "cannot take the container's AWS keys from {variable}: {refusal}"
            )));
        }
        Ok(Some(Source::Container { url: url.into() }))
    }

    /// The error is a clause that says why the instance is not asked.
    pub(super) fn instance(&self, profile: &Profile) -> Result<Source, String> {
        if !self.environment.metadata_guard().is_allowed() {
            return Err(format!(
                "an EC2 instance's role is used only with {}=1 in the environment",
                MetadataGuard::SWITCH
            ));
        }
        let disabled = self.environment.get("AWS_EC2_METADATA_DISABLED");
        if disabled.is_some_and(|value| is_true(&value)) {
            return Err("AWS_EC2_METADATA_DISABLED rules out an EC2 instance's role".into());
        }
        let get = |key: &str| {
            let variable = self.environment.get(&format!("AWS_{}", key.to_uppercase()));
            variable.or_else(|| profile.get(key))
        };
        let mode = get("ec2_metadata_service_endpoint_mode").map(|mode| mode.to_lowercase());
        let url = match (get("ec2_metadata_service_endpoint"), mode.as_deref()) {
            (Some(url), _) => checked_url(&url, "the endpoint of the instance metadata service")
                .map_err(|error| error.to_string())?,
            (None, None | Some("ipv4")) => "http://169.254.169.254".into(),
            (None, Some("ipv6")) => "http://[fd00:ec2::254]".into(),
            (None, Some(_)) => {
                return Err("`ec2_metadata_service_endpoint_mode` must be IPv4 or IPv6".into());
            }
        };
        Ok(Source::Instance { url })
    }
}
