//! The whole state of one stack and environment, and the edits that change it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::intent::{Intent, Notes};
use super::lock::Lock;
use super::record::{DriverRecord, Record, RecordKey};
use crate::address::Address;
use crate::ids::Token;
use crate::value::Value;

/// One consistent view of the state.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The first commit draws this at random, so that two states never pass for each other.
    pub lineage: String,
    /// This rises with every commit.
    pub serial: u64,
    pub records: BTreeMap<RecordKey, Arc<Record>>,
    pub intents: BTreeMap<Token, Arc<Intent>>,
    /// Notes are filed under the token of the mutation that left them.
    pub notes: BTreeMap<Token, Notes>,
    pub drivers: BTreeMap<Address, DriverRecord>,
    pub outputs: BTreeMap<String, Value>,
    pub lock: Option<Lock>,
}

/// One edit of the state. A store commits a list of them, all or none.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Change {
    PutRecord(Arc<Record>),
    RemoveRecord(RecordKey),
    PutIntent(Arc<Intent>),
    CloseIntent(Token),
    PutNotes(Token, Notes),
    ClearNotes(Token),
    PutDriver(Address, Box<DriverRecord>),
    RemoveDriver(Address),
    SetOutputs(BTreeMap<String, Value>),
    SetLock(Option<Box<Lock>>),
}

impl Snapshot {
    /// Makes the edit. Raising `serial` and setting `lineage` are left to the store.
    pub fn apply(&mut self, change: Change) {
        match change {
            Change::PutRecord(record) => {
                self.records.insert(record.key.clone(), record);
            }
            Change::RemoveRecord(key) => {
                self.records.remove(&key);
            }
            Change::PutIntent(intent) => {
                self.intents.insert(intent.token.clone(), intent);
            }
            Change::CloseIntent(token) => {
                self.intents.remove(&token);
            }
            Change::PutNotes(token, notes) => {
                self.notes.insert(token, notes);
            }
            Change::ClearNotes(token) => {
                self.notes.remove(&token);
            }
            Change::PutDriver(name, driver) => {
                self.drivers.insert(name, *driver);
            }
            Change::RemoveDriver(name) => {
                self.drivers.remove(&name);
            }
            Change::SetOutputs(outputs) => self.outputs = outputs,
            Change::SetLock(lock) => self.lock = lock.map(|lock| *lock),
        }
    }

    /// Returns the record of the object that the address has now, as opposed to a deposed one.
    pub fn current(&self, address: &Address) -> Option<&Arc<Record>> {
        self.records.get(&RecordKey::current(address.clone()))
    }

    /// Returns every record, and then the record that each open intent would leave.
    pub fn recorded_and_intended(&self) -> impl Iterator<Item = &Record> {
        let recorded = self.records.values().map(|record| &**record);
        recorded.chain(self.intents.values().map(|intent| &intent.record))
    }

    /// Returns the current record at the address, and then the deposed ones.
    pub fn records_at<'s>(&'s self, address: &'s Address) -> impl Iterator<Item = &'s Arc<Record>> {
        let from_here = self.records.range(RecordKey::current(address.clone())..);
        from_here
            .map(|(_, record)| record)
            .take_while(move |record| record.address() == address)
    }
}
