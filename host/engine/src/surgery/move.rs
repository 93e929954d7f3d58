//! Files records under another address.

use std::collections::{BTreeMap, BTreeSet};

use caisson_model::Address;
use caisson_model::records::{Change, Record, Snapshot};

use super::recorded::{all_records, recorded_within};
use super::refusal::Refusal;
use super::rewrite::{self, Edit};

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Moved {
    /// The new address of each resource that moves, by its old one.
    pub addresses: BTreeMap<Address, Address>,
    pub changes: Vec<Change>,
}

/// Moves a resource, a collection or a nested stack, with its deposed objects and its unfinished
/// actions. Whatever depends on it follows.
pub fn move_records(snapshot: &Snapshot, from: &Address, to: &Address) -> Result<Moved, Refusal> {
    let moving = recorded_within(snapshot, from)?;
    if from == to {
        return Err(Refusal::SameAddress(from.clone()));
    }
    let recorded: BTreeSet<_> = all_records(snapshot).map(Record::address).collect();
    let mut addresses = BTreeMap::new();
    for &address in &moving {
        let Some(new_address) = address.moved(from, to) else {
            return Err(Refusal::TwoKeys {
                address: address.clone(),
                to: to.clone(),
            });
        };
        if recorded.contains(&new_address) && !moving.contains(&new_address) {
            return Err(Refusal::Occupied(new_address));
        }
        addresses.insert(address.clone(), new_address);
    }
    let edit = Edit::Move {
        from,
        to,
        addresses: &addresses,
    };
    let changes = rewrite::changes(snapshot, edit);
    Ok(Moved { addresses, changes })
}
