//! The record of one object, and the record of one driver.

use crate::address::Address;
use crate::contract::{Object, Prior};
use crate::ids::{Identity, ObjectId, Target, Token};
use crate::path::FieldPath;
use crate::setup::{DriverSource, Grants};
use crate::value::{SECRET_TEXT, Value};

/// Where a record is filed. An address holds one current object and any number of deposed ones.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct RecordKey {
    pub address: Address,
    /// For a deposed object, this is the token of the create that took its place.
    pub deposed: Option<Token>,
}

/// What Caisson remembers of an object that it manages.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Record {
    pub key: RecordKey,
    /// The driver instance, such as `fs` or `kubernetes["eu"]`.
    pub driver: Address,
    /// The driver's own name for the type, such as `file`.
    pub type_name: String,
    pub schema_version: u32,
    pub target: Target,
    pub id: ObjectId,
    /// The id and the identity hold a secret, or derive from one.
    pub secret_id: bool,
    pub identity: Option<Identity>,
    /// The config that was last applied.
    pub config: Value,
    pub outputs: Value,
    /// The driver asked to be given this back.
    pub data: String,
    /// The resources, collections and stacks that it depends on. Each stands for all that it holds.
    pub dependencies: Vec<Address>,
    pub settings: ResourceSettings,
    pub doubts: Doubts,
}

/// The keys of a resource's block that still count after the block is removed.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ResourceSettings {
    pub protected: bool,
    /// The block says `deletionPolicy: retain`.
    pub retain: bool,
    /// The block says `deletionPolicy: delete`, although a stack around it says `retain`.
    pub overrides_retain: bool,
    pub create_before_destroy: bool,
    pub ignore_changes: Vec<FieldPath>,
    pub replace_on: Value,
    pub timeout_ms: Option<u64>,
}

/// What a record remembers of calls that went wrong. Nearly every record has no doubts.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Doubts {
    /// The token of an earlier create whose outcome is unknown, and which may have made a twin.
    pub earlier_create: Option<Token>,
    /// The Unix time in milliseconds until which that create may still reach the server.
    pub earlier_create_until_ms: Option<u64>,
    /// The object is new, and reads may miss it. Until this time, a read that finds nothing does not
    /// show that the object is gone.
    pub unseen_until_ms: Option<u64>,
    /// The configs of the updates since the last one that succeeded. Any of their fields may have
    /// been written.
    pub possibly_written: Vec<Value>,
    /// The create failed and left this object, so the next apply replaces it.
    pub is_half_made: bool,
}

/// A driver instance as it was at the last apply. It never holds credentials.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct DriverRecord {
    pub source: DriverSource,
    pub digest: String,
    pub config: Value,
    pub grants: Grants,
}

impl RecordKey {
    pub fn current(address: Address) -> Self {
        Self {
            address,
            deposed: None,
        }
    }

    pub fn deposed(address: Address, successor: Token) -> Self {
        Self {
            address,
            deposed: Some(successor),
        }
    }

    pub fn is_deposed(&self) -> bool {
        self.deposed.is_some()
    }
}

impl Record {
    pub fn address(&self) -> &Address {
        &self.key.address
    }

    /// Returns the type as a stack file spells it, such as `fs.file`.
    pub fn full_type(&self) -> String {
        format!("{}.{}", self.driver.block_name(), self.type_name)
    }

    /// If this is true, the id, the identity and the driver's data may hold the secret too, so a
    /// store seals the whole record.
    pub fn has_secret(&self) -> bool {
        self.config.has_secret()
            || self.outputs.has_secret()
            || self.settings.replace_on.has_secret()
            || self.doubts.possibly_written.iter().any(Value::has_secret)
    }

    /// Returns the record as a driver sees it before the object has been read.
    pub fn prior(&self) -> Prior {
        let mut object = Object::new(self.id.clone(), self.config.clone(), self.outputs.clone());
        object.data.clone_from(&self.data);
        self.prior_of(object)
    }

    /// Returns the record as a driver sees it once `object` has been read.
    pub fn prior_of(&self, object: Object) -> Prior {
        let mut prior = Prior::new(object, self.config.clone());
        prior.ignored.clone_from(&self.settings.ignore_changes);
        prior.schema_version = self.schema_version;
        prior
    }

    /// Returns the id, masked if it holds a secret or derives from one.
    pub fn shown_id(&self) -> &str {
        if self.secret_id {
            SECRET_TEXT
        } else {
            self.id.as_str()
        }
    }
}

impl DriverRecord {
    pub fn new(source: DriverSource, digest: String, config: Value, grants: Grants) -> Self {
        Self {
            source,
            digest,
            config,
            grants,
        }
    }
}
