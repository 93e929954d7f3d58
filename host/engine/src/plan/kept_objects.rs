//! Finds the declared resources that may manage the same object as a leftover record.

use std::collections::HashMap;

use caisson_model::contract::IdScope;
use caisson_model::ids::Identity;
use caisson_model::records::Record;
use caisson_model::{Address, Value};

use super::decision::Decision;
use super::decisions::Decisions;
use crate::drivers::compiled_type::CompiledType;
use crate::object_keys::{IdKey, IdentityKey};

/// The objects that declared resources go on managing. No removal may delete one of them.
#[derive(Default)]
pub(super) struct KeptObjects<'p> {
    by_identity: HashMap<IdentityKey, &'p Address>,
    by_id: HashMap<IdKey, Vec<(&'p Decision, &'p Record)>>,
    /// These are the objects whose types have a server id, by the type's name.
    with_server_id: HashMap<&'p str, Vec<(&'p Decision, &'p Record)>>,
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
            let resource_type = &decision.instance.client.resource_type;
            if resource_type.server_id_field().is_some() {
                kept.with_server_id
                    .entry(&old.record.type_name)
                    .or_default()
                    .push((decision, &old.record));
            }
        }
        kept
    }

    /// Returns the resource that keeps an object with the leftover record's identity.
    pub(super) fn with_same_identity(&self, leftover: &Record) -> Option<&'p Address> {
        self.by_identity.get(&IdentityKey::of(leftover)?).copied()
    }

    /// Returns the resource that keeps the leftover record's object under another spelling of its
    /// name or of its parent's.
    pub(super) fn with_same_server_id(&self, leftover: &Record) -> Option<&'p Address> {
        for (decision, record) in self.with_server_id.get(leftover.type_name.as_str())? {
            let resource_type = &decision.instance.client.resource_type;
            let is_same = match resource_type.server_id_field()? {
                "id" => record.id == leftover.id,
                name => match (record.outputs.field(name), leftover.outputs.field(name)) {
                    (Some(one), Some(other)) => one.same_data(other),
                    _ => false,
                },
            };
            if is_same
                && record.target == leftover.target
                && may_be_same_scope(resource_type, &record.config, &leftover.config)
            {
                return Some(&decision.instance.address);
            }
        }
        None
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

/// Each parent may count its own ids, so the parents must be the same but for their spelling.
fn may_be_same_scope(resource_type: &CompiledType, config: &Value, other: &Value) -> bool {
    let IdScope::Fields(names) = &resource_type.description.id_scope else {
        return resource_type.is_same_scope(config, other);
    };
    let folded = |value: &Value| {
        let text = value.as_str()?;
        Some(text.trim_end_matches(['.', '/']).to_lowercase())
    };
    names
        .iter()
        .all(|name| match (config.field(name), other.field(name)) {
            (Some(one), Some(other)) => {
                one.same_data(other) || folded(one).is_some_and(|it| Some(it) == folded(other))
            }
            (one, other) => one.is_none() && other.is_none(),
        })
}
