//! What an object's record remembers about AWS's way to show its config.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::gap::{Digest, Gap};
use super::spot::Spot;
use crate::cloud_control::schema::PropertyPath;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    /// The gaps that AWS showed right after a write, each with its spot. A gap's digest covers the
    /// config's value and the live one, so a change to either makes a gap that is not here.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    respellings: BTreeMap<Digest, Digest>,
    /// The gaps that an import or a belated read found, until an update shows whether they are real.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    import_gaps: BTreeSet<Digest>,
    /// The create-only fields that the create left to AWS, by the schema's names for them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    left_to_aws: Vec<PropertyPath>,
    #[serde(skip_serializing_if = "Origin::is_created")]
    origin: Origin,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Origin {
    #[default]
    Created,
    /// The only read so far is the one that found the object.
    BeingImported,
    /// Nobody knows what the object was created with.
    Imported,
}

impl Origin {
    fn is_created(&self) -> bool {
        *self == Self::Created
    }

    fn later(self) -> Self {
        match self {
            Self::Created => Self::Created,
            Self::BeingImported | Self::Imported => Self::Imported,
        }
    }
}

impl Memory {
    pub(super) fn of_import(gaps: &[Gap]) -> Self {
        Self {
            respellings: BTreeMap::new(),
            import_gaps: gaps.iter().map(|gap| gap.digest.clone()).collect(),
            left_to_aws: Vec::new(),
            origin: Origin::BeingImported,
        }
    }

    /// Forgets the spots at which AWS has come to agree with the config. What was remembered there
    /// was a late read, and would hide a hand edit back to that value.
    pub(super) fn after_read(&self, gaps: &[Gap]) -> Self {
        let spots: BTreeSet<_> = gaps.iter().map(|gap| &gap.spot).collect();
        let mut memory = self.clone();
        memory.respellings.retain(|_, spot| spots.contains(spot));
        memory.origin = self.origin.later();
        memory
    }

    pub(super) fn after_write(&self, respellings: &[&Gap], undecided: &[&Gap]) -> Self {
        Self {
            respellings: respellings
                .iter()
                .map(|gap| (gap.digest.clone(), gap.spot.clone()))
                .collect(),
            import_gaps: undecided.iter().map(|gap| gap.digest.clone()).collect(),
            left_to_aws: self.left_to_aws.clone(),
            origin: self.origin.later(),
        }
    }

    /// Notes the create-only fields that a new object has and its whole `config` does not.
    pub(super) fn note_left_to_aws(&mut self, spot: &Spot, config: &Value, live: &Value) {
        match live {
            Value::Object(fields) if !spot.has_users_keys() => {
                for (key, inner) in fields {
                    let field = spot.field(key);
                    let (place, path) = (&field.place, field.place.path());
                    let is_comparable =
                        place.is_declared() && !place.is_read_only() && !place.is_write_only();
                    if !is_comparable || !field.holds_fixed(inner) {
                        continue;
                    }
                    if path.find(config).iter().any(|(_, it)| !it.is_null()) {
                        self.note_left_to_aws(&field, config, inner);
                    } else if !self.left_to_aws.contains(path) {
                        self.left_to_aws.push(path.clone());
                    }
                }
            }
            Value::Array(elements) => {
                for element in elements {
                    self.note_left_to_aws(&spot.element(element), config, element);
                }
            }
            _ => {}
        }
    }

    /// Returns whether the object may have got its value here without any config asking for it.
    pub(super) fn may_be_choice_of_aws(&self, spot: &Spot) -> bool {
        let path = spot.place.path();
        self.is_imported() || self.left_to_aws.iter().any(|it| it.covers(path))
    }

    pub(super) fn remembers(&self, gap: &Gap) -> bool {
        self.respellings.contains_key(&gap.digest)
    }

    /// Returns whether AWS has been seen to respell some value at the gap's spot.
    pub(super) fn knows_spot_of(&self, gap: &Gap) -> bool {
        self.respellings.values().any(|spot| *spot == gap.spot)
    }

    pub(super) fn was_found_by_import(&self, gap: &Gap) -> bool {
        self.import_gaps.contains(&gap.digest)
    }

    pub(super) fn is_imported(&self) -> bool {
        !self.origin.is_created()
    }

    pub(super) fn is_being_imported(&self) -> bool {
        self.origin == Origin::BeingImported
    }
}
