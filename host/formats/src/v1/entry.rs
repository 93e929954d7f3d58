//! A state as named entries of JSON, which is how both stores and exports hold it.
//!
//! | Name | Body |
//! |---|---|
//! | `record:ADDRESS`, or `record:ADDRESS TOKEN` for a deposed object | [`Record`] |
//! | `intent:TOKEN` | [`Intent`] |
//! | `notes:TOKEN` | [`Notes`] |
//! | `driver:ADDRESS` | [`DriverRecord`] |
//! | `outputs` | [`Outputs`] |
//! | `lock` | [`Lock`] |
//!
//! A store may also hold the entry of a [transfer](super::transfer), which no export has.

use std::sync::Arc;

use caisson_model::records::{self, Change};
use caisson_model::{SyntaxError, Value, stored};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use super::driver::DriverRecord;
use super::intent::{Intent, Notes};
use super::lock::Lock;
use super::record::{Outputs, Record};

/// What an entry holds.
pub struct Body {
    pub json: Vec<u8>,
    /// The JSON may hold a secret, so it must be sealed before it is written anywhere.
    pub is_secret: bool,
}

/// Why an entry could not be read. It never quotes the entry's values, which may be secret.
#[derive(Debug)]
pub enum ReadError {
    /// The text is not JSON of the right shape.
    Malformed { line: usize, column: usize },
    /// This field, or this kind of entry, is not known. Writing the state back would lose it.
    UnknownField(String),
    /// The address in the entry's name is not valid.
    InvalidName(SyntaxError),
    /// The body belongs under another name.
    Misfiled,
}

/// Returns the name of the entry that the change writes or removes.
pub fn name(change: &Change) -> String {
    match change {
        Change::PutRecord(record) => record_name(&record.key),
        Change::RemoveRecord(key) => record_name(key),
        Change::PutIntent(intent) => format!("intent:{}", intent.token),
        Change::CloseIntent(token) => format!("intent:{token}"),
        Change::PutNotes(token, _) | Change::ClearNotes(token) => format!("notes:{token}"),
        Change::PutDriver(name, _) | Change::RemoveDriver(name) => format!("driver:{name}"),
        Change::SetOutputs(_) => "outputs".into(),
        Change::SetLock(_) => "lock".into(),
        _ => has_no_stored_form(),
    }
}

fn record_name(key: &records::RecordKey) -> String {
    match &key.deposed {
        None => format!("record:{}", key.address),
        Some(token) => format!("record:{} {token}", key.address),
    }
}

/// Returns what the change puts in its entry, or `None` if it removes the entry.
pub fn body(change: &Change) -> Option<Body> {
    let (json, is_secret) = match change {
        Change::PutRecord(record) => (to_json(Record::from(&**record)), is_secret(record)),
        Change::PutIntent(intent) => (to_json(Intent::from(&**intent)), is_secret(&intent.record)),
        Change::PutDriver(_, driver) => (
            to_json(DriverRecord::from(&**driver)),
            driver.config.has_secret(),
        ),
        Change::SetOutputs(outputs) if outputs.is_empty() => return None,
        Change::SetOutputs(outputs) => (
            to_json(Outputs::from(outputs)),
            outputs.values().any(Value::has_secret),
        ),
        // These two hold a driver's own text, which has no marks to say what in it is secret.
        Change::PutNotes(_, notes) => (to_json(Notes::from(notes)), true),
        Change::SetLock(Some(lock)) => (to_json(Lock::from(&**lock)), true),
        Change::SetLock(None)
        | Change::RemoveRecord(_)
        | Change::CloseIntent(_)
        | Change::ClearNotes(_)
        | Change::RemoveDriver(_) => return None,
        _ => has_no_stored_form(),
    };
    Some(Body { json, is_secret })
}

fn has_no_stored_form() -> ! {
    unreachable!("this is a bug in Caisson: a kind of change has no stored form")
}

fn is_secret(record: &records::Record) -> bool {
    record.secret_id || record.has_secret()
}

fn to_json(stored: impl Serialize) -> Vec<u8> {
    serde_json::to_vec(&stored).expect("state has only string keys")
}

/// Returns the change that would write this entry.
pub fn read(entry_name: &str, json: &[u8]) -> Result<Change, ReadError> {
    let (kind, subject) = entry_name.split_once(':').unwrap_or((entry_name, ""));
    let change = match kind {
        "record" => Change::PutRecord(Arc::new(parse::<Record>(json)?.into())),
        "intent" => Change::PutIntent(Arc::new(parse::<Intent>(json)?.into())),
        "notes" => Change::PutNotes(subject.into(), parse::<Notes>(json)?.into()),
        "driver" => {
            let address = subject.parse().map_err(ReadError::InvalidName)?;
            Change::PutDriver(address, Box::new(parse::<DriverRecord>(json)?.into()))
        }
        "outputs" => Change::SetOutputs(parse::<Outputs>(json)?.into()),
        "lock" => Change::SetLock(Some(Box::new(parse::<Lock>(json)?.into()))),
        _ => return Err(ReadError::UnknownField(kind.to_owned())),
    };
    if name(&change) != entry_name {
        return Err(ReadError::Misfiled);
    }
    Ok(change)
}

/// Reads stored JSON, and refuses any field that `T` has no place for.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, ReadError> {
    // The parser's own message is dropped, as it may quote a secret.
    let parsed: Parsed<T> = stored::from_slice(json).map_err(|error| ReadError::Malformed {
        line: error.line(),
        column: error.column(),
    })?;
    match parsed.ignored_field {
        Some(field) => Err(ReadError::UnknownField(field)),
        None => Ok(parsed.value),
    }
}

struct Parsed<T> {
    value: T,
    ignored_field: Option<String>,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut ignored_field = None;
        let value =
            serde_ignored::deserialize(input, |path| ignored_field = Some(path.to_string()))?;
        Ok(Self {
            value,
            ignored_field,
        })
    }
}
