//! Reports a refusal that another change in the same apply may lift.
//!
//! A quota may be raised, and a definition may gain a value. For these the error's kind is
//! `NotFound`, on which the host defers the resource if one of its dependencies is about to change.
//! A policy or a webhook always fails the plan.

use std::time::Duration;

use caisson_sdk::{Error, ErrorKind, Result};

use crate::cluster::{Cluster, Place};
use crate::failure::{Failure, RefusalSource};
use crate::quota;

/// Admission and the quota controller take about this long to notice a change.
const CATCH_UP: Duration = Duration::from_millis(500);

pub(crate) fn advise(place: &Place, refusal: Failure) -> Failure {
    let advice = match refusal.source {
        RefusalSource::Quota => {
            "If this apply also raises the quota, name it in `dependsOn`. If it deletes or \
             replaces what fills the quota, first run `caisson destroy --target` on that"
        }
        RefusalSource::QuotaRule => {
            "If this apply also changes the quota or adds a LimitRange, name that in `dependsOn`"
        }
        RefusalSource::Admission => {
            "If this apply also changes that rule, apply that change first with `--target`"
        }
        _ if is_from_definition(place, &refusal) => {
            "If this apply also changes the definition, name it in `dependsOn`"
        }
        _ => return refusal,
    };
    refusal.with_advice(advice)
}

pub(crate) fn report(cluster: &Cluster, place: &Place, refusal: Failure) -> Error {
    let kind = if refusal.source == RefusalSource::Quota && quota::is_catching_up(cluster, place) {
        ErrorKind::Transient
    } else if refusal.is_from_quota() || is_from_definition(place, &refusal) {
        ErrorKind::NotFound
    } else {
        return refusal.into();
    };
    let mut error = Error::from(refusal);
    error.kind = kind;
    error
}

/// Asks again after a refusal that another change may lift. The round that follows a deferral
/// begins as soon as that change is made, perhaps before the cluster has noticed it.
pub(crate) fn with_second_try(mut ask: impl FnMut() -> Result<()>) -> Result<()> {
    match ask() {
        Err(error) if error.kind == ErrorKind::NotFound => {
            std::thread::sleep(CATCH_UP);
            ask()
        }
        answer => answer,
    }
}

fn is_from_definition(place: &Place, refusal: &Failure) -> bool {
    !place.name.is_built_in()
        && matches!(
            refusal.source,
            RefusalSource::Decoding | RefusalSource::Validation
        )
}
