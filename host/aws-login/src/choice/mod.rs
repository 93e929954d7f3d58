//! Chooses the one source of keys, in botocore's order. Nothing here uses the network.

mod machine;
mod roles;
mod single_sign_on;
#[cfg(test)]
mod tests;

use caisson_system::program::Invocation;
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
    /// A mistake in them matters only to a source that asks a server.
    pub(crate) endpoints: Result<&'a Endpoints, &'a Error>,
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
            // Those keys belong to no profile, so they are not whom a named one means.
            if variables == LoginVariables::Ignored || profile.name != "default" {
                return Err(profile.mistake(
                    "has no keys or other login; add one, or name no profile to use the keys in \
                     boto's file",
                ));
            }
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

    pub(crate) fn sts(&self) -> Result<Sts, Error> {
        Ok(Sts {
            url: self.url("sts", self.region)?,
            region: self.region.to_owned(),
        })
    }

    fn url(&self, service: &str, region: &str) -> Result<String, Error> {
        Ok(self.endpoints.map_err(Error::clone)?.url(service, region))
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
        let (credentials, config) = (&profile.in_credentials_file, &profile.in_config_file);
        if let Some(keys) = keys_in(credentials, config).map_err(as_mistake)? {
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
        if let Some(keys) = keys_in(config, credentials).map_err(as_mistake)? {
            return Ok(Some(Source::Fixed(keys)));
        }
        // botocore would go on to the machine's role, which is not whom this profile means.
        if profile.has("sso_session") || profile.has("sso_start_url") {
            return self.single_sign_on(profile).map(Some);
        }
        Ok(None)
    }

    /// AWS_CREDENTIAL_EXPIRATION is not read. It is often left from earlier keys, and AWS refuses
    /// keys that have really expired.
    fn keys_in_variables(&self) -> Result<Option<Source>, Error> {
        const ID: &str = "AWS_ACCESS_KEY_ID";
        const SECRET: &str = "AWS_SECRET_ACCESS_KEY";
        let get = |name| self.environment.get(name);
        let half_a_pair = |set: &str, unset: &str| {
            Error::settings(format!(
                "{set} is set, and {unset} is empty or unset; an AWS access key id and its secret \
                 must be given together"
            ))
        };
        let (id, secret) = match (get(ID), get(SECRET)) {
            (Some(id), Some(secret)) => (id, secret),
            (Some(_), None) => return Err(half_a_pair(ID, SECRET)),
            (None, Some(_)) => return Err(half_a_pair(SECRET, ID)),
            (None, None) => return Ok(None),
        };
        let mut token = get("AWS_SESSION_TOKEN");
        if token.is_none() && needs_token(&id) {
            token = get("AWS_SECURITY_TOKEN");
        }
        let keys = Keys::new(&id, &secret, token.as_deref());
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
                    && let Some(keys) = keys_in(&section, &Section::new()).map_err(as_mistake)?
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

/// Returns the keys whose id is in `section`. A part that it lacks may be in `other`, which is the
/// profile's section in the other file. The error completes a sentence that begins with its name.
fn keys_in(section: &Section, other: &Section) -> Result<Option<Keys>, String> {
    fn get<'a>(section: &'a Section, key: &str) -> Option<&'a str> {
        let value = section.get(key).map(String::as_str);
        value.filter(|value| !value.is_empty())
    }
    const ID: &str = "aws_access_key_id";
    const SECRET: &str = "aws_secret_access_key";
    let is_secret_alone = get(section, SECRET).is_some() && !other.contains_key(ID);
    if !section.contains_key(ID) && !is_secret_alone {
        return Ok(None);
    }
    let secret = get(section, SECRET).or(get(other, SECRET));
    let (Some(id), Some(secret)) = (get(section, ID), secret) else {
        return Err(format!(
            "has half of a key; `{ID}` and `{SECRET}` must be given together"
        ));
    };
    let mut token = get(section, "aws_session_token");
    if token.is_none() && needs_token(id) {
        token = get(section, "aws_security_token").or(get(other, "aws_session_token"));
    }
    Ok(Some(Keys::new(id, secret, token)))
}

/// Returns whether the key is a temporary one of AWS's. Only then is a token taken from under its
/// older name or from the other file, where it may be stale and would spoil a lasting key.
fn needs_token(key_id: &str) -> bool {
    key_id.trim_start().starts_with("ASIA")
}
