//! Single sign-on tokens whose expiry `aws-config` cannot read.
//!
//! It takes only a time that ends in `Z`. Older AWS CLIs end theirs in `UTC`, and other tools in an
//! offset. botocore reads all three.

use std::path::Path;
use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use caisson_system::files::read_text;
use caisson_system::program::expiry;
use serde_json::Value as Json;
use sha1::{Digest, Sha1};

use crate::source::SingleSignOn;

pub(crate) struct OlderToken(String);

impl OlderToken {
    /// Returns `None` for any other cached token, and for one that is missing, damaged or expired.
    /// The library then uses it, or says what is wrong.
    pub(crate) fn find(source: &SingleSignOn) -> Option<Self> {
        let cached_under = source.session_name.as_ref().unwrap_or(&source.start_url);
        let name = format!(".aws/sso/cache/{:x}.json", Sha1::digest(cached_under));
        let text = read_text(&Path::new(&std::env::var_os("HOME")?).join(name)).ok()?;
        let cached: Json = serde_json::from_str(&text).ok()?;
        let written = cached["expiresAt"].as_str()?;
        if written.ends_with('Z') {
            return None;
        }
        let expires = expiry(&written.replace("UTC", "Z").into()).ok()??;
        if expires <= SystemTime::now() {
            return None;
        }
        Some(Self(cached["accessToken"].as_str()?.to_owned()))
    }

    /// Asks the portal for the role's keys.
    pub(crate) async fn exchange(
        &self,
        source: &SingleSignOn,
        config: &SdkConfig,
    ) -> Result<Credentials, CredentialsError> {
        let request = aws_sdk_sso::Client::new(config)
            .get_role_credentials()
            .account_id(&source.account_id)
            .role_name(&source.role_name)
            .access_token(&self.0);
        let reply = request.send().await;
        let reply = reply.map_err(CredentialsError::provider_error)?;
        let no_keys = || CredentialsError::unhandled("the reply holds no keys");
        let keys = reply.role_credentials.ok_or_else(no_keys)?;
        // The library gives zero for an expiry that the reply leaves out.
        let milliseconds = u64::try_from(keys.expiration).ok().filter(|time| *time > 0);
        Ok(Credentials::new(
            keys.access_key_id.ok_or_else(no_keys)?,
            keys.secret_access_key.ok_or_else(no_keys)?,
            keys.session_token,
            milliseconds.map(|time| SystemTime::UNIX_EPOCH + Duration::from_millis(time)),
            "caisson",
        ))
    }
}
