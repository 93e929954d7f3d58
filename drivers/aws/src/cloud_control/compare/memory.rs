//! What an object's record remembers about AWS's way to show its config.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::gap::{Digest, Gap};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    /// The gaps that AWS showed right after a write, each with its spot. A gap's digest covers the
    /// config's value and the live one, so a change to either makes a gap that is not here.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    respellings: BTreeMap<Digest, Digest>,
    /// The gaps that an import found, until the first update shows whether they are real.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    import_gaps: BTreeSet<Digest>,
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

    pub(super) fn after_write<'g>(&self, respellings: impl Iterator<Item = &'g Gap>) -> Self {
        Self {
            respellings: respellings
                .map(|gap| (gap.digest.clone(), gap.spot.clone()))
                .collect(),
            import_gaps: BTreeSet::new(),
            origin: self.origin.later(),
        }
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
