//! Profiles that use the token which `aws sso login` has cached.

use caisson_system::text::quoted;

use super::Chooser;
use crate::endpoints::{SSO_OIDC, SSO_PORTAL};
use crate::error::Error;
use crate::hosts::is_plain_name;
use crate::profiles::Profile;
use crate::source::{SingleSignOn, Source};

impl Chooser<'_> {
    pub(super) fn single_sign_on(&self, profile: &Profile) -> Result<Source, Error> {
        let profile = self.with_sso_session(profile)?;
        let region = profile.require("sso_region")?;
        if !is_plain_name(&region) {
            return Err(profile.mistake("needs an `sso_region` such as `eu-west-1`"));
        }
        Ok(Source::SingleSignOn(SingleSignOn {
            session_name: profile.get("sso_session"),
            start_url: profile.require("sso_start_url")?,
            account_id: profile.require("sso_account_id")?,
            role_name: profile.require("sso_role_name")?,
            portal_url: self.url(SSO_PORTAL, &region)?,
            oidc_url: self.url(SSO_OIDC, &region)?,
            region,
            profile_name: profile.name,
        }))
    }

    /// Returns the profile with the settings of its `sso-session` section, if it names one.
    fn with_sso_session(&self, profile: &Profile) -> Result<Profile, Error> {
        let mut merged = profile.clone();
        let Some(name) = profile.get("sso_session") else {
            return Ok(merged);
        };
        let title = quoted(&format!("[sso-session {name}]"));
        let Some(session) = self.profiles.sso_sessions.get(&name) else {
            return Err(profile.mistake(&format!("needs a section {title} in the config file")));
        };
        for (key, value) in session {
            if profile.get(key).is_some_and(|own| own != *value) {
                return Err(profile.mistake(&format!(
                    "and {title} differ in {}; remove it from the profile",
                    quoted(key)
                )));
            }
            merged.in_config_file.insert(key.clone(), value.clone());
        }
        Ok(merged)
    }
}
