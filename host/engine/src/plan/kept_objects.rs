//! Finds the declared resources that may manage the same object as a leftover record.

use std::collections::HashMap;

use caisson_model::Address;
use caisson_model::ids::Identity;
use caisson_model::records::Record;

use super::decision::Decision;
use super::decisions::Decisions;
use crate::object_keys::{IdKey, IdentityKey};

/// The objects that declared resources go on managing. No removal may delete one of them.
#[derive(Default)]
pub(super) struct KeptObjects<'p> {
    by_identity: HashMap<IdentityKey, &'p Address>,
    by_id: HashMap<IdKey, Vec<(&'p Decision, &'p Record)>>,
}

/// A declared resource whose object has the same id and scope as a leftover record.
pub(super) struct SameId<'p> {
    pub address: &'p Address,
    pub identity: Option<&'p Identity>,
}

impl<'p> KeptObjects<'p> {
    pub(super) fn of(decisions: &'p Decisions) -> Self {
        let mut kept = Self::default();
        for decision in decisions.instances() {
            let Some(old) = &decision.old else { continue };
            if decision.makes_an_object() {
                continue;
            }
            if let Some(key) = IdentityKey::of(&old.record) {
                kept.by_identity
                    .entry(key)
                    .or_insert(&decision.instance.address);
            }
            kept.by_id
                .entry(IdKey::of(&old.record))
                .or_default()
                .push((decision, &old.record));
        }
        kept
    }

    /// Returns the resource that keeps an object with the leftover record's identity.
    pub(super) fn with_same_identity(&self, leftover: &Record) -> Option<&'p Address> {
        self.by_identity.get(&IdentityKey::of(leftover)?).copied()
    }

    pub(super) fn with_same_id(&self, leftover: &Record) -> Vec<SameId<'p>> {
        let mut found = Vec::new();
        for (decision, record) in self.by_id.get(&IdKey::of(leftover)).into_iter().flatten() {
            if decision
                .instance
                .client
                .resource_type
                .is_same_scope(&record.config, &leftover.config)
            {
                // A record that is being imported has no identity yet.
                let identity = record
                    .identity
                    .as_ref()
                    .or(decision.promise.identity.as_ref());
                found.push(SameId {
                    address: &decision.instance.address,
                    identity,
                });
            }
        }
        found
    }
}
