//! Keeps each access token until it is spent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use caisson_system::metadata::MetadataGuard;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use url::Url;

use super::token_server::TokenRequest;
use crate::credentials::failure::LoginFailure;

/// A token is renewed this long before it expires, or halfway through a shorter life.
const MARGIN: Duration = Duration::from_secs(30);
/// A refusal is repeated for this long without asking. Otherwise each resource of a plan would try
/// a wrong secret, and the server might lock the client out.
const REFUSAL_LASTS: Duration = Duration::from_secs(60);
const EARLIER_TOKENS_KEPT: usize = 8;

type RequestKey = (Url, Option<HeaderValue>, String);
type LatestAnswer = Arc<tokio::sync::Mutex<Option<Answer>>>;

pub(in crate::credentials) struct Token {
    pub(in crate::credentials) text: String,
    /// The tokens before this one, the latest first. They may still work, and a server may repeat
    /// them.
    pub(in crate::credentials) earlier: Vec<String>,
    renew_at: Option<SystemTime>,
}

enum Answer {
    Token(Arc<Token>),
    Refusal { why: String, until: SystemTime },
}

/// What each token server last answered. A driver is opened once for each set of rights, and all of
/// them share this, because some servers revoke a token when they issue the next.
#[derive(Clone, Default)]
pub(in crate::credentials) struct Tokens(Arc<Mutex<HashMap<RequestKey, LatestAnswer>>>);

impl Token {
    fn new(text: String, asked_at: SystemTime, lifetime: Option<Duration>) -> Self {
        let usable_for = lifetime.map(|lifetime| lifetime - MARGIN.min(lifetime / 2));
        let renew_at = usable_for.and_then(|duration| asked_at.checked_add(duration));
        Self {
            text,
            earlier: Vec::new(),
            renew_at,
        }
    }

    fn is_fresh(&self, now: SystemTime) -> bool {
        self.renew_at.is_none_or(|renew_at| now < renew_at)
    }
}

impl Tokens {
    /// Returns a fresh token other than the `rejected` one, and asks the server only if there is
    /// none.
    pub(in crate::credentials) async fn get(
        &self,
        request: &TokenRequest,
        rejected: Option<&Arc<Token>>,
        metadata: MetadataGuard,
    ) -> Result<Arc<Token>, LoginFailure> {
        let latest = self.latest(request);
        let mut latest = latest.lock().await;
        let now = SystemTime::now();
        match &*latest {
            Some(Answer::Token(token))
                if token.is_fresh(now) && !rejected.is_some_and(|it| Arc::ptr_eq(it, token)) =>
            {
                return Ok(token.clone());
            }
            Some(Answer::Refusal { why, until }) if now < *until => {
                return Err(LoginFailure::Refused(why.clone()));
            }
            _ => {}
        }
        match request.send(metadata).await {
            Ok(issued) => {
                let mut token = Token::new(issued.access_token, now, issued.lifetime);
                if let Some(Answer::Token(spent)) = &*latest {
                    token.earlier.push(spent.text.clone());
                    token.earlier.extend_from_slice(&spent.earlier);
                    token.earlier.truncate(EARLIER_TOKENS_KEPT);
                }
                let token = Arc::new(token);
                *latest = Some(Answer::Token(token.clone()));
                Ok(token)
            }
            Err(LoginFailure::Refused(why)) => {
                *latest = Some(Answer::Refusal {
                    why: why.clone(),
                    until: SystemTime::now() + REFUSAL_LASTS,
                });
                Err(LoginFailure::Refused(why))
            }
            Err(unavailable) => Err(unavailable),
        }
    }

    fn latest(&self, request: &TokenRequest) -> LatestAnswer {
        let client = request.headers.get(AUTHORIZATION).cloned();
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry((request.url.clone(), client, request.form.clone()))
            .or_default()
            .clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_renewed_before_it_expires() {
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        for (lifetime, last_fresh_second) in [(3600, 3569), (10, 4)] {
            let token = Token::new(String::new(), at(0), Some(Duration::from_secs(lifetime)));
            assert!(token.is_fresh(at(last_fresh_second)));
            assert!(!token.is_fresh(at(last_fresh_second + 1)));
        }
        assert!(Token::new(String::new(), at(0), Some(Duration::MAX)).is_fresh(at(1 << 32)));
    }
}
