//! What the driver remembers of an object, in the `data` of its record.

use caisson_sdk::{Path, Prior, Segment};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::manifest::Manifest;

/// What the driver keeps about an object in its record. A record without notes has the defaults,
/// which assume nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Notes {
    /// This stack made the object, so any other manager came to it later.
    pub is_made_here: bool,
    /// The object was taken over and has not been updated since, so the cluster has never seen its
    /// config.
    pub is_only_found: bool,
    /// Someone has deleted the recorded object and made another of the same name.
    pub is_remade: bool,
    /// The `ignoreChanges` of the last apply. The applied config holds other managers' values
    /// there.
    ignored: Vec<Vec<Value>>,
}

impl Notes {
    pub(crate) fn made_here() -> Self {
        Self {
            is_made_here: true,
            ..Self::default()
        }
    }

    pub(crate) fn only_found() -> Self {
        Self {
            is_only_found: true,
            ..Self::default()
        }
    }

    pub(crate) fn of(prior: &Prior<Manifest>) -> Self {
        serde_json::from_str(&prior.data).unwrap_or_default()
    }

    pub(crate) fn after_read(prior: &Prior<Manifest>, live: &Value) -> Self {
        let is_remade = live["metadata"]["uid"]
            .as_str()
            .is_some_and(|uid| uid != prior.outputs.uid);
        let earlier = Self::of(prior);
        Self {
            is_made_here: earlier.is_made_here && !is_remade,
            is_only_found: earlier.is_only_found,
            is_remade,
            ignored: prior.ignored.iter().map(encode_path).collect(),
        }
    }

    pub(crate) fn after_update(prior: &Prior<Manifest>) -> Self {
        let ignored = prior.ignored.iter().map(encode_path).collect();
        Self {
            is_made_here: Self::of(prior).is_made_here,
            ignored,
            ..Self::default()
        }
    }

    pub(crate) fn ignored(&self) -> Vec<Path> {
        self.ignored
            .iter()
            .map(|segments| Path(segments.iter().filter_map(decode_segment).collect()))
            .collect()
    }

    /// Notes that say nothing are empty, so that reading a record which has none does not change
    /// it.
    pub(crate) fn to_data(&self) -> String {
        if *self == Self::default() {
            String::new()
        } else {
            json!(self).to_string()
        }
    }
}

fn encode_path(path: &Path) -> Vec<Value> {
    let encode = |segment: &Segment| match segment {
        Segment::Key(key) => json!(key),
        Segment::Index(index) => json!(index),
        Segment::Keyed(field_and_text) => json!(field_and_text),
    };
    path.0.iter().map(encode).collect()
}

fn decode_segment(segment: &Value) -> Option<Segment> {
    match segment {
        Value::String(key) => Some(Segment::Key(key.clone())),
        Value::Number(_) => Deserialize::deserialize(segment).ok().map(Segment::Index),
        _ => Deserialize::deserialize(segment).ok().map(Segment::Keyed),
    }
}
