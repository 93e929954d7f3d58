//! Reads an `aws` entry. Each setting comes from the entry, else a variable, else the profile.

use aws_credential_types::Credentials as Keys;
use caisson_model::Value;

use super::profile::Profile;
use super::requests::{is_plain_name, usual_hosts};
use super::signer::{Signer, keys};
use crate::credentials::authentication::Authentication;
use crate::credentials::credential::{Credential, Endpoint, Renewal, destination};
use crate::credentials::entry::Entry;
use crate::host_environment::HostEnvironment;
use crate::net::Route;
use crate::text::quoted;

pub(crate) const KIND: &str = "aws";
pub(crate) const NO_CREDENTIAL: &str = "it has to be signed, and no `aws` entry under \
    `credentials` covers that URL; add one with the driver's `region`, or correct that entry's \
    `for` or `endpoint`";
const KEYS_UNDER_AWS: [&str; 6] = [
    "profile",
    "region",
    "endpoint",
    "accessKeyId",
    "secretAccessKey",
    "sessionToken",
];

pub(in crate::credentials) fn read(
    entry: &Value,
    environment: HostEnvironment,
) -> Result<Credential, String> {
    let entry = Entry::new(entry, &["aws", "for", "allowExec"])?;
    let no_settings = Value::empty_map();
    let written = match entry.get("aws") {
        None | Some(Value::Bool(true)) => &no_settings,
        Some(written) => written,
    };
    let sources = Sources::read(written, environment)?;
    let region = sources.region()?;
    let endpoint_url = sources.endpoint_url()?;
    let (prefixes, aws_home_region) = match entry.text("for")?.or(endpoint_url.clone()) {
        Some(prefix) => (vec![prefix], None),
        None => (usual_hosts(&region), Some(region.clone())),
    };

    let mut authentication = Authentication::default();
    let mut renewal = None;
    if let Some(keys) = sources.keys()? {
        authentication.signer = Some(Signer::new(keys, region.clone()));
    } else {
        let may_run = entry.flag("allowExec")?;
        let plugin = sources.profile.plugin(may_run, region.clone())?;
        renewal = Some(Renewal::Plugin(plugin));
    }

    let mut destinations = Vec::new();
    for prefix in &prefixes {
        destinations.push(destination(prefix)?);
    }
    Ok(Credential {
        destinations,
        endpoint: endpoint(region, endpoint_url),
        aws_home_region,
        route: Route::default(),
        authentication,
        renewal,
    })
}

fn endpoint(region: String, url: Option<String>) -> Endpoint {
    let mut settings = vec![("region".into(), region)];
    if let Some(url) = &url {
        settings.push(("endpoint".into(), url.clone()));
    }
    Endpoint {
        kind: KIND,
        url: url.unwrap_or_default(),
        settings,
    }
}

/// The places that a setting may come from, in their order.
struct Sources<'a> {
    written: Entry<'a>,
    environment: HostEnvironment<'a>,
    profile: Profile,
}

impl<'a> Sources<'a> {
    fn read(written: &'a Value, environment: HostEnvironment<'a>) -> Result<Self, String> {
        let written = Entry::new(written, &KEYS_UNDER_AWS)?;
        let profile_name = written
            .text("profile")?
            .or_else(|| environment.variable("AWS_PROFILE"));
        Ok(Self {
            written,
            environment,
            profile: Profile::read(profile_name, environment)?,
        })
    }

    fn region(&self) -> Result<String, String> {
        let region = self
            .written
            .text("region")?
            .or_else(|| self.environment.variable("AWS_REGION"))
            .or_else(|| self.environment.variable("AWS_DEFAULT_REGION"))
            .or_else(|| self.profile.get("region"))
            .ok_or("no AWS region is set; add `region` under `aws`, or set AWS_REGION")?;
        if !is_plain_name(&region) {
            let region = quoted(&region);
            return Err(format!(
                "{region} is not an AWS region, such as `eu-west-1`"
            ));
        }
        Ok(region)
    }

    fn endpoint_url(&self) -> Result<Option<String>, String> {
        let url = self
            .written
            .text("endpoint")?
            .or_else(|| self.environment.variable("AWS_ENDPOINT_URL"))
            .or_else(|| self.profile.get("endpoint_url"));
        Ok(url.map(|url| url.trim_end_matches('/').to_owned()))
    }

    fn keys(&self) -> Result<Option<Keys>, String> {
        let written = keys(
            self.written.text("accessKeyId")?,
            self.written.text("secretAccessKey")?,
            self.written.text("sessionToken")?,
        )?;
        if written.is_some() {
            return Ok(written);
        }
        // A profile that the stack file names outranks the keys that happen to be in variables.
        if self.written.get("profile").is_none() {
            let from_variables = keys(
                self.environment.variable("AWS_ACCESS_KEY_ID"),
                self.environment.variable("AWS_SECRET_ACCESS_KEY"),
                self.environment.variable("AWS_SESSION_TOKEN"),
            )?;
            if from_variables.is_some() {
                return Ok(from_variables);
            }
        }
        self.profile.keys()
    }
}
