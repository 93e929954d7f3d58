//! Decides whether a certificate is about to expire.

use caisson_sdk::{Change, Prior, Result};

use super::config::Certificate;
use crate::time::{now, read_moment};

#[derive(PartialEq)]
pub(super) enum Renewal {
    NotDue,
    Due,
    /// It is due, but the CA could not sign a certificate that lasts any longer.
    WaitsForCa,
}

impl Renewal {
    pub(super) fn of(config: &Certificate, prior: &Prior<Certificate>) -> Result<Self> {
        let outputs = &prior.outputs;
        let (Some(not_before), Some(not_after)) = (
            read_moment(&outputs.not_before),
            read_moment(&outputs.not_after),
        ) else {
            // The simulator invented these outputs.
            return Ok(Self::NotDue);
        };
        let ca_not_after = read_moment(&prior.data).unwrap_or(u64::MAX);
        let lifetime = not_after
            .saturating_sub(not_before)
            .min(config.valid_for()?);
        let window = config.renew_before()?.unwrap_or(lifetime / 3);

        let now = now();
        Ok(if now + window < not_after.min(ca_not_after) {
            Self::NotDue
        } else if ca_not_after <= not_after.max(now) {
            Self::WaitsForCa
        } else {
            Self::Due
        })
    }

    /// Returns the change that gives the reason. No field has changed, so it names none of them. A
    /// drift report swaps its two sides, and it has to make sense that way too.
    pub(super) fn as_change(&self, prior: &Prior<Certificate>) -> Option<Change> {
        let (old, new) = match self {
            Self::NotDue => return None,
            Self::Due => (
                format!("due, as it expires at {}", prior.outputs.not_after),
                "not due",
            ),
            Self::WaitsForCa => (
                format!("due, as its CA expires at {}", prior.data),
                "waits for a renewed CA",
            ),
        };
        Some(Change::new("renewal", &old.into(), &new.into()))
    }
}
