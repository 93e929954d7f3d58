//! What an object's record remembers about the server's way to show its settings.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The first release of `rest` has this as the data of an object that no read has found.
const NEVER_READ: &str = "never read";

/// It has names and digests of declared settings only. If one of those is secret, the host seals
/// the whole record.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memory {
    /// At these paths, the server showed something else than was declared, and that was accepted.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub gaps: BTreeMap<String, Gap>,
    /// These paths have been compared before. A new gap at one of them is somebody's edit.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub seen: BTreeSet<String>,
    /// An import reported these settings, though no config declared them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub undeclared: BTreeSet<String>,
    /// A create that was cut short may not have got to the update that sends these settings.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unsent: BTreeSet<String>,
    /// The only read so far is the one that found the object of such a create.
    #[serde(skip_serializing_if = "is_false")]
    pub is_being_recovered: bool,
    /// Nobody knows what the object was created with.
    #[serde(skip_serializing_if = "is_false")]
    pub is_imported: bool,
    /// No read has found the object yet, so a 404 does not prove that it is gone.
    #[serde(skip_serializing_if = "is_false")]
    pub is_unread: bool,
}

/// The digests of what was declared, and of what the server showed for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Gap {
    pub wanted: String,
    pub stored: String,
}

impl Memory {
    /// Returns `None` for an object from the first release, or from the simulator.
    pub(super) fn parse(data: &str) -> Option<Self> {
        if data == NEVER_READ {
            return Some(Self {
                is_unread: true,
                ..Self::default()
            });
        }
        serde_json::from_str(data).ok()
    }

    pub(super) fn to_data(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}
