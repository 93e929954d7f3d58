//! State as keyed entries of JSON, sealed where they may hold a secret. Stores and exports share
//! them.

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_model::state::{Change, Intent, ObjectKey, Record, Snapshot};
use caisson_model::{Value, stored};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use zeroize::Zeroizing;

use crate::keys::Keyring;
use crate::seal::{self, Key};
use crate::{Error, Result};

/// Bodies by key, where no body means removal. A key is `KIND` or `KIND:NAME`.
pub(crate) type Edits = BTreeMap<String, Option<Vec<u8>>>;

/// Of two changes to one entry, the later wins.
pub(crate) fn encode<'a>(changes: impl IntoIterator<Item = &'a Change>, key: &Key) -> Edits {
    changes
        .into_iter()
        .map(|change| encode_one(change, key))
        .collect()
}

pub(crate) fn encode_one(change: &Change, key: &Key) -> (String, Option<Vec<u8>>) {
    let name = name_of(change);
    let body = match change {
        Change::PutRecord(record) => Some((json(record), is_secret(record))),
        Change::PutIntent(intent) => Some((json(intent), is_secret(&intent.record))),
        Change::PutNotes(_, notes) => Some((json(notes), true)),
        Change::PutDriver(_, driver) => Some((json(driver), driver.config.has_secret())),
        Change::SetOutputs(outputs) if outputs.is_empty() => None,
        Change::SetOutputs(outputs) => {
            Some((json(outputs), outputs.values().any(Value::has_secret)))
        }
        Change::SetLock(lock) => lock.as_ref().map(|lock| (json(lock), true)),
        Change::RemoveRecord(_)
        | Change::CloseIntent(_)
        | Change::ClearNotes(_)
        | Change::RemoveDriver(_) => None,
    };
    let body = body.map(|(json, secret)| {
        if secret {
            key.seal(&name, &Zeroizing::new(json))
        } else {
            json
        }
    });
    (name, body)
}

fn name_of(change: &Change) -> String {
    let object = |key: &ObjectKey| match &key.deposed {
        None => format!("record:{}", key.address),
        Some(token) => format!("record:{} {token}", key.address),
    };
    match change {
        Change::PutRecord(record) => object(&record.key),
        Change::RemoveRecord(key) => object(key),
        Change::PutIntent(intent) => format!("intent:{}", intent.token),
        Change::CloseIntent(token) => format!("intent:{token}"),
        Change::PutNotes(token, _) | Change::ClearNotes(token) => format!("notes:{token}"),
        Change::PutDriver(name, _) | Change::RemoveDriver(name) => format!("driver:{name}"),
        Change::SetOutputs(_) => "outputs".into(),
        Change::SetLock(_) => "lock".into(),
    }
}

fn is_secret(record: &Record) -> bool {
    record.secret_id || record.has_secret()
}

pub(crate) fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("state has only string keys")
}

/// The changes that build this state from nothing.
pub(crate) fn contents(snapshot: &Snapshot) -> Vec<Change> {
    let Snapshot {
        lineage: _,
        serial: _,
        records,
        intents,
        notes,
        drivers,
        outputs,
        lock,
    } = snapshot;
    let mut changes: Vec<_> = records.values().cloned().map(Change::PutRecord).collect();
    changes.extend(intents.values().cloned().map(Change::PutIntent));
    changes.extend(
        notes
            .iter()
            .map(|(token, notes)| Change::PutNotes(token.clone(), notes.clone())),
    );
    changes.extend(
        drivers
            .iter()
            .map(|(name, driver)| Change::PutDriver(name.clone(), Box::new(driver.clone()))),
    );
    changes.push(Change::SetOutputs(outputs.clone()));
    changes.push(Change::SetLock(lock.clone().map(Box::new)));
    changes
}

/// Builds a snapshot from entries.
pub(crate) struct Decoder<'a> {
    keys: &'a Keyring,
    place: &'a str,
    /// Gathered first, since a map that is built in one go has full nodes.
    records: Vec<Arc<Record>>,
    rest: Snapshot,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(keys: &'a Keyring, place: &'a str) -> Self {
        Self {
            keys,
            place,
            records: Vec::new(),
            rest: Snapshot::default(),
        }
    }

    pub(crate) fn add(&mut self, name: &str, body: &[u8]) -> Result<()> {
        let opened = seal::sealed_by(body)
            .map(|_| self.keys.open(name, body, self.place))
            .transpose()?;
        let change = self.decode(name, opened.as_ref().map_or(body, |plain| plain))?;
        if name_of(&change) != name {
            return Err(Error::damaged(
                self.place,
                format!("entry {name:?} holds another's data"),
            ));
        }
        match change {
            Change::PutRecord(record) => self.records.push(record),
            other => self.rest.apply(other),
        }
        Ok(())
    }

    fn decode(&self, name: &str, body: &[u8]) -> Result<Change> {
        let place = self.place;
        Ok(match name.split_once(':').unwrap_or((name, "")) {
            ("record", _) => Change::PutRecord(Arc::new(self.compact(parse(name, body, place)?))),
            ("intent", _) => Change::PutIntent(Arc::new(parse::<Intent>(name, body, place)?)),
            ("notes", token) => Change::PutNotes(token.to_owned(), parse(name, body, place)?),
            ("driver", driver) => {
                let driver = driver
                    .parse()
                    .map_err(|error| Error::damaged(place, error))?;
                Change::PutDriver(driver, parse(name, body, place)?)
            }
            ("outputs", _) => Change::SetOutputs(parse(name, body, place)?),
            ("lock", _) => Change::SetLock(Some(parse(name, body, place)?)),
            (kind, _) => return Err(unknown_field(place, kind)),
        })
    }

    fn compact(&self, mut record: Record) -> Record {
        if let Some(previous) = self
            .records
            .last()
            .filter(|previous| previous.driver == record.driver)
        {
            record.driver = previous.driver.clone();
        }
        record.dependencies.shrink_to_fit();
        record
    }

    pub(crate) fn finish(self, lineage: String, serial: u64) -> Snapshot {
        let records = self
            .records
            .into_iter()
            .map(|record| (record.key.clone(), record))
            .collect();
        Snapshot {
            lineage,
            serial,
            records,
            ..self.rest
        }
    }
}

/// Refuses a field that `T` has no place for, as writing `T` back would lose it.
pub(crate) fn parse<T: DeserializeOwned>(name: &str, json: &[u8], place: &str) -> Result<T> {
    match stored::from_slice(json) {
        Ok(Watched {
            value,
            unknown: None,
        }) => Ok(value),
        Ok(Watched {
            unknown: Some(field),
            ..
        }) => Err(unknown_field(place, &field)),
        // The parser's own message may quote a secret.
        Err(error) => {
            let (line, column) = (error.line(), error.column());
            Err(Error::damaged(
                place,
                format!("{name:?} cannot be read at line {line}, column {column}"),
            ))
        }
    }
}

fn unknown_field(place: &str, field: &str) -> Error {
    Error::UnknownField {
        place: place.to_owned(),
        field: field.escape_debug().to_string(),
    }
}

struct Watched<T> {
    value: T,
    unknown: Option<String>,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Watched<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut unknown = None;
        let value = serde_ignored::deserialize(input, |path| unknown = Some(path.to_string()))?;
        Ok(Self { value, unknown })
    }
}
