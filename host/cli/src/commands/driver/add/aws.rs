//! Works out the `aws` credential of a driver that asks for AWS's hosts, and those hosts.
//!
//! It reads the user's variables and profiles as a run would. It uses no network and no keys.

use std::sync::Arc;

use caisson_aws_login::{ErrorKind, Keys, Login, Settings, Variables, is_plain_name};
use serde_json::{Value as Json, json};

use super::questions::{ask, confirms};
use crate::commands::driver::suggestion::{split_aws_url, url_of};
use crate::failure::Failure;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(next_help_heading = "For a driver that reaches AWS")]
pub(super) struct AwsArguments {
    /// The region whose hosts to grant [default: that of your variables or profile]
    #[arg(long, conflicts_with = "update")]
    region: Option<String>,
    /// The profile to write in the credential [default: none, so each run chooses its login]
    #[arg(long, value_name = "NAME", conflicts_with = "update")]
    profile: Option<String>,
    /// One server that stands in for all of AWS's, such as an emulator
    #[arg(long, value_name = "URL", conflicts_with = "update")]
    endpoint: Option<String>,
    /// Use AWS's FIPS hosts
    #[arg(long, conflicts_with_all = ["update", "endpoint"])]
    fips: bool,
    /// Let the profile's `credential_process` run
    #[arg(long, conflicts_with = "update")]
    allow_exec: bool,
}

/// How the driver is to reach AWS.
pub(super) struct AwsAccess {
    login: Login,
    /// The entry to write under `credentials`.
    pub credential: Json,
}

impl AwsArguments {
    pub(super) fn is_any_given(&self) -> bool {
        self.region.is_some()
            || self.profile.is_some()
            || self.endpoint.is_some()
            || self.fips
            || self.allow_exec
    }

    /// With `asks`, the user is asked for what neither a flag nor their set-up says.
    pub(super) fn resolve(&self, asks: bool, ui: &Ui) -> Result<AwsAccess, Failure> {
        let variables: Variables = Arc::new(|name: &str| std::env::var(name).ok());
        let mut settings = Settings::default();
        settings.region.clone_from(&self.region);
        settings.profile.clone_from(&self.profile);
        settings.endpoint.clone_from(&self.endpoint);
        settings.fips = self.fips.then_some(true);

        let mut found = without_keys(&settings, &variables);
        if asks && found.as_ref().is_err_and(is_missing_region) {
            let typed = ask(ui, "AWS region, such as eu-west-1:")?;
            if !typed.is_empty() {
                settings.region = Some(typed);
                found = without_keys(&settings, &variables);
            }
        }
        let login = found.map_err(|error| {
            let failure = Failure::new(error.to_string());
            if is_missing_region(&error) {
                failure.help("name one with --region")
            } else {
                failure
            }
        })?;

        let mut credential = self.credential(&login);
        if self.allow_exec || agrees_to_program(settings, &variables, asks, ui)? {
            credential["allowExec"] = true.into();
        }
        Ok(AwsAccess { login, credential })
    }

    /// The region and the kind of hosts are written out even if they came from the user's set-up,
    /// so that the grants fit on a machine that has another.
    fn credential(&self, login: &Login) -> Json {
        let mut entry = json!({ "region": login.region() });
        if let Some(profile) = &self.profile {
            entry["profile"] = json!(profile);
        }
        if let Some(endpoint) = &self.endpoint {
            entry["endpoint"] = json!(endpoint);
        }
        if login.uses_fips() {
            entry["fips"] = true.into();
        }
        if login.uses_dual_stack() {
            entry["dualStack"] = true.into();
        }
        json!({ "aws": entry })
    }
}

impl AwsAccess {
    pub(super) fn has_shared_endpoint(&self) -> bool {
        self.login.general_endpoint().is_some()
    }

    /// Puts the service's URL in the place of the `{aws:SERVICE}` that an entry begins with.
    pub(super) fn fill_in(&self, entry: &Json) -> Result<Json, Failure> {
        let Some((service, path)) = url_of(entry).and_then(split_aws_url) else {
            return Ok(entry.clone());
        };
        // Anything else could turn the URL into that of another host.
        if !is_plain_name(service) || !(path.is_empty() || path.starts_with('/')) {
            return Err(Failure::new(format!(
                "the driver suggests {entry}, which is not the URL of an AWS service"
            )));
        }
        let mut filled = entry.clone();
        let url = json!(self.login.url(service) + path);
        match filled.get_mut("url") {
            Some(field) => *field = url,
            None => filled = url,
        }
        Ok(filled)
    }
}

/// Reads the settings without choosing a source of keys, since the user may not be logged in yet.
fn without_keys(
    settings: &Settings,
    variables: &Variables,
) -> Result<Login, caisson_aws_login::Error> {
    let mut settings = settings.clone();
    settings.keys = Some(Keys::new("unused", "unused", None));
    Login::new(settings, variables)
}

fn is_missing_region(error: &caisson_aws_login::Error) -> bool {
    error.kind() == ErrorKind::NoRegion
}

/// Returns whether the login needs a program, and the user lets it run. `--yes` is no such leave,
/// since the program runs outside the sandbox.
fn agrees_to_program(
    settings: Settings,
    variables: &Variables,
    asks: bool,
    ui: &Ui,
) -> Result<bool, Failure> {
    let error = match Login::new(settings, variables) {
        Err(error) if error.kind() == ErrorKind::ProgramNotAllowed => error,
        _ => return Ok(false),
    };
    if asks && confirms(ui, &format!("{error}. Let it run?"))? {
        return Ok(true);
    }
    ui.warn(format!(
        "{error}, which it may do only with `allowExec: true` beside `aws` under `credentials`; \
         --allow-exec writes that"
    ));
    Ok(false)
}
