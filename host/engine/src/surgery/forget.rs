//! Drops records or unfinished actions, and leaves their objects as they are.

use std::collections::BTreeSet;

use caisson_model::Address;
use caisson_model::records::{Change, Snapshot};

use super::recorded::recorded_within;
use super::refusal::Refusal;
use super::rewrite::{self, Edit};
use crate::gate;
use crate::reports::error::Error;
use crate::reports::plan::ActionKind;

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Forgotten {
    /// The resources of which something is forgotten.
    pub addresses: BTreeSet<Address>,
    pub changes: Vec<Change>,
}

/// Forgets all that is recorded in these resources, collections and nested stacks. Each protected
/// resource among them must be in `allowed`.
pub fn forget_records(
    snapshot: &Snapshot,
    scopes: &[Address],
    allowed: &[Address],
) -> Result<Forgotten, Refusal> {
    let addresses = recorded_within_any(snapshot, scopes)?;
    let mut blocked = Vec::new();
    for address in &addresses {
        let mut records = snapshot.records_at(address);
        if records.any(|record| record.settings.protected)
            && let Err(action) = gate::check_protected(address, ActionKind::Forget, allowed)
        {
            blocked.push(action);
        }
    }
    if !blocked.is_empty() {
        return Err(Refusal::Guarded(Error::Protected(blocked)));
    }
    let changes = rewrite::changes(snapshot, Edit::Forget(&addresses));
    Ok(Forgotten { addresses, changes })
}

/// Forgets only the unfinished actions in these resources, collections and nested stacks.
pub fn forget_unfinished(snapshot: &Snapshot, scopes: &[Address]) -> Result<Forgotten, Refusal> {
    let named = recorded_within_any(snapshot, scopes)?;
    let mut addresses = BTreeSet::new();
    let mut changes = Vec::new();
    for (token, intent) in &snapshot.intents {
        if named.contains(intent.record.address()) {
            addresses.insert(intent.record.address().clone());
            changes.push(Change::CloseIntent(token.clone()));
        }
    }
    if changes.is_empty() {
        return Err(Refusal::NothingUnfinished);
    }
    Ok(Forgotten { addresses, changes })
}

fn recorded_within_any(
    snapshot: &Snapshot,
    scopes: &[Address],
) -> Result<BTreeSet<Address>, Refusal> {
    let mut addresses = BTreeSet::new();
    for scope in scopes {
        addresses.extend(recorded_within(snapshot, scope)?.into_iter().cloned());
    }
    Ok(addresses)
}
