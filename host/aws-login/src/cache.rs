//! Keeps the keys of each source, and renews them once for any number of callers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crate::error::Error;
use crate::keys::Keys;
use crate::network::Network;
use crate::providers;
use crate::source::Source;

/// Keys are renewed this long before they expire, or halfway there if that is later.
const RENEWAL_MARGIN: Duration = Duration::from_secs(300);

/// Each link of a chain has a place of its own, so ten roles that are assumed with one login make
/// that login once. A clone shares the places.
#[derive(Clone, Default)]
pub struct KeyCache(Arc<Mutex<HashMap<Source, Arc<tokio::sync::Mutex<Place>>>>>);

#[derive(Default)]
struct Place {
    held: Option<HeldKeys>,
    /// When the source was last asked, and what came of it.
    latest_attempt: Option<(Instant, Result<Keys, Error>)>,
}

struct HeldKeys {
    keys: Keys,
    /// This is a time of day, because a monotonic clock stands still while a laptop sleeps.
    renew_at: Option<SystemTime>,
}

impl HeldKeys {
    fn new(keys: Keys) -> Self {
        let renew_at = keys.0.expiry().map(|expiry| {
            let left = expiry.duration_since(SystemTime::now()).unwrap_or_default();
            expiry - RENEWAL_MARGIN.min(left / 2)
        });
        Self { keys, renew_at }
    }

    fn is_fresh(&self) -> bool {
        self.renew_at.is_none_or(|time| SystemTime::now() < time)
    }
}

impl KeyCache {
    /// Returns the source's keys. `rejected` are ones that a server has just called expired.
    pub(crate) async fn keys(
        &self,
        source: &Source,
        rejected: Option<&Keys>,
        network: &Network,
    ) -> Result<Keys, Error> {
        if let Source::Fixed(keys) = source {
            return Ok(keys.clone());
        }
        let asked_at = Instant::now();
        let place = self.place(source);
        let mut place = place.lock().await;
        // Callers that waited for one attempt share its outcome. Otherwise each would wait in turn
        // for a server that is down.
        if let Some((ended_at, outcome)) = &place.latest_attempt
            && *ended_at > asked_at
        {
            return outcome.clone();
        }
        place.held.take_if(|held| Some(&held.keys) == rejected);
        if let Some(held) = &place.held
            && held.is_fresh()
        {
            return Ok(held.keys.clone());
        }
        let outcome = match (self.fetch(source, network).await, &place.held) {
            // The old keys are the same identity, so they serve until the next try.
            (Err(_), Some(held)) if !held.keys.has_expired() => Ok(held.keys.clone()),
            (outcome, _) => outcome,
        };
        place.held = outcome.clone().ok().map(HeldKeys::new);
        place.latest_attempt = Some((Instant::now(), outcome.clone()));
        outcome
    }

    fn place(&self, source: &Source) -> Arc<tokio::sync::Mutex<Place>> {
        let mut places = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        places.entry(source.clone()).or_default().clone()
    }

    /// The future is boxed because it is large, and because a chain of roles calls it again.
    fn fetch<'a>(&'a self, source: &'a Source, network: &'a Network) -> KeysFuture<'a> {
        Box::pin(async move {
            match source {
                Source::Fixed(keys) => Ok(keys.clone()),
                Source::Program(invocation) => providers::program(invocation).await,
                Source::WebIdentity(source) => providers::web_identity(source, network).await,
                Source::SingleSignOn(source) => providers::single_sign_on(source, network).await,
                Source::Container { url } => providers::container(url, network).await,
                Source::Instance { url } => providers::instance(url, network).await,
                Source::AssumedRole { role, sts, caller } => {
                    let keys = self.keys(caller, None, network).await?;
                    let mut answer = providers::assume_role(role, sts, &keys, network).await;
                    if matches!(&answer, Err(refusal) if refusal.has_caller_expired)
                        && !matches!(**caller, Source::Fixed(_))
                    {
                        let keys = self.keys(caller, Some(&keys), network).await?;
                        answer = providers::assume_role(role, sts, &keys, network).await;
                    }
                    answer.map_err(|refusal| refusal.error)
                }
            }
        })
    }
}

type KeysFuture<'a> = std::pin::Pin<Box<dyn Future<Output = Result<Keys, Error>> + Send + 'a>>;
