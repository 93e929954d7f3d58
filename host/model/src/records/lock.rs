//! The freeze that `caisson lock` puts on a stack.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::contract::RetentionStep;

/// A freeze for a migration, with exactly what it changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub phase: LockPhase,
    pub who: String,
    /// The lock began at this Unix time, in milliseconds.
    pub since_ms: u64,
    pub reason: Option<String>,
    /// The records that the lock set to `retain`.
    pub retained: Vec<Address>,
    /// Drivers made these changes inside resources that are trees of stacks.
    pub steps: BTreeMap<Address, Vec<RetentionStep>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LockPhase {
    Locking,
    Locked,
    RollingBack,
}
