//! Finds and recognises the records of generated stacks.

use std::sync::Arc;

use caisson_model::Address;
use caisson_model::records::{Record, RecordKey, Snapshot};

use super::Generation;
use super::nodes::{OBJECTS, RELEASE};
use crate::resolve::graph::Graph;
use crate::resolve::instance::{Instance, Origin};

/// The stack may be gone, so this goes by the record alone: only such an object has its id as its key.
pub(crate) fn is_generated_object(record: &Record) -> bool {
    let stack = record.address().stack();
    !stack.is_root() && *record.address() == collection_of(record).keyed(record.id.as_str())
}

/// Returns whether the instance belongs to a chart that has a `release`.
pub(crate) fn is_part_of_release(graph: &Graph, instance: &Instance) -> bool {
    let release = instance.address.stack().child(RELEASE);
    let mut dependencies = graph[instance.node].dependencies.iter();
    instance.origin == Origin::Generated && dependencies.any(|node| graph[*node].address == release)
}

/// Returns the collection that a generated object belongs to.
pub(crate) fn collection_of(record: &Record) -> Address {
    record.address().stack().child(OBJECTS)
}

pub(super) fn instances_of<'s>(
    state: &'s Snapshot,
    collection: &Address,
) -> impl Iterator<Item = &'s Arc<Record>> + use<'s> {
    let prefix = format!("{collection}[");
    let from_here = state
        .records
        .range(RecordKey::current(collection.clone())..);
    let records = from_here.map(|(_, record)| record);
    records.take_while(move |record| record.address().as_str().starts_with(&prefix))
}

impl Generation<'_, '_> {
    /// Returns the record of something in this stack, which may still be where it was moved from.
    pub(super) fn record_inside(&self, address: &Address) -> Option<Arc<Record>> {
        let earlier = self.scope.earlier_addresses(address, None);
        let mut addresses = std::iter::once(address).chain(&earlier);
        addresses.find_map(|address| self.walk.session.current_record(address))
    }
}
