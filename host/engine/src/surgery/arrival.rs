//! The second half of a move between root stacks: fits the records into the other state.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use caisson_model::records::{Change, DriverRecord, Intent, Record, Snapshot};
use caisson_model::{Address, Diagnostic};

use super::departure::Departure;
use super::folders::Folders;
use super::recorded::all_records;
use super::refusal::Refusal;
use super::survey::Survey;
use crate::object_keys::{IdKey, IdentityKey};
use crate::reports::error::Error;
use crate::wording::listed;

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Arrival {
    /// These put the resources into the destination.
    pub changes: Vec<Change>,
    /// The drivers of which the destination had no record, and now has the source's.
    pub added_drivers: Vec<Address>,
    pub warnings: Vec<Diagnostic>,
}

/// `survey` is of the destination's files.
pub fn arrive(
    departure: &Departure,
    destination: &Snapshot,
    survey: &Survey,
    folders: Folders<'_>,
) -> Result<Arrival, Refusal> {
    if let Some(lock) = &destination.lock {
        return Err(Refusal::Guarded(Error::Locked(Box::new(lock.clone()))));
    }
    let mut fitter = Fitter {
        source_drivers: &departure.moving.drivers,
        destination,
        held: HeldObjects::of(destination),
        survey,
        folders,
        added_drivers: BTreeMap::new(),
        concerns: BTreeMap::new(),
    };
    let mut changes = Vec::new();
    for record in departure.moving.records.values() {
        changes.push(Change::PutRecord(Arc::new(fitter.fit(record)?)));
    }
    for intent in departure.moving.intents.values() {
        let mut intent = Intent::clone(intent);
        intent.record = fitter.fit(&intent.record)?;
        changes.push(Change::PutIntent(Arc::new(intent)));
    }

    let mut added_drivers = Vec::new();
    for (name, driver) in fitter.added_drivers {
        added_drivers.push(name.clone());
        changes.push(Change::PutDriver(name, Box::new(driver)));
    }
    let mut warnings = Vec::new();
    for (concern, addresses) in fitter.concerns {
        warnings.push(concern.warning(&addresses));
    }
    Ok(Arrival {
        changes,
        added_drivers,
        warnings,
    })
}

/// Returns the changes that undo an arrival at these addresses. Nothing else may have written to
/// the state since.
pub fn undo_arrival(
    destination: &Snapshot,
    addresses: &BTreeMap<Address, Address>,
    added_drivers: &[Address],
) -> Vec<Change> {
    let arrived: BTreeSet<_> = addresses.values().collect();
    let mut changes = Vec::new();
    for key in destination.records.keys() {
        if arrived.contains(&key.address) {
            changes.push(Change::RemoveRecord(key.clone()));
        }
    }
    for (token, intent) in &destination.intents {
        if arrived.contains(intent.record.address()) {
            changes.push(Change::CloseIntent(token.clone()));
        }
    }
    changes.extend(added_drivers.iter().cloned().map(Change::RemoveDriver));
    changes
}

struct Fitter<'a> {
    source_drivers: &'a BTreeMap<Address, DriverRecord>,
    destination: &'a Snapshot,
    held: HeldObjects<'a>,
    survey: &'a Survey,
    folders: Folders<'a>,
    added_drivers: BTreeMap<Address, DriverRecord>,
    /// The resources that each warning is about.
    concerns: BTreeMap<Concern, BTreeSet<Address>>,
}

