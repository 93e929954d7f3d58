//! The record of one object, and a stack's outputs.

use std::borrow::Cow;
use std::collections::BTreeMap;

use caisson_model::ids::{Identity, Token};
use caisson_model::{Address, FieldPath, Value, records};
use serde::{Deserialize, Serialize};

/// The stored form of [`records::RecordKey`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordKey {
    address: Address,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    deposed: Option<String>,
}

/// The stored form of [`records::Record`].
#[derive(Serialize, Deserialize)]
pub struct Record<'a> {
    key: RecordKey,
    driver: Address,
    type_name: Cow<'a, str>,
    schema_version: u32,
    target: Cow<'a, str>,
    id: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "is_default")]
    secret_id: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identity: Option<Cow<'a, str>>,
    config: Cow<'a, Value>,
    outputs: Cow<'a, Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    data: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "is_default")]
    dependencies: Cow<'a, [Address]>,
    #[serde(default, skip_serializing_if = "is_default")]
    settings: Settings<'a>,
    #[serde(default, skip_serializing_if = "is_default")]
    doubts: Doubts<'a>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Settings<'a> {
    protected: bool,
    retain: bool,
    #[serde(skip_serializing_if = "is_default")]
    overrides_retain: bool,
    create_before_destroy: bool,
    ignore_changes: Cow<'a, [FieldPath]>,
    replace_on: Cow<'a, Value>,
    timeout_ms: Option<u64>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Doubts<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier_create: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier_create_until_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unseen_until_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    possibly_written: Cow<'a, [Value]>,
    #[serde(skip_serializing_if = "is_default")]
    is_half_made: bool,
}

/// The stored form of a root stack's outputs, by name.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Outputs<'a>(Cow<'a, BTreeMap<String, Value>>);

fn is_default<T: Default + PartialEq>(field: &T) -> bool {
    *field == T::default()
}

impl From<&records::RecordKey> for RecordKey {
    fn from(key: &records::RecordKey) -> Self {
        Self {
            address: key.address.clone(),
            deposed: key.deposed.as_ref().map(Token::to_string),
        }
    }
}

impl From<RecordKey> for records::RecordKey {
    fn from(stored: RecordKey) -> Self {
        match stored.deposed {
            Some(successor) => Self::deposed(stored.address, successor.into()),
            None => Self::current(stored.address),
        }
    }
}

impl<'a> From<&'a records::Record> for Record<'a> {
    fn from(record: &'a records::Record) -> Self {
        let identity = record.identity.as_ref().map(Identity::as_str);
        Self {
            key: RecordKey::from(&record.key),
            driver: record.driver.clone(),
            type_name: Cow::Borrowed(&record.type_name),
            schema_version: record.schema_version,
            target: Cow::Borrowed(record.target.as_str()),
            id: Cow::Borrowed(record.id.as_str()),
            secret_id: record.secret_id,
            identity: identity.map(Cow::Borrowed),
            config: Cow::Borrowed(&record.config),
            outputs: Cow::Borrowed(&record.outputs),
            data: Cow::Borrowed(&record.data),
            dependencies: Cow::Borrowed(&record.dependencies),
            settings: Settings::from(&record.settings),
            doubts: Doubts::from(&record.doubts),
        }
    }
}

impl From<Record<'_>> for records::Record {
    fn from(stored: Record<'_>) -> Self {
        let mut record = Self::default();
        record.key = stored.key.into();
        record.driver = stored.driver;
        record.type_name = stored.type_name.into_owned();
        record.schema_version = stored.schema_version;
        record.target = stored.target.into_owned().into();
        record.id = stored.id.into_owned().into();
        record.secret_id = stored.secret_id;
        record.identity = stored.identity.map(|text| text.into_owned().into());
        record.config = stored.config.into_owned();
        record.outputs = stored.outputs.into_owned();
        record.data = stored.data.into_owned();
        record.dependencies = stored.dependencies.into_owned();
        record.settings = stored.settings.into();
        record.doubts = stored.doubts.into();
        record
    }
}

impl<'a> From<&'a records::ResourceSettings> for Settings<'a> {
    fn from(settings: &'a records::ResourceSettings) -> Self {
        Self {
            protected: settings.protected,
            retain: settings.retain,
            overrides_retain: settings.overrides_retain,
            create_before_destroy: settings.create_before_destroy,
            ignore_changes: Cow::Borrowed(&settings.ignore_changes),
            replace_on: Cow::Borrowed(&settings.replace_on),
            timeout_ms: settings.timeout_ms,
        }
    }
}

impl From<Settings<'_>> for records::ResourceSettings {
    fn from(stored: Settings<'_>) -> Self {
        let mut settings = Self::default();
        settings.protected = stored.protected;
        settings.retain = stored.retain;
        settings.overrides_retain = stored.overrides_retain;
        settings.create_before_destroy = stored.create_before_destroy;
        settings.ignore_changes = stored.ignore_changes.into_owned();
        settings.replace_on = stored.replace_on.into_owned();
        settings.timeout_ms = stored.timeout_ms;
        settings
    }
}

impl<'a> From<&'a records::Doubts> for Doubts<'a> {
    fn from(doubts: &'a records::Doubts) -> Self {
        Self {
            earlier_create: doubts.earlier_create.as_ref().map(Token::to_string),
            earlier_create_until_ms: doubts.earlier_create_until_ms,
            unseen_until_ms: doubts.unseen_until_ms,
            possibly_written: Cow::Borrowed(&doubts.possibly_written),
            is_half_made: doubts.is_half_made,
        }
    }
}

impl From<Doubts<'_>> for records::Doubts {
    fn from(stored: Doubts<'_>) -> Self {
        let mut doubts = Self::default();
        doubts.earlier_create = stored.earlier_create.map(Token::from);
        doubts.earlier_create_until_ms = stored.earlier_create_until_ms;
        doubts.unseen_until_ms = stored.unseen_until_ms;
        doubts.possibly_written = stored.possibly_written.into_owned();
        doubts.is_half_made = stored.is_half_made;
        doubts
    }
}

impl<'a> From<&'a BTreeMap<String, Value>> for Outputs<'a> {
    fn from(outputs: &'a BTreeMap<String, Value>) -> Self {
        Self(Cow::Borrowed(outputs))
    }
}

impl From<Outputs<'_>> for BTreeMap<String, Value> {
    fn from(stored: Outputs<'_>) -> Self {
        stored.0.into_owned()
    }
}
