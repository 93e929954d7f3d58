//! Turns changes into named entries, sealed where they may hold a secret, and entries back into a
//! snapshot. Stores and exports share this.

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_formats::v1::entry::{self, ReadError};
use caisson_model::records::{Change, Record, Snapshot};
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::keys::Keyring;
use crate::seal::{self, Key};

/// The new body of each entry, by the entry's name. `None` removes the entry.
pub(crate) type Edits = BTreeMap<String, Option<Vec<u8>>>;

/// Of two changes to one entry, the later wins.
pub(crate) fn encode(changes: &[Change], key: &Key) -> Edits {
    let mut edits = Edits::new();
    for change in changes {
        let name = entry::name(change);
        let body = match entry::body(change) {
            Some(body) if body.is_secret => Some(key.seal(&name, &Zeroizing::new(body.json))),
            Some(body) => Some(body.json),
            None => None,
        };
        edits.insert(name, body);
    }
    edits
}

/// Returns the edits that write every entry of the snapshot.
pub(crate) fn encode_all(snapshot: &Snapshot, key: &Key) -> Edits {
    encode(&changes_that_build(snapshot), key)
}

/// Returns the edits that remove every entry of the snapshot.
pub(crate) fn remove_all(snapshot: &Snapshot) -> Edits {
    let changes = changes_that_build(snapshot);
    changes
        .iter()
        .map(|change| (entry::name(change), None))
        .collect()
}

fn changes_that_build(snapshot: &Snapshot) -> Vec<Change> {
    let mut changes = Vec::new();
    for record in snapshot.records.values() {
        changes.push(Change::PutRecord(record.clone()));
    }
    for intent in snapshot.intents.values() {
        changes.push(Change::PutIntent(intent.clone()));
    }
    for (token, notes) in &snapshot.notes {
        changes.push(Change::PutNotes(token.clone(), notes.clone()));
    }
    for (name, driver) in &snapshot.drivers {
        changes.push(Change::PutDriver(name.clone(), Box::new(driver.clone())));
    }
    changes.push(Change::SetOutputs(snapshot.outputs.clone()));
    changes.push(Change::SetLock(snapshot.lock.clone().map(Box::new)));
    changes
}

/// Builds a snapshot from entries.
pub(crate) struct Decoder<'a> {
    keys: &'a Keyring,
    /// Errors call the store or the export by this name.
    place: &'a str,
    /// Records are gathered apart, because a map that is built in one go takes less memory.
    records: Vec<Arc<Record>>,
    snapshot: Snapshot,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(keys: &'a Keyring, place: &'a str) -> Self {
        Self {
            keys,
            place,
            records: Vec::new(),
            snapshot: Snapshot::default(),
        }
    }

    pub(crate) fn add(&mut self, name: &str, body: &[u8]) -> Result<()> {
        let read = if seal::sealed_by(body).is_some() {
            entry::read(name, &self.keys.open(name, body, self.place)?)
        } else {
            entry::read(name, body)
        };
        match read.map_err(|error| unreadable(error, name, self.place))? {
            Change::PutRecord(mut record) => {
                self.save_memory(Arc::make_mut(&mut record));
                self.records.push(record);
            }
            other => self.snapshot.apply(other),
        }
        Ok(())
    }

    /// Neighbouring records mostly have one driver, so they can share the text of its address.
    fn save_memory(&self, record: &mut Record) {
        if let Some(previous) = self.records.last()
            && previous.driver == record.driver
        {
            record.driver = previous.driver.clone();
        }
        record.dependencies.shrink_to_fit();
    }

    pub(crate) fn finish(self, lineage: String, serial: u64) -> Snapshot {
        let mut snapshot = self.snapshot;
        snapshot.lineage = lineage;
        snapshot.serial = serial;
        snapshot.records = self
            .records
            .into_iter()
            .map(|record| (record.key.clone(), record))
            .collect();
        snapshot
    }
}

/// Reads stored JSON that is not an entry of the state. Errors call it `name`.
pub(crate) fn parse<T: DeserializeOwned>(name: &str, json: &[u8], place: &str) -> Result<T> {
    entry::parse(json).map_err(|error| unreadable(error, name, place))
}

fn unreadable(error: ReadError, name: &str, place: &str) -> Error {
    match error {
        ReadError::Malformed { line, column } => Error::damaged(
            place,
            format!("{name:?} cannot be read at line {line}, column {column}"),
        ),
        ReadError::UnknownField(field) => Error::UnknownField {
            place: place.to_owned(),
            field: field.escape_debug().to_string(),
        },
        ReadError::InvalidName(error) => Error::damaged(place, error),
        ReadError::Misfiled => {
            Error::damaged(place, format!("entry {name:?} holds another's data"))
        }
    }
}