impl Fitter<'_> {
    /// Returns the record as the destination is to have it.
    fn fit(&mut self, moving: &Record) -> Result<Record, Refusal> {
        let (mut record, address) = (moving.clone(), moving.address());
        if self.held.addresses.contains(address) {
            return Err(Refusal::OccupiedThere(address.clone()));
        }
        // The destination may have another name for the driver.
        match self.survey.blocks.get(address) {
            Some(block) if block.type_name == record.type_name => {
                record.driver = block.driver.clone();
            }
            Some(block) if !record.key.is_deposed() => {
                return Err(Refusal::OtherType {
                    address: address.clone(),
                    recorded: record.full_type(),
                    declared: format!("{}.{}", block.driver.block_name(), block.type_name),
                });
            }
            _ => {}
        }
        let is_declared = |name: &Address| name.contains(&record.driver);
        if !self.survey.drivers.keys().any(is_declared) {
            self.note(Concern::NoDriver(record.driver.clone()), address);
        }
        if let Some(old_driver) = self.source_drivers.get(&moving.driver) {
            self.keep_place(&mut record, old_driver);
            self.bring_driver(&record, old_driver)?;
        }
        if let Some(holder) = self.held.holder_of(&record) {
            return Err(Refusal::ManagedThere {
                address: address.clone(),
                holder: holder.clone(),
            });
        }
        Ok(record)
    }

    /// Keeps a path leading to the same file from the destination's folder.
    fn keep_place(&mut self, record: &mut Record, old_driver: &DriverRecord) {
        let address = record.address().clone();
        let Some(path) = self.folders.path_of(record, &old_driver.grants) else {
            if self.folders.would_shift_any(&old_driver.grants) {
                self.note(Concern::RelativeGrants, &address);
            }
            return;
        };
        let new_driver = self.survey.drivers.get(&record.driver);
        let new_grants = new_driver.and_then(|driver| Some(&driver.as_ref()?.grants));
        if new_grants.is_some_and(|grants| !self.folders.is_granted_there(&path, grants)) {
            self.note(Concern::PathNotGranted, &address);
        }
        self.folders.respell_record(record, &path, new_grants);
    }

    /// Recovery, and a policy that keeps secrets with their drivers, go by the driver's record.
    fn bring_driver(&mut self, record: &Record, old_driver: &DriverRecord) -> Result<(), Refusal> {
        let mut brought = old_driver.clone();
        self.folders.respell_grants(&mut brought.grants);
        let recorded = match self.destination.drivers.get(&record.driver) {
            Some(recorded) => recorded,
            None => self
                .added_drivers
                .entry(record.driver.clone())
                .or_insert_with(|| brought.clone()),
        };
        if self.survey.confines_secrets && record.has_secret() && *recorded != brought {
            return Err(Refusal::SecretConfined {
                address: record.address().clone(),
                driver: record.driver.clone(),
            });
        }
        Ok(())
    }

    fn note(&mut self, concern: Concern, address: &Address) {
        let addresses = self.concerns.entry(concern).or_default();
        addresses.insert(address.clone());
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Concern {
    NoDriver(Address),
    PathNotGranted,
    RelativeGrants,
}

impl Concern {
    fn warning(&self, addresses: &BTreeSet<Address>) -> Diagnostic {
        let resources = listed(addresses);
        match self {
            Self::NoDriver(name) => Diagnostic::warning(format!(
                "the destination has no driver `{name}`, and cannot plan {resources} without it"
            ))
            .help("copy the driver's block there"),
            Self::PathNotGranted => Diagnostic::warning(format!(
                "no file is moved, and the destination's driver is not granted the folder of \
                 {resources}"
            ))
            .help(
                "paths there start from the destination's folder. `caisson state list` shows each \
                 as it is seen from there: use that in the block, and grant its folder",
            ),
            Self::RelativeGrants => Diagnostic::warning(format!(
                "the driver of {resources} has relative folder grants, which lead elsewhere from \
                 the destination's folder"
            ))
            .help("see that the paths in the destination's files lead where they did"),
        }
    }
}

/// What the destination has already.
#[derive(Default)]
struct HeldObjects<'a> {
    addresses: BTreeSet<&'a Address>,
    by_identity: HashMap<IdentityKey, &'a Address>,
    by_id: HashMap<IdKey, Vec<&'a Record>>,
}

impl<'a> HeldObjects<'a> {
    fn of(state: &'a Snapshot) -> Self {
        let mut held = Self::default();
        for record in all_records(state) {
            held.addresses.insert(record.address());
            if let Some(key) = IdentityKey::of(record) {
                held.by_identity.insert(key, record.address());
            }
            // An unfinished create has no id yet.
            if !record.id.as_str().is_empty() {
                held.by_id
                    .entry(IdKey::of(record))
                    .or_default()
                    .push(record);
            }
        }
        held
    }

    /// Returns the address of a record of the same object.
    fn holder_of(&self, record: &Record) -> Option<&'a Address> {
        if let Some(holder) = IdentityKey::of(record).and_then(|key| self.by_identity.get(&key)) {
            return Some(holder);
        }
        // An id may repeat in another scope, which only the type knows of. An equal config is
        // certainly in the same one.
        let mut with_same_id = self.by_id.get(&IdKey::of(record))?.iter();
        let same = with_same_id.find(|other| other.config.same_data(&record.config))?;
        Some(same.address())
    }
}
