//! Finds what the state holds at an address.

use std::collections::BTreeSet;

use caisson_model::records::{Record, Snapshot};
use caisson_model::{Address, nearest};

use super::refusal::Refusal;

/// Returns every address at or inside `scope` that has a record or an unfinished action. It is
/// refused if there is none, as `scope` is then most likely misspelled.
pub fn recorded_within<'s>(
    snapshot: &'s Snapshot,
    scope: &Address,
) -> Result<BTreeSet<&'s Address>, Refusal> {
    let addresses = || all_records(snapshot).map(Record::address);
    let within: BTreeSet<_> = addresses()
        .filter(|address| scope.contains(address))
        .collect();
    if within.is_empty() {
        let nearest = nearest(scope.as_str(), addresses().map(Address::as_str));
        return Err(Refusal::NothingRecorded {
            address: scope.clone(),
            nearest: nearest.map(str::to_owned),
        });
    }
    Ok(within)
}

/// Returns the records of the objects, and then those that unfinished actions carry.
pub(super) fn all_records(snapshot: &Snapshot) -> impl Iterator<Item = &Record> {
    let unfinished = snapshot.intents.values().map(|intent| &intent.record);
    let finished = snapshot.records.values().map(|record| &**record);
    finished.chain(unfinished)
}
