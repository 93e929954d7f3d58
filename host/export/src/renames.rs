//! Follows the generated objects whose names change with the stand-ins.
//!
//! Such a name ends in the hash of a Secret's entries, or in something that a chart drew. The page
//! would plan to delete the recorded object and to make its twin, so the record takes the new name.

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_model::records::{Record, RecordKey, Snapshot};
use caisson_model::{Address, FieldPath};

use crate::survey::Findings;

/// The new address of each record that is to be renamed.
pub(crate) struct Renames(BTreeMap<Address, Address>);

impl Renames {
    /// Pairs each delete that only the redacted stack plans with the likest such create.
    pub(crate) fn between(real: &Findings, redacted: &Findings) -> Self {
        let mut created: Vec<_> = redacted.created.difference(&real.created).collect();
        let mut renames = BTreeMap::new();
        for old in redacted.deleted.difference(&real.deleted) {
            let Some((kind, _)) = key_of(old).and_then(|key| key.split_once('/')) else {
                continue;
            };
            let collection_and_kind = format!("{}/object[\"{kind}/", old.stack());
            let twins = created.iter().enumerate();
            let twins = twins.filter(|(_, new)| new.as_str().starts_with(&collection_and_kind));
            if let Some((position, _)) = twins.rev().max_by_key(|(_, new)| shared_length(old, new))
            {
                renames.insert(old.clone(), created.remove(position).clone());
            }
        }
        Self(renames)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn apply_to_state(&self, state: &mut Snapshot) {
        for (_, mut shared) in std::mem::take(&mut state.records) {
            let record = Arc::make_mut(&mut shared);
            if let Some(new) = self.0.get(record.address()) {
                rename(record, new);
            }
            for dependency in &mut record.dependencies {
                if let Some(new) = self.0.get(dependency) {
                    *dependency = new.clone();
                }
            }
            state.records.insert(shared.key.clone(), shared);
        }
    }

    pub(crate) fn apply_to_findings(&self, findings: &mut Findings) {
        for (old, new) in &self.0 {
            if let Some(config) = findings.configs.remove(&RecordKey::current(old.clone())) {
                findings
                    .configs
                    .insert(RecordKey::current(new.clone()), config);
            }
        }
    }
}

/// The config is left as it is, since settling brings it up to date.
fn rename(record: &mut Record, new: &Address) {
    let old = std::mem::replace(&mut record.key.address, new.clone());
    let (Some(old_key), Some(new_key)) = (key_of(&old), key_of(new)) else {
        return;
    };
    let respell = |text: &str| text.replace(old_key, new_key);
    record.id = respell(record.id.as_str()).into();
    if let Some(identity) = &mut record.identity {
        *identity = respell(identity.as_str()).into();
    }
    let new_name = new_key.rsplit('/').next().unwrap_or_default();
    record
        .outputs
        .set(&FieldPath::key("name").0, new_name.into());
}

/// Returns `Secret/shop/login` for `web/object["Secret/shop/login"]`.
fn key_of(address: &Address) -> Option<&str> {
    let (_, rest) = address.as_str().rsplit_once("/object[\"")?;
    rest.strip_suffix("\"]")
}

fn shared_length(one: &Address, other: &Address) -> usize {
    let pairs = one.as_str().bytes().zip(other.as_str().bytes());
    pairs.take_while(|(one, other)| one == other).count()
}
