//! The first half of a move between root stacks: cuts records out of one state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use caisson_model::records::{Change, Intent, Record, Snapshot};
use caisson_model::{Address, Diagnostic};

use super::recorded::{all_records, recorded_within};
use super::refusal::Refusal;
use super::rewrite::{self, Edit};
use crate::reports::error::Error;
use crate::wording::listed;

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Departure {
    /// The new address of each resource that moves, by its old one.
    pub addresses: BTreeMap<Address, Address>,
    /// These take the resources out of the source.
    pub changes: Vec<Change>,
    /// The records and unfinished actions that move, under their new addresses, as a state of their
    /// own. It also has the records of the source's drivers.
    pub moving: Snapshot,
    pub warnings: Vec<Diagnostic>,
}

/// Cuts out a resource, a collection or a nested stack, with its deposed objects and unfinished
/// actions. Either address may be the root, which stands for a whole stack.
pub fn depart(source: &Snapshot, from: &Address, to: &Address) -> Result<Departure, Refusal> {
    let leaving: BTreeSet<_> = recorded_within(source, from)?
        .into_iter()
        .cloned()
        .collect();
    // Only the stack that took a lock knows how to roll it back.
    if let Some(lock) = &source.lock {
        return Err(Refusal::Guarded(Error::Locked(Box::new(lock.clone()))));
    }
    let mut addresses = BTreeMap::new();
    for address in &leaving {
        addresses.insert(address.clone(), new_address(address, from, to)?);
    }

    // Each side forgets the other, which keeps any order of deletes that ran through the other.
    let mut staying: BTreeSet<_> = all_records(source).map(Record::address).cloned().collect();
    staying.retain(|address| !leaving.contains(address));
    let mut cut_out = source.clone();
    for change in rewrite::changes(source, Edit::Forget(&staying)) {
        cut_out.apply(change);
    }

    let mut moving = Snapshot::default();
    moving.drivers = source.drivers.clone();
    for record in cut_out.records.values() {
        let record = readdress(record, from, to, &addresses);
        moving.apply(Change::PutRecord(Arc::new(record)));
    }
    for intent in cut_out.intents.values() {
        let mut intent = Intent::clone(intent);
        intent.record = readdress(&intent.record, from, to, &addresses);
        moving.apply(Change::PutIntent(Arc::new(intent)));
    }
    Ok(Departure {
        addresses,
        changes: rewrite::changes(source, Edit::Forget(&leaving)),
        moving,
        warnings: warn_of_cut_dependencies(source, &leaving, &staying),
    })
}

/// `address` must be at or inside `from`.
fn new_address(address: &Address, from: &Address, to: &Address) -> Result<Address, Refusal> {
    if from.is_root() {
        return Ok(to.join(address));
    }
    if to.is_root() {
        let inside = address.as_str()[from.as_str().len()..].strip_prefix('/');
        return inside
            .and_then(|inside| inside.parse().ok())
            .ok_or_else(|| Refusal::NotOneStack(from.clone()));
    }
    address.moved(from, to).ok_or_else(|| Refusal::TwoKeys {
        address: address.clone(),
        to: to.clone(),
    })
}

fn readdress(
    record: &Record,
    from: &Address,
    to: &Address,
    addresses: &BTreeMap<Address, Address>,
) -> Record {
    let mut dependencies = BTreeSet::new();
    for dependency in &record.dependencies {
        if from.contains(dependency)
            && let Ok(new) = new_address(dependency, from, to)
        {
            dependencies.insert(new);
            continue;
        }
        // The name means nothing in the destination, but it may cover some of what moves.
        for (old, new) in addresses {
            if dependency.contains(old) && old != record.address() {
                dependencies.insert(new.clone());
            }
        }
    }
    let mut moved = record.clone();
    moved.key.address = addresses[record.address()].clone();
    moved.dependencies = dependencies.into_iter().collect();
    moved
}

fn warn_of_cut_dependencies(
    source: &Snapshot,
    leaving: &BTreeSet<Address>,
    staying: &BTreeSet<Address>,
) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (dependents, needed, which, first) in [
        (
            staying,
            leaving,
            "what stays depends on what moves",
            "this stack",
        ),
        (
            leaving,
            staying,
            "what moves depends on what stays",
            "the destination",
        ),
    ] {
        // A dependency on a collection or a stack stands for everything inside it.
        let names: BTreeSet<_> = needed.iter().flat_map(Address::lineage).collect();
        let mut cut_off = BTreeSet::new();
        for record in all_records(source) {
            if dependents.contains(record.address())
                && record.dependencies.iter().any(|name| names.contains(name))
            {
                cut_off.insert(record.address());
            }
        }
        if !cut_off.is_empty() {
            let warning = Diagnostic::warning(format!("{which}: {}", listed(cut_off)));
            warnings.push(warning.help(format!(
                "nothing orders the actions of two stacks, so if both are ever destroyed, start \
                 with {first}"
            )));
        }
    }
    warnings
}
