//! What a store keeps for one stack and environment, in the closed types of release 0.1.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::driver::{Object, Prior};
use super::grants::{DriverSource, Grants};
use crate::address::Address;
use crate::path::FieldPath;
use crate::records;
pub use crate::records::{Lock, LockPhase, Mutation, Notes};
use crate::value::{SECRET_TEXT, Value};

/// One consistent view of the state.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Snapshot {
    /// The first commit draws this at random, so that two states never pass for each other.
    pub lineage: String,
    /// This rises with every commit.
    pub serial: u64,
    pub records: BTreeMap<ObjectKey, Arc<Record>>,
    /// Each intent is filed under its token.
    pub intents: BTreeMap<String, Arc<Intent>>,
    /// Notes are filed under the token of the mutation that left them.
    pub notes: BTreeMap<String, Notes>,
    pub drivers: BTreeMap<Address, DriverRecord>,
    pub outputs: BTreeMap<String, Value>,
    pub lock: Option<Lock>,
}

/// Names one object. An address holds one current object, and any number of deposed ones.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectKey {
    pub address: Address,
    /// For a deposed object, this is the token of the create that took its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub key: ObjectKey,
    /// The driver instance, such as `fs` or `kubernetes["eu"]`.
    pub driver: Address,
    /// The driver's own name for the type, such as `file`.
    pub type_name: String,
    pub schema_version: u32,
    pub target: String,
    pub id: String,
    /// The id and the identity hold or derive from a secret.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret_id: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// This is the config that was last applied.
    pub config: Value,
    pub outputs: Value,
    /// The driver asked to be given this back. If the record has doubts, a line that holds them
    /// comes first.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub data: String,
    /// The object depends on these resources, collections and stacks, and on all that they hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<Address>,
    #[serde(default, skip_serializing_if = "Settings::is_default")]
    pub settings: Settings,
}

/// The resource keys that outlive the resource's block.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub protected: bool,
    /// The block says `deletionPolicy: retain`.
    pub retain: bool,
    pub create_before_destroy: bool,
    pub ignore_changes: Vec<FieldPath>,
    pub replace_on: Value,
    pub timeout_ms: Option<u64>,
}

/// A mutating call that may have begun, and whose result is not recorded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub token: String,
    pub mutation: Mutation,
    /// This is the record that success would leave, or that a delete removes. A create's record has
    /// no id yet.
    pub record: Record,
    /// No object had the identity just before the call, so one that has it later is ours.
    pub identity_was_free: bool,
    /// If the driver answered that the call is pending, it gave this to poll with.
    pub operation: Option<String>,
    /// By this Unix time, in milliseconds, the call will have ended, and the server is taken to
    /// have finished with it.
    pub deadline_ms: u64,
}

/// A driver instance as of the last apply. It never holds credentials.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DriverRecord {
    pub source: DriverSource,
    pub digest: String,
    pub config: Value,
    pub grants: Grants,
}

/// One edit. A store commits a list of them atomically.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    PutRecord(Arc<Record>),
    RemoveRecord(ObjectKey),
    PutIntent(Arc<Intent>),
    CloseIntent(String),
    PutNotes(String, Notes),
    ClearNotes(String),
    PutDriver(Address, Box<DriverRecord>),
    RemoveDriver(Address),
    SetOutputs(BTreeMap<String, Value>),
    SetLock(Option<Box<Lock>>),
}

impl Snapshot {
    /// Makes one change. `serial` and `lineage` stay as they are, since only the store sets them.
    pub fn apply(&mut self, change: Change) {
        match change {
            Change::PutRecord(record) => drop(self.records.insert(record.key.clone(), record)),
            Change::RemoveRecord(key) => drop(self.records.remove(&key)),
            Change::PutIntent(intent) => drop(self.intents.insert(intent.token.clone(), intent)),
            Change::CloseIntent(token) => drop(self.intents.remove(&token)),
            Change::PutNotes(token, notes) => drop(self.notes.insert(token, notes)),
            Change::ClearNotes(token) => drop(self.notes.remove(&token)),
            Change::PutDriver(name, driver) => drop(self.drivers.insert(name, *driver)),
            Change::RemoveDriver(name) => drop(self.drivers.remove(&name)),
            Change::SetOutputs(outputs) => self.outputs = outputs,
            Change::SetLock(lock) => self.lock = lock.map(|lock| *lock),
        }
    }

    pub fn current(&self, address: &Address) -> Option<&Arc<Record>> {
        self.records.get(&ObjectKey::current(address.clone()))
    }
}

impl ObjectKey {
    pub fn current(address: Address) -> Self {
        Self {
            address,
            deposed: None,
        }
    }
}

impl Settings {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Record {
    /// Returns the type as a stack file spells it, such as `fs.file`.
    pub fn full_type(&self) -> String {
        let driver = self.driver.as_str();
        format!(
            "{}.{}",
            driver.split('[').next().unwrap_or(driver),
            self.type_name
        )
    }

    /// Returns whether the record holds a secret. If so, the id, the identity and the driver's data
    /// may hold it too, so a store seals the whole record.
    pub fn has_secret(&self) -> bool {
        records::Record::from(self.clone()).has_secret()
    }

    /// Returns the record as a driver sees it before a refresh.
    pub fn prior(&self) -> Prior {
        records::Record::from(self.clone()).prior().into()
    }

    /// Returns the record as a driver sees it once `object` was read.
    pub fn prior_of(&self, object: Object) -> Prior {
        let ignored = self.settings.ignore_changes.clone();
        Prior {
            object,
            applied: self.config.clone(),
            ignored,
            schema_version: self.schema_version,
        }
    }

    /// Returns the id, masked if it holds or derives from a secret.
    pub fn shown_id(&self) -> &str {
        if self.secret_id {
            SECRET_TEXT
        } else {
            &self.id
        }
    }
}
