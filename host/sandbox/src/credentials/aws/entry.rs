//! Reads an `aws` entry. What it leaves out comes from the user's variables and profiles.

use caisson_aws_login::{ErrorKind, KeyCache, Keys, Login, Role, Settings};
use caisson_model::Value;
use caisson_model::setup::HttpGrant;
use url::Url;

use crate::credentials::authentication::Authentication;
use crate::credentials::credential::{Credential, Endpoint, Renewal, destination};
use crate::credentials::entry::Entry;
use crate::grants::UrlPrefix;
use crate::host_environment::HostEnvironment;
use crate::net::Route;
use crate::net::tls::Trust;

pub(crate) const KIND: &str = "aws";
pub(crate) const NO_CREDENTIAL: &str = "it has to be signed, and no `aws` entry under \
    `credentials` covers that URL; add one with the driver's `region`, or correct that entry's \
    `for` or `endpoint`";
const KEYS_UNDER_AWS: [&str; 10] = [
    "profile",
    "region",
    "endpoint",
    "endpoints",
    "fips",
    "dualStack",
    "assumeRole",
    "accessKeyId",
    "secretAccessKey",
    "sessionToken",
];
const KEYS_UNDER_ASSUME_ROLE: [&str; 4] =
    ["roleArn", "sessionName", "externalId", "durationSeconds"];

pub(in crate::credentials) fn read(
    entry: &Value,
    environment: HostEnvironment,
    grants: &[HttpGrant],
    cache: &KeyCache,
) -> Result<Credential, String> {
    let entry = Entry::new(entry, &["aws", "for", "allowExec"])?;
    let mut settings = match entry.get("aws") {
        None | Some(Value::Bool(true)) => Settings::default(),
        Some(written) => read_settings(written)?,
    };
    settings.allow_exec = entry.flag("allowExec")?;
    settings.cache = cache.clone();
    let login =
        Login::new(settings, environment.variables).map_err(|error| match error.kind() {
            ErrorKind::NoRegion => format!("{error}; add `region` under `aws`, or set AWS_REGION"),
            ErrorKind::ProgramNotAllowed => format!("{error}; to allow it, add `allowExec: true`"),
            _ => error.to_string(),
        })?;

    let confinement = entry.text("for")?;
    let serves_other_regions = confinement.is_none() && login.general_endpoint().is_none();
    let mut destinations = Vec::new();
    for prefix in confinement.map_or_else(|| signed_prefixes(&login), |prefix| vec![prefix]) {
        destinations.push(destination(&prefix)?);
    }
    Ok(Credential {
        destinations,
        endpoint: describe_to_driver(&login, grants),
        serves_other_regions,
        route: Route::default(),
        authentication: Authentication {
            trust: Trust::new(login.ca_bundle())?,
            ..Authentication::default()
        },
        renewal: Some(Renewal::Aws(login)),
    })
}

fn read_settings(written: &Value) -> Result<Settings, String> {
    let written = Entry::new(written, &KEYS_UNDER_AWS)?;
    let mut settings = Settings::default();
    settings.profile = written.text("profile")?;
    settings.region = written.text("region")?;
    settings.endpoint = written.text("endpoint")?;
    for (service, url) in written.texts("endpoints")? {
        settings.endpoints.insert(service.to_owned(), url);
    }
    settings.fips = written.optional_flag("fips")?;
    settings.dual_stack = written.optional_flag("dualStack")?;
    if let Some(role) = written.get("assumeRole") {
        settings.role = Some(read_role(role).map_err(|why| format!("`assumeRole`: {why}"))?);
    }
    let token = written.text("sessionToken")?;
    settings.keys = match (
        written.text("accessKeyId")?,
        written.text("secretAccessKey")?,
    ) {
        (Some(id), Some(secret)) => Some(Keys::new(&id, &secret, token.as_deref())),
        (None, None) => None,
        _ => return Err("an AWS access key id and its secret must be given together".into()),
    };
    Ok(settings)
}

fn read_role(written: &Value) -> Result<Role, String> {
    let written = Entry::new(written, &KEYS_UNDER_ASSUME_ROLE)?;
    let mut role = Role::default();
    role.arn = written.text("roleArn")?.unwrap_or_default();
    if !role.arn.starts_with("arn:") {
        return Err("it needs a `roleArn` such as `arn:aws:iam::123456789012:role/deploy`".into());
    }
    role.session_name = written.text("sessionName")?;
    role.external_id = written.text("externalId")?;
    if let Some(seconds) = written.text("durationSeconds")? {
        let Ok(seconds @ 900..=43_200) = seconds.parse() else {
            return Err("`durationSeconds` must be a whole number from 900 to 43200".into());
        };
        role.duration_seconds = Some(seconds);
    }
    Ok(role)
}

/// Returns where the services' requests go, for an entry that has no `for`.
fn signed_prefixes(login: &Login) -> Vec<String> {
    let mut prefixes = match login.general_endpoint() {
        Some(url) => vec![url.to_owned()],
        None => login.aws_hosts(login.region()),
    };
    prefixes.extend(login.service_endpoints().map(|(_, url)| url.to_owned()));
    prefixes
}

fn describe_to_driver(login: &Login, grants: &[HttpGrant]) -> Endpoint {
    let mut settings = vec![("region".into(), login.region().into())];
    if let Some(url) = login.general_endpoint() {
        settings.push(("endpoint".into(), url.into()));
    }
    for (service, url) in login.service_endpoints() {
        settings.push((format!("endpoint.{service}"), url.into()));
        if !grants_reach_server(url, grants) {
            settings.push((format!("ungranted.{service}"), "true".into()));
        }
    }
    if login.uses_fips() {
        settings.push(("fips".into(), "true".into()));
    }
    if login.uses_dual_stack() {
        settings.push(("dualStack".into(), "true".into()));
    }
    // A driver that can reach only an S3 server of the user's has no AWS account to name.
    if login.service_endpoints().next().is_some() && !grants_reach_aws(login, grants) {
        settings.push(("onlyEndpoints".into(), "true".into()));
    }
    Endpoint {
        kind: KIND,
        url: login.general_endpoint().unwrap_or_default().into(),
        settings,
    }
}

/// Returns whether any grant leads to the endpoint's server, under whatever path. What cannot be
/// judged counts as reached.
fn grants_reach_server(endpoint: &str, grants: &[HttpGrant]) -> bool {
    let reaches = |grant: &HttpGrant| {
        let origin = Url::parse(&grant.url).ok()?.origin().ascii_serialization();
        let server = UrlPrefix::parse(&origin).ok()?;
        Some(server.covers(&Url::parse(endpoint).ok()?))
    };
    grants.iter().any(|grant| reaches(grant).unwrap_or(true))
}

fn grants_reach_aws(login: &Login, grants: &[HttpGrant]) -> bool {
    for grant in grants {
        let url = Url::parse(&grant.url).ok();
        let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
        // Where AWS's domain has more than two labels, a `*` may stand for one of them.
        if host.contains('*') || login.is_in_partition(host) {
            return true;
        }
    }
    false
}
