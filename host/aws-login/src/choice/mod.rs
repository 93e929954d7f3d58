//! Chooses the one source of keys, in botocore's order. Nothing here uses the network.

mod machine;
mod roles;
mod single_sign_on;
#[cfg(test)]
mod tests;

use caisson_system::program::{Invocation, expiry};
use caisson_system::text::quoted;

use crate::endpoints::Endpoints;
use crate::environment::Environment;
use crate::error::{Error, ErrorKind};
use crate::ini::Section;
use crate::keys::Keys;
use crate::profiles::{Profile, Profiles, read_sections};
use crate::source::{Source, Sts};

/// This is the way out for a kind of login that only the AWS CLI can make.
const EXPORT_ADVICE: &str = "run `eval \"$(aws configure export-credentials --format env)\"` \
    first, and name no profile in the stack";

pub(crate) struct Chooser<'a> {
    pub(crate) environment: Environment<'a>,
    pub(crate) profiles: &'a Profiles,
    /// These are the user's alone. A stack has no say in where the user's tokens are sent.
    pub(crate) endpoints: &'a Endpoints,
    pub(crate) region: &'a str,
    pub(crate) allow_exec: bool,
}

/// Whether the variables may supply the identity. They may not once a stack names a profile, nor
/// for a profile that is the source of another.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LoginVariables {
    Heeded,
    Ignored,
}

impl Chooser<'_> {
    pub(crate) fn choose(
        &self,
        profile: &Profile,
        variables: LoginVariables,
    ) -> Result<Source, Error> {
        if variables == LoginVariables::Heeded
            && let Some(source) = self.keys_in_variables()?
        {
            return Ok(source);
        }
        if roles::assumes_role(profile) {
            return self.assumed_role(profile, &[]);
        }
        if let Some(source) = self.own_source(profile, variables)? {
            return Ok(source);
        }
        if let Some(source) = self.keys_in_older_files()? {
            return Ok(source);
        }
        if let Some(source) = self.container()? {
            return Ok(source);
        }
        self.instance(profile).map_err(|why| {
            let places = match variables {
                LoginVariables::Heeded => "in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in",
                LoginVariables::Ignored => "in",
            };
            let name = quoted(&profile.name);
            Error::settings(format!(
                "no AWS keys are {places} the profile {name}, and {why}"
            ))
        })
    }

    pub(crate) fn sts(&self) -> Sts {
        Sts {
            url: self.endpoints.url("sts", self.region),
            region: self.region.to_owned(),
        }
    }

    /// Returns the source that a profile has by itself, without another profile.
    fn own_source(
        &self,
        profile: &Profile,
        variables: LoginVariables,
    ) -> Result<Option<Source>, Error> {
        if let Some(source) = self.web_identity(profile, variables)? {
            return Ok(Some(source));
        }
        if profile.has("sso_account_id") || profile.has("sso_role_name") {
            return self.single_sign_on(profile).map(Some);
        }
        let as_mistake = |problem: String| profile.mistake(&problem);
        if let Some(keys) = keys_in(&profile.in_credentials_file).map_err(as_mistake)? {
            return Ok(Some(Source::Fixed(keys)));
        }
        if profile.has("login_session") {
            return Err(profile.mistake(&format!(
                "uses `login_session`, which is not supported; {EXPORT_ADVICE}"
            )));
        }
        if profile.has("credential_process") {
            return self.program(profile).map(Some);
        }
        if let Some(keys) = keys_in(&profile.in_config_file).map_err(as_mistake)? {
            return Ok(Some(Source::Fixed(keys)));
        }
        // botocore would go on to the machine's role, which is not whom this profile means.
        if profile.has("sso_session") || profile.has("sso_start_url") {
            return self.single_sign_on(profile).map(Some);
        }
        Ok(None)
    }

    /// As in botocore, a secret with no key id is not noticed.
    fn keys_in_variables(&self) -> Result<Option<Source>, Error> {
        let get = |name| self.environment.get(name);
        let Some(id) = get("AWS_ACCESS_KEY_ID") else {
            return Ok(None);
        };
        let Some(secret) = get("AWS_SECRET_ACCESS_KEY") else {
            return Err(Error::settings(
                "AWS_ACCESS_KEY_ID is set, and AWS_SECRET_ACCESS_KEY is not; an AWS access key id \
                 and its secret must be given together",
            ));
        };
        let token = get("AWS_SECURITY_TOKEN").or_else(|| get("AWS_SESSION_TOKEN"));
        // Tools write this time in many forms. If it cannot be read, AWS will judge the keys.
        let expiry = expiry(&get("AWS_CREDENTIAL_EXPIRATION").into()).unwrap_or(None);
        let keys = Keys::expiring(&id, &secret, token.as_deref(), expiry);
        if keys.has_expired() {
            return Err(Error::settings(
                "the keys in AWS_ACCESS_KEY_ID have expired, says AWS_CREDENTIAL_EXPIRATION; \
                 export new ones, or unset both",
            ));
        }
        Ok(Some(Source::Fixed(keys)))
    }

    /// botocore still reads the files of the tools that came before it.
    fn keys_in_older_files(&self) -> Result<Option<Source>, Error> {
        if self.environment.get("AWS_CREDENTIAL_FILE").is_some() {
            return Err(Error::settings(
                "AWS_CREDENTIAL_FILE is not supported; move its keys to `~/.aws/credentials`, or \
                 unset it",
            ));
        }
        let paths = match self.environment.get("BOTO_CONFIG") {
            Some(path) => vec![path],
            None => vec!["/etc/boto.cfg".into(), "~/.boto".into()],
        };
        for path in paths {
            let as_mistake = |problem| Error::settings(format!("{} {problem}", quoted(&path)));
            for (title, section) in read_sections(&path, self.environment)? {
                if title == "Credentials"
                    && let Some(keys) = keys_in(&section).map_err(as_mistake)?
                {
                    return Ok(Some(Source::Fixed(keys)));
                }
            }
        }
        Ok(None)
    }

    fn program(&self, profile: &Profile) -> Result<Source, Error> {
        let words = shlex::split(&profile.require("credential_process")?).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else {
            return Err(profile.mistake(
                "has a `credential_process` that is not a command; close each of its quotes",
            ));
        };
        if !self.allow_exec {
            let (name, program) = (quoted(&profile.name), quoted(program));
            let message = format!("the AWS profile {name} logs in by running {program}");
            return Err(Error::new(ErrorKind::ProgramNotAllowed, message));
        }
        let invocation = Invocation::new(program.into(), arguments.to_vec());
        Ok(Source::Program(invocation))
    }
}

/// The error completes a sentence that begins with the section's name.
fn keys_in(section: &Section) -> Result<Option<Keys>, String> {
    if !section.contains_key("aws_access_key_id") {
        return Ok(None);
    }
    let get = |key: &str| section.get(key).filter(|value| !value.is_empty());
    let (Some(id), Some(secret)) = (get("aws_access_key_id"), get("aws_secret_access_key")) else {
        return Err(
            "has half of a key; `aws_access_key_id` and `aws_secret_access_key` must be \
                    given together, in one file and with the same indentation"
                .into(),
        );
    };
    let token = get("aws_security_token").or(get("aws_session_token"));
    Ok(Some(Keys::new(id, secret, token.map(String::as_str))))
}
