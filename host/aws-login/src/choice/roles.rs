//! Roles that are assumed with other keys or with a web identity token.

use caisson_system::text::quoted;

use super::{Chooser, EXPORT_ADVICE, LoginVariables};
use crate::error::Error;
use crate::profiles::Profile;
use crate::settings::Role;
use crate::source::{Source, WebIdentity};

/// Each link nests a call, so a runaway chain in a generated file must end somewhere.
const LONGEST_CHAIN: usize = 20;

pub(super) fn assumes_role(profile: &Profile) -> bool {
    profile.has("role_arn") && !profile.has("web_identity_token_file")
}

fn has_keys(profile: &Profile) -> bool {
    profile.has("aws_access_key_id") || profile.has("aws_secret_access_key")
}

impl Chooser<'_> {
    /// `dependents` names the profiles that have led to this one, the chosen one first.
    pub(super) fn assumed_role(
        &self,
        profile: &Profile,
        dependents: &[&str],
    ) -> Result<Source, Error> {
        if profile.get("mfa_serial").is_some() {
            return Err(profile.mistake(&format!(
                "uses `mfa_serial`, and Caisson does not ask for codes; {EXPORT_ADVICE}"
            )));
        }
        let sources = (
            profile.get("source_profile"),
            profile.get("credential_source"),
        );
        let caller = match sources {
            (Some(name), None) => self.source_profile(&name, profile, dependents)?,
            (None, Some(name)) => self.credential_source(&name, profile)?,
            _ => {
                return Err(profile.mistake(
                    "has `role_arn`, so it needs exactly one of `source_profile`, \
                     `credential_source` and `web_identity_token_file`",
                ));
            }
        };
        Ok(Source::AssumedRole {
            role: read_role(profile)?,
            sts: self.sts()?,
            caller: Box::new(caller),
        })
    }

    fn source_profile(
        &self,
        name: &str,
        profile: &Profile,
        dependents: &[&str],
    ) -> Result<Source, Error> {
        let origin = format!(
            ", which is the `source_profile` of {}",
            quoted(&profile.name)
        );
        let source = self.profiles.named(name, &origin)?;
        let chain = [dependents, &[&profile.name]].concat();
        // A profile may assume its role with its own keys.
        let uses_own_keys = name == profile.name && has_keys(profile);
        if chain.contains(&name) && !uses_own_keys {
            let circle = quoted(&format!("{} -> {name}", chain.join(" -> ")));
            return Err(Error::settings(format!(
                "the AWS profiles {circle} form a circle; end it with a `source_profile` that has \
                 a login of its own"
            )));
        }
        if chain.len() > LONGEST_CHAIN {
            return Err(profile.mistake(&format!(
                "is in a chain of more than the limit of {LONGEST_CHAIN} roles"
            )));
        }
        // In a source profile, keys outrank a role.
        if assumes_role(source) && !has_keys(source) {
            return self.assumed_role(source, &chain);
        }
        let found = self.own_source(source, LoginVariables::Ignored)?;
        found.ok_or_else(|| source.mistake(&format!("has no keys or other login{origin}")))
    }

    fn credential_source(&self, name: &str, profile: &Profile) -> Result<Source, Error> {
        let lacking =
            |why: &str| profile.mistake(&format!("has `credential_source = {name}`, but {why}"));
        match name {
            "Environment" => self
                .keys_in_variables()?
                .ok_or_else(|| lacking("AWS_ACCESS_KEY_ID is not set")),
            "EcsContainer" => self.container()?.ok_or_else(|| {
                lacking("neither AWS_CONTAINER_CREDENTIALS_RELATIVE_URI nor its FULL_URI is set")
            }),
            "Ec2InstanceMetadata" => self.instance(profile).map_err(|why| lacking(&why)),
            _ => Err(profile.mistake(&format!(
                "has the `credential_source` {}; choose from: Environment, EcsContainer, \
                 Ec2InstanceMetadata",
                quoted(name)
            ))),
        }
    }

    /// Each of the three settings comes from its variable, or else from the profile.
    pub(super) fn web_identity(
        &self,
        profile: &Profile,
        variables: LoginVariables,
    ) -> Result<Option<Source>, Error> {
        let get = |key: &str| {
            let variable = match variables {
                LoginVariables::Heeded => {
                    self.environment.get(&format!("AWS_{}", key.to_uppercase()))
                }
                LoginVariables::Ignored => None,
            };
            variable.or_else(|| profile.get(key))
        };
        let token_file = match get("web_identity_token_file") {
            Some(path) => path,
            None if profile.has("role_arn") && !assumes_role(profile) => {
                profile.require("web_identity_token_file")?
            }
            None => return Ok(None),
        };
        let Some(role_arn) = get("role_arn") else {
            return Err(Error::settings(format!(
                "a web identity token file is set, but no role for it; set AWS_ROLE_ARN, or \
                 `role_arn` in the profile {}",
                quoted(&profile.name)
            )));
        };
        Ok(Some(Source::WebIdentity(WebIdentity {
            role_arn,
            session_name: get("role_session_name"),
            token_file: token_file.into(),
            sts: self.sts()?,
        })))
    }
}

fn read_role(profile: &Profile) -> Result<Role, Error> {
    let duration = profile.get("duration_seconds");
    Ok(Role {
        arn: profile.require("role_arn")?,
        session_name: profile.get("role_session_name"),
        external_id: profile.get("external_id"),
        // botocore passes over a duration that is not a number, and the identity is the same.
        duration_seconds: duration.and_then(|seconds| seconds.parse().ok()),
    })
}
