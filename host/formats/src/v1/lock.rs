//! The freeze that `caisson lock` puts on a stack.

use std::borrow::Cow;
use std::collections::BTreeMap;

use caisson_model::{Address, contract, records};
use serde::{Deserialize, Serialize};

/// The stored form of [`records::Lock`].
#[derive(Serialize, Deserialize)]
pub struct Lock<'a> {
    phase: LockPhase,
    who: Cow<'a, str>,
    since_ms: u64,
    reason: Option<Cow<'a, str>>,
    retained: Cow<'a, [Address]>,
    steps: BTreeMap<Address, Vec<RetentionStep<'a>>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LockPhase {
    Locking,
    Locked,
    RollingBack,
}

#[derive(Serialize, Deserialize)]
struct RetentionStep<'a> {
    entry: Cow<'a, [String]>,
    summary: Cow<'a, str>,
    data: Cow<'a, str>,
}

impl<'a> From<&'a records::Lock> for Lock<'a> {
    fn from(lock: &'a records::Lock) -> Self {
        let phase = match lock.phase {
            records::LockPhase::Locking => LockPhase::Locking,
            records::LockPhase::Locked => LockPhase::Locked,
            records::LockPhase::RollingBack => LockPhase::RollingBack,
        };
        let mut steps = BTreeMap::new();
        for (address, taken) in &lock.steps {
            steps.insert(address.clone(), taken.iter().map(Into::into).collect());
        }
        Self {
            phase,
            who: Cow::Borrowed(&lock.who),
            since_ms: lock.since_ms,
            reason: lock.reason.as_deref().map(Cow::Borrowed),
            retained: Cow::Borrowed(&lock.retained),
            steps,
        }
    }
}

impl From<Lock<'_>> for records::Lock {
    fn from(stored: Lock<'_>) -> Self {
        let phase = match stored.phase {
            LockPhase::Locking => records::LockPhase::Locking,
            LockPhase::Locked => records::LockPhase::Locked,
            LockPhase::RollingBack => records::LockPhase::RollingBack,
        };
        let mut steps = BTreeMap::new();
        for (address, taken) in stored.steps {
            steps.insert(address, taken.into_iter().map(Into::into).collect());
        }
        Self {
            phase,
            who: stored.who.into_owned(),
            since_ms: stored.since_ms,
            reason: stored.reason.map(Cow::into_owned),
            retained: stored.retained.into_owned(),
            steps,
        }
    }
}

impl<'a> From<&'a contract::RetentionStep> for RetentionStep<'a> {
    fn from(step: &'a contract::RetentionStep) -> Self {
        Self {
            entry: Cow::Borrowed(&step.entry),
            summary: Cow::Borrowed(&step.summary),
            data: Cow::Borrowed(&step.data),
        }
    }
}

impl From<RetentionStep<'_>> for contract::RetentionStep {
    fn from(stored: RetentionStep<'_>) -> Self {
        Self {
            entry: stored.entry.into_owned(),
            summary: stored.summary.into_owned(),
            data: stored.data.into_owned(),
        }
    }
}
