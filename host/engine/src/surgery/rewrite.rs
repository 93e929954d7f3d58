//! Moves or forgets addresses in everything that names them: records, intents, dependencies and the
//! lock.
//!
//! Recorded dependencies decide the order of deletes. After an edit, each object must still be
//! deleted before all that it was to precede. It must not gain any other dependency, because an
//! order that is made up could close a cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use caisson_model::Address;
use caisson_model::records::{Change, Intent, Lock, Record, Snapshot};

use super::recorded::all_records;

#[derive(Clone, Copy)]
pub(super) enum Edit<'a> {
    Move {
        from: &'a Address,
        to: &'a Address,
        /// The new address of each resource in `from`.
        addresses: &'a BTreeMap<Address, Address>,
    },
    /// Forgets the resources with these addresses.
    Forget(&'a BTreeSet<Address>),
}

impl<'a> Edit<'a> {
    /// Returns the address that a resource has afterwards, or `None` if it is forgotten.
    fn address_after(self, address: &'a Address) -> Option<&'a Address> {
        match self {
            Self::Move { addresses, .. } => Some(addresses.get(address).unwrap_or(address)),
            Self::Forget(forgotten) if forgotten.contains(address) => None,
            Self::Forget(_) => Some(address),
        }
    }

    /// Returns what a dependency is called afterwards. It may be a whole collection or stack.
    fn name_after(self, name: &Address) -> Address {
        match self {
            Self::Move { from, to, .. } => name.moved(from, to).unwrap_or_else(|| name.clone()),
            Self::Forget(_) => name.clone(),
        }
    }
}

/// Returns the changes that carry out the edit.
pub(super) fn changes<'a>(snapshot: &'a Snapshot, edit: Edit<'a>) -> Vec<Change> {
    let mut rewriter = Rewriter::new(snapshot, edit);
    let mut changes = Vec::new();
    // Removals come first, as one record may take the place of another that moves too.
    for key in snapshot.records.keys() {
        if edit.address_after(&key.address) != Some(&key.address) {
            changes.push(Change::RemoveRecord(key.clone()));
        }
    }
    for record in snapshot.records.values() {
        if let Some(rewritten) = rewriter.rewrite_record(record)
            && rewritten != **record
        {
            changes.push(Change::PutRecord(Arc::new(rewritten)));
        }
    }
    for (token, intent) in &snapshot.intents {
        let Some(rewritten) = rewriter.rewrite_record(&intent.record) else {
            changes.push(Change::CloseIntent(token.clone()));
            continue;
        };
        if rewritten != intent.record {
            let mut intent = Intent::clone(intent);
            intent.record = rewritten;
            changes.push(Change::PutIntent(Arc::new(intent)));
        }
    }
    if let Some(lock) = &snapshot.lock {
        changes.push(Change::SetLock(Some(Box::new(rewrite_lock(lock, edit)))));
    }
    changes
}

fn rewrite_lock<'a>(lock: &'a Lock, edit: Edit<'a>) -> Lock {
    let mut rewritten = lock.clone();
    rewritten.retained.clear();
    for address in &lock.retained {
        if let Some(address) = edit.address_after(address) {
            rewritten.retained.push(address.clone());
        }
    }
    rewritten.steps.clear();
    for (address, steps) in &lock.steps {
        if let Some(address) = edit.address_after(address) {
            rewritten.steps.insert(address.clone(), steps.clone());
        }
    }
    rewritten
}

struct Rewriter<'a> {
    edit: Edit<'a>,
    addresses_before: BTreeSet<&'a Address>,
    addresses_after: BTreeSet<&'a Address>,
    /// The dependencies of all the objects at each forgotten address.
    dependencies_of_forgotten: BTreeMap<&'a Address, Vec<&'a Address>>,
    /// What each dependency becomes. Many records share one, so it is worked out only once.
    replacements: BTreeMap<&'a Address, BTreeSet<Address>>,
}

