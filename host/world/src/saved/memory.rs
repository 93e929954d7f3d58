//! The whole document.

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_formats::v1;
use caisson_model::records::{Change, Snapshot};
use caisson_model::{Address, stored};
use serde::{Deserialize, Serialize};

use super::catalog::SavedCatalogEntry;
use super::object::SavedObject;
use crate::catalog::ShippedCatalog;
use crate::memory::Memory;
use crate::world::objects::World;

/// Why saved text cannot be taken up.
#[derive(Debug)]
pub enum RestoreError {
    Malformed(serde_json::Error),
    /// The text has this format, which is another release's.
    Format(u32),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SavedMemory<'a> {
    format: u32,
    serial: u64,
    records: Vec<v1::Record<'a>>,
    intents: Vec<v1::Intent<'a>>,
    notes: BTreeMap<String, v1::Notes<'a>>,
    drivers: BTreeMap<Address, v1::DriverRecord<'a>>,
    outputs: v1::Outputs<'a>,
    lock: Option<v1::Lock<'a>>,
    #[serde(rename = "things")]
    objects: Vec<SavedObject<'a>>,
    #[serde(rename = "invented")]
    last_serial: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    catalog: Vec<SavedCatalogEntry>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    other_stacks: BTreeMap<String, v1::Outputs<'a>>,
}

impl Memory {
    /// Returns JSON text, in which secret leaves are marked but not hidden.
    pub fn save(&self) -> String {
        let state = &self.state;
        let mut saved = SavedMemory {
            format: v1::FORMAT,
            serial: state.serial,
            outputs: (&state.outputs).into(),
            lock: state.lock.as_ref().map(v1::Lock::from),
            last_serial: self.world.last_serial(),
            ..SavedMemory::default()
        };
        for record in state.records.values() {
            saved.records.push(record.as_ref().into());
        }
        for intent in state.intents.values() {
            saved.intents.push(intent.as_ref().into());
        }
        for (token, notes) in &state.notes {
            saved.notes.insert(token.to_string(), notes.into());
        }
        for (name, driver) in &state.drivers {
            saved.drivers.insert(name.clone(), driver.into());
        }
        for object in self.world.objects() {
            saved.objects.push(object.into());
        }
        for (key, entry) in self.catalog.iter() {
            saved.catalog.push(SavedCatalogEntry::new(key, entry));
        }
        for (name, outputs) in &self.other_stacks {
            saved.other_stacks.insert(name.clone(), outputs.into());
        }
        serde_json::to_string(&saved).expect("every key is a string")
    }

    /// Takes up what [`Self::save`] gave.
    pub fn restore(text: &str) -> Result<Self, RestoreError> {
        let saved: SavedMemory =
            stored::from_slice(text.as_bytes()).map_err(RestoreError::Malformed)?;
        if saved.format != v1::FORMAT {
            return Err(RestoreError::Format(saved.format));
        }
        let mut state = Snapshot::default();
        state.serial = saved.serial;
        state.outputs = saved.outputs.into();
        state.lock = saved.lock.map(Into::into);
        for record in saved.records {
            state.apply(Change::PutRecord(Arc::new(record.into())));
        }
        for intent in saved.intents {
            state.apply(Change::PutIntent(Arc::new(intent.into())));
        }
        for (token, notes) in saved.notes {
            state.notes.insert(token.into(), notes.into());
        }
        for (name, driver) in saved.drivers {
            state.drivers.insert(name, driver.into());
        }
        let mut catalog = ShippedCatalog::default();
        for entry in saved.catalog {
            entry.add_to(&mut catalog);
        }
        let mut other_stacks = BTreeMap::new();
        for (name, outputs) in saved.other_stacks {
            other_stacks.insert(name, outputs.into());
        }
        let objects = saved.objects.into_iter().map(Into::into);
        Ok(Self {
            state,
            world: World::new(objects, saved.last_serial),
            other_stacks,
            catalog,
            is_for_test: false,
        })
    }
}
