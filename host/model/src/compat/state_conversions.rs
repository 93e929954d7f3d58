//! Converts between [`super::state`] and [`crate::records`].

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::state as released;
use crate::records::{self, Doubts};
use crate::stored;
use crate::value::Value;

/// The released record has no field for doubts. They travel at the start of its `data`, as one line
/// that has this prefix and then their JSON.
const DOUBTS_PREFIX: &str = "caisson-doubts:";

#[derive(Serialize, Deserialize)]
#[serde(remote = "Doubts", default = "Doubts::default")]
struct DoubtsJson {
    earlier_create: Option<crate::ids::Token>,
    earlier_create_until_ms: Option<u64>,
    unseen_until_ms: Option<u64>,
    possibly_written: Vec<Value>,
    is_half_made: bool,
}

#[derive(Serialize, Deserialize)]
struct DoubtsLine(#[serde(with = "DoubtsJson")] Doubts);

pub(super) fn split_data(data: &str) -> (Doubts, &str) {
    if let Some(rest) = data.strip_prefix(DOUBTS_PREFIX)
        && let Some((json, driver_data)) = rest.split_once('\n')
        && let Ok(DoubtsLine(doubts)) = stored::from_slice(json.as_bytes())
    {
        return (doubts, driver_data);
    }
    (Doubts::default(), data)
}

pub(super) fn join_data(doubts: Doubts, driver_data: &str) -> String {
    // Data that only looks like doubts is wrapped too, so that it comes back whole.
    if doubts == Doubts::default() && !driver_data.starts_with(DOUBTS_PREFIX) {
        return driver_data.to_owned();
    }
    let json = serde_json::to_string(&DoubtsLine(doubts)).expect("doubts have only text for keys");
    format!("{DOUBTS_PREFIX}{json}\n{driver_data}")
}

impl From<released::Record> for records::Record {
    fn from(from: released::Record) -> Self {
        let (doubts, data) = split_data(&from.data);
        Self {
            key: from.key.into(),
            driver: from.driver,
            type_name: from.type_name,
            schema_version: from.schema_version,
            target: from.target.into(),
            id: from.id.into(),
            secret_id: from.secret_id,
            identity: from.identity.map(Into::into),
            config: from.config,
            outputs: from.outputs,
            data: data.to_owned(),
            dependencies: from.dependencies,
            settings: from.settings.into(),
            doubts,
        }
    }
}

impl From<records::Record> for released::Record {
    fn from(from: records::Record) -> Self {
        Self {
            key: from.key.into(),
            driver: from.driver,
            type_name: from.type_name,
            schema_version: from.schema_version,
            target: from.target.into(),
            id: from.id.into(),
            secret_id: from.secret_id,
            identity: from.identity.map(Into::into),
            config: from.config,
            outputs: from.outputs,
            data: join_data(from.doubts, &from.data),
            dependencies: from.dependencies,
            settings: from.settings.into(),
        }
    }
}

impl released::Record {
    /// Converts a record for a hook, which only reads it and expects `data` to be the driver's own.
    #[doc(hidden)]
    pub fn for_hooks(record: &records::Record) -> Self {
        Self {
            data: record.data.clone(),
            ..record.clone().into()
        }
    }
}

impl From<released::Intent> for records::Intent {
    fn from(from: released::Intent) -> Self {
        Self {
            token: from.token.into(),
            mutation: from.mutation,
            record: from.record.into(),
            identity_was_free: from.identity_was_free,
            operation: from.operation,
            deadline_ms: from.deadline_ms,
            // Without this, a lost create is in doubt, where it could have been sent again.
            first_sent_ms: None,
            driver_config: None,
        }
    }
}

impl From<records::Intent> for released::Intent {
    fn from(from: records::Intent) -> Self {
        Self {
            token: from.token.into(),
            mutation: from.mutation,
            record: from.record.into(),
            identity_was_free: from.identity_was_free,
            operation: from.operation,
            deadline_ms: from.deadline_ms,
        }
    }
}

fn convert_shared<From: Clone + Into<To>, To>(shared: Arc<From>) -> Arc<To> {
    Arc::new(Arc::unwrap_or_clone(shared).into())
}

fn convert_map<Key: Into<NewKey>, NewKey: Ord, Item, NewItem>(
    map: BTreeMap<Key, Item>,
    convert: impl Fn(Item) -> NewItem,
) -> BTreeMap<NewKey, NewItem> {
    map.into_iter()
        .map(|(key, item)| (key.into(), convert(item)))
        .collect()
}

/// Implements `From` from the types in one module to those in the other. Both have the same shapes.
macro_rules! convert_shared_shapes {
    (
        $from:ident { $from_key:ident, $from_settings:ident } =>
        $to:ident { $to_key:ident, $to_settings:ident }
    ) => {
        impl From<$from::$from_key> for $to::$to_key {
            fn from(from: $from::$from_key) -> Self {
                Self {
                    address: from.address,
                    deposed: from.deposed.map(Into::into),
                }
            }
        }

        impl From<$from::$from_settings> for $to::$to_settings {
            #[allow(
                clippy::needless_update,
                reason = "only today's type has more fields, and their defaults are the safe side"
            )]
            fn from(from: $from::$from_settings) -> Self {
                Self {
                    protected: from.protected,
                    retain: from.retain,
                    create_before_destroy: from.create_before_destroy,
                    ignore_changes: from.ignore_changes,
                    replace_on: from.replace_on,
                    timeout_ms: from.timeout_ms,
                    ..Self::default()
                }
            }
        }

        impl From<$from::DriverRecord> for $to::DriverRecord {
            fn from(from: $from::DriverRecord) -> Self {
                Self {
                    source: from.source,
                    digest: from.digest,
                    config: from.config,
                    grants: from.grants.into(),
                }
            }
        }

        impl From<$from::Snapshot> for $to::Snapshot {
            fn from(from: $from::Snapshot) -> Self {
                Self {
                    lineage: from.lineage,
                    serial: from.serial,
                    records: convert_map(from.records, convert_shared),
                    intents: convert_map(from.intents, convert_shared),
                    notes: convert_map(from.notes, |notes| notes),
                    drivers: convert_map(from.drivers, Into::into),
                    outputs: from.outputs,
                    lock: from.lock,
                }
            }
        }

        impl From<$from::Change> for $to::Change {
            fn from(from: $from::Change) -> Self {
                use $from::Change;
                match from {
                    Change::PutRecord(record) => Self::PutRecord(convert_shared(record)),
                    Change::RemoveRecord(key) => Self::RemoveRecord(key.into()),
                    Change::PutIntent(intent) => Self::PutIntent(convert_shared(intent)),
                    Change::CloseIntent(token) => Self::CloseIntent(token.into()),
                    Change::PutNotes(token, notes) => Self::PutNotes(token.into(), notes),
                    Change::ClearNotes(token) => Self::ClearNotes(token.into()),
                    Change::PutDriver(name, driver) => {
                        Self::PutDriver(name, Box::new((*driver).into()))
                    }
                    Change::RemoveDriver(name) => Self::RemoveDriver(name),
                    Change::SetOutputs(outputs) => Self::SetOutputs(outputs),
                    Change::SetLock(lock) => Self::SetLock(lock),
                }
            }
        }
    };
}

convert_shared_shapes!(released { ObjectKey, Settings } => records { RecordKey, ResourceSettings });
convert_shared_shapes!(records { RecordKey, ResourceSettings } => released { ObjectKey, Settings });

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubts_and_driver_data_both_come_back_whole() {
        let some = Doubts {
            earlier_create: Some("token".into()),
            possibly_written: vec![Value::Secret(Box::new("two\nlines".into()))],
            ..Doubts::default()
        };
        for doubts in [Doubts::default(), some] {
            for data in [
                "",
                "one\ntwo",
                "caisson-doubts:{\"unseen_until_ms\":1}\nrest",
            ] {
                assert_eq!(
                    split_data(&join_data(doubts.clone(), data)),
                    (doubts.clone(), data)
                );
            }
        }
    }

    #[test]
    fn a_record_with_no_doubts_holds_the_plain_data() {
        assert_eq!(join_data(Doubts::default(), "data"), "data");
    }
}