impl<'a> Rewriter<'a> {
    fn new(snapshot: &'a Snapshot, edit: Edit<'a>) -> Self {
        let mut rewriter = Self {
            edit,
            addresses_before: BTreeSet::new(),
            addresses_after: BTreeSet::new(),
            dependencies_of_forgotten: BTreeMap::new(),
            replacements: BTreeMap::new(),
        };
        for record in all_records(snapshot) {
            rewriter.addresses_before.insert(record.address());
            if let Some(address) = edit.address_after(record.address()) {
                rewriter.addresses_after.insert(address);
            } else {
                let dependencies = rewriter.dependencies_of_forgotten.entry(record.address());
                dependencies.or_default().extend(&record.dependencies);
            }
        }
        rewriter
    }

    /// Returns `None` if the record is forgotten.
    fn rewrite_record(&mut self, record: &'a Record) -> Option<Record> {
        let address = self.edit.address_after(record.address())?;
        let mut dependencies = Vec::new();
        for dependency in &record.dependencies {
            if !self.replacements.contains_key(dependency) {
                let replacement = self.replacement_for(dependency);
                self.replacements.insert(dependency, replacement);
            }
            dependencies.extend(self.replacements[dependency].iter().cloned());
        }
        // A record that the edit does not concern keeps its order, so that it is not written.
        if dependencies != record.dependencies {
            dependencies.sort();
            dependencies.dedup();
        }
        let mut rewritten = record.clone();
        rewritten.key.address = address.clone();
        rewritten.dependencies = dependencies;
        Some(rewritten)
    }

    /// Returns the dependencies that stand for this one after the edit.
    ///
    /// A forgotten object hands on its own dependencies: if `c` depends on `b` and `b` on `a`, then
    /// `c` depends on `a` once `b` is forgotten.
    fn replacement_for(&self, dependency: &'a Address) -> BTreeSet<Address> {
        let mut replacement = BTreeSet::new();
        let mut seen = BTreeSet::from([dependency]);
        let mut pending = vec![dependency];
        while let Some(name) = pending.pop() {
            let mut survivors = BTreeSet::new();
            let mut lost_a_member = false;
            for member in members(&self.addresses_before, name) {
                if let Some(address) = self.edit.address_after(member) {
                    survivors.insert(address);
                    continue;
                }
                lost_a_member = true;
                for &inherited in &self.dependencies_of_forgotten[member] {
                    if seen.insert(inherited) {
                        pending.push(inherited);
                    }
                }
            }
            let is_wholly_forgotten = lost_a_member && survivors.is_empty();
            if !is_wholly_forgotten {
                replacement.extend(self.names_for(name, survivors));
            }
        }
        replacement
    }

    /// Returns names that cover exactly the `survivors`, which are the members that `name` had.
    ///
    /// The name of a stack is kept unless another object has moved into it. A member that has moved
    /// out of it is named by itself.
    fn names_for(&self, name: &Address, survivors: BTreeSet<&Address>) -> Vec<Address> {
        let name = self.edit.name_after(name);
        let has_newcomer =
            members(&self.addresses_after, &name).any(|member| !survivors.contains(member));
        if has_newcomer {
            return survivors.into_iter().cloned().collect();
        }
        let moved_out = survivors
            .into_iter()
            .filter(|member| !name.contains(member));
        let mut names: Vec<_> = moved_out.cloned().collect();
        names.push(name);
        names
    }
}

/// Returns the addresses that are `outer` or are inside it.
fn members<'a>(
    addresses: &BTreeSet<&'a Address>,
    outer: &Address,
) -> impl Iterator<Item = &'a Address> {
    // Addresses sort as text, so those that start as `outer` does lie together.
    addresses
        .range::<Address, _>(outer..)
        .copied()
        .take_while(|address| outer.is_root() || address.as_str().starts_with(outer.as_str()))
        .filter(|address| outer.contains(address))
}
