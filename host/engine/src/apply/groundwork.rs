//! The one transaction that comes before any change of a round.

use std::collections::HashMap;
use std::sync::Arc;

use caisson_model::Address;
use caisson_model::records::{Change, Record, Snapshot};

use crate::round::planned_round::Round;
use crate::schedule::steps::apply_step;

/// Records the drivers, which recovery would need after a kill, and makes every move.
pub(super) fn groundwork(state: &Snapshot, round: &Round) -> Vec<Change> {
    let mut changes = Vec::new();
    for driver in round.graph.ready_drivers() {
        let record = driver.record();
        if state.drivers.get(&driver.name) != Some(&record) {
            changes.push(Change::PutDriver(driver.name.clone(), Box::new(record)));
        }
    }

    let mut moves = HashMap::new();
    for decision in round.decisions.instances() {
        let step = apply_step(decision.instance.node);
        if let Some(from) = decision.moved_from()
            && round.schedule.runs(step)
            && round.schedule.refusal(step).is_none()
        {
            moves.insert(from, &decision.instance.address);
        }
    }
    if !moves.is_empty() {
        changes.extend(move_records(state, &moves));
    }
    changes
}

/// Files the moved records under their new addresses, and has their dependents' records follow
/// them.
fn move_records(state: &Snapshot, moves: &HashMap<&Address, &Address>) -> Vec<Change> {
    // A dependency on a collection or a stack stands for everything inside it.
    let mut moved_out_of: HashMap<Address, Vec<Address>> = HashMap::new();
    for (&from, &to) in moves {
        for outer in from.lineage() {
            moved_out_of.entry(outer).or_default().push(to.clone());
        }
    }

    let mut changes = Vec::new();
    for record in state.records.values() {
        let new_address = if record.key.is_deposed() {
            None
        } else {
            moves.get(record.address())
        };
        let mut new_dependencies = Vec::new();
        for dependency in &record.dependencies {
            new_dependencies.extend(moved_out_of.get(dependency).into_iter().flatten().cloned());
        }
        if new_address.is_none() && new_dependencies.is_empty() {
            continue;
        }

        let mut updated = Record::clone(record);
        // The old addresses stay among the dependencies, as deposed objects may still be there.
        updated.dependencies.extend(new_dependencies);
        updated.dependencies.sort();
        updated.dependencies.dedup();
        if let Some(&address) = new_address {
            updated.key.address = address.clone();
            changes.push(Change::RemoveRecord(record.key.clone()));
        }
        changes.push(Change::PutRecord(Arc::new(updated)));
    }
    changes
}
