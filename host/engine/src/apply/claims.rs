//! Keeps the jobs of a round from treading on each other's objects.
//!
//! The schedule orders every step whose identity the plan knew. An identity or an id that shows
//! only during the apply may turn out to be another resource's, and jobs that run side by side have
//! to learn of that at once. So this is the one thing that they write to together.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use async_lock::Mutex;
use caisson_model::Address;
use caisson_model::records::{Record, RecordKey, Snapshot};

use crate::object_keys::{IdKey, IdentityKey};

#[derive(Default)]
pub(super) struct Claims {
    of_this_round: RefCell<RoundClaims>,
    /// The addresses whose records had each identity when a job first asked.
    earlier_holders: OnceCell<HashMap<IdentityKey, Vec<Address>>>,
    /// Renames take turns to commit, since one record may have to follow several.
    pub rename_turn: Mutex<()>,
}

#[derive(Default)]
struct RoundClaims {
    /// The resource whose create first asked for each identity.
    reserved: HashMap<IdentityKey, Address>,
    /// The objects that have been made, updated or taken over. No delete may touch them.
    applied: HashMap<IdKey, Vec<Arc<Record>>>,
}

impl Claims {
    /// Fails with the address of another resource whose create has already asked for the identity.
    pub(super) fn reserve(&self, identity: IdentityKey, address: &Address) -> Result<(), Address> {
        let mut claims = self.of_this_round.borrow_mut();
        let first = claims
            .reserved
            .entry(identity)
            .or_insert_with(|| address.clone());
        if first == address {
            Ok(())
        } else {
            Err(first.clone())
        }
    }

    pub(super) fn note_applied(&self, record: &Arc<Record>) {
        let mut claims = self.of_this_round.borrow_mut();
        claims
            .applied
            .entry(IdKey::of(record))
            .or_default()
            .push(record.clone());
    }

    /// Returns the records that this round has written with this id, in any scope.
    pub(super) fn applied_with_id(&self, key: &IdKey) -> Vec<Arc<Record>> {
        self.of_this_round
            .borrow()
            .applied
            .get(key)
            .cloned()
            .unwrap_or_default()
    }

    /// Returns the address of a record that still has the identity, other than the current record
    /// at the asking address.
    pub(super) fn other_holder(
        &self,
        state: &Snapshot,
        identity: &IdentityKey,
        asker: &Address,
    ) -> Option<Address> {
        let candidates = self
            .earlier_holders
            .get_or_init(|| holders_by_identity(state))
            .get(identity)?;
        let own_key = RecordKey::current(asker.clone());
        for address in candidates {
            // The record may have been deleted since, or deposed, or updated to another identity.
            for record in state.records_at(address) {
                if record.key != own_key && IdentityKey::of(record).as_ref() == Some(identity) {
                    return Some(address.clone());
                }
            }
        }
        None
    }
}

fn holders_by_identity(state: &Snapshot) -> HashMap<IdentityKey, Vec<Address>> {
    let mut holders: HashMap<_, Vec<_>> = HashMap::new();
    for record in state.records.values() {
        if let Some(identity) = IdentityKey::of(record) {
            holders
                .entry(identity)
                .or_default()
                .push(record.address().clone());
        }
    }
    holders
}
