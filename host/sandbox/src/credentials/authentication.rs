//! What a request carries to log in: headers, keys in its query, a client certificate or a signature.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::aws::signer::Signer;
use super::oauth2::Token;
use super::query::QueryKeys;
use crate::net::tls::Trust;
use crate::text::quoted;

/// The secret part of a credential, by which a request proves who sends it.
#[derive(Clone, Default)]
pub(super) struct Authentication {
    pub(super) headers: HeaderMap,
    pub(super) query: QueryKeys,
    pub(super) trust: Trust,
    pub(super) signer: Option<Signer>,
    pub(super) expires: Option<SystemTime>,
    /// If a credential program supplied the secret, this is what it printed.
    pub(super) plugin_answer: Option<Arc<serde_json::Value>>,
    pub(super) oauth2_token: Option<Arc<Token>>,
}

impl Authentication {
    pub(super) fn is_fresh(&self) -> bool {
        const MARGIN: Duration = Duration::from_secs(30);
        self.expires
            .is_none_or(|expires| SystemTime::now() + MARGIN < expires)
    }

    pub(super) fn puts_a_secret_into_requests(&self) -> bool {
        !self.headers.is_empty() || !self.query.is_empty() || self.signer.is_some()
    }

    pub(super) fn set_bearer(&mut self, token: &str) -> Result<(), String> {
        self.set_header("authorization", &format!("Bearer {}", token.trim()))
    }

    pub(super) fn set_header(&mut self, name: &str, value: &str) -> Result<(), String> {
        let key = HeaderName::try_from(name)
            .map_err(|_| format!("{} is not a header's name", quoted(name)))?;
        // A token read from a file usually ends in a line break.
        let value = HeaderValue::try_from(value.trim());
        let mut value =
            value.map_err(|_| format!("the header {} holds a control character", quoted(name)))?;
        value.set_sensitive(true);
        self.headers.insert(key, value);
        Ok(())
    }

    pub(super) fn set_basic(&mut self, username: &str, password: &str) -> Result<(), String> {
        let pair = BASE64_STANDARD.encode(format!("{username}:{password}"));
        self.set_header("authorization", &format!("Basic {pair}"))
    }
}
